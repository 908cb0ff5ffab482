"""Divide many things into a few sets: runs that keep their order, or clusters of similar ones."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from gfmrag.graph.ragged import Array
from gfmrag.models.encoder import normalised

_LINKED_AT_MOST = 400
"""Ward's method takes quadratic time, so of more things than this it sees a sample."""
_FITTED_AT_MOST = 2_000
_ROUNDS = 5
_BATCH = 4_096
_FIRST_RUNS = 128


def runs(weights: Sequence[int], count: int) -> list[Array]:
    """Join the lightest pair of neighbours until `count` runs are left. Return their positions."""
    cuts = np.linspace(0, len(weights), min(len(weights), _FIRST_RUNS) + 1).astype(int)
    before = np.cumsum([0, *weights])
    while len(cuts) > count + 1:
        cuts = np.delete(cuts, 1 + np.argmin(before[cuts[2:]] - before[cuts[:-2]]))
    return [np.arange(start, end) for start, end in pairwise(cuts.tolist())]


def clusters(rows_at: Callable[[Array], Array], size: int, count: int) -> list[Array]:
    """Return the positions of up to `count` clusters, the largest first.

    They are Ward's. Those of a sample are the start of k-means, so nothing is left to chance.

    Args:
        rows_at: gives the vectors at some of `size` positions.
    """
    fitted = rows_at(_sample(size, _FITTED_AT_MOST))
    linked = fitted[_sample(len(fitted), _LINKED_AT_MOST)]
    labels = _ward(linked, count)
    if size > _LINKED_AT_MOST:
        centroids = _centroids(linked, labels)
        for _ in range(_ROUNDS):
            centroids = _centroids(fitted, (fitted @ centroids.T).argmax(1))
        batches = (np.arange(at, min(at + _BATCH, size)) for at in range(0, size, _BATCH))
        labels = np.concatenate([(rows_at(batch) @ centroids.T).argmax(1) for batch in batches])
    found = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return sorted(found, key=lambda own: (-len(own), int(own[0])))


def typical(rows: Array, count: int) -> list[int]:
    """Choose rows so that all are near a chosen one (greedy facility location), the best first."""
    similarity = rows @ rows.T
    nearest, chosen = np.full(len(rows), similarity.min()), list[int]()
    for _ in range(min(count, len(rows))):
        gains = np.maximum(similarity, nearest).sum(1).round(3)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        nearest = np.maximum(nearest, similarity[chosen[-1]])
    return chosen


def word_rows(words: Sequence[set[str]]) -> Array:
    """Return each set's idf weights, of length 1, without the words that no other set has."""
    holders = Counter(word for own in words for word in own)
    shared = {word: at for at, word in enumerate(sorted(w for w, n in holders.items() if n > 1))}
    weights = {word: np.log(len(words) / n) for word, n in holders.items()}
    rows = np.zeros((len(words), len(shared)), np.float32)
    for row, own in zip(rows, words, strict=True):
        length = sum(weights[word] ** 2 for word in sorted(own)) ** 0.5 or 1
        for word in own & shared.keys():
            row[shared[word]] = weights[word] / length
    return rows


def _sample(size: int, most: int) -> Array:
    return np.linspace(0, size - 1, min(size, most)).astype(int)


def _ward(rows: Array, count: int) -> Array:
    from scipy.cluster.hierarchy import fcluster, linkage

    products = rows.astype(float) @ rows.astype(float).T
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    distances = np.sqrt(squares[np.triu_indices(len(rows), 1)].round(6).clip(0))
    return np.asarray(fcluster(linkage(distances, "ward"), count, "maxclust"))


def _centroids(rows: Array, labels: Array) -> Array:
    return normalised([rows[labels == label].mean(0) for label in np.unique(labels)])
