"""Lists of lists as flat arrays, so that no Python loop runs over their items."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def offsets(counts: Array) -> Array:
    """Return where each of a row of lists starts, and then the end of the last."""
    starts = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=starts[1:])
    return starts


def ranges(first: Array, stop: Array) -> tuple[Array, Array]:
    """Return range(first[i], stop[i]) for every i, end to end, and the i of each item."""
    counts = stop - first
    owner = np.arange(len(counts)).repeat(counts)
    return np.arange(len(owner)) + (first - (counts.cumsum() - counts))[owner], owner


def members(starts: Array, rows: Array, most: int | None = None) -> tuple[Array, Array]:
    """Return the positions of the items of `rows`, up to `most` of each, and each one's row."""
    first, stop = starts[rows], starts[rows + 1]
    return ranges(first, stop if most is None else np.minimum(stop, first + most))


def end_to_end(arrays: Sequence[Array]) -> Array:
    """Join arrays of one type. NumPy would copy records field by field."""
    if len(arrays) == 1:
        return arrays[0]
    kind = arrays[0].dtype
    return np.concatenate([each.view(f"V{kind.itemsize}") for each in arrays]).view(kind)


def openings(ordered: Array) -> Array:
    """Tell which values differ from the one before."""
    opens = np.ones(len(ordered), bool)
    opens[1:] = ordered[1:] != ordered[:-1]
    return opens


def find(ordered: Array, values: Array) -> Array:
    """Return each value's position in a sorted array, or -1."""
    if not len(ordered):
        return np.full(len(values), -1)
    at: Array = ordered.searchsorted(values)
    at[ordered.take(at, mode="clip") != values] = -1
    return at


def top(scores: Array, k: int) -> Array:
    """Return the positions of the k highest scores, best first. Earlier positions win ties."""
    if k >= len(scores):
        return (-scores).argsort(kind="stable")
    best = (scores >= np.partition(scores, -k)[-k]).nonzero()[0]
    return np.asarray(best[(-scores[best]).argsort(kind="stable")[:k]])


def top_by_group(groups: Array, scores: Array, k: int) -> Array:
    """Return the positions of each group's k highest scores, by group and then best first."""
    order = np.lexsort((-scores, groups))
    ordered = groups[order]
    return order[np.arange(len(order)) - ordered.searchsorted(ordered) < k]


def group_max(groups: Array, values: Array, size: int) -> Array:
    """Return each group's largest value, and at least 0."""
    best = np.zeros(size, np.float32)
    np.maximum.at(best, groups, values.astype(np.float32, copy=False))
    return best


def run_max(values: Array, starts: Array) -> Array:
    """Return the maximum of each run of rows between consecutive `starts`; 0 for an empty run."""
    filled = starts[1:] > starts[:-1]
    best = np.zeros((len(filled), *values.shape[1:]), values.dtype)
    if filled.any():
        best[filled] = np.maximum.reduceat(values, starts[:-1][filled])
    return best


@dataclass(frozen=True, slots=True)
class Ragged:
    """Row i is values[starts[i] : starts[i + 1]]."""

    starts: Array
    values: Array

    @classmethod
    def group(cls, rows: Array, values: Array, size: int) -> "Ragged":
        """Collect values by row, keeping their order."""
        order = np.argsort(rows, kind="stable")
        return cls(offsets(np.bincount(rows, minlength=size)), values[order])

    @classmethod
    def of_pairs(cls, rows: Array, values: Array, size: int) -> "Ragged":
        """Collect each row's distinct non-negative integers, in rising order."""
        pairs = distinct(rows.astype(np.int64) << 32 | values)
        return cls.of_runs(pairs >> 32, pairs.astype(np.int32), size)

    @classmethod
    def of_runs(cls, rows: Array, values: Array, size: int) -> "Ragged":
        """Take values that are in the order of their rows already."""
        starts = offsets(np.bincount(rows, minlength=size))
        return cls(starts.astype(np.int32 if len(rows) < 2**31 else np.int64), values)

    @classmethod
    def end_to_end(cls, parts: Sequence["Ragged"]) -> "Ragged":
        sizes = np.concatenate([np.diff(part.starts) for part in parts])
        return cls(offsets(sizes), end_to_end([part.values for part in parts]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, row: int) -> Array:
        return self.values[self.starts[row] : self.starts[row + 1]]

    def sizes(self, rows: Array) -> Array:
        sizes: Array = self.starts[rows + 1] - self.starts[rows]
        return sizes

    def take(self, rows: Array, most: int | None = None) -> tuple[Array, Array]:
        """Return the values of `rows`, or the first `most` of each, and their rows' indexes."""
        at, owner = members(self.starts, rows, most)
        return self.values.take(at), owner

    def part(self, rows: Array) -> "Ragged":
        first = self.starts[rows]
        sizes = self.starts[rows + 1] - first
        starts = offsets(sizes)
        at = (first - starts[:-1]).repeat(sizes)
        at += np.arange(len(at))
        return Ragged(starts, self.values.take(at))

    def owners(self) -> Array:
        """Return each value's row."""
        return np.arange(len(self)).repeat(self.starts[1:] - self.starts[:-1])


def distinct(values: Array) -> Array:
    """Return the sorted distinct values. For integers, sorting beats `np.unique`'s hashing."""
    ordered = np.sort(values)
    return ordered[openings(ordered)]
