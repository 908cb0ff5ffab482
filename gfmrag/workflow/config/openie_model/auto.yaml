llm_api: qwen_vl_vllm  # or openai, nvidia, together, ollama, llama.cpp
model_name: ${preset.vision_model}  # if null, rules do the work
base_url: null
