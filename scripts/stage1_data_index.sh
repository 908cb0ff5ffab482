#!/usr/bin/env bash
# Index each of the three benchmarks that has been prepared, and the set that stage 2 trains on.
source "$(dirname "$0")/common.sh"

found=
for name in mmqa webqa scienceqa mmqa_train_example; do
    if [[ -d $DATA_ROOT/$name/raw ]]; then
        stage stage1_index_dataset "$(key dataset.root "$DATA_ROOT")" dataset.data_name=$name "$@"
        found=yes
    fi
done
if [[ -z $found ]]; then
    echo "Error: $DATA_ROOT has no mmqa, webqa or scienceqa. Run prepare_stage_sets.py, or set DATA_ROOT." >&2
    exit 1
fi
