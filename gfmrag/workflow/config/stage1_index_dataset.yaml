defaults:
  - preset: embedded
  - serving
  - ner_model: auto
  - openie_model: auto
  - el_model: auto
  - multimodal_extractor: rule_based_multimodal_extractor
  - _self_

hydra:
  job:
    name: stage1_index_dataset
  run:
    dir: outputs/kg_construction/${now:%Y-%m-%d}/${now:%H-%M-%S}

dataset:
  root: ./data
  data_name: mmqa

kg_constructor:
  open_ie_model: ${openie_model}
  el_model: ${el_model}
  multimodal_extractor: ${multimodal_extractor}
  serving: ${serving}
  encoder: null  # as for gfmrag index --encoder
  force: false  # forget the cached replies of models
  num_processes: 4  # calls to a server at once
  cosine_sim_edges: true
  enable_multimodal: true
  enable_micro_kg: true
  modalities: [image, table]
  enable_image_macro_description: null  # on if a vision model is named

qa_constructor:
  ner_model: ${ner_model}
  force: false
