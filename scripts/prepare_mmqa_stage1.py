"""Write MultiModalQA in the raw layout."""

import argparse
from pathlib import Path
from typing import Any

from gfmrag.evaluate.releases import mmqa
from gfmrag.evaluate.releases.files import note_split
from gfmrag.workflow.common.script import add_preparation_flags, run_script


def main(given: argparse.Namespace) -> dict[str, Any]:
    if given.release:
        mmqa.unpack_release(given.release, given.base_dir, given.qa_file, given.ids, given.pictures)
    counts = mmqa.prepare(given.base_dir, given.qa_file, given.absolute)
    if given.release:
        note_split(given.base_dir, "dev")
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_preparation_flags(parser, "data/MMQA")
    parser.add_argument(
        "--pictures",
        type=Path,
        help="final_dataset_images or its zip, if not in or beside the release",
    )
    run_script(parser, main)
