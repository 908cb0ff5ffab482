"""Path recall of `gfmrag facts` on PathQuestion, beside flat ranking of whole triples."""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.sets import datasets, parse_arguments
from gfmrag import FactOptions, Index
from gfmrag.graph.ragged import top
from gfmrag.models.encoder import OnnxEncoder
from gfmrag.readers.tabular.triples import read_triples
from gfmrag.records import Triple
from gfmrag.retrieve.kamr.vectors import entity_text, worded
from gfmrag.terminal import progress_bars

Retriever = Callable[[str, int], Sequence[Triple]]
Labelled = tuple[str, set[Triple]]

_BUDGETS = (10, 50)


def read_paths(file: Path) -> Iterator[Labelled]:
    """A line has a question, its answers, and entity#relation#entity#...#<end>#answer."""
    for line in file.read_text().splitlines():
        question, _, path = line.split("\t")
        parts = path.partition("#<end>")[0].split("#")
        yield question, set(zip(parts[::2], parts[1::2], parts[2::2], strict=False))


def flat(graph: Path) -> Retriever:
    """Rank whole triples by the cosine of their text with the question."""
    encoder, triples = OnnxEncoder(), list(read_triples(graph))
    vectors = encoder.encode([" | ".join(worded(triple)) for triple in triples])

    def retrieve(question: str, k: int) -> list[Triple]:
        scores = vectors @ encoder.encode([entity_text(question)])[0]
        return [triples[at] for at in top(scores, k)]

    return retrieve


def kamr(index: Index, options: FactOptions | None = None) -> Retriever:
    def retrieve(question: str, k: int) -> list[Triple]:
        found = index.facts(question, k, retrieval=options)
        return [(fact.head, fact.relation, fact.tail) for fact in found.facts]

    return retrieve


def report(
    name: str, retrieve: Retriever, labelled: Sequence[Labelled], ranks: bool = True
) -> None:
    """If the retriever `ranks`, a smaller budget gives the first facts of a larger one.

    Questions are numbered from 0.
    """
    rows = []
    for done, (question, gold) in enumerate(labelled, 1):
        most = retrieve(question, max(_BUDGETS))
        found = [most[:k] if ranks or k >= len(most) else retrieve(question, k) for k in _BUDGETS]
        rows.append([len(gold.intersection(each)) / len(gold) for each in found])
        progress_bars(name, done, len(labelled))
    shares = np.array(rows)
    cells = (shares == 1, shares[1::2] == 1, shares)
    figures = (" / ".join(f"{100 * value:.1f}" for value in cell.mean(0)) for cell in cells)
    print(f"| {name} | {' | '.join(figures)} |", flush=True)


def measure(folder: Path, hops: int, indexes: Path) -> None:
    graph, labelled = folder / f"{hops}H-kb.txt", list(read_paths(folder / f"PQ-{hops}H.txt"))
    print(f"\n{hops} hops, {len(labelled):,} questions, at {_BUDGETS[0]} / {_BUDGETS[1]} facts\n")
    print("| Method | Path recall | Path recall, held out | Triple recall |")
    print("|---|---|---|---|")
    report("Flat triples", flat(graph), labelled)
    with Index(indexes / f"pathquestion-{hops}", progress=progress_bars) as index:
        index.add(triples=graph)
        index.reset_fact_training()
        even = kamr(index, FactOptions(spread="even"))
        report("Even spread, untrained", even, labelled, ranks=False)
        report("Defaults, untrained", kamr(index), labelled)
        training = index.train_facts()
        print(training, file=sys.stderr)
        if training.kept:
            report("Defaults, trained", kamr(index), labelled)


def main() -> None:
    arguments = parse_arguments(__doc__, ["kg"])
    for dataset in datasets(arguments):
        measure(dataset / "pathquestion", 3, arguments.cache / "indexes")


if __name__ == "__main__":
    main()
