use_vlm_for_images: true
require_vlm_triples: false
image_model_name_or_path: ${preset.vision_model}  # if null, facts come from titles and captions
# For vLLM in this process. Null leaves the choice to it.
image_tensor_parallel_size: null
image_gpu_memory_utilization: null
image_max_num_batched_tokens: null
image_max_model_len: null
