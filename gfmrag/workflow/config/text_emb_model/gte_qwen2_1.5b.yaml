defaults:
  - auto
  - _self_

text_emb_model_name: Alibaba-NLP/gte-Qwen2-1.5B-instruct
query_instruct: "Instruct: Find the facts that answer the question\nQuery: "
trust_remote_code: true
