"""Train and calibrate the reader's shipped heads. See docs/answers.md."""

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from gfmrag import Index
from gfmrag.answer.reader.features import is_for_any_language
from gfmrag.answer.reader.head import SHIPPED_HEADS, Heads
from gfmrag.engine.core import Engine
from gfmrag.evaluate.sets import data_folder, find_set
from gfmrag.graph.ragged import Array
from gfmrag.models.cross_encoder import cross_encoder
from gfmrag.models.span_model import span_model
from gfmrag.settings import DEFAULT_READER, MIN_CONFIDENCE, NO_MODEL
from gfmrag.terminal import progress_bars, reporting_errors
from gfmrag.train.collections import Collections
from gfmrag.train.lessons import Lesson, dataset_lessons
from gfmrag.train.reader.cached import CachedFinder, CachedScorer
from gfmrag.train.reader.examples import Example, make_examples
from gfmrag.train.reader.fit import calibrated, fit

WRITTEN = Path(__file__).parents[1] / "data" / "training"
DATASETS = {"2wiki_train": 250, "hotpotqa_train": 450, "ottqa_train": 300}
"""How many of each set's questions are taken."""
PACKAGES = ("package_manuals",)
POOL, POOLED = (
    "reader pool",
    ("hotpotqa_train", "advice", "lectures", "manuals", "papers", "statements"),
)
"""Among a few files, any shared word is a sign. So these are also asked of one large index."""
ASKED_ELSEWHERE = {"manuals": "ottqa_train", "advice": "2wiki_train"}
"""These short questions are also asked of a corpus that cannot answer them."""
SCORES = "reader scores.sqlite"
QUICK_EPOCHS = 6
"""For the heads that read all the candidates, not just the shortlist."""

Course = tuple[str, list[Lesson]]
"""An index, and the questions to ask of it."""


def indexed(data: Path, cache: Path) -> dict[str, list[Course]]:
    """Bring the indexes up to date, and return what is asked of them for each corpus."""
    collections = Collections(WRITTEN, cache / "sets")
    sources = {name: find_set(name, data, cache / "sets") for name in DATASETS}
    sources |= {name: collections.files(name) for name in (*collections.written, *PACKAGES)}
    indexes = {name: [source] for name, source in sources.items() if name != POOLED[0]}
    for name, own in (indexes | {POOL: [sources[name] for name in POOLED]}).items():
        with Index(cache / "indexes" / name, progress=progress_bars) as index:
            reports = index.add(*own, pictures=NO_MODEL)  # its pictures are blanks
            if failed := [report for report in reports if report.status == "failed"]:
                sys.exit(f"Error: {failed[0].message}")
    courses: dict[str, list[Course]] = {}
    for name, source in sources.items():
        if name in DATASETS:
            lessons = dataset_lessons(source / "raw" / "train.json", DATASETS[name])
        else:
            lessons = collections.lessons(name)
        courses[name] = [(name, lessons)] * (name in indexes) + [(POOL, lessons)] * (name in POOLED)
        if name in ASKED_ELSEWHERE:
            courses[name].append(
                (ASKED_ELSEWHERE[name], [Lesson(each.question) for each in lessons])
            )
    return courses


def scorer(cache: Path) -> CachedScorer:
    return CachedScorer(cross_encoder(DEFAULT_READER), cache / SCORES)


def examples_from(name: str, courses: Sequence[Course], cache: Path) -> list[Example]:
    examples: list[Example] = []
    for index, lessons in courses:
        with closing(Engine(cache / "indexes" / index)) as engine, engine.searcher() as searcher:
            examples += make_examples(lessons, searcher, scorer(cache))
    print(f"{name}: {len(examples):,} examples", file=sys.stderr, flush=True)
    return examples


def report(outcomes: Mapping[str, tuple[Array, Array]]) -> None:
    print("| Held out | Best guess right | Answered | Of those, right |\n|---|--:|--:|--:|")
    for name, (confidence, right) in outcomes.items():
        given = confidence >= MIN_CONFIDENCE
        shares = (100 * each.mean() for each in (right, given, right[given]))
        print(f"| `{name}` | {' | '.join(f'{each:.1f}' for each in shares)} |")
    confidence, right = (np.concatenate(each) for each in zip(*outcomes.values(), strict=True))
    print("\n| Confidence | Examples | Right |\n|---|--:|--:|")
    for fifth in range(5):
        own = right[np.minimum(confidence // 0.2, 4) == fifth]
        print(
            f"| {fifth / 5:.1f} to {fifth / 5 + 0.2:.1f} | {len(own):,} | {100 * own.mean():.1f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=data_folder(), help="folder of the sets")
    parser.add_argument("--cache", type=Path, default=Path(".cache"), help="keeps the indexes")
    parser.add_argument("--output", type=Path, default=SHIPPED_HEADS)
    arguments = parser.parse_args()

    names = list(courses := indexed(arguments.data, arguments.cache))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or idle threads spin on the other worker's core
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        made = pool.map(partial(examples_from, cache=arguments.cache), names, courses.values())
        corpora = dict(zip(names, made, strict=True))

    torch.set_num_threads(1)  # sums then come in one order, whatever the number of cores
    every = [each for own in corpora.values() for each in own]
    words, model = fit(every, list(every[0].features), QUICK_EPOCHS), scorer(arguments.cache)
    foreign, _ = calibrated(
        corpora, list(filter(is_for_any_language, words.features)), QUICK_EPOCHS
    )
    scored = {name: [each.scored(words, model) for each in own] for name, own in corpora.items()}
    head, _ = calibrated(scored, list(scored[names[0]][0].features))
    finder = CachedFinder(span_model(), arguments.cache / SCORES)
    marked = {name: [each.marked(head, finder) for each in own] for name, own in scored.items()}
    spans, outcomes = calibrated(marked, list(marked[names[0]][0].features))
    arguments.output.write_bytes(Heads(words, head, spans, foreign).to_bytes())
    report(outcomes)
    print(f"\nTrained on {len(every):,} examples. Wrote {arguments.output}.")


if __name__ == "__main__":
    with reporting_errors():
        main()
