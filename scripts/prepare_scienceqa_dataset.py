"""Write ScienceQA in the raw layout."""

import argparse
from pathlib import Path
from typing import Any

from gfmrag.evaluate.releases import scienceqa
from gfmrag.workflow.common.script import run_script


def main(given: argparse.Namespace) -> dict[str, Any]:
    base = given.output_root / given.data_name
    return scienceqa.prepare(given.scienceqa_dir, base, given.all_pictures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scienceqa-dir", type=Path, required=True, help="holds problems.json")
    parser.add_argument("--output-root", type=Path, required=True)
    parser.add_argument("--data-name", default="scienceqa_rag")
    parser.add_argument(
        "--all-pictures", action="store_true", help="index every training picture that is there"
    )
    run_script(parser, main)
