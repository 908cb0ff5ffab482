#!/usr/bin/env bash
# From the release of MultiModalQA to a results table. benchmark.sh lists the settings.
NAME=mmqa
source "$(dirname "$0")/benchmark.sh"

prepare() {
    "$PYTHON" "$SCRIPTS/prepare_mmqa_stage1.py" "${release[@]}"
    if [[ -n ${MODEL:-} ]]; then
        "$PYTHON" "$SCRIPTS/render_tables_to_images.py" --output-dir "$DATA_ROOT/$NAME/tables" \
            --input "$DATA_ROOT/$NAME/dataset_corpus_table.json"
    fi
}

retrieve_and_answer qa_evaluator=em_f1 "$@"
