defaults:
  - preset: embedded
  - serving
  - text_emb_model: auto
  - doc_ranker: idf_topk_ranker
  - micro_matcher: simgrag_matcher
  - qa_prompt: mmqa
  - qa_evaluator: em_f1
  - _self_

hydra:
  job:
    name: stage3_qa_inference
  run:
    dir: outputs/qa_inference/${dataset.data_name}/${now:%Y-%m-%d}/${now:%H-%M-%S}

dataset:
  root: ./data
  data_name: mmqa_test
  split_name: null  # what the report calls the questions of test.json; null is their release's split

graph_retriever:
  model_path: ${preset.scorer}  # compact, flat, or a checkpoint

llm:
  _target_: gfmrag.llms.ChatGPT  # or gfmrag.llms.HfCausalModel, which runs as `serving` says
  model_name_or_path: ${preset.chat_model}  # if null, rules parse and answers are quotations
  base_url: null

test:
  top_k: 5
  limit: null  # only the first so many questions
  check_only: false  # stop once the keys, files and models are checked; "models" skips the dataset
  retrieval_batch_size: 8
  n_threads: 5
  save_top_k_entity: 10
  init_entities_weight: true
  retrieval_only: ${preset.all_steps}
  prediction_result_path: null
  scienceqa_export_macro_only: false
  scienceqa_macro_top_k: 200

pattern_activation:
  enable: ${preset.all_steps}
  micro_match_topk: 20
  max_match_score: 10.0
  min_match_score: 0.0  # the limit where max_match_score is null
  node_doc_score_enable: true
  node_doc_weight: 1.0
  node_doc_match_topk: 30
  node_doc_max_distance: 1.0
  node_doc_anchor_min_chars: 4

image_fusion:
  enable: true
  enable_micro_score: true
  non_candidate_scale: 0.333333

path_relation:
  enable: ${preset.all_steps}
  max_neighbors_per_doc: 5
  max_evidence_per_neighbor: 3
  bridge_max_window: 2
  bridge_decay: 0.4
  target_topk: 20
  target_score_topk: 20
  target_mass_topk: 20
  tau_flow: null  # 1 for a checkpoint, 8 for the compact scorer

final_generation:
  pictures_root: null  # the dataset's pictures/
  tables_image_root: null  # the dataset's tables/
  table_image_extensions: [png, jpg, jpeg, webp]
  max_images: 6
  max_images_score_file: null
  qwen_vl:
    model_name_or_path: ${preset.vision_model}  # if null, answers are quotations
    max_tokens: 512  # of a text-only answer
    # For vLLM in this process. Null leaves the choice to it.
    tensor_parallel_size: null
    gpu_memory_utilization: null
    max_num_batched_tokens: null
    max_model_len: null
  visual_budget:
    enable: ${preset.all_steps}
    prompt_config: null  # that of qa_prompt
    examples_file: null
    max_tokens: 8
    cache_file: null

final_eval:
  enable: ${preset.all_steps}
  path_select: false
  compare_flat: false  # also answer from flat search's documents
  top_k: 5
  max_images: 5
  max_path_links: 1
  max_tokens: 128
  judge_max_tokens: 32
  output_file: null
