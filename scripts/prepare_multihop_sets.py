"""Write the multi-hop test and training sets in the raw layout, from an official release."""

import argparse
from pathlib import Path
from typing import Any

from gfmrag.evaluate.releases import multihop
from gfmrag.workflow.common.script import run_script


def main(given: argparse.Namespace) -> dict[str, Any]:
    return multihop.prepare(**vars(given))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=multihop.PLANS)
    parser.add_argument("release", type=Path, help="the official release's folder, unpacked")
    parser.add_argument("--data", type=Path, required=True, help="folder to write the sets into")
    parser.add_argument(
        "--questions", type=int, metavar="N", help="test questions (default: as benchmarked)"
    )
    parser.add_argument(
        "--train-questions",
        type=int,
        metavar="N",
        help="training questions, or 0 for no training set (default: as for the shipped weights)",
    )
    parser.add_argument(
        "--train-split",
        choices=("dev", "train"),
        default="dev",
        help="where training questions come from (default: what the test set leaves of dev)",
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--ids",
        type=Path,
        metavar="FOLDER",
        help="take the questions listed there; assets/selected_questions has the measured ones",
    )
    run_script(parser, main)
