"""The compact scorer without PyTorch. `torch_network` defines it; a test holds them equal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from gfmrag.gnn.compact.propagation import Propagation
from gfmrag.gnn.compact.weights import FeatureNames, Weights, shipped_weights
from gfmrag.graph.ragged import Array, top

FLAT_WEIGHT = 6.0
"""The network learns a correction to this multiple of the flat score."""
_MOST_DOUBT, _FILE_FLAT_WEIGHT = 0.6, 2.0
_FLAT_PRIOR = np.arange(1, 6) ** -0.7
SHORTLIST = 12
"""This many of the best documents are then compared with each other."""


@dataclass(frozen=True, slots=True)
class GraphInput:
    """A local graph as the network sees it. Documents are the first nodes.

    Attributes:
        features: the names of the columns.
        nodes: (nodes, node features).
        sources, targets: (edges,) sorted by target.
        edges: (edges, edge features).
        links: (edges,) which link each edge runs along.
        flat: (documents,) flat scores.
        pairs: (documents, documents, pair features).
        foreign: how surely the question is not in English, from 0 to 1.
        pairs_among: describes the pairs of just some documents, in place of `pairs`.
    """

    features: FeatureNames
    nodes: Array
    sources: Array
    targets: Array
    edges: Array
    links: Array
    flat: Array
    pairs: Array
    foreign: float = 0.0
    pairs_among: Callable[[Array], Mapping[str, Array]] | None = None

    def among(self, documents: Array) -> Mapping[str, Array]:
        """Return, by name, the features of each two of some documents."""
        if self.pairs_among:
            return self.pairs_among(documents)
        columns = self.pairs[documents[:, None], documents].transpose(2, 0, 1)
        return dict(zip(self.features.pairs, columns, strict=True))

    @classmethod
    def of_links(
        cls,
        names: FeatureNames,
        nodes: Array,
        one: Array,
        other: Array,
        features: Array,
        flat: Array,
        pairs: Array,
    ) -> "GraphInput":
        """Make two edges of each link, with separate feature columns for each direction."""
        count, width = features.shape
        edges = np.zeros((2 * count, 2 * width), np.float32)
        edges[:count, :width] = edges[count:, width:] = features
        sources, targets = np.concatenate([one, other]), np.concatenate([other, one])
        order = np.argsort(targets, kind="stable")
        return cls(
            names,
            nodes,
            sources[order],
            targets[order],
            edges[order],
            order % max(count, 1),
            flat,
            pairs,
        )


class CompactScorer:
    """Passes messages over the graph, and then compares the best documents with each other."""

    def __init__(self, weights: Weights) -> None:
        self._pairs = weights.features.pairs
        self._weights = {name: np.ascontiguousarray(w.T) for name, w in weights.arrays.items()}
        self._propagation = cache(lambda features: Propagation(weights.reading(features).arrays))

    def score(self, graph: GraphInput) -> tuple[Array, Array]:
        """Return the documents' logits, and the affinities from which paths are decoded.

        affinity[l, e] = (message on edge e in layer l) . (its receiver's new state)
        """
        propagate = self._propagation(replace(graph.features, pairs=()))
        summary, logits, affinity = propagate(
            graph.nodes, graph.sources, graph.targets, graph.edges, len(graph.flat)
        )
        logits = logits + FLAT_WEIGHT * graph.flat
        best = top(logits, SHORTLIST)
        columns, absent = graph.among(best), np.zeros((len(best), len(best)))
        pairs = np.array([columns.get(name, absent) for name in self._pairs], np.float32)
        chosen = logits[best] + self._compare(summary[best], logits[best], pairs.transpose(1, 2, 0))
        logits -= max(logits[best[-1]] - chosen.min(), 0)  # the rest stay behind the shortlist
        logits[best] = chosen
        return logits, affinity

    def _compare(self, summary: Array, logits: Array, pairs: Array) -> Array:
        """See `torch_network.Comparison`."""
        ahead = np.tanh((logits - logits[:, None]) / 2)
        chance = (1 + np.tanh(logits / 2)) / 2 * ~np.eye(len(logits), dtype=bool)
        seen = self._linear(
            "compare.pair", np.dstack([pairs, pairs.transpose(1, 0, 2), ahead, chance])
        )
        seen += self._linear("compare.own", summary)[:, None] + self._linear(
            "compare.other", summary
        )
        seen = _relu(self._linear("compare.mix", _relu(seen)))
        weighed = seen * chance[:, :, None]
        apart = seen * ~np.eye(len(logits), dtype=bool)[:, :, None]
        joined = np.concatenate([summary, weighed.sum(1), weighed.max(1), apart.max(1)], 1)
        return self._linear("compare.end.2", _relu(self._linear("compare.end.0", joined)))[:, 0]

    def _linear(self, name: str, values: Array) -> Array:
        result: Array = values @ self._weights[f"{name}.weight"]
        result += self._weights[f"{name}.bias"]
        return result


def relevance(logits: Array, graph: GraphInput, is_part: Array) -> Array:
    """Return each document's chance of being evidence: the network's, hedged by the flat order.

    The network was trained in English. In another language, flat search's first five yield only to
    its surest choices. Few of its questions were on files, so where a document `is_part` of one,
    the flat score counts for more than it learnt.
    """
    logits = logits + _FILE_FLAT_WEIGHT * is_part * (graph.flat - graph.flat.max())
    chance = np.exp(-np.logaddexp(0, -logits.astype(np.float64)))
    doubt = _MOST_DOUBT * graph.foreign
    first = top(graph.flat, len(_FLAT_PRIOR))
    hedged: Array = (1 - doubt) * chance
    hedged[first] += doubt * _FLAT_PRIOR[: len(first)]
    return hedged


def _relu(values: Array) -> Array:
    rectified: Array = np.maximum(values, 0, out=values)
    return rectified


@cache
def shipped_scorer() -> CompactScorer:
    return CompactScorer(shipped_weights())
