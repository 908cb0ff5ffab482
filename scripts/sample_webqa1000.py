"""Draw a random sample of WebQA's validation records."""

import argparse
from pathlib import Path
from typing import Any

from gfmrag.evaluate.releases import webqa
from gfmrag.evaluate.releases.files import sample
from gfmrag.readers.files import write_json
from gfmrag.workflow.common.script import run_script


def main(given: argparse.Namespace) -> dict[str, Any]:
    records = webqa.validation_records(given.input).items()
    write_json(given.output, dict(sample(records, given.num, given.seed, given.input)))
    return {"records": given.num, "output": given.output}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", "-i", type=Path, required=True, help=webqa.RELEASE)
    parser.add_argument("--output", "-o", type=Path, default=Path("WebQA1000.json"))
    parser.add_argument("--num", "-n", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=42)
    run_script(parser, main)
