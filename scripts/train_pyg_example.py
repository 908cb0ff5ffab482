"""Train a small PyTorch Geometric ranker on an index's graph, and compare it with flat search."""

import argparse
import json
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor, nn
from torch_geometric.nn import HeteroConv, SAGEConv
from torch_geometric.transforms import ToUndirected

from gfmrag import Index

WIDTH, LAYERS, HITS = 16, 2, 5


class Ranker(nn.Module):
    """Spreads the flat hits over the graph, and gives each document a logit."""

    def __init__(self, edge_types: list[tuple[str, str, str]]) -> None:
        super().__init__()
        self.start, self.finish = nn.Linear(HITS, WIDTH, bias=False), nn.Linear(WIDTH, 1)
        self.layers = nn.ModuleList(
            HeteroConv({kind: SAGEConv(WIDTH, WIDTH, bias=False) for kind in edge_types})
            for _ in range(LAYERS)
        )

    def forward(self, ranks: Tensor, sizes: dict[str, int], edges: dict[str, Tensor]) -> Tensor:
        """`ranks` is (documents, HITS), with a 1 where a document is that hit of flat search."""
        x = {kind: torch.zeros(size, WIDTH) for kind, size in sizes.items()}
        x["document"] = self.start(ranks)
        for layer in self.layers:
            x = {kind: x[kind] + new.tanh() for kind, new in layer(x, edges).items()}
        logits: Tensor = self.finish(x["document"])
        return logits[:, 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path)
    parser.add_argument("questions", type=Path, help="JSON, with document ids as supporting_facts")
    parser.add_argument("--epochs", type=int, default=3)
    given = parser.parse_args()

    examples = []
    with Index(given.index) as index:
        graph = ToUndirected(merge=False)(index.to_pyg())
        numbers = {id_: number for number, id_ in enumerate(graph["document"].id)}
        for row in json.loads(given.questions.read_bytes()):
            ranks = torch.zeros(len(numbers), HITS)
            for rank, hit in enumerate(index.search(row["question"], HITS, scorer="flat").hits):
                ranks[numbers[hit.id], rank] = 1
            examples.append((ranks, [numbers[id_] for id_ in row["supporting_facts"]]))
    training, held_out = examples[::2], examples[1::2]
    inputs = {kind: graph[kind].num_nodes for kind in graph.node_types}, graph.edge_index_dict

    torch.manual_seed(0)
    ranker = Ranker(graph.edge_types)
    optimizer = torch.optim.Adam(ranker.parameters(), lr=0.01)
    for _ in range(given.epochs):
        for ranks, gold in training:
            optimizer.zero_grad()
            (-ranker(ranks, *inputs).log_softmax(0)[gold].mean()).backward()
            optimizer.step()

    def recall(scores: Tensor, gold: list[int]) -> float:
        return 100 * len({*scores.topk(HITS).indices.tolist()} & {*gold}) / len(gold)

    with torch.no_grad():
        flat = fmean(recall(ranks.sum(1), gold) for ranks, gold in held_out)
        trained = fmean(recall(ranker(ranks, *inputs), gold) for ranks, gold in held_out)
    print(f"Recall at {HITS} on {len(held_out)} held-out questions")
    print(f"flat search: {flat:.1f}\ntrained: {trained:.1f}")


if __name__ == "__main__":
    main()
