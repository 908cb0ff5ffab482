"""Pre-training: tell a triple's true end from false ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from gfmrag.evaluate.ranks import TAIL_ONLY, rank_metrics
from gfmrag.gnn.foundation.network import Queries
from gfmrag.graph.entities import Adjacency, Seeds
from gfmrag.graph.ragged import Array, distinct
from gfmrag.train.foundation.losses import weighted_bce
from gfmrag.train.foundation.task import DeviceGraph, Task


@dataclass(frozen=True, slots=True)
class LinkSettings:
    """`strict` negatives are never true triples. A metric may end in "-tail"."""

    negatives: int = 256
    strict: bool = True
    temperature: float = 1.0
    metrics: Sequence[str] = ("mr", "mrr", "hits@1", "hits@3", "hits@10")


def draw_negatives(true: Array, entities: int, count: int, random: np.random.Generator) -> Array:
    """Draw uniformly from the entities outside the sorted `true` ones, or from all if none is."""
    true = true[: len(true) * (len(true) < entities)]
    drawn = random.integers(entities - len(true), size=count)
    return np.asarray(drawn + (true - np.arange(len(true))).searchsorted(drawn, "right"))


class LinkTask(Task):
    """Its examples are the graph's own triples by number, or else (n, 3) others.

    The graph's own are hidden from the network while it is asked for them. `truth` holds every
    triple that is known, none of which may count as false.
    """

    criterion = "mrr"

    def __init__(
        self, name: str, data: DeviceGraph, examples: Array, truth: Array, settings: LinkSettings
    ) -> None:
        graph = data.graph
        self.name, self.size = name, len(examples)
        self.metrics = list(dict.fromkeys([*settings.metrics, self.criterion]))
        self._data = data
        self._settings = settings
        self._numbers = examples if examples.ndim == 1 else None
        self._triples = graph.triples[examples] if examples.ndim == 1 else examples
        self._truth = Adjacency.of(truth, len(graph.names), len(graph.relations))

    def losses(self, network: nn.Module, batch: Array, own: slice, seed: Sequence[int]) -> Tensor:
        """The first half of the batch gets false tails, and the rest false heads."""
        asks = self._asks(batch, np.arange(len(batch)) >= (len(batch) + 1) // 2)[own]
        settings, candidates = self._settings, []
        for example, (source, kind, answer) in zip(batch[own], asks, strict=True):
            true = self._true(source, kind) if settings.strict else np.zeros(0, np.int64)
            random = np.random.default_rng([*seed, example])
            false = draw_negatives(true, self._truth.entities, settings.negatives, random)
            candidates.append([answer, *false])
        logits = self._logits(network, batch, asks, np.array(candidates))
        positive = torch.arange(logits.shape[1], device=logits.device) == 0
        return weighted_bce(logits, positive.expand_as(logits), settings.temperature)

    def measure(self, network: nn.Module, batch: Array) -> Iterator[list[float]]:
        names = [name.removesuffix(TAIL_ONLY) for name in self.metrics]
        for for_head in (False, True):
            asks = self._asks(batch, np.full(len(batch), for_head))
            logits = self._logits(network, batch, asks).cpu().numpy()
            for scores, (source, kind, answer) in zip(logits, asks, strict=True):
                row = rank_metrics(names, scores, np.array([answer]), self._true(source, kind))
                skipped = [for_head and name.endswith(TAIL_ONLY) for name in self.metrics]
                yield np.where(skipped, np.nan, row).tolist()

    def _asks(self, batch: Array, for_head: Array) -> Array:
        """Return rows of (given entity, edge kind, answer). A head is asked by the inverse."""
        triples = self._triples[batch]
        inverse = triples[:, ::-1] + [0, len(self._data.graph.relations), 0]
        return np.where(for_head[:, None], inverse, triples)

    def _true(self, source: int, kind: int) -> Array:
        edges = slice(*self._truth.starts[source : source + 2])
        return distinct(self._truth.senders[edges][self._truth.kinds[edges] == kind])

    def _logits(
        self, network: nn.Module, batch: Array, asks: Array, wanted: Array | None = None
    ) -> Tensor:
        seeds = [Seeds(ask[:1], np.ones(1, np.float32)) for ask in asks]
        hidden = None if self._numbers is None else self._numbers[batch]
        queries = Queries.of(self._data.tensor(asks[:, 1]), seeds)
        return self._data.logits(network, queries, hidden, wanted)
