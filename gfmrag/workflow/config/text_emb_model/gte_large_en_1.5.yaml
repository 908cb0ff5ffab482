defaults:
  - auto
  - _self_

text_emb_model_name: Alibaba-NLP/gte-large-en-v1.5
trust_remote_code: true
