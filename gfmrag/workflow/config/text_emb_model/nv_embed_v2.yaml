defaults:
  - auto
  - _self_

text_emb_model_name: nvidia/NV-Embed-v2
normalize: true
query_instruct: "Instruct: Find the facts that answer the question\nQuery: "
trust_remote_code: true
model_kwargs:
  torch_dtype: bfloat16
