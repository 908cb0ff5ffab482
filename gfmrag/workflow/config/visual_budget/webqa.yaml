allowed_labels: [0, 5]
category_labels: {no_image: 0, image_only: 5}
category_order: [no_image, image_only]
few_shot: 8
prompt_prefix: |
  Each line is a question, followed by 5 if one must look at photographs to answer it, and by 0 if
  reading is enough. Reply with the digit for the last question.
