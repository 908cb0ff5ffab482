"""The network's pass with no seeds, made from that of an earlier graph as far as the two agree.

With no seeds all entities start alike, so a state after layer l follows from the edges within l
hops, and not from whose state it is. Weisfeiler and Leman's colours name those surroundings:

    colour[a] = hash(colour[a], sum over edges (a, r, b) of hash(colour[b], key of r))

Each colour is computed once, and not at all if the earlier pass has it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from gfmrag.gnn.foundation.network import FoundationNetwork
from gfmrag.gnn.foundation.sums import Terms, chunked_sum, chunks
from gfmrag.graph.entities import Adjacency
from gfmrag.graph.ragged import Array, find


@dataclass(frozen=True, slots=True)
class Seedless:
    """All that one network computes on one graph before it knows the question.

    Attributes:
        kinds: the key of each kind of edge.
        projected: (layers, kinds, width) p.
        gains: (layers, kinds) the root mean square of p.
        colours: (layers, entities) after each layer.
        mixed: (layers, entities, width) the input of each LayerNorm.
        spreads: (layers, entities) the standard deviation of `mixed`, which LayerNorm divides by.
        hidden: (entities, 2 * width) the last states' part of the read-out.
    """

    kinds: Array
    projected: Array
    gains: Array
    colours: Array
    mixed: Array
    spreads: Array
    hidden: Array

    @classmethod
    def _blank(cls, network: FoundationNetwork, kinds: Array, colours: Array) -> "Seedless":
        (layers, entities), width = colours.shape, network.shape.width
        return cls(
            kinds,
            np.empty((layers, len(kinds), width), np.float32),
            np.empty((layers, len(kinds)), np.float32),
            colours,
            np.empty((layers, entities, width), np.float32),
            np.empty((layers, entities), np.float32),
            np.empty((entities, 2 * width), np.float32),
        )

    @classmethod
    @torch.no_grad()
    def of(
        cls,
        network: FoundationNetwork,
        adjacency: Adjacency,
        kinds: Array,
        vectors_of: Callable[[Array], Array],
        earlier: "Seedless | None" = None,
    ) -> "Seedless":
        """Run the network, on a CPU.

        Args:
            kinds: an unsigned 64-bit key for each kind of edge, which stands for its vector.
            vectors_of: gives the vectors of some kinds, by number.
            earlier: the same network's pass on any graph. It saves work, and changes nothing.
        """
        new = cls._blank(network, kinds, _colours(adjacency, kinds, network.shape.layers))
        old = earlier or cls._blank(network, kinds[:0], new.colours[:, :0])
        new._project(network, vectors_of, old)
        new._propagate(network, adjacency, old)
        return new

    def _project(
        self, network: FoundationNetwork, vectors_of: Callable[[Array], Array], old: "Seedless"
    ) -> None:
        rows = _Rows.of(self.kinds, old.kinds)
        for number, p in enumerate(network.project(torch.tensor(vectors_of(rows.due)))):
            rows.fill(self.projected[number], old.projected[number], p)
            rows.fill(self.gains[number], old.gains[number], p.norm(dim=1) / p.shape[1] ** 0.5)

    def _propagate(self, network: FoundationNetwork, adjacency: Adjacency, old: "Seedless") -> None:
        states = torch.zeros(adjacency.entities, network.shape.width)
        for number, layer in enumerate(network.layers):
            rows = _Rows.of(self.colours[number], old.colours[number])
            edges, receivers = adjacency.into(rows.due)
            parts = receivers, adjacency.senders[edges], adjacency.kinds[edges]
            p, due = torch.from_numpy(self.projected[number]), torch.from_numpy(rows.due)
            messages = chunked_sum(Terms(*map(torch.from_numpy, parts)), states, p, len(due))
            mixed = layer.mix(states.index_select(0, due), messages)
            rows.fill(self.mixed[number], old.mixed[number], mixed)
            spreads = (mixed - mixed.mean(1, keepdim=True)).square_().mean(1).add_(1e-5).sqrt_()
            rows.fill(self.spreads[number], old.spreads[number], spreads)
            for chunk in chunks(*states.shape):
                states[chunk] += layer.update(torch.from_numpy(self.mixed[number, chunk]))
        rows.fill(self.hidden, old.hidden, network.hidden(states.index_select(0, due)))


def _colours(adjacency: Adjacency, kinds: Array, layers: int) -> Array:
    """Return (layers, entities). The first layer's messages are zero, so it has one colour."""
    colours, along = np.zeros((layers, adjacency.entities), np.uint64), kinds[adjacency.kinds]
    totals = np.zeros(len(along) + 1, np.uint64)
    for before, after in pairwise(colours):
        np.cumsum(_scrambled(before[adjacency.senders] ^ along), out=totals[1:])
        after[:] = _scrambled(_scrambled(before) + np.diff(totals[adjacency.starts]))
    return colours


def _scrambled(keys: Array) -> Array:
    """SplitMix64's step, a one-to-one hash."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ keys >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray(keys ^ keys >> np.uint64(31))


@dataclass(frozen=True, slots=True)
class _Rows:
    """Where each row of an array comes from, if rows with equal keys are equal.

    Attributes:
        earlier: each one's row in the earlier array, or -1.
        due: one row for each key that the earlier array lacks.
        lacking, copied: all the rows with such keys, and each one's position among the `due`.
    """

    earlier: Array
    due: Array
    lacking: Array
    copied: Array

    @classmethod
    def of(cls, keys: Array, earlier_keys: Array) -> "_Rows":
        order = earlier_keys.argsort()
        earlier = np.append(order, [-1])[find(earlier_keys[order], keys)]
        lacking = np.flatnonzero(earlier < 0)
        _, first, copied = np.unique(keys[lacking], return_index=True, return_inverse=True)
        return cls(earlier, lacking[first], lacking, copied)

    def fill(self, out: Array, earlier: Array, computed: Tensor) -> None:
        if len(self.lacking) < len(out):
            earlier.take(self.earlier, 0, out, "clip")
        for chunk in chunks(len(self.lacking), out[:1].size or 1):
            out[self.lacking[chunk]] = computed.numpy()[self.copied[chunk]]
