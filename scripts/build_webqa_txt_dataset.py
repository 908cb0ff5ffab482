"""Split a sample of WebQA into its texts, its pictures' captions and its questions."""

import argparse
from pathlib import Path
from typing import Any

from gfmrag.evaluate.releases import webqa
from gfmrag.workflow.common.script import run_script


def main(given: argparse.Namespace) -> dict[str, Any]:
    records = webqa.read_sample(given.input)
    outputs = given.corpus_txt_output, given.corpus_img_output, given.test_output
    pictures = webqa.split_records(records, given.input, *outputs)
    return {"questions": len(records), "pictures": len(pictures)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", "-i", type=Path, default=Path("WebQA1000.json"))
    parser.add_argument("--corpus-txt-output", type=Path, default=Path("dataset_corpus_txt.json"))
    parser.add_argument("--corpus-img-output", type=Path, default=Path("dataset_corpus_img.json"))
    parser.add_argument("--test-output", type=Path, default=Path("test.json"))
    run_script(parser, main)
