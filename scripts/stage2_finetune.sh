#!/usr/bin/env bash
# Fine-tune the foundation network on the questions of mmqa_train_example.
source "$(dirname "$0")/common.sh"

on_all_ranks stage2_qa_finetune "$(key datasets.cfgs.root "$DATA_ROOT")" \
    'datasets.train_names=[mmqa_train_example]' train.num_epoch=15 "$@"
