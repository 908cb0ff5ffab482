"""The documents' vectors at one byte a number, with an approximate index once there are many."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import import_module
from importlib.util import find_spec
from math import isqrt
from typing import Any

import numpy as np

from gfmrag.graph.ragged import Array, offsets, ranges, top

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

    @classmethod
    def end_to_end(cls, parts: Sequence["Vectors"]) -> "Vectors":
        parts = [part for part in parts if len(part)] or parts[:1]
        starts = offsets(np.array([len(part) for part in parts])).tolist()
        columns = (
            (v.codes, v.scales, v.lists[:0], v.window_owners + at, v.window_codes, v.window_scales)
            for v, at in zip(parts, starts, strict=False)
        )
        return cls(*map(np.concatenate, zip(*columns, strict=True)))

    def part(self, documents: Array) -> "Vectors":
        at, owners = self.windows(documents)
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
            at, owners = (slice(None), self.window_owners) if is_all else self.windows(documents)
            later = _cosines(self.window_codes[at], self.window_scales[at], vector)
            np.maximum.at(best, owners, later)
        return best

    def windows(self, documents: Array | slice) -> tuple[Array, Array]:
        """Return the documents' later windows, and each one's position among `documents`."""
        numbers = np.arange(len(self))[documents] if isinstance(documents, slice) else documents
        return ranges(*(self.window_owners.searchsorted(numbers + past) for past in (0, 1)))

    def near(self, vector: Array, count: int, among: Array | None = None) -> Array:
        """Return up to `count` documents, which hold most of the nearest. It must be indexed.

        A long document may come more than once. `among` has a bit set for each that may come,
        and the fewer those are, the more lists are read.
        """
        faiss: Any = import_module("faiss")
        wanted = faiss.SearchParametersIVF(nprobe=_PROBES)
        if among is not None:
            wanted.sel = _kept_alive = faiss.IDSelectorBitmap(among)
            wanted.nprobe = round(_PROBES * len(self) / np.bitwise_count(among).sum())
        found: Array = self._index.search(vector[None], count, params=wanted)[1][0]
        return np.asarray(found[found >= 0])

    @cached_property
    def _index(self) -> Any:
        faiss: Any = import_module("faiss")
        return faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(self.lists), len(self.lists)))


@dataclass(frozen=True, slots=True)
class ShownVectors:
    """The documents of one segment that a graph has.

    Attributes:
        shown: in rising order, their positions in the segment.
        numbers: each of the segment's documents' number in the graph, or -1.
    """

    stored: Vectors
    shown: Array
    numbers: Array

    @property
    def is_indexed(self) -> bool:
        return len(self.shown) >= APPROXIMATE_FROM and self.stored.is_indexed

    def cosines(self, vector: Array) -> Array:
        if 2 * len(self.shown) < len(self.stored):
            return self.stored.cosines(vector, self.shown)
        return np.asarray(self.stored.cosines(vector)[self.shown])

    def near(self, vector: Array, count: int) -> Array:
        if not self.is_indexed:
            return np.asarray(self.numbers[self.shown[top(self.cosines(vector), count)]])
        is_whole = len(self.shown) == len(self.stored)
        among = None if is_whole else np.packbits(self.numbers >= 0, bitorder="little")
        return np.asarray(self.numbers[self.stored.near(vector, count, among)])


@dataclass(frozen=True, slots=True)
class JoinedVectors:
    """The vectors of a graph's documents, by number.

    Attributes:
        slots: each document's position among those of all segments, end to end.
        starts: the first slot of each segment.
    """

    segments: Sequence[ShownVectors]
    slots: Array
    starts: Array

    def __len__(self) -> int:
        return len(self.slots)

    def __getitem__(self, documents: Array | slice | int) -> Array:
        slots = self.slots[documents]
        rows = np.zeros((slots.size, self.width), np.float32)
        for stored, at, own in self._by_segment(slots.ravel()):
            rows[at] = stored[own]
        return rows.reshape(*slots.shape, self.width)

    @property
    def width(self) -> int:
        return self.segments[0].stored.width

    @property
    def is_indexed(self) -> bool:
        return any(segment.is_indexed for segment in self.segments)

    def cosines(self, vector: Array, documents: Array | slice = slice(None)) -> Array:
        """Return each document's cosine, which for a long one is that of its nearest window."""
        slots = self.slots[documents]
        cosines = np.zeros(len(slots), np.float32)
        if isinstance(documents, slice) and len(slots) == len(self):
            for segment in self.segments:
                cosines[segment.numbers[segment.shown]] = segment.cosines(vector)
        else:
            for stored, at, own in self._by_segment(slots):
                cosines[at] = stored.cosines(vector, own)
        return cosines

    def near(self, vector: Array, count: int) -> Array:
        """Return up to `count` documents of each segment, which hold most of the nearest."""
        return np.concatenate([segment.near(vector, count) for segment in self.segments])

    def _by_segment(self, slots: Array) -> Iterable[tuple[Vectors, Array | slice, Array]]:
        if len(self.segments) == 1:
            yield self.segments[0].stored, slice(None), slots
            return
        for segment, first, stop in zip(self.segments, self.starts, self.starts[1:], strict=False):
            if len(at := np.flatnonzero((first <= slots) & (slots < stop))):
                yield segment.stored, at, slots[at] - first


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
    vectors alone, so each merge can make them anew.
    """
    faiss: Any = import_module("faiss")
    count = isqrt(len(vectors))
    index = faiss.index_factory(vectors.width, f"IVF{count},SQ4", faiss.METRIC_INNER_PRODUCT)
    index.cp.niter, index.cp.min_points_per_centroid = 6, 1
    index.train(vectors[:: max(count // _SAMPLE_PER_LIST, 1)])
    for start in range(0, len(vectors), _BATCH):
        index.add(vectors[start : start + _BATCH])
    for start in range(0, len(vectors.window_owners), _BATCH):
        at = slice(start, start + _BATCH)
        rows = vectors.window_codes[at] * vectors.window_scales[at, None]
        index.add_with_ids(rows, vectors.window_owners[at])
    return np.asarray(faiss.serialize_index(index))
