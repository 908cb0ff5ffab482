defaults:
  - stage2
  - doc_ranker: idf_topk_ranker
  - _self_

hydra:
  job:
    name: stage2_qa_finetune
  run:
    dir: outputs/qa_finetune/${now:%Y-%m-%d}/${now:%H-%M-%S}

datasets:
  _target_: gfmrag.datasets.QADataset
  valid_names: [mmqa_test]

model:
  _target_: gfmrag.models.GNNRetriever
  entity_model:
    _target_: gfmrag.ultra.models.QueryNBFNet

task:
  strict_negative: null  # has no effect
  metric: [mrr, hits@1, hits@2, hits@3, hits@5, hits@10, hits@20, hits@50, hits@100]
  losses:
    - name: ent_bce_loss
      loss: {_target_: gfmrag.losses.BCELoss, adversarial_temperature: 0.2}
      cfg: {weight: 0.3, is_doc_loss: false}
    - name: ent_pcr_loss
      loss: {_target_: gfmrag.losses.ListCELoss}
      cfg: {weight: 0.7, is_doc_loss: false}

train:
  num_epoch: 20
  do_eval: true
  init_entities_weight: true
  save_best_only: true
  save_pretrained: true
