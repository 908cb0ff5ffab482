"""Measure what imported triples and ColBERT's links do to recall, and print links to judge."""

import shutil
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.sets import datasets, indexed, parse_arguments
from gfmrag import Index
from gfmrag.build.alignment import alignable
from gfmrag.engine.core import Engine
from gfmrag.evaluate.intervals import difference_interval
from gfmrag.graph.ragged import find
from gfmrag.records import Recall
from gfmrag.settings import NO_MODEL

LINKER = "colbert-ir/colbertv2.0"
TRIPLES = "openie_gpt35.json"
SAMPLE = 100


def changes(after: Recall, before: Recall) -> str:
    cells = []
    for k in 2, 5:
        low, high = difference_interval(after.by_question[k], before.by_question[k])
        cells.append(
            f"{before.at[k]:.1f} to {after.at[k]:.1f} ({100 * low:+.1f} to {100 * high:+.1f})"
        )
    return " | ".join(cells)


def links(folder: Path) -> set[tuple[str, str]]:
    """Return an index's equivalences, each by one spelling of its two names."""
    with Engine(folder).view() as view:
        macro, spellings = (
            view.graph.macro,
            alignable(view.tables.names_in(view.graph.rows.tolist())),
        )
        entities = find(macro.keys, np.array([*spellings.values()], np.uint64)).tolist()
        names = dict(zip(entities, spellings, strict=True))
        pairs = (
            (one, other) for one in names if one >= 0 for other in macro.equivalents[one].tolist()
        )
        return {
            (names[one], names[other]) for one, other in pairs if one < other and other in names
        }


def measure(label: str, dataset: Path, plain: Path, before: Recall, **added: Any) -> None:
    with TemporaryDirectory() as scratch:
        with Index(folder := Path(shutil.copytree(plain, Path(scratch, "index")))) as index:
            start = time.process_time()
            index.add(dataset, pictures=NO_MODEL, **added)
            seconds = time.process_time() - start
            print(f"| `{dataset.name}` | {label} | {changes(index.evaluate(dataset), before)} |")
        if "linker" in added:
            new = sorted(links(folder) - links(plain))
            print(f"{len(new):,} links, in {seconds:.0f} s of CPU time. A sample:")
            sample = Random(1).sample(new, min(SAMPLE, len(new)))
            print(*map(" = ".join, sample), sep="\n", flush=True)


def main() -> None:
    arguments = parse_arguments(__doc__, ["musique", "mmqa"])
    print("| Set | With | Recall at 2 | at 5 |\n|---|---|---|---|")
    for dataset in datasets(arguments):
        with indexed(dataset, indexes := arguments.cache / "indexes") as index:
            before = index.evaluate(dataset)
        plain = indexes / dataset.name
        if (dataset / TRIPLES).exists():
            measure("Imported triples", dataset, plain, before, openie=dataset / TRIPLES)
        measure("The linker", dataset, plain, before, linker=LINKER)


if __name__ == "__main__":
    main()
