"""Fit and print the weights of gfmrag/retrieve/compact/row_patterns.py. See docs/retrieval.md."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from gfmrag import Index
from gfmrag.engine.core import Engine
from gfmrag.evaluate.sets import data_folder, find_set
from gfmrag.graph.ragged import Array, find
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.records import Question
from gfmrag.retrieve.compact.candidates import choose_documents
from gfmrag.retrieve.compact.local_graph import build_local_graph
from gfmrag.retrieve.compact.row_patterns import Matches, row_matches
from gfmrag.retrieve.searcher import Request, Searcher
from gfmrag.settings import NO_MODEL, SearchSettings
from gfmrag.terminal import progress_bars, reporting_errors

DATASET = "ottqa_train"
_DECAY = 0.3
_FAINT_PERCENT = 10


def examples(questions: Sequence[Question], searcher: Searcher) -> Iterator[tuple[Matches, Array]]:
    """Yield the matches in each gold table, and which of them lead to a gold document."""
    view, graph, settings = searcher.view, searcher.view.graph, SearchSettings()
    for question in questions:
        query, gold = searcher.prepare(Request(question.text)), view.numbers(question.supporting)
        local = build_local_graph(choose_documents(query, graph, settings), query, graph, settings)
        for table in find(local.documents, gold[graph.documents["table"][gold]]).tolist():
            found = table >= 0 and row_matches(table, local, query, graph, view.document)
            if found and (right := np.isin(local.documents[found.targets], gold)).any():
                yield found, right


def fit(tables: Sequence[tuple[Matches, Array]]) -> dict[str, float]:
    """Raise the right matches' share of each table's softmax."""
    names = list(tables[0][0].nearness)
    given = np.concatenate([np.stack([*found.nearness.values()], 1) for found, _ in tables])
    right = np.concatenate([own for _, own in tables])
    table = np.repeat(np.arange(len(tables)), [len(own) for _, own in tables])

    def loss(weights: Array) -> tuple[float, Array]:
        odds = np.exp(given @ weights)
        every, wanted = np.bincount(table, odds), np.bincount(table, odds * right)
        slope = given.T @ (odds / every[table] - odds * right / wanted[table]) + _DECAY * weights
        return np.log(every / wanted).sum() + _DECAY * weights @ weights / 2, slope

    best = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B")
    return dict(zip(names, best.x.round(1).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=data_folder(), help="folder of the sets")
    parser.add_argument("--cache", type=Path, default=Path(".cache"), help="keeps the indexes")
    arguments = parser.parse_args()
    dataset = find_set(DATASET, arguments.data, arguments.cache / "sets")
    with Index(folder := arguments.cache / "indexes" / DATASET, progress=progress_bars) as index:
        index.add(dataset, pictures=NO_MODEL)
    with closing(Engine(folder)) as engine, engine.searcher() as searcher:
        tables = list(examples(read_questions(dataset / "raw" / "train.json"), searcher))
    for name, weight in (weights := fit(tables)).items():
        print(f'    "{name}": {weight},')
    best = [found.scores(weights)[right].max() for found, right in tables]
    print(f"NO_MATCH = {np.percentile(best, _FAINT_PERCENT):.1f}")


if __name__ == "__main__":
    with reporting_errors():
        main()
