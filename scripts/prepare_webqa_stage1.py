"""Write WebQA in the raw layout."""

import argparse
from typing import Any

from gfmrag.evaluate.releases import webqa
from gfmrag.evaluate.releases.files import chosen, note_split
from gfmrag.workflow.common.script import add_preparation_flags, run_script


def main(given: argparse.Namespace) -> dict[str, Any]:
    base, names = given.base_dir, (given.txt_corpus_file, given.img_corpus_file, given.qa_file)
    texts, images, questions = (base / name for name in names)
    if given.release:
        source = given.release / webqa.RELEASE
        records = chosen(webqa.validation_records(source), given.ids)
        ids = webqa.split_records(records, source, texts, images, questions)
        webqa.extract_pictures(given.release, ids, base / given.image_dir, given.image_suffix)
    picture = f"{given.image_dir}/{{}}{given.image_suffix}"
    counts = webqa.prepare(base, texts, images, questions, picture, given.absolute)
    if given.release:
        note_split(base, "val")
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_preparation_flags(parser, "data/WebQA")
    parser.add_argument("--txt-corpus-file", default="dataset_corpus_txt.json")
    parser.add_argument("--img-corpus-file", default="dataset_corpus_img.json")
    parser.add_argument("--image-dir", default="web1000picture")
    parser.add_argument("--image-suffix", default=".jpg")
    run_script(parser, main)
