# What pre-training and fine-tuning share.
defaults:
  - preset: embedded
  - text_emb_model: auto
  - _self_

seed: 1024

datasets:
  cfgs:
    root: ./data
    force_rebuild: null  # has no effect
    text_emb_model_cfgs: ${text_emb_model}
  train_names: [mmqa_train_example]
  init_datasets: null  # has no effect
  feat_dim: null  # has no effect
  max_datasets_in_memory: null  # has no effect
  data_loading_workers: null  # has no effect

model:
  entity_model:
    # Null sizes are those of train.checkpoint, or else six layers of 512.
    input_dim: null
    hidden_dims: null
    message_func: distmult
    aggregate_func: sum
    short_cut: true
    layer_norm: true

optimizer:
  _target_: torch.optim.AdamW
  lr: 5.0e-4
  weight_decay: null

train:
  batch_size: 8
  batch_per_epoch: null
  log_interval: 100
  timeout: 60
  checkpoint: null
