"""Number the keys of several segments as one index of the shown documents would."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gfmrag.graph.ragged import Array, find, offsets, openings


@dataclass(frozen=True, slots=True)
class Numbering:
    """Attributes:
    keys: in rising order, those that a shown document has.
    numbers: for each segment in turn, its keys' positions among those, or -1; and then a -1,
        so that -1 stays -1.
    starts: where each segment's numbers start.
    """

    keys: Array
    numbers: Array
    starts: Array

    @classmethod
    def of(cls, stored: Sequence[Array], counts: Sequence[Array]) -> "Numbering":
        """Take each segment's sorted keys, and how many of its shown documents have each."""
        starts = offsets(np.array([len(keys) + 1 for keys in stored]))
        numbers = np.full(starts[-1], -1, np.int32)
        own = np.split(numbers, starts[1:-1])
        held = [np.flatnonzero(each > 0) for each in counts]
        if len(stored) == 1:
            numbers[held[0]] = np.arange(len(held[0]), dtype=np.int32)
            return cls(stored[0][held[0]], numbers, starts)
        keys = np.concatenate([each[at] for each, at in zip(stored, held, strict=True)])
        order = np.argsort(keys, kind="stable")  # which merges sorted runs in one pass
        opens = openings(keys := keys[order])
        keys, places = keys[opens], np.empty(len(order), np.int32)
        places[order] = opens.cumsum(dtype=np.int32) - 1
        pieces = np.split(places, np.cumsum([len(at) for at in held[:-1]]))
        for segment, (each, at, piece) in enumerate(zip(own, held, pieces, strict=True)):
            each[at] = piece
            rest = np.flatnonzero(counts[segment] == 0)  # it may mention what another supplies
            each[rest] = find(keys, stored[segment][rest])
        return cls(keys, numbers, starts)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, segment: int) -> Array:
        return self.numbers[self.starts[segment] : self.starts[segment + 1]]

    def total(self, counts: Sequence[Array]) -> Array:
        """Add up the segments' counts, by number."""
        totals = np.zeros(len(self) + 1, np.int32)
        for segment, own in enumerate(counts):
            np.add.at(totals, self[segment][:-1], own)
        return totals[:-1]
