"""The datasets that the stage scripts name, from the release of MultiModalQA."""

import logging
import os
from pathlib import Path
from random import Random
from typing import Any

from gfmrag.errors import InputError, UsageError
from gfmrag.evaluate.releases import files, mmqa

WHOLE, TEST, TRAINING = "mmqa", "mmqa_test", "mmqa_train_example"

LOG = logging.getLogger(__name__)


def prepare(
    release: Path, data: Path, ids: Path | None, train_questions: int, pictures: Path | None
) -> dict[str, Any]:
    """Write the three datasets into `data`, and return the counts of each.

    `TEST` is a link to `WHOLE`, so that the two share an index.
    """
    if train_questions < 1:
        raise UsageError("Give --train-questions 1 or more.")
    link = data / TEST
    if os.path.lexists(link) and link.resolve() != (data / WHOLE).resolve():
        raise InputError(f"{link} already exists. Move it away, or give another --data.")
    dev = mmqa.read_split(release, "dev")
    tested = files.chosen(dev, ids)
    source, others = _training_questions(release, dev, tested)
    trained = Random(0).sample(others, min(train_questions, len(others)))

    counts = {}
    for name, split, origin, rows in (
        (WHOLE, "test", "dev", list(tested.values())),
        (TRAINING, "train", source, trained),
    ):
        mmqa.unpack_questions(release, data / name, f"{split}.json", rows, pictures)
        counts[name] = mmqa.prepare(data / name, f"{split}.json", absolute=False, split=split)
        counts[name]["split"] = origin
    files.note_split(data / WHOLE, "dev")
    if not link.is_symlink():
        link.symlink_to(WHOLE, target_is_directory=True)
    return counts | {TEST: counts[WHOLE]}


def _training_questions(
    release: Path, dev: dict[str, Any], tested: dict[str, Any]
) -> tuple[str, list[Any]]:
    """Return a split's name, and its questions that share no gold document with those tested."""
    split = "train" if mmqa.find_file(release, "train") else "dev"
    rows = mmqa.read_split(release, split) if split == "train" else dev
    taken = {id_ for gold in mmqa.gold_documents(tested, release).values() for id_ in gold}
    others = [
        rows[id_]
        for id_, gold in mmqa.gold_documents(rows, release).items()
        if gold and taken.isdisjoint(gold)
    ]
    if not others:
        raise InputError(
            f"Each labelled question of the {split} split shares a gold document with a test "
            f"question. Put the whole MMQA_train.jsonl.gz in {release}, or give fewer --ids."
        )
    if split == "dev":
        LOG.warning("%s has no train split, so other dev questions are trained on.", release)
    return split, others
