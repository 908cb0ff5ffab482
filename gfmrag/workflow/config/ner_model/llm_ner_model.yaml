defaults:
  - auto
  - _self_

model_name: Qwen/Qwen3-VL-8B-Instruct
