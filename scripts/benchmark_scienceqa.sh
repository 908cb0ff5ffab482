#!/usr/bin/env bash
# From the release of ScienceQA to a results table. benchmark.sh lists the settings.
NAME=scienceqa
source "$(dirname "$0")/benchmark.sh"

prepare() {
    "$PYTHON" "$SCRIPTS/prepare_scienceqa_dataset.py" --scienceqa-dir "$RELEASE" \
        --output-root "$DATA_ROOT" --data-name $NAME ${INDEX_MODEL:+--all-pictures}
}

step() {
    "$PYTHON" "$SCRIPTS/run_scienceqa_qwen3vl_eval.py" "$@" --dataset-root "$DATA_ROOT" --data-name $NAME
}
macro=(--macro-jsonl "$OUT/scienceqa_macro_scores.jsonl")
model=(--model-name-or-path "${MODEL:-}" --model-options "${MODEL_OPTIONS:-"{}"}")
[[ -z ${BASE_URL:-} ]] || model+=(--base-url "$BASE_URL")
[[ -z ${BACKEND:-} ]] || model+=(--backend "$BACKEND")

[[ -z ${MODEL:-} ]] || step check "${model[@]}"
prepare_index_and_infer test.scienceqa_export_macro_only=true "$@"
if [[ -n ${MODEL:-} ]]; then
    step evaluate "${macro[@]}" "${model[@]}" --output-dir "$OUT"
else
    step micro-score --output-dir "$OUT"
    step merge "${macro[@]}" --micro-jsonl "$OUT/scienceqa_micro_scores.jsonl" \
        --output-jsonl "$OUT/scienceqa_merged.jsonl"
    cp "$OUT/scienceqa_merged.report.md" "$OUT/report.md"
    cp "$OUT/scienceqa_merged.report.json" "$OUT/report.json"
fi
cat "$OUT/report.md"
