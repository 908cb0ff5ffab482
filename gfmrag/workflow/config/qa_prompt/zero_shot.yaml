visual_budget: null
system_prompt: >-
  Read the documents, and reason briefly about the question. Then write a last line that starts
  with "Answer:" and gives the answer in a few words.
doc_prompt: |
  ({alias}) {title}
  {content}
question_prompt: "Question: {question}"
examples: []
user_prompt: null
