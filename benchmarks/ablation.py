"""Print the compact scorer's recall with one part at a time taken away, and not trained again."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.sets import datasets, indexed, parse_arguments
from gfmrag.build.enrich.enricher import Enricher
from gfmrag.engine.core import Engine
from gfmrag.evaluate.recall import CUTOFFS, question_recalls
from gfmrag.gnn.compact.network import CompactScorer, GraphInput
from gfmrag.gnn.compact.weights import shipped_weights
from gfmrag.graph.ragged import Array
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.readers.walk import Found
from gfmrag.retrieve.searcher import Searcher
from gfmrag.settings import SearchSettings
from gfmrag.terminal import progress_bars


class Silenced(CompactScorer):
    """Scores each candidate by its own features: every message and pair feature is zero."""

    def score(self, graph: GraphInput) -> tuple[Array, Array]:
        return super().score(replace(graph, edges=0 * graph.edges, pairs_among=lambda _: {}))


def variants(engine: Engine) -> Iterator[tuple[str, Searcher, str]]:
    with engine.searcher() as searcher:
        yield "Whole", searcher, "compact"
        yield "Without message passing", searcher.using(Silenced(shipped_weights())), "compact"
        yield "Without the GNN (flat search)", searcher, "flat"
    with engine.searcher(SearchSettings(activation=None)) as searcher:
        yield "Without pattern activation", searcher, "compact"
    engine.sync(Found(), Enricher(), None, without_micro=("image", "table"))
    with engine.searcher() as searcher:
        yield "Without the micro graph", searcher, "compact"


def figures(recalls: Array, whole: Array) -> str:
    """Give recall at 2 and 5, and the change at 5 with its standard error."""
    two, five = (100 * recalls[:, CUTOFFS.index(k)] for k in (2, 5))
    change = five - 100 * whole[:, CUTOFFS.index(5)]
    error = change.std() / len(change) ** 0.5
    said = f" ({change.mean():+.1f} ± {error:.1f})" * (recalls is not whole)
    return f"{two.mean():.1f} / {five.mean():.1f}{said}"


def main() -> None:
    arguments = parse_arguments(__doc__, ["mmqa", "ottqa"])
    names: list[str] = []
    rows: dict[str, list[str]] = {}
    for dataset in datasets(arguments):
        questions, indexes = read_questions(dataset), arguments.cache / "indexes"
        with indexed(dataset, indexes), TemporaryDirectory() as scratch:
            copy = Path(shutil.copytree(indexes / dataset.name, Path(scratch, "index")))
            with closing(Engine(copy, progress=progress_bars)) as engine:
                found = {
                    name: question_recalls(questions, scorer, searcher, progress_bars)
                    for name, searcher, scorer in variants(engine)
                }
        names.append(f"`{dataset.name}`")
        for name, recalls in found.items():
            rows.setdefault(name, []).append(figures(recalls, found["Whole"]))
    print(f"| | {' | '.join(names)} |\n" + "|---" * (1 + len(names)) + "|")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
