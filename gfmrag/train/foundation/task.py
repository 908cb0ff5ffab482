"""What the foundation network's training loop asks of a dataset."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from gfmrag.gnn.foundation.messages import Edges
from gfmrag.gnn.foundation.network import Queries, half_precision
from gfmrag.graph.entities import EntityGraph
from gfmrag.graph.ragged import Array
from gfmrag.train.foundation.distributed import Team


@dataclass(frozen=True, slots=True)
class DeviceGraph:
    """A graph with its relation vectors, where the network is."""

    graph: EntityGraph
    edges: Edges
    relation_vectors: Tensor

    @classmethod
    def of(cls, graph: EntityGraph, relation_vectors: Array, device: torch.device) -> "DeviceGraph":
        vectors = torch.tensor(relation_vectors, device=device)
        return cls(graph, Edges.of(graph.adjacency, device), vectors)

    def tensor(self, values: Array) -> Tensor:
        return torch.tensor(values, device=self.relation_vectors.device)

    def logits(
        self,
        network: nn.Module,
        queries: Queries,
        hidden: Array | None = None,
        wanted: Array | None = None,
    ) -> Tensor:
        """Run the network without the `hidden` triples, for all entities or those `wanted`."""
        edges = self.edges
        if hidden is not None:
            edges = edges.only(self.tensor(~np.isin(self.graph.adjacency.triples, hidden)))
        chosen = None if wanted is None else self.tensor(wanted)
        with half_precision(self.relation_vectors.device):
            size = len(self.graph.names)
            logits: Tensor = network(edges, size, self.relation_vectors, queries, chosen)
        return logits


class Task(ABC):
    """A dataset's examples, numbered from 0. The best epoch is that with the best `criterion`."""

    name: str
    size: int
    metrics: Sequence[str]
    criterion: str

    @abstractmethod
    def losses(self, network: nn.Module, batch: Array, own: slice, seed: Sequence[int]) -> Tensor:
        """Return the loss of each example in batch[own], which must not depend on `own`."""

    @abstractmethod
    def measure(self, network: nn.Module, batch: Array) -> Iterator[list[float]]:
        """Yield a row of `metrics` for each query. NaN marks one that does not apply to it."""

    @torch.no_grad()
    def evaluate(self, network: nn.Module, team: Team, batch_size: int) -> dict[str, float]:
        """Return each metric's mean, to every rank."""
        starts = range(team.rank * batch_size, self.size, team.size * batch_size)
        batches = (np.arange(start, min(start + batch_size, self.size)) for start in starts)
        rows = [row for batch in batches for row in self.measure(network, batch)]
        values = np.array(rows, np.float64).reshape(-1, len(self.metrics))
        sums, counts = team.total(np.stack([np.nansum(values, 0), (~np.isnan(values)).sum(0)]))
        return {m: float(s / n) for m, s, n in zip(self.metrics, sums, counts, strict=True) if n}
