allowed_labels: [0, 2, 5]
category_labels: {no_image: 0, image_and_others: 2, image_only: 5}
category_order: [no_image, image_and_others, image_only]
few_shot: 8
prompt_prefix: |
  Each line is a question and a digit that says what evidence it needs. Reply with the digit for
  the last question.
  0: text or tables alone.
  2: a picture, together with text or a table.
  5: pictures alone.
