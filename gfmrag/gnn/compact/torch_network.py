"""The compact scorer in PyTorch, for training. Needs the `neural` extra."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gfmrag.gnn.compact.network import FLAT_WEIGHT, SHORTLIST, GraphInput
from gfmrag.gnn.compact.propagation import NORM_EPSILON
from gfmrag.gnn.compact.weights import FeatureNames, Weights
from gfmrag.graph.ragged import Array, offsets, top


class _Strongest(torch.autograd.Function):
    """Each node's maximum message. PyTorch's own backward counts ties, at four times the cost."""

    @staticmethod
    def forward(context: Any, messages: Tensor, targets: Tensor, size: int) -> Tensor:
        pooled = messages.new_zeros(size, messages.shape[1]).scatter_reduce_(
            0, targets[:, None].expand_as(messages), messages, "amax", include_self=False
        )
        context.save_for_backward(messages, targets, pooled)
        return pooled

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        messages, targets, pooled = context.saved_tensors
        won = pooled.index_select(0, targets).eq_(messages)
        return won.mul_(gradient.index_select(0, targets)), None, None


class Comparison(nn.Module):
    """Corrects each shortlisted document by the others, as likely as they are to be evidence.

    So a link to a likely document counts for it, and saying only what that one says counts against.

    e[i, j] = MLP(x[i], x[j], features of the pair both ways, how far j is ahead, p[j])
    change[i] = end(x[i], sum over j of p[j] e[i, j], max of the same, max of e[i, j])
    """

    def __init__(self, width: int, pair_features: int) -> None:
        super().__init__()
        self.pair = nn.Linear(2 * pair_features + 2, width)
        self.own, self.other, self.mix = (nn.Linear(width, width) for _ in range(3))
        self.end = nn.Sequential(nn.Linear(4 * width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, summary: Tensor, logits: Tensor, pairs: Tensor, present: Tensor) -> Tensor:
        """Each argument has the shape (graphs, shortlist, ...), and `present` marks the filled."""
        others = present[:, None] & ~torch.eye(SHORTLIST, dtype=torch.bool)
        ahead = torch.tanh((logits[:, None] - logits[:, :, None]) / 2)
        chance = logits.sigmoid()[:, None] * others
        seen = self.pair(
            torch.cat([pairs, pairs.transpose(1, 2), ahead[..., None], chance[..., None]], 3)
        )
        seen = seen + self.own(summary)[:, :, None] + self.other(summary)[:, None]
        seen = self.mix(seen.relu()).relu()
        weighed, apart = seen * chance[..., None], seen * others[..., None]
        joined = torch.cat([summary, weighed.sum(2), weighed.max(2)[0], apart.max(2)[0]], 2)
        change: Tensor = self.end(joined)[..., 0]
        return change


class CompactNetwork(nn.Module):
    """An NBFNet (Zhu et al., 2021) on a question's local graph.

    x = x0 = start(node features)
    each layer:
        m[v] = max over edges e = (u, v) of x[u] * relation(features of e)     (DistMult)
        x = x + ReLU(LayerNorm(linear(x, m, x0)))
    logit = end(x, x0) + FLAT_WEIGHT * flat score
    and the best documents' logits are corrected by a `Comparison`.

    A hop from one document to the next crosses a span and an entity, so takes three layers.
    """

    def __init__(self, features: FeatureNames, width: int = 48, layers: int = 6) -> None:
        super().__init__()
        self.features = features
        self.start = nn.Sequential(
            nn.Linear(len(features.nodes), 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.relations = nn.ModuleList(
            nn.Linear(2 * len(features.links), width, bias=False) for _ in range(layers)
        )
        for weight in self.relations.parameters():
            nn.init.normal_(weight, std=0.5)
        self.updates = nn.ModuleList(
            nn.Sequential(nn.Linear(3 * width, width), nn.LayerNorm(width, NORM_EPSILON), nn.ReLU())
            for _ in range(layers)
        )
        self.end = nn.ModuleList([nn.Linear(2 * width, width), nn.Linear(width, 1)])
        self.drop = nn.Dropout(0.05)
        self.compare = Comparison(width, len(features.pairs))

    def forward(self, graphs: Sequence[GraphInput]) -> list[tuple[Tensor, Tensor]]:
        """Return each graph's document logits, before and after the comparison.

        The graphs are run side by side as one.
        """
        starts = offsets(np.array([len(graph.nodes) for graph in graphs]))
        placed = list(zip(graphs, starts, strict=False))
        sources = _joined([graph.sources + start for graph, start in placed])
        targets = _joined([graph.targets + start for graph, start in placed])
        documents = _joined([np.arange(len(graph.flat)) + start for graph, start in placed])
        edges = _joined([graph.edges for graph in graphs]).float()

        state = boundary = self.start(self.drop(_joined([graph.nodes for graph in graphs]).float()))
        for relation, update in zip(self.relations, self.updates, strict=True):
            messages = state.index_select(0, sources) * relation(edges)
            pooled = _Strongest.apply(messages, targets, len(state))  # type: ignore[no-untyped-call]
            state = state + update(torch.cat([state, pooled, boundary], 1))
        summary = self.end[0](torch.cat([state, boundary], 1)[documents]).relu()
        logits = self.end[1](summary)[:, 0] + FLAT_WEIGHT * _joined([g.flat for g in graphs])

        sizes = [len(graph.flat) for graph in graphs]
        best = np.zeros((len(graphs), SHORTLIST), np.int64)
        pairs = np.zeros((*best.shape, SHORTLIST, graphs[0].pairs.shape[2]), np.float32)
        present = np.arange(SHORTLIST) < np.array(sizes)[:, None]
        for at, (graph, own) in enumerate(zip(graphs, logits.detach().split(sizes), strict=True)):
            kept = top(own.numpy(), SHORTLIST)
            best[at, : len(kept)] = kept + sum(sizes[:at])
            pairs[at, : len(kept), : len(kept)] = graph.pairs[kept][:, kept]
        chosen, mask = torch.from_numpy(best), torch.from_numpy(present)
        change = self.compare(
            summary[chosen], logits[chosen].detach(), torch.from_numpy(pairs), mask
        )
        final = logits.index_add(0, chosen[mask], change[mask])
        return list(zip(logits.split(sizes), final.split(sizes), strict=True))

    def weights(self) -> Weights:
        """Return what `CompactScorer` runs on."""
        arrays = {name: value.numpy().copy() for name, value in self.state_dict().items()}
        return Weights(arrays, self.features)


def _joined(arrays: Sequence[Array]) -> Tensor:
    return torch.from_numpy(np.concatenate(arrays))
