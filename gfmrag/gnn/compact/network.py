"""The compact scorer in NumPy. `torch_network` defines and trains it; a test holds them equal."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from gfmrag.gnn.compact.weights import FeatureNames, Weights, shipped_weights
from gfmrag.graph.ragged import Array, top

FLAT_WEIGHT = 6.0
"""The network learns a correction to this multiple of the flat score."""
NORM_EPSILON = 1e-5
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
    """An NBFNet with max aggregation, whose boundary condition is the nodes' features."""

    def __init__(self, weights: Weights) -> None:
        self._own = weights
        self._weights = {name: np.ascontiguousarray(w.T) for name, w in weights.arrays.items()}
        self._layers = sum(name.startswith("relations.") for name in weights.arrays)
        self._reading = cache(lambda features: CompactScorer(weights.reading(features)))

    def score(self, graph: GraphInput) -> tuple[Array, Array]:
        """Return the documents' logits, and the affinities from which paths are decoded.

        affinity[l, e] = (message on edge e in layer l) . (its receiver's new state)
        """
        if graph.features != self._own.features:
            return self._reading(graph.features).score(graph)
        state = boundary = self._linear("start.2", _relu(self._linear("start.0", graph.nodes)))
        affinity = np.zeros((self._layers, len(graph.targets)), np.float32)
        inbox = _Inbox(graph.targets)
        for layer in range(self._layers):
            messages = graph.edges @ self._weights[f"relations.{layer}.weight"]
            messages *= state.take(graph.sources, 0)
            joined = np.concatenate([state, inbox.strongest(messages, len(state)), boundary], 1)
            update = self._linear(f"updates.{layer}.0", joined)
            state = state + _relu(self._norm(f"updates.{layer}.1", update))
            affinity[layer] = np.einsum("ew,ew->e", messages, state.take(graph.targets, 0))
        documents = np.concatenate([state, boundary], 1)[: len(graph.flat)]
        summary = _relu(self._linear("end.0", documents))
        logits = self._linear("end.1", summary)[:, 0] + FLAT_WEIGHT * graph.flat
        best = top(logits, SHORTLIST)
        chosen = logits[best] + self._compare(
            summary[best], logits[best], graph.pairs[best[:, None], best]
        )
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

    def _norm(self, name: str, values: Array) -> Array:
        values = values - values.mean(1, keepdims=True)
        variance = np.einsum("nw,nw->n", values, values) / values.shape[1]
        values /= np.sqrt(variance + NORM_EPSILON)[:, None]
        result: Array = values * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]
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


class _Inbox:
    """Takes the maximum over each node's incoming messages.

    `np.maximum.reduceat` is slow along rows, so nodes are grouped by their degree, rounded up to
    a power of two by repeating their last edge, and each group is one dense reduction.
    """

    def __init__(self, targets: Array) -> None:
        nodes, first, degree = np.unique(targets, return_index=True, return_counts=True)
        padded = 2 ** np.ceil(np.log2(degree)).astype(np.intp)
        self._groups = []
        for size in set(padded.tolist()):
            group = padded == size
            edges = first[group] + np.minimum(np.arange(size)[:, None], degree[group] - 1)
            self._groups.append((nodes[group], edges))

    def strongest(self, messages: Array, size: int) -> Array:
        """Return zeros for a node with no edges."""
        pooled = np.zeros((size, messages.shape[1]), np.float32)
        for nodes, edges in self._groups:
            pooled[nodes] = messages.take(edges, 0).max(0)
        return pooled


def _relu(values: Array) -> Array:
    rectified: Array = np.maximum(values, 0, out=values)
    return rectified


@cache
def shipped_scorer() -> CompactScorer:
    return CompactScorer(shipped_weights())
