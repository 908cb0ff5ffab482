"""Read the facts around micro nodes, many at a time, since each read visits every segment."""

from collections.abc import Iterable, Sequence
from itertools import islice, pairwise

import numpy as np

from gfmrag.graph.dual import MicroGraph
from gfmrag.graph.ragged import Array

FACTS_PER_NODE = 500
_READ_TOGETHER = 32
Edges = dict[tuple[int, int], list[tuple[int, ...]]]
"""Facts, as the fields of a `MICRO_FACT`, by (relation, far node)."""


class Neighbourhood:
    """What one question has read. A node is read with those that are likely to be wanted next."""

    def __init__(self, micro: MicroGraph) -> None:
        self._micro = micro
        self._peers: dict[int, Sequence[int]] = {}
        self._facts: dict[tuple[int, bool], Array] = {}
        self._edges: dict[tuple[int, bool], Edges] = {}

    def expect(self, nodes: Iterable[int]) -> None:
        """Say that if one of these is wanted, others will be."""
        peers = list(nodes)
        for node in peers:
            self._peers.setdefault(node, peers)

    def facts(self, node: int, backward: bool) -> Array:
        """Return the first facts that leave a node, or with `backward`, that enter it."""
        if (node, backward) not in self._facts:
            unread = (n for n in self._peers.get(node, ()) if (n, backward) not in self._facts)
            nodes = list(dict.fromkeys([node, *islice(unread, _READ_TOGETHER)]))
            lists = self._micro.incoming if backward else self._micro.outgoing
            facts, owner = lists.take(np.array(nodes), FACTS_PER_NODE)
            starts = owner.searchsorted(np.arange(len(nodes) + 1)).tolist()
            for own, (first, stop) in zip(nodes, pairwise(starts), strict=True):
                self._facts[own, backward] = facts[first:stop]
        return self._facts[node, backward]

    def edges(self, node: int, backward: bool) -> Edges:
        if (node, backward) not in self._edges:
            edges = self._edges[node, backward] = {}
            for fact in self.facts(node, backward).tolist():
                edges.setdefault((fact[1], fact[0 if backward else 2]), []).append(fact)
            self.expect(far for _, far in edges)
        return self._edges[node, backward]
