"""Time indexing and search as ratios measured in one run. See docs/scale.md."""

import json
import shutil
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.baseline import Hybrid
from benchmarks.sets import datasets, parse_arguments
from benchmarks.timing import HEADER, command, milliseconds, row
from gfmrag import Index
from gfmrag.engine.core import Engine
from gfmrag.evaluate.recall import measure_recall
from gfmrag.graph.vectors import JoinedVectors, ShownVectors, Vectors
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.records import no_progress

ROUNDS = 3


def built(dataset: Path, indexes: Path) -> float:
    shutil.rmtree(indexes / dataset.name, ignore_errors=True)
    return command(indexes / dataset.name, "index", dataset)


def searches(baseline: Hybrid, small: Path, large: Path, indexes: Path) -> None:
    questions = [question.text for question in read_questions(small)]
    with Index(indexes / small.name) as one, Index(indexes / large.name) as other:
        methods = baseline.search, one.search, other.search
        rounds = [[milliseconds(each, questions) for each in methods] for _ in range(ROUNDS)]
    theirs, ours, larger = map(median, zip(*rounds, strict=True))
    row(f"Search on `{small.name}`", ours, "Baseline", theirs, "ms")
    row(f"Search on `{large.name}`", larger, f"On `{small.name}`", ours, "ms")


def approximation(dataset: Path, folder: Path) -> None:
    """Print recall as it is, and with a scan of the vectors as the database has them."""
    with closing(Engine(folder)) as engine, engine.searcher() as searcher:
        view, vectors = searcher.view, searcher.view.graph.vectors
        stored = view.tables.vectors(view.graph.rows)
        rows, is_window = map(np.concatenate, zip(*stored, strict=True))
        own, later = (rows[kept].astype("f4") for kept in (~is_window, is_window))
        owners, ones = (~is_window).cumsum()[is_window] - 1, np.ones(len(rows), "f4")
        no_lists = np.zeros(0, np.uint8)
        exact = Vectors(own, ones[~is_window], no_lists, owners, later, ones[is_window])
        every = np.arange(len(vectors))
        scan = JoinedVectors([ShownVectors(exact, every, every)], every, np.array([0, len(every)]))
        scanning = searcher.within(replace(view, graph=replace(view.graph, vectors=scan)))
        for scorer in ("flat", "compact"):
            for name, each in (("as shipped", searcher), ("exact", scanning)):
                at = measure_recall(read_questions(dataset), scorer, each, no_progress).at
                print(f"Recall at 2 / 5, {scorer}, {name}: {at[2]:.1f} / {at[5]:.1f}")


def main() -> None:
    arguments = parse_arguments(__doc__, ["ottqa", "ottqa_large"])
    if len(found := list(datasets(arguments))) != 2:
        sys.exit("Error: Give two sets, a small one and a large one.")
    (small, large), indexes = found, arguments.cache / "indexes"
    texts = list(json.loads((small / "raw" / "dataset_corpus.json").read_bytes()).values())
    Hybrid(texts[:1])  # downloads the model, which is not to be timed
    start, baseline = time.perf_counter(), Hybrid(texts)
    theirs = time.perf_counter() - start
    print(HEADER)
    row(f"Indexing `{small.name}`", built(small, indexes), "Baseline", theirs)
    command(indexes / large.name, "index", large)
    searches(baseline, small, large, indexes)
    approximation(large, indexes / large.name)


if __name__ == "__main__":
    main()
