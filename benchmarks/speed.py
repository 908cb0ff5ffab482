"""Time indexing, syncing and search as ratios measured in one run. See docs/scale.md."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.baseline import Hybrid
from benchmarks.sets import datasets, parse_arguments
from gfmrag import Index
from gfmrag.engine.core import Engine
from gfmrag.evaluate.recall import measure_recall
from gfmrag.graph.vectors import Vectors
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.records import no_progress

ROUNDS = 3


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def command(folder: Path, *arguments: str | Path) -> float:
    """Time the whole command, start-up included."""
    line = [sys.executable, "-m", "gfmrag", *arguments, "--index", folder]
    return seconds(partial(subprocess.run, line, check=True, stdout=subprocess.DEVNULL))


def row(work: str, time: float, beside: str, other: float, unit: str = "s") -> None:
    cells = work, f"{time:,.1f} {unit}", f"{beside}, {other:,.1f} {unit}", f"{time / other:.3g}"
    print(f"| {' | '.join(cells)} |", flush=True)


def built(dataset: Path, indexes: Path) -> float:
    shutil.rmtree(indexes / dataset.name, ignore_errors=True)
    return command(indexes / dataset.name, "index", dataset)


def syncs(dataset: Path, folder: Path, build: float) -> None:
    row("A sync with no change", command(folder, "index", dataset), "The build", build)
    with TemporaryDirectory() as scratch:
        (note := Path(scratch, "note.txt")).write_text("Orin Pier was built in 1887.")
        row("Adding one file", command(folder, "index", dataset, note), "The build", build)
        command(folder, "remove", note)


def milliseconds(search: Callable[[str], object], questions: Sequence[str]) -> float:
    return 1000 * seconds(lambda: [*map(search, questions)]) / len(questions)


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
        view = searcher.view
        rows, is_window = map(np.concatenate, zip(*view.tables.live_vectors(), strict=True))
        own, later = (rows[kept].astype("f4") for kept in (~is_window, is_window))
        owners, ones = view.graph.vectors.window_owners, np.ones(len(rows), "f4")
        no_lists = np.zeros(0, np.uint8)
        exact = Vectors(own, ones[~is_window], no_lists, owners, later, ones[is_window])
        scanning = searcher.within(replace(view, graph=replace(view.graph, vectors=exact)))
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
    print("| Work | Time | Beside | Ratio |\n|---|--:|--:|--:|")
    row(f"Indexing `{small.name}`", built(small, indexes), "Baseline", theirs)
    syncs(large, indexes / large.name, built(large, indexes))
    searches(baseline, small, large, indexes)
    approximation(large, indexes / large.name)


if __name__ == "__main__":
    main()
