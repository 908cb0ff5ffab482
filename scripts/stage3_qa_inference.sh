#!/usr/bin/env bash
# Retrieve and answer for mmqa_test. llm.model_name_or_path=gpt-4o-mini has a model answer.
source "$(dirname "$0")/common.sh"

on_all_ranks stage3_qa_inference "$(key dataset.root "$DATA_ROOT")" dataset.data_name=mmqa_test \
    test.top_k=5 test.n_threads=10 "$@"
