"""The documents' vectors at one byte a number, with an approximate index once there are many."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import import_module
from importlib.util import find_spec
from math import isqrt
from typing import Any

import numpy as np

from gfmrag.graph.ragged import Array, ranges

APPROXIMATE_FROM = 20_000
"""Below this many documents a scan is a small part of a search. See docs/scale.md."""

_NO_LISTS = np.zeros(0, np.uint8)
_PROBES = 32
_SAMPLE_PER_LIST = 40
_BATCH = 20_000


@dataclass(frozen=True)
class Vectors:
    """Document i has the unit row scales[i] * codes[i].

    Attributes:
        lists: a serialised FAISS index, or empty.
        window_owners: in rising order, the document of each later window of a long document.
        window_codes, window_scales: the rows of those windows.
    """

    codes: Array
    scales: Array
    lists: Array
    window_owners: Array
    window_codes: Array
    window_scales: Array

    @classmethod
    def of(cls, batches: Iterable[tuple[Array, Array]]) -> "Vectors":
        """Take rows, each marked if it is a later window of the document before it."""
        parts, count = [], 0
        for batch, is_window in batches:
            rows, first = batch.astype(np.float32), ~is_window
            scales = np.maximum(np.abs(rows).max(1), 1e-9) / 127
            codes = np.rint(rows / scales[:, None]).astype(np.int8)
            owners = count + first.cumsum() - 1
            windows = owners[is_window], codes[is_window], scales[is_window]
            parts.append((codes[first], scales[first], _NO_LISTS, *windows))
            count += int(first.sum())
        if not parts:
            codes, scales = np.zeros((0, 0), np.int8), np.zeros(0, np.float32)
            return cls(codes, scales, _NO_LISTS, np.zeros(0, np.int64), codes, scales)
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def part(self, documents: Array) -> "Vectors":
        at, owners = self._windows(documents)
        windows = owners, self.window_codes[at], self.window_scales[at]
        return Vectors(self.codes[documents], self.scales[documents], _NO_LISTS, *windows)

    def indexed(self) -> "Vectors":
        """Add the lists, if there are enough vectors to need them."""
        is_wanted = len(self) >= APPROXIMATE_FROM and _is_faiss_safe()
        return replace(self, lists=_lists(self)) if is_wanted else self

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, documents: Array | slice | int) -> Array:
        return np.asarray(self.codes[documents] * self.scales[documents, None])

    @property
    def width(self) -> int:
        return int(self.codes.shape[1])

    @property
    def is_indexed(self) -> bool:
        return len(self.lists) > 0 and _is_faiss_safe()

    def cosines(self, vector: Array, documents: Array | slice = slice(None)) -> Array:
        """Return each document's cosine, which for a long one is that of its nearest window."""
        best = _cosines(self.codes[documents], self.scales[documents], vector)
        if len(self.window_owners):
            is_all = isinstance(documents, slice) and documents == slice(None)
            at, owners = (slice(None), self.window_owners) if is_all else self._windows(documents)
            later = _cosines(self.window_codes[at], self.window_scales[at], vector)
            np.maximum.at(best, owners, later)
        return best

    def _windows(self, documents: Array | slice) -> tuple[Array, Array]:
        """Return the documents' later windows, and each one's position among `documents`."""
        numbers = np.arange(len(self))[documents] if isinstance(documents, slice) else documents
        return ranges(*(self.window_owners.searchsorted(numbers + past) for past in (0, 1)))

    def near(self, vector: Array, count: int) -> Array:
        """Return up to `count` documents, which hold most of the nearest. It must be indexed.

        A long document may come more than once.
        """
        found: Array = self._index.search(vector[None], count)[1][0]
        return np.asarray(found[found >= 0])

    @cached_property
    def _index(self) -> Any:
        faiss: Any = import_module("faiss")
        return faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(self.lists), len(self.lists)))


@cache
def _is_faiss_safe() -> bool:
    """On macOS, FAISS and PyTorch each bring an OpenMP runtime, and a process with both can crash.

    PyTorch may be loaded at any later time, so where it is installed every vector is scanned.
    """
    return sys.platform != "darwin" or find_spec("torch") is None


def _cosines(codes: Array, scales: Array, vector: Array) -> Array:
    # Not `@`: waking the BLAS threads costs more than they save, and they then spin on the cores
    # that the encoder needs.
    return np.asarray(np.einsum("ij,j->i", codes, vector.astype(np.float32)) * scales)


def _lists(vectors: Vectors) -> Array:
    """Build inverted lists of 4-bit codes.

    A graph such as HNSW is searched faster, but these are built in seconds and depend on the
    vectors alone, so each change can make them anew.
    """
    faiss: Any = import_module("faiss")
    count = isqrt(len(vectors))
    index = faiss.index_factory(vectors.width, f"IVF{count},SQ4", faiss.METRIC_INNER_PRODUCT)
    index.nprobe, index.cp.niter, index.cp.min_points_per_centroid = _PROBES, 6, 1
    index.train(vectors[:: max(count // _SAMPLE_PER_LIST, 1)])
    for start in range(0, len(vectors), _BATCH):
        index.add(vectors[start : start + _BATCH])
    for start in range(0, len(vectors.window_owners), _BATCH):
        at = slice(start, start + _BATCH)
        rows = vectors.window_codes[at] * vectors.window_scales[at, None]
        index.add_with_ids(rows, vectors.window_owners[at])
    return np.asarray(faiss.serialize_index(index))
