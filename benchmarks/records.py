"""Time the upserting of records, and a search under one customer's key. See docs/records.md."""

import argparse
import json
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.sets import datasets, make_parser
from benchmarks.timing import HEADER, milliseconds, row, seconds
from gfmrag import Filter, Index, Record
from gfmrag.models.encoder import OnnxEncoder
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.text.sentences import split_sentences

BATCH, CUSTOMERS, ASKED = 1_000, 1_000, 200
_CHARACTERS = 200


def short_records(dataset: Path, count: int) -> list[Record]:
    """Cut a set's passages into runs of whole sentences, and deal those out to the customers."""
    pieces = []
    for content in json.loads((dataset / "raw" / "dataset_corpus.json").read_bytes()).values():
        (title, _, text), start = content.partition("\n"), 0
        for _, end in split_sentences(text):
            if end - start >= _CHARACTERS:
                pieces.append((title, text[start:end].strip()))
                start = end
        if len(pieces) >= count:
            break
    return [
        Record(str(n), text, title, {"customer": f"c{n % CUSTOMERS}"})
        for n, (title, text) in enumerate(pieces[:count])
    ]


def search_as(index: Index, customers: list[int], question: str) -> object:
    where = Filter(metadata={"customer": f"c{customers.pop()}"})
    return index.restricted(where).search(question)


def measure(dataset: Path, arguments: argparse.Namespace, folder: Path) -> None:
    records = short_records(dataset, arguments.records)
    batches = [records[at : at + BATCH] for at in range(0, len(records), BATCH)]
    encoder, embedding, upserting = OnnxEncoder(), 0.0, 0.0
    with Index(folder) as index:
        for batch in batches:  # in turn, so that both meet the same machine
            embedding += seconds(partial(encoder.encode, [f"{r.title}\n{r.text}" for r in batch]))
            upserting += seconds(partial(index.upsert, batch))
        row(f"Upserting {len(records):,} records", upserting, "Embedding them", embedding)
        questions = [question.text for question in read_questions(dataset)][:ASKED]
        index.search(questions[0])
        plain = milliseconds(index.search, questions)
        customers = Random(0).sample(range(CUSTOMERS), len(questions))
        for work in ("A customer's first search after a change", "A later one"):
            own = milliseconds(partial(search_as, index, customers[:]), questions)
            row(work, own, "Unrestricted", plain, "ms")


def main() -> None:
    parser = make_parser(__doc__, ["ottqa_large"])
    parser.add_argument("--records", type=int, default=10_000)
    arguments = parser.parse_args()
    print(HEADER)
    for dataset in datasets(arguments):
        with TemporaryDirectory() as scratch:
            measure(dataset, arguments, Path(scratch, "index"))


if __name__ == "__main__":
    main()
