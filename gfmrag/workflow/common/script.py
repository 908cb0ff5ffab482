"""What the programs in scripts/ share."""

import argparse
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from gfmrag.terminal import reporting_errors


def run_script(
    parser: argparse.ArgumentParser,
    work: Callable[[argparse.Namespace], Mapping[str, Any]],
    arguments: Sequence[str] | None = None,
) -> None:
    """Do the work, and print its summary as one line of JSON."""
    given = parser.parse_args(arguments)
    if getattr(given, "ids", None) and not given.release:
        parser.error("--ids chooses from a release. Give --release too.")
    with reporting_errors():
        print(json.dumps(work(given), default=str))


def add_preparation_flags(parser: argparse.ArgumentParser, base: str) -> None:
    """Add what the preparation of MMQA and of WebQA have in common."""
    parser.add_argument("--release", type=Path, help="start from the official release's folder")
    parser.add_argument("--ids", type=Path, help="take only these questions from the release")
    parser.add_argument("--base-dir", type=Path, default=Path(base))
    parser.add_argument("--qa-file", default="test.json")
    parser.add_argument("--absolute-media-path", dest="absolute", action="store_true", default=True)
    parser.add_argument("--relative-media-path", dest="absolute", action="store_false")
