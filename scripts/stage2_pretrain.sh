#!/usr/bin/env bash
# Pre-train the foundation network on the graph of mmqa.
source "$(dirname "$0")/common.sh"

on_all_ranks stage2_kg_pretrain "$(key datasets.cfgs.root "$DATA_ROOT")" 'datasets.train_names=[mmqa]' \
    train.num_epoch=1 train.batch_per_epoch=30000 train.batch_size=4 train.fast_test=5000 "$@"
