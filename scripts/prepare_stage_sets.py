"""Write mmqa, mmqa_test and mmqa_train_example, which the stage scripts read."""

import argparse
import os
from pathlib import Path
from typing import Any

from gfmrag.evaluate.releases import stage_sets
from gfmrag.workflow.common.script import run_script

PAPER_QUESTIONS = Path(__file__).resolve().parents[1] / "assets/selected_questions/mmqa1000.txt"


def main(given: argparse.Namespace) -> dict[str, Any]:
    return stage_sets.prepare(**vars(given))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="the folder of MultiModalQA's release")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("DATA_ROOT") or "data",
        help="folder to write the sets into (default: $DATA_ROOT, or data)",
    )
    parser.add_argument(
        "--ids",
        type=Path,
        default=PAPER_QUESTIONS,
        help="the dev questions to test on, one id on each line (default: the paper's 1,000)",
    )
    parser.add_argument(
        "--train-questions", type=int, default=1000, metavar="N", help="at most (default: 1000)"
    )
    parser.add_argument(
        "--pictures",
        type=Path,
        help="final_dataset_images or its zip, if not in or beside the release",
    )
    run_script(parser, main)
