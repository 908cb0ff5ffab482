"""The steps of scripts/run_scienceqa_qwen3vl_eval.py."""
