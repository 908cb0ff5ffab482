visual_budget: null
system_prompt: >-
  You are answering a school multiple-choice question. Reply with the letter of the right choice,
  and nothing else.
doc_prompt: |
  A solved problem that may be like it, though its letters need not be the same:
  {content}
question_prompt: |-
  Pictures that go with the question: {image_names}
  Question: {question}
  {choices}
  Answer:
examples: []
user_prompt: null
