"""Lists of lists that lie in several segments, read as if they were one `Ragged`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gfmrag.graph.ragged import Array, Ragged, end_to_end, find


@dataclass(frozen=True, slots=True)
class OwnedLists:
    """Each row lies whole in one segment, as a document's words do.

    Attributes:
        slots: each row's position among those of all segments, end to end.
        starts: the first slot of each segment.
        renumber: gives a copy of a segment's values the graph's numbers.
    """

    slots: Array
    starts: Array
    stored: Sequence[Ragged]
    renumber: Sequence[Callable[[Array], Array]]

    def part(self, rows: Array) -> Ragged:
        slots = self.slots[rows]
        if len(self.stored) == 1 or slots.max(initial=0) < self.starts[1]:
            return self._read(0, slots)
        segments = self.starts.searchsorted(slots, "right") - 1
        pieces = [
            self._read(at, slots[segments == at] - self.starts[at])
            for at in np.flatnonzero(np.bincount(segments)).tolist()
        ]
        return Ragged.end_to_end(pieces).part(segments.argsort(kind="stable").argsort())

    def take(self, rows: Array) -> tuple[Array, Array]:
        found = self.part(rows)
        return found.values, found.owners()

    def sizes(self, rows: Array) -> Array:
        return np.diff(self.part(rows).starts)

    def __getitem__(self, row: int) -> Array:
        return self.part(np.array([row])).values

    def _read(self, segment: int, rows: Array) -> Ragged:
        found = self.stored[segment].part(rows)
        return Ragged(found.starts, self.renumber[segment](found.values))


@dataclass(frozen=True, slots=True)
class SharedLists:
    """Any segment may have items of a row, as of a term's documents. They come in rising order.

    Attributes:
        keys, stored_keys: the keys of the graph's rows, and of each segment's.
        read: turns a segment's values into items, and gives each a rank that is its own
            segment's alone, such as its document's number; or -1 if it is hidden.
    """

    keys: Array
    stored_keys: Sequence[Array]
    stored: Sequence[Ragged]
    read: Sequence[Callable[[Array], tuple[Array, Array]]]

    def take(self, rows: Array, most: int | None = None) -> tuple[Array, Array]:
        """Return the items of `rows`, or the first `most` of each, and their rows' indexes."""
        keys = self.keys[rows]
        found = [(at, find(stored, keys)) for at, stored in enumerate(self.stored_keys)]
        found = [(at, own) for at, own in found if own.max(initial=-1) >= 0] or found[:1]
        pieces = [self._piece(at, own) for at, own in found]
        pieces = [piece for piece in pieces if len(piece[0])] or pieces[:1]
        items, ranks, owner = (end_to_end(column) for column in zip(*pieces, strict=True))
        if len(pieces) > 1:
            order = np.argsort(owner << 32 | ranks, kind="stable")
            items, owner = items.take(order), owner[order]
        if most is not None and len(owner) > most:
            kept = np.append(np.ones(most, bool), owner[most:] != owner[:-most])
            items, owner = items.compress(kept), owner[kept]
        return items, owner

    def __getitem__(self, row: int) -> Array:
        return self.take(np.array([row]))[0]

    def _piece(self, segment: int, rows: Array) -> tuple[Array, Array, Array]:
        """`rows` are the segment's own, or -1."""
        present = np.flatnonzero(rows >= 0)
        values, owner = self.stored[segment].take(rows[present])
        items, ranks = self.read[segment](values)
        owner = owner if len(present) == len(rows) else present[owner]
        if ranks.min(initial=0) >= 0:
            return items, ranks, owner
        shown = np.flatnonzero(ranks >= 0)
        return items.take(shown), ranks[shown], owner[shown]
