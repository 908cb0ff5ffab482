"""Print recall for the weights that `train_compact.py --study` wrote."""

from contextlib import closing

import numpy as np

from benchmarks.sets import datasets, indexed, parse_arguments
from gfmrag.engine.core import Engine
from gfmrag.gnn.compact.network import CompactScorer, relevance
from gfmrag.gnn.compact.weights import Weights
from gfmrag.graph.ragged import top
from gfmrag.readers.datasets.questions import read_questions


def main() -> None:
    arguments = parse_arguments(__doc__, ["2wiki", "hotpotqa", "musique", "ottqa"])
    files = sorted((arguments.cache / "study").glob("*.safetensors"))
    networks = {f.stem: CompactScorer(Weights.load(f)) for f in files}
    print(f"| Set | {' | '.join(networks)} |\n" + "|---" * (1 + len(networks)) + "|")
    for dataset in datasets(arguments):
        folder = arguments.cache / "indexes"
        recalls: dict[str, list[list[float]]] = {name: [] for name in networks}
        with (
            indexed(dataset, folder),
            closing(Engine(folder / dataset.name)) as engine,
            engine.searcher() as searcher,
        ):
            ids = np.array(searcher.view.ids())
            for question in read_questions(dataset):
                documents, graph = searcher.network_input(question.text)
                for name, network in networks.items():
                    chances = relevance(network.score(graph)[0], graph, np.zeros(len(documents)))
                    best = ids[documents[top(chances, 5)]]
                    recalls[name].append(
                        [np.isin(question.supporting, best[:k]).mean() for k in (2, 5)]
                    )
        cells = ("{:.1f} / {:.1f}".format(*100 * np.mean(rows, 0)) for rows in recalls.values())
        print(f"| `{dataset.name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
