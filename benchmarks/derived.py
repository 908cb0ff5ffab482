"""Print the CPU time of what the first use after a one-file change makes, against making it anew.

It works on a copy of the index. The file has the text of one of the index's passages under a new
title. The network has random weights, and the relations have random vectors.
"""

import argparse
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from gfmrag import Checkpoint, Index
from gfmrag.gnn.foundation.checkpoint import save_checkpoint
from gfmrag.gnn.foundation.network import FoundationNetwork, Shape
from gfmrag.models.embedder import Embedder, EmbedderSettings
from gfmrag.records import no_progress
from gfmrag.retrieve.foundation.entity_graph import index_graph
from gfmrag.retrieve.foundation.scorer import FoundationScorer
from gfmrag.retrieve.kamr.graph import fact_graph
from gfmrag.retrieve.topics.knowledge_map import Outline

_SIZE, _LAYERS = 384, 6
_CHANGES = ("Add", "Edit", "Remove")


class RandomEmbedder(Embedder):
    def embed(self, texts: Sequence[str], is_question: bool = False) -> NDArray[np.float32]:
        return np.random.default_rng().normal(0, 0.05, (len(texts), _SIZE)).astype(np.float32)


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def first_uses(index: Index, scorer: FoundationScorer) -> dict[str, float]:
    """Vectors are cached by their text whatever changes, so embedding is left out."""
    with index._engine.view() as view:
        times = {
            "KAMR's graph": seconds(lambda: fact_graph(view)),
            "Map": seconds(lambda: Outline.of(view, ())),
            "Entity graph": seconds(lambda: index_graph(view)),
        }
        scorer.embedder.cached(index_graph(view).graph.edge_names(), index._engine.vectors)
        return times | {"Seedless pass": seconds(lambda: scorer.graph(view))}


def any_passage(index: Index, random: Random) -> str:
    with index._engine.view() as view:
        number = random.choice(np.flatnonzero(~view.graph.documents["table"]).tolist())
        return f"# Note {random.randrange(10**6)}\n\n{view.document(number).text}"


def measure(index: Index, scorer: FoundationScorer, note: Path, rounds: int) -> None:
    random, after = Random(0), defaultdict[tuple[str, str], list[float]](list)
    anew = first_uses(index, scorer)
    for change in _CHANGES * rounds:
        if change == "Remove":
            index.remove(note)
        else:
            note.write_text(any_passage(index, random), "utf-8")
            index.add(note)
        for name, spent in first_uses(index, scorer).items():
            after[name, change].append(spent)
    print(f"| {index.count():,} documents | Anew | {' | '.join(_CHANGES)} |\n|---|--:|--:|--:|--:|")
    for name, whole in anew.items():
        shares = " | ".join(f"{mean(after[name, change]) / whole:.2f}" for change in _CHANGES)
        print(f"| {name} | {whole:.1f} s | {shares} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path)
    parser.add_argument("--width", type=int, default=512, help="of the network's six layers")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    import_module("sklearn.cluster")
    with TemporaryDirectory() as name:
        folder = Path(name)
        derived = shutil.ignore_patterns("*.lasting", "[A-Z]*-*")
        shutil.copytree(arguments.index, folder / "index", ignore=derived)
        network = FoundationNetwork(Shape(_SIZE, arguments.width, _LAYERS))
        save_checkpoint(network, EmbedderSettings(), folder / "net")
        with Index(folder / "index") as index:
            choice = Checkpoint(folder / "net")
            scorer = FoundationScorer(choice, index._engine.vectors, no_progress)
            scorer.embedder = RandomEmbedder(EmbedderSettings("random"))
            measure(index, scorer, folder / "note.md", arguments.rounds)


if __name__ == "__main__":
    main()
