"""What a pass of the foundation network gives, and the pass over whole batches that GPUs run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from gfmrag.gnn.foundation.messages import Edges
from gfmrag.gnn.foundation.network import FoundationNetwork, Queries, half_precision
from gfmrag.gnn.foundation.sums import Summer, chunks
from gfmrag.graph.entities import Adjacency, Seeds
from gfmrag.graph.ragged import Array


@dataclass(frozen=True, slots=True)
class Scored:
    """One question's logits, and enough to work out any message that led to them.

    Attributes:
        moved: the entities whose state the seeds may have changed.
        states: yields x for some entities, before the first layer and after each.
        projected: each layer's p.
    """

    logits: Array
    moved: Array
    states: Callable[[Array], Iterator[Tensor]]
    projected: Sequence[Tensor]

    @torch.no_grad()
    def affinity(self, receivers: Array, kinds: Array, senders: Array) -> Array:
        """Return (layers, edges): each message's dot product with its receiver's new state."""
        entities, ends = np.unique(np.stack([receivers, senders]), return_inverse=True)
        device = self.projected[0].device
        to, from_, kind = (torch.tensor(each, device=device) for each in (*ends, kinds))
        affinity = torch.zeros(len(self.projected), len(kinds), device=device)
        states = self.states(entities)
        before = next(states)
        for layer, (p, after) in enumerate(zip(self.projected, states, strict=True)):
            for chunk in chunks(len(kinds), p.shape[1]):
                products = before.index_select(0, from_[chunk]).float()
                products *= p.index_select(0, kind[chunk])
                products *= after.index_select(0, to[chunk])
                affinity[layer, chunk] = products.sum(1)
            before = after
        return affinity.cpu().numpy()


class Pass(Protocol):
    """Runs one network on one graph."""

    def score(self, questions: Array, seeds: Sequence[Seeds]) -> Iterator[Scored]:
        """Take (batch, vector size) question vectors, and each question's seeds."""


class BatchPass:
    """Computes every entity for every question, on the network's device."""

    @torch.no_grad()
    def __init__(
        self,
        network: FoundationNetwork,
        adjacency: Adjacency,
        relation_vectors: Array,
        summer: Summer | None = None,
    ) -> None:
        self._network = network
        self._entities = np.arange(adjacency.entities)
        self._edges = Edges.of(adjacency, network.device, summer)
        with half_precision(network.device):
            self._projected = network.project(torch.tensor(relation_vectors, device=network.device))

    def score(self, questions: Array, seeds: Sequence[Seeds]) -> Iterator[Scored]:
        network = self._network
        queries = Queries.of(torch.tensor(questions, device=network.device), seeds)
        with torch.no_grad(), half_precision(network.device):
            q = network.question_mlp(queries.asked)
            size = len(self._entities)
            states = list(network.propagate(self._edges, size, self._projected, queries, q))
            logits = network.read_out(network.hidden(states[-1]), network.question_bias(q))

        def states_of(question: int, entities: Array) -> Iterator[Tensor]:
            wanted = torch.tensor(entities, device=network.device)
            return (layer[wanted, question] for layer in states)

        for number, row in enumerate(logits.T.contiguous().cpu().numpy()):
            yield Scored(row, self._entities, partial(states_of, number), self._projected)
