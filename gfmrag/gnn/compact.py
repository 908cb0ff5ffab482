"""The compact scorer in NumPy. `compact_torch` defines and trains it; a test holds them equal."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from gfmrag.graph.ragged import Array

SHIPPED_WEIGHTS = Path(__file__).with_name("compact.safetensors")
FLAT_WEIGHT = 6.0
"""The network learns a correction to this multiple of the flat score."""
NORM_EPSILON = 1e-5


@dataclass(frozen=True, slots=True)
class GraphInput:
    """A local graph as the network sees it. Documents are the first nodes.

    Attributes:
        nodes: (nodes, node features).
        sources, targets: (edges,) sorted by target.
        edges: (edges, edge features).
        links: (edges,) which link each edge runs along.
        flat: (documents,) flat scores.
    """

    nodes: Array
    sources: Array
    targets: Array
    edges: Array
    links: Array
    flat: Array

    @classmethod
    def of_links(
        cls, nodes: Array, one: Array, other: Array, features: Array, flat: Array
    ) -> "GraphInput":
        """Make two edges of each link, with separate feature columns for each direction."""
        count, width = features.shape
        edges = np.zeros((2 * count, 2 * width), np.float32)
        edges[:count, :width] = edges[count:, width:] = features
        sources, targets = np.concatenate([one, other]), np.concatenate([other, one])
        order = np.argsort(targets, kind="stable")
        return cls(nodes, sources[order], targets[order], edges[order], order % max(count, 1), flat)


class CompactScorer:
    """An NBFNet with max aggregation, whose boundary condition is the nodes' features."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = {name: np.ascontiguousarray(value.T) for name, value in weights.items()}
        self._layers = sum(name.startswith("relations.") for name in weights)

    def score(self, graph: GraphInput) -> tuple[Array, Array]:
        """Return the documents' logits, and the affinities from which paths are decoded.

        affinity[l, e] = (message on edge e in layer l) . (its receiver's new state)
        """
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
        correction = self._linear("end.2", _relu(self._linear("end.0", documents)))[:, 0]
        return correction + FLAT_WEIGHT * graph.flat, affinity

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


def shipped_weights() -> dict[str, Array]:
    return load_file(SHIPPED_WEIGHTS)


@cache
def shipped_scorer() -> CompactScorer:
    return CompactScorer(shipped_weights())
