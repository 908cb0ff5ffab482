# What the three benchmark scripts share. Their usage: benchmark_NAME.sh RELEASE [OVERRIDE...]
#
#   MODEL        a vision-language model that answers; without one, only retrieval is scored
#   BASE_URL     its server; or BACKEND, vllm or transformers, with MODEL_OPTIONS as JSON
#   INDEX_MODEL  a model that also reads the passages and pictures, run in the same way
#   IDS          a file of question ids, or "all" (the paper's 1,000)
#   OUT          where the results go (a new folder in outputs)
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

if (($# == 0)) || [[ ! -d $1 ]]; then
    echo "Error: give the folder of the release. Usage: $0 RELEASE [OVERRIDE...]" >&2
    exit 2
fi
RELEASE=$1
shift
OUT=${OUT:-outputs/$NAME/$(date +%Y-%m-%d/%H-%M-%S)}
IDS=${IDS:-$SCRIPTS/../assets/selected_questions/${NAME}1000.txt}

# Bash 3 takes an empty array for unset, so each of these starts with something.
dataset=("$(key dataset.root "$DATA_ROOT")" "dataset.data_name=$NAME")
release=(--release "$RELEASE" --base-dir "$DATA_ROOT/$NAME" --relative-media-path)
[[ $IDS == all ]] || release+=(--ids "$IDS")
serving=("serving.backend=${BACKEND:-null}")
[[ -z ${BASE_URL:-} ]] || serving+=("$(key serving.base_url "$BASE_URL")")
[[ -z ${MODEL_OPTIONS:-} ]] || serving+=("++serving.options=${MODEL_OPTIONS//\"/}")

index() {
    local keys=("${dataset[@]}" "$(key hydra.run.dir "$OUT/stage1")")
    if [[ -n ${INDEX_MODEL:-} ]]; then
        keys+=("${serving[@]}" "$(key openie_model.model_name "$INDEX_MODEL")")
        keys+=("$(key multimodal_extractor.image_model_name_or_path "$INDEX_MODEL")")
    fi
    stage stage1_index_dataset "${keys[@]}"
}

# Takes stage 3's keys. It is tried first, so that a wrong key or model costs no time.
prepare_index_and_infer() {
    local keys=("${dataset[@]}" "$(key hydra.run.dir "$OUT")" "$@")
    stage stage3_qa_inference "${keys[@]}" test.check_only=models
    prepare
    index
    RANKS=${RANKS:-1} on_all_ranks stage3_qa_inference "${keys[@]}"
}

retrieve_and_answer() {
    local keys=(pattern_activation.enable=true path_relation.enable=true test.retrieval_only=true)
    if [[ -n ${MODEL:-} ]]; then
        keys+=("${serving[@]}" "$(key final_generation.qwen_vl.model_name_or_path "$MODEL")")
        keys+=(final_eval.enable=true final_eval.compare_flat=true)
        keys+=(final_generation.visual_budget.enable=true)
    fi
    prepare_index_and_infer "qa_prompt=$NAME" "${keys[@]}" "$@"
}
