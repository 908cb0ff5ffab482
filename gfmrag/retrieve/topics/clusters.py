"""Cluster an index into the units of MM-R2's KnowledgeMap."""

import zlib
from dataclasses import dataclass

import numpy as np

from gfmrag.graph.ragged import Array, Ragged, find
from gfmrag.graph.vectors import JoinedVectors
from gfmrag.models.encoder import normalised
from gfmrag.store.codec import digest
from gfmrag.store.derived import basis_of
from gfmrag.store.tables import PASSAGES
from gfmrag.store.view import View

_VERSION = "1"
_SAMPLE = 10_000  # HDBSCAN takes quadratic time in this many dimensions
_DIMENSIONS = 50
_LEAST_SIZE, _LEAST_SHARE = 3, 0.005
_BATCH = 20_000
_LASTING_FROM, _MOST_CHANGED = 1_000, 0.1


@dataclass(frozen=True, slots=True)
class Units:
    """Numbered from 0, largest first. `members` lists documents by number, most central first."""

    unit_of: Array
    members: Ragged

    def __len__(self) -> int:
        return len(self.members.starts) - 1


@dataclass(frozen=True, slots=True)
class Centroids:
    """`clustered` are the sorted fingerprints of the documents that the rows were found from."""

    rows: Array
    clustered: Array

    def suit(self, fingerprints: Array) -> bool:
        """An edited document counts twice: it has gone, and it has come."""
        same = np.count_nonzero(find(self.clustered, fingerprints) >= 0)
        changed = len(self.clustered) + len(fingerprints) - 2 * same
        return bool(changed <= _MOST_CHANGED * len(self.clustered))


def units_of(view: View) -> Units:
    return view.derived.get(
        Units, _VERSION, lambda: cluster(view.graph.vectors, _lasting_centroids(view))
    )


def _lasting_centroids(view: View) -> Array | None:
    """A large index keeps its centroids until much has changed. A filter has its own."""
    if len(view.graph.rows) < _LASTING_FROM:
        return None
    own = np.sort(view.fingerprints())

    def make(earlier: Centroids | None) -> Centroids:
        if earlier and earlier.suit(own):
            return earlier
        return Centroids(_centroids(_sample(view.graph.vectors)), own)

    version = digest(f"{_VERSION} {view.is_part} {view.spaces().get(PASSAGES)}").hex()
    return view.derived.renew(Centroids, version, basis_of(own), make, keep=1).rows


def cluster(vectors: JoinedVectors | Array, centroids: Array | None = None) -> Units:
    """Find dense clusters in a sample, then put every vector with its nearest centroid.

    Args:
        vectors: (documents, dim) normalised rows. With none, there are no units.
        centroids: those of clusters that have been found already.
    """
    if not len(vectors):
        nothing = np.zeros(0, np.int64)
        return Units(nothing, Ragged.group(nothing, nothing, 0))
    if centroids is None:
        centroids = _centroids(_sample(vectors))
    nearest, closeness = np.zeros(len(vectors), np.int64), np.zeros(len(vectors), np.float32)
    for start in range(0, len(vectors), _BATCH):
        batch = slice(start, start + _BATCH)
        similarity = vectors[batch] @ centroids.T
        nearest[batch], closeness[batch] = similarity.argmax(1), similarity.max(1)
    sizes = np.bincount(nearest)
    unit_of = np.argsort(np.argsort(-sizes, kind="stable"))[nearest]
    order = np.argsort(-closeness, kind="stable")
    return Units(unit_of, Ragged.group(unit_of[order], order, int(np.count_nonzero(sizes))))


def _sample(vectors: JoinedVectors | Array) -> Array:
    """Choose by content, so that copies count once and an edit changes little of the sample."""
    rows = (row for at in range(0, len(vectors), _BATCH) for row in vectors[at : at + _BATCH])
    keys = np.fromiter((zlib.crc32(row.tobytes()) for row in rows), np.uint32, len(vectors))
    return np.asarray(vectors[np.unique(keys, return_index=True)[1][:_SAMPLE]])


def _centroids(sample: Array) -> Array:
    """Return one normalised row for each cluster, or for the whole sample if it has none."""
    labels = _labels(sample)
    groups = [sample[labels == label] for label in range(labels.max() + 1)] or [sample]
    return normalised(np.array([group.mean(0) for group in groups]))


def _labels(sample: Array) -> Array:
    least = max(_LEAST_SIZE, round(_LEAST_SHARE * len(sample)))
    if len(sample) < 2 * least:
        return np.full(len(sample), -1)

    from sklearn.cluster import HDBSCAN
    from sklearn.decomposition import PCA

    reduced = PCA(min(_DIMENSIONS, *sample.shape), random_state=0).fit_transform(sample)
    # Passages thin out gradually, so the default selection gives a few huge clusters.
    finder = HDBSCAN(least, min_samples=1, cluster_selection_method="leaf", copy=False)
    return np.asarray(finder.fit_predict(normalised(reduced)))
