defaults:
  - auto
  - _self_

text_emb_model_name: BAAI/bge-large-en
normalize: true
query_instruct: "Represent this sentence for searching relevant passages: "
