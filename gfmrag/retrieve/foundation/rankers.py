"""From entity logits to documents: GFM-RAG's four rankers, and DualG-MRAG's fusion of branches."""

from collections.abc import Mapping

import numpy as np

from gfmrag.graph.entities import EntityGraph
from gfmrag.graph.ragged import Array, top
from gfmrag.settings import RANKERS


class Ranker:
    """Scores each document by a sum over its entities, where f documents of its branch hold each.

    simple: logit.  idf: logit / f.  topk: 1 for the best k.  idf_topk: 1 / f for the best k.
    """

    def __init__(self, graph: EntityGraph, name: str, k: int | None = None) -> None:
        self._graph = graph
        self._k = RANKERS[name] and (k or RANKERS[name])
        self._by_rarity = name.startswith("idf")
        self._frequencies = graph.frequencies(np.arange(len(graph.names)))

    def scores(self, logits: Array) -> Array:
        graph = self._graph
        entities = top(logits, self._k) if self._k else np.arange(len(logits))
        documents, owner = graph.holders.take(entities)
        values = np.ones(len(owner)) if self._k else logits[owner]
        if self._by_rarity:
            branch = graph.is_picture[documents].astype(np.intp)
            values = values / self._frequencies[entities[owner], branch]
        return np.bincount(documents, values, len(graph.is_picture))


def fuse(
    scores: Array, is_picture: Array, micro: Mapping[int, float] | None, other_scale: float
) -> tuple[Array, Array]:
    """Return T and I, each branch scaled from 0 to 1 over all documents. They rank by max(T, I).

    With `micro` scores, even none, I is multiplied by `other_scale`; but a document of either
    branch that has a micro score takes that, scaled among those that have one.
    """
    text, image = (_min_max(np.where(of, scores, 0), 0) for of in (~is_picture, is_picture))
    if micro is not None:
        image *= other_scale
        image[list(micro)] = _min_max(np.array(list(micro.values())), 1)
    return text, image


def _min_max(values: Array, if_equal: float) -> Array:
    if not len(values) or values.min() == values.max():
        return np.full(len(values), float(if_equal))
    return np.asarray((values - values.min()) / np.ptp(values))
