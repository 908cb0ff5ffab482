defaults:
  - micro_matcher: simgrag_matcher
  - _self_

hydra:
  job:
    name: stage1_build_micro_matcher_index
  run:
    dir: outputs/micro_matcher_index/${now:%Y-%m-%d}/${now:%H-%M-%S}

dataset:
  root: ./data
  data_name: mmqa

output:
  write_summary: true
  summary_filename: micro_matcher_index_summary.json
