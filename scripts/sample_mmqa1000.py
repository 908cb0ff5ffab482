"""Draw a random sample of MultiModalQA's questions."""

import argparse
from pathlib import Path
from typing import Any

from gfmrag.evaluate.releases.files import sample, stream_records
from gfmrag.readers.files import write_json
from gfmrag.workflow.common.script import run_script


def main(given: argparse.Namespace) -> dict[str, Any]:
    write_json(
        given.output, sample(stream_records(given.input), given.num, given.seed, given.input)
    )
    return {"questions": given.num, "output": given.output}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", type=Path, required=True, help="MMQA_dev.jsonl, gzipped or not")
    parser.add_argument("--output", type=Path, default=Path("MMQA1000.json"))
    parser.add_argument("--num", type=int, default=1000)
    parser.add_argument("--seed", type=int)
    run_script(parser, main)
