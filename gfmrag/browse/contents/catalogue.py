"""A view's documents in reading order, and what is read of each on first need."""

import json
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from gfmrag.browse.files import reading_order
from gfmrag.graph.ragged import Array, offsets
from gfmrag.models.encoder import normalised
from gfmrag.records import Document
from gfmrag.store.derived import Derived
from gfmrag.store.view import View

T = TypeVar("T")

_VECTORS_PER_MEAN = 32
_KEPT: WeakKeyDictionary[Derived, dict[Hashable, Any]] = WeakKeyDictionary()
"""It has text, so it stays in memory, for as long as the state or the part that it is of."""


class Entry(NamedTuple):
    title: str
    headings: tuple[str, ...]
    page: int | None


class Catalogue:
    """Documents go by their positions in reading order, file after file.

    Attributes:
        numbers: the number in the graph of the document at each position.
        files: the positions of each source's documents, by its name.
    """

    def __init__(self, view: View) -> None:
        self._view, self._kept = view, _KEPT.setdefault(view.derived, {})
        self.numbers, self.files, self._names, self._file_at = self.kept("order", self._ordered)

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        """Make something once for all readers of this state. It must not refer to the view."""
        if key not in self._kept:
            self._kept.setdefault(key, make())
        return cast(T, self._kept[key])

    def _ordered(self) -> tuple[Array, dict[str, Array], list[str], Array]:
        ids = self._view.ids()
        own: dict[str, list[int]] = {}
        for number, name in enumerate(self._view.sources()):
            own.setdefault(name, []).append(number)
        names, numbers = sorted(own, key=reading_order), []
        for name in names:
            numbers += sorted(own[name], key=lambda number: reading_order(ids[number]))
        sizes = np.array([len(own[name]) for name in names], int)
        positions, starts = np.arange(len(numbers)), offsets(sizes).tolist()
        files = {name: positions[starts[at] : starts[at + 1]] for at, name in enumerate(names)}
        return np.array(numbers, int), files, names, np.arange(len(names)).repeat(sizes)

    def sources(self, positions: Array) -> list[str]:
        """Return the names of some documents' sources, each once."""
        return [self._names[at] for at in np.unique(self._file_at[positions]).tolist()]

    def document(self, position: int) -> Document:
        return self._view.document(int(self.numbers[position]))

    def entries(self, positions: Array) -> list[Entry]:
        """Leave the rest of each record undecoded, which is several times as quick."""
        known: dict[int, Entry] = self.kept("entries", dict)
        tables, rows = self._view.tables, self._view.graph.rows[self.numbers[positions]]
        for position, row in zip(positions.tolist(), rows.tolist(), strict=True):
            if position not in known:
                own = json.loads(tables.record(row))
                known[position] = Entry(own["title"], tuple(own.get("headings", ())), own["page"])
        return [known[position] for position in positions.tolist()]

    def pages(self, positions: Array) -> tuple[int, int] | None:
        """Return the first and last page of some documents of one file."""
        pages = [entry.page for entry in self.entries(spread(positions, 3)) if entry.page]
        return (min(pages), max(pages)) if pages else None

    def fingerprints(self, positions: Array) -> list[int]:
        found = self.kept("fingerprints", self._view.fingerprints)
        return cast(list[int], found[self.numbers[positions]].tolist())

    def vectors(self, sets: Sequence[Array]) -> Array:
        """Return the direction of each set of documents, shape (sets, dim)."""
        samples = [spread(positions, _VECTORS_PER_MEAN) for positions in sets]
        rows = self._view.graph.vectors[self.numbers[np.concatenate(samples)]]
        if len(rows) == len(sets):
            return rows
        return normalised(np.add.reduceat(rows, offsets(np.array([*map(len, samples)]))[:-1]))


def spread(values: Array, most: int) -> Array:
    """Take values at even steps, from the first to the last."""
    if len(values) <= most:
        return values
    return np.asarray(values[np.linspace(0, len(values) - 1, most).astype(int)])
