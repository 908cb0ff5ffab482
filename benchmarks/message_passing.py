"""The foundation network as one would write it in PyTorch Geometric, on the same parameters."""

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing

from gfmrag.gnn.foundation.network import FoundationNetwork, Layer


class PygLayer(MessagePassing):  # type: ignore[misc]
    """m = x0 + sum over edges of x[sender] * p[kind];  x + ReLU(LayerNorm(linear(x, m)))."""

    def __init__(self, layer: Layer) -> None:
        super().__init__(aggr="sum", node_dim=0)
        self.linear, self.layer_norm = layer.linear, layer.layer_norm

    def forward(self, x: Tensor, x0: Tensor, p: Tensor, edges: Tensor, kinds: Tensor) -> Tensor:
        """States are (entities, batch, width), and `edges` is senders, then receivers."""
        m = x0 + self.propagate(edges, x=x, p=p[kinds, None])
        updated: Tensor = x + self.layer_norm(self.linear(torch.cat([x, m], 2))).relu()
        return updated

    def message(self, x_j: Tensor, p: Tensor) -> Tensor:
        return x_j * p


def pyg_edges(triples: Tensor, relations: int) -> tuple[Tensor, Tensor]:
    """Return the edges and their kinds. A triple's head receives from its tail."""
    heads, kinds, tails = triples.T
    edges = torch.stack([torch.cat([tails, heads]), torch.cat([heads, tails])])
    return edges, torch.cat([kinds, kinds + relations])


def pyg_logits(
    network: FoundationNetwork, triples: Tensor, relations: Tensor, questions: Tensor, seeds: Tensor
) -> Tensor:
    """Take seed weights (batch, entities), and return logits of the same shape."""
    edges, kinds = pyg_edges(triples, len(relations) // 2)
    q = network.question_mlp(questions)
    x = x0 = seeds.T[:, :, None] * q
    for layer, p in zip(network.layers, network.project(relations), strict=True):
        x = PygLayer(layer)(x, x0, p, edges, kinds)
    logits: Tensor = network.entity_model.mlp(torch.cat([x, q.expand_as(x)], 2))
    return logits[:, :, 0].T
