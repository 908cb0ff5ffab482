"""Run the DualG-MRAG paper's retrieval test at its size, beside flat search.

The paper pools the candidate documents of 1,000 questions. Where not all of those questions are
there, the corpus is filled up to the paper's size with documents of other sets.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from benchmarks.sets import indexed, make_parser
from gfmrag import InputError
from gfmrag.evaluate.intervals import difference_interval, share_interval
from gfmrag.evaluate.releases import files, mmqa, webqa
from gfmrag.evaluate.sets import find_set
from gfmrag.graph.ragged import Array
from gfmrag.readers.datasets.raw import CORPUS, MULTIMODAL
from gfmrag.readers.files import read_json, read_records, read_text
from gfmrag.terminal import reporting_errors

SELECTED = Path(__file__).parents[1] / "assets" / "selected_questions"
CUTOFFS = (2, 5)


@dataclass(frozen=True, slots=True)
class Protocol:
    """The paper's corpus size, the sets that fill up to it, and the most tables it can have."""

    documents: int
    fillers: tuple[str, ...]
    tables: int = 0


PROTOCOLS = {
    "mmqa": Protocol(17_600, ("ottqa_large",), tables=1_000),  # a question comes with one table
    "webqa": Protocol(30_300, ("hotpotqa_train", "2wiki", "hotpotqa", "musique")),
}


@dataclass(slots=True)
class Corpus:
    """A dataset's two files of documents, each by id."""

    texts: dict[str, str]
    media: dict[str, Any]

    @classmethod
    def read(cls, dataset: Path) -> "Corpus":
        texts = read_json(dict[str, str], dataset / "raw" / CORPUS, "texts by id")
        path = dataset / "raw" / MULTIMODAL
        return cls(
            texts, {row["doc_id"]: row for row in read_records(path)} if path.exists() else {}
        )

    def __len__(self) -> int:
        return len(self.texts.keys() | self.media.keys())

    @property
    def tables(self) -> set[str]:
        return {id_ for id_, record in self.media.items() if record.get("tables")}


def fill(corpus: Corpus, fillers: dict[str, Corpus], documents: int, tables: int) -> None:
    """Add random tables until there are `tables`, and then passages. No text is added twice."""
    spare = Corpus({}, {})
    known = set(corpus.texts.values())
    for name, filler in fillers.items():
        for id_, text in sorted(filler.texts.items()):
            if text not in known:
                known.add(text)
                spare.texts[own := f"{name}/{id_}"] = text
                if id_ in filler.media:
                    spare.media[own] = filler.media[id_] | {"doc_id": own}
    order, is_table = Random(0).sample(list(spare.texts), len(spare.texts)), spare.tables
    added = [id_ for id_ in order if id_ in is_table][: max(tables - len(corpus.tables), 0)]
    added += [id_ for id_ in order if id_ not in is_table]
    if len(added) < (wanted := max(documents - len(corpus), 0)):
        raise InputError(
            f"{', '.join(fillers)} can add only {len(added):,} of the {wanted:,} documents that "
            "are needed. Give a lower --documents."
        )
    for id_ in added[:wanted]:
        corpus.texts[id_] = spare.texts[id_]
        if id_ in spare.media:
            corpus.media[id_] = spare.media[id_]


def from_release(name: str, release: Path, base: Path) -> Path:
    """Write the paper's questions, as far as the release has them, with their candidates."""
    ids = SELECTED / f"{name}1000.txt"
    if name == "mmqa":
        mmqa.unpack_release(release, base, "test.json", ids, None)
        mmqa.prepare(base, "test.json", absolute=False)
    else:
        source = release / webqa.RELEASE
        parts = base / "texts.json", base / "images.json", base / "test.json"
        webqa.split_records(files.chosen(webqa.validation_records(source), ids), source, *parts)
        webqa.prepare(base, *parts, picture="", absolute=False)
    return base


def assemble(name: str, given: argparse.Namespace) -> tuple[Path, Array, int]:
    """Return the dataset, which of its questions are the paper's, and how many were added to it."""
    protocol, sets = PROTOCOLS[name], given.cache / "sets"
    if given.release:
        source = from_release(name, given.release, sets / f"{name}_release")
    else:
        source = find_set(name, given.data, sets)
    questions = read_records(source / "raw" / "test.json")
    papers = set(read_text(SELECTED / f"{name}1000.txt").split())
    is_papers = np.array([row["id"] in papers for row in questions])
    corpus, documents = Corpus.read(source), given.documents or protocol.documents
    own = len(corpus)
    if is_papers.sum() == len(papers) or own >= documents:
        return source, is_papers, 0
    fillers = {each: Corpus.read(find_set(each, given.data, sets)) for each in protocol.fillers}
    fill(corpus, fillers, documents, protocol.tables)
    filled = sets / f"{source.name}_filled"
    files.write_raw(filled, corpus.texts, list(corpus.media.values()), test=questions)
    return filled, is_papers, len(corpus) - own


def cells(ours: Array, flat: Array) -> Sequence[str]:
    figures = [(each.mean(), *share_interval(each)) for each in (flat, ours)]
    figures.append(((ours - flat).mean(), *difference_interval(ours, flat)))
    return ["{:.1f} ({:.1f} to {:.1f})".format(*(100 * x for x in each)) for each in figures]


def measure(name: str, given: argparse.Namespace) -> None:
    dataset, is_papers, added = assemble(name, given)
    with indexed(dataset, given.cache / "indexes") as index:
        ours, flat = (index.evaluate(dataset, scorer=each) for each in (given.scorer, "flat"))
        size = f"{index.count():,} ({added:,} added)"
    if ours.unlabelled:
        raise InputError(f"{ours.unlabelled} questions of {dataset} have no gold. Take them out.")
    groups = {f"{len(is_papers):,}": np.ones_like(is_papers)}
    if is_papers.all():
        groups = {f"{len(is_papers):,} of the paper's": is_papers}
    elif is_papers.any():
        groups[f"{is_papers.sum():,} of the paper's"] = is_papers
    for label, chosen in groups.items():
        for k in CUTOFFS:
            both = (np.array(each.by_question[k])[chosen] for each in (ours, flat))
            print(f"| `{name}` | {size} | {label} | {k} | {' | '.join(cells(*both))} |", flush=True)


def main() -> None:
    parser = make_parser(__doc__, list(PROTOCOLS))
    parser.add_argument("--release", type=Path, help="the official release of the one SET")
    parser.add_argument("--documents", type=int, help="fill up to so many (default: the paper's)")
    parser.add_argument("--scorer", default="compact", help="or a checkpoint")
    given = parser.parse_args()
    if not PROTOCOLS.keys() >= set(given.sets) or (given.release and len(given.sets) > 1):
        parser.error(f"Name {' or '.join(PROTOCOLS)}, and with --release only one of them.")
    print(f"| Set | Documents | Questions | Recall at | flat | {given.scorer} | Gain |")
    print("|---|--:|--:|--:|---|---|---|")
    with reporting_errors():
        for name in given.sets:
            measure(name, given)


if __name__ == "__main__":
    main()
