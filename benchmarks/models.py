"""Measure what imported triples do to recall, and what linking names by ColBERT costs and finds."""

import shutil
import tempfile
import time
from pathlib import Path
from random import Random

from benchmarks.sets import datasets, indexed, parse_arguments
from gfmrag import Index
from gfmrag.build.alignment import align, alignable, late_interaction
from gfmrag.models.colbert import TokenEncoder
from gfmrag.readers.datasets.openie import read_openie

LINKER = "colbert-ir/colbertv2.0"
TRIPLES = "openie_gpt35.json"
SIZES = (2_000, 8_000)
SAMPLE = 50


def recall_with_triples(dataset: Path, indexes: Path) -> None:
    with indexed(dataset, indexes) as index:
        recalls = {"Rules": index.evaluate(dataset)}
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(indexes / dataset.name, Path(scratch, "index"))
        with Index(folder) as index:
            index.add(dataset, openie=dataset / TRIPLES)
            recalls["Rules and imported triples"] = index.evaluate(dataset)
    for label, recall in recalls.items():
        print(f"{label}: {recall.at[2]:.1f} / {recall.at[5]:.1f}", flush=True)


def linking(dataset: Path) -> None:
    """Link the names of the first documents, and print a sample of the links to be judged."""
    by_key: dict[int, str] = {}
    for reading in read_openie(dataset / TRIPLES).readings.values():
        for name, key in alignable(reading.names).items():
            by_key.setdefault(key, name)
    encoder = TokenEncoder(LINKER)
    encoder.load()
    for size in SIZES:
        names, start = list(by_key.values())[:size], time.perf_counter()
        tokens = encoder.encode(names)
        middle = time.perf_counter()
        pairs = align(names, tokens)
        print(
            f"{len(names):,} names: {middle - start:.0f} s to embed, "
            f"{time.perf_counter() - middle:.2f} s to link, {len(pairs)} links",
            flush=True,
        )
    for one, other in Random(1).sample(pairs, min(SAMPLE, len(pairs))):
        print(f"{late_interaction(tokens[one], tokens[other]):.2f}  {names[one]} = {names[other]}")


def main() -> None:
    arguments = parse_arguments(__doc__, ["musique"])
    for dataset in datasets(arguments):
        recall_with_triples(dataset, arguments.cache / "indexes")
        linking(dataset)


if __name__ == "__main__":
    main()
