defaults:
  - auto
  - _self_

text_emb_model_name: sentence-transformers/all-mpnet-base-v2
