# How local models run: on a server if one is given, else by vLLM in this process.
serving:
  base_url: null
  backend: null  # or server, vllm, transformers
  options: {}  # for vllm.LLM, or the transformers processor
  picture_side: 1024
  timeout: 120
