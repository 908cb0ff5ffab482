defaults:
  - stage2
  - _self_

hydra:
  job:
    name: stage2_kg_pretrain
  run:
    dir: outputs/kg_pretrain/${now:%Y-%m-%d}/${now:%H-%M-%S}

datasets:
  _target_: gfmrag.datasets.KGDataset
  valid_names: null  # the same as train_names
  test_names: []

model:
  _target_: gfmrag.models.QueryGNN
  entity_model:
    _target_: gfmrag.ultra.models.EntityNBFNet

task:
  num_negative: 256
  strict_negative: true
  adversarial_temperature: 1
  metric: [mr, mrr, hits@1, hits@3, hits@10]

train:
  num_epoch: 10
  fast_test: 500
  save_best_only: false
  save_pretrained: false
