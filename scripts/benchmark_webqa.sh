#!/usr/bin/env bash
# From the release of WebQA to a results table. benchmark.sh lists the settings.
NAME=webqa
source "$(dirname "$0")/benchmark.sh"

prepare() {
    "$PYTHON" "$SCRIPTS/prepare_webqa_stage1.py" "${release[@]}" --image-dir pictures
}

retrieve_and_answer qa_evaluator=rougel_bertscore final_eval.path_select=true "$@"
