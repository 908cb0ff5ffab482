"""Draw the multi-hop retrieval sets from their releases."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from gfmrag.errors import InputError, UsageError
from gfmrag.evaluate.releases import listed, paragraphs
from gfmrag.evaluate.releases.ottqa import OttQA
from gfmrag.evaluate.releases.pool import Example, RetrievalSet, pooled

LOG = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Plan:
    """The sets that one release gives, and their default sizes."""

    questions: int
    train_questions: int
    pooled_per_question: int = 1
    """The test corpus has the documents of this many questions for each one that is asked."""
    untitled: bool = False
    larger_by: int = 0


PLANS = {
    "2wiki": Plan(500, 805, pooled_per_question=2),
    "hotpotqa": Plan(300, 1330, untitled=True),
    "musique": Plan(100, 0),
    "ottqa": Plan(310, 929, larger_by=14),
}
_READERS = {
    "2wiki": paragraphs.read_2wiki,
    "hotpotqa": paragraphs.read_hotpotqa,
    "musique": paragraphs.read_musique,
}


def prepare(
    name: str,
    release: Path,
    data: Path,
    *,
    questions: int | None = None,
    train_questions: int | None = None,
    train_split: str = "dev",
    seed: int = 0,
    ids: Path | None = None,
) -> dict[str, Any]:
    """Write a release's sets into `data`, and return the counts of each.

    Test questions come from the dev split, and do not depend on the choice of training questions.
    With `ids`, a folder of lists, the sets are those listed and nothing is drawn.
    """
    plan = PLANS[name]
    if ids and (questions is not None or train_questions or train_split != "dev" or seed):
        raise UsageError(
            "--ids says which questions to take. Leave out --questions, --train-split and --seed, "
            "and give --train-questions only as 0."
        )
    questions = plan.questions if questions is None else questions
    train_questions = plan.train_questions if train_questions is None else train_questions
    if questions < 1 or train_questions < 0:
        raise UsageError("Give --questions 1 or more, and --train-questions 0 or more.")
    wanted = {
        "": 1,
        "_untitled": plan.untitled,
        "_large": plan.larger_by,
        "_train": train_questions,
    }
    _check_free(data, [name + ending for ending, made in wanted.items() if made])

    ottqa = OttQA(release)
    read = ottqa.read if name == "ottqa" else partial(_READERS[name], release)
    sets = {}
    if ids:
        sets[name] = test = listed.evaluation_set(name, release, read, ids)
        if plan.larger_by:
            sets[f"{name}_large"] = listed.large_set(test, ottqa, ids)
        if train_questions:
            sets[f"{name}_train"] = listed.training_set(name, read, ids)
    else:
        dev = _shuffled(read, "dev", seed)
        pool = dev[: questions * plan.pooled_per_question]
        sets[name] = test = RetrievalSet(_first(dev, questions, "--questions"), pooled(pool))
        if plan.larger_by:
            size = plan.larger_by * len(test.corpus)
            sets[f"{name}_large"] = replace(test, corpus=ottqa.enlarged(test.corpus, size, seed))
        if train_questions:
            source = dev if train_split == "dev" else _shuffled(read, train_split, seed)
            train = _first(_apart(source, pool), train_questions, "--train-questions")
            sets[f"{name}_train"] = RetrievalSet(train, pooled(train), "train")
    if plan.untitled:
        sets[f"{name}_untitled"] = replace(test, titled=False)
    return _write(sets, data)


def _check_free(data: Path, names: Iterable[str]) -> None:
    for name in names:
        # A new folder would be found before an archive, and so change its figures unseen.
        for path in (data / name, data / f"{name}.tar.xz"):
            if os.path.lexists(path):
                raise InputError(f"{path} already exists. Move it away, or give another --data.")


def _shuffled(read: Callable[[str], Iterable[Example]], split: str, seed: int) -> list[Example]:
    """Return a split's usable questions in a random order that keeps each group together."""
    examples = list(read(split))
    usable = [example for example in examples if example.gold and example.question.strip()]
    if not usable:
        raise InputError(
            f"No question of the {split} split comes with its gold documents. Check that the "
            "release is complete, and that no other split has taken this one's file name."
        )
    if len(usable) < len(examples):
        LOG.warning(
            "Left out %d of the %d %s questions: their gold documents are absent or ambiguous.",
            *(len(examples) - len(usable), len(examples), split),
        )
    groups: dict[str, list[Example]] = {}
    for example in usable:
        groups.setdefault(example.group, []).append(example)
    order = Random(seed).sample(sorted(groups), len(groups))
    return [example for group in order for example in groups[group]]


def _apart(examples: Iterable[Example], held_out: Sequence[Example]) -> list[Example]:
    """Return the examples that share neither a group nor their wording with one held out."""
    groups = {example.group for example in held_out}
    wordings = {_wording(example) for example in held_out}
    return [e for e in examples if e.group not in groups and _wording(e) not in wordings]


def _wording(example: Example) -> str:
    return "".join(filter(str.isalnum, example.question.casefold()))


def _first(examples: list[Example], count: int, flag: str) -> list[Example]:
    if count > len(examples):
        raise UsageError(
            f"{flag} is {count:,}, but the release has only {len(examples):,} questions to give "
            "for it. Ask for that many or fewer."
        )
    return examples[:count]


def _write(sets: Mapping[str, RetrievalSet], data: Path) -> dict[str, Any]:
    """No set appears until all are written, so a full disk leaves none half made."""
    data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=data) as staging:
        counts = {name: each.write(Path(staging, name)) for name, each in sets.items()}
        for name in sets:
            counts[name]["raw"] = str(Path(staging, name).rename(data / name) / "raw")
    return counts
