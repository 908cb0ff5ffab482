"""A segment, and the choice of documents from several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gfmrag.graph.pixels import Pixels
from gfmrag.graph.ragged import Array, Ragged, members, offsets
from gfmrag.graph.segments.contents import LISTS, Contents
from gfmrag.graph.segments.inverted import Inverted
from gfmrag.graph.vectors import Vectors

SMALL = 256
"""A reader copies this few documents out of their segments, so that it has few to consult."""
_SPARSE = 100


@dataclass(frozen=True, slots=True)
class Segment:
    contents: Contents
    inverted: Inverted
    vectors: Vectors
    pixels: Pixels

    def __len__(self) -> int:
        return len(self.contents)

    def traces(self, documents: Array) -> list[tuple[Array, Array]]:
        """Return the arrays, each with positions in it, from which documents could be read back.

        No search reads these for a hidden document. The last is `rows`, where none is 0.
        """
        lists: list[Ragged] = [getattr(self.contents, name) for name in LISTS]
        return [
            *((each.values, members(each.starts, documents)[0]) for each in lists),
            (self.vectors.codes, documents),
            (self.vectors.window_codes, self.vectors.windows(documents)[0]),
            (self.pixels.codes, self.pixels.pictures(documents)[0]),
            (self.contents.rows, documents),
        ]


@dataclass(frozen=True)
class Selection:
    """Some of the documents of one or more segments, numbered in the order of their ids.

    Attributes:
        slots: each one's position among the documents of all the segments, end to end. Those in
            no slot are hidden: removed, replaced by a later copy, or excluded by a filter.
    """

    segments: Sequence[Segment]
    slots: Array

    @cached_property
    def starts(self) -> Array:
        return offsets(np.array([len(segment) for segment in self.segments], np.int64))

    @cached_property
    def numbers(self) -> list[Array]:
        """Per segment, each document's number, or -1 if it is hidden."""
        numbers = np.full(self.starts[-1], -1, np.int32)
        numbers[self.slots] = np.arange(len(self.slots))
        return np.split(numbers, self.starts[1:-1])

    @cached_property
    def shown(self) -> list[Array]:
        return [np.flatnonzero(numbers >= 0) for numbers in self.numbers]

    @cached_property
    def hidden(self) -> list[Array]:
        return [np.flatnonzero(numbers < 0) for numbers in self.numbers]

    @property
    def rows(self) -> Array:
        return self.column([segment.contents.rows for segment in self.segments])

    def column(self, arrays: Sequence[Array]) -> Array:
        """Take an array for each segment's documents, and return it for those that are chosen."""
        values = np.empty(len(self.slots), arrays[0].dtype)
        for array, numbers, shown in zip(arrays, self.numbers, self.shown, strict=True):
            values.put(numbers[shown], array.take(shown))
        return values

    def part(self, documents: Array) -> "Selection":
        """Keep some documents, by rising number."""
        return Selection(self.segments, self.slots[documents])

    def fused(self) -> "Selection":
        """Copy the documents of the segments that give few into one."""
        sizes = [len(shown) for shown in self.shown]
        small = [at for at, size in enumerate(sizes) if size <= SMALL]
        if len(small) == 1 and _SPARSE * sizes[small[0]] > len(self.segments[small[0]]):
            small = []
        if not small:
            return self
        is_wanted = any(sizes[at] for at in small) or len(small) == len(sizes)
        return self.replacing(small, self.merged(small) if is_wanted else None)

    def merged(self, chosen: Sequence[int]) -> Segment:
        """Make one segment of what some show."""
        pairs = [(self.segments[at], self.shown[at]) for at in chosen]
        contents = Contents.end_to_end([own.contents.part(shown) for own, shown in pairs])
        vectors = Vectors.end_to_end([own.vectors.part(shown) for own, shown in pairs])
        if len(chosen) > 1:
            order = np.concatenate([self.numbers[at][self.shown[at]] for at in chosen]).argsort()
            contents, vectors = contents.ordered(order), vectors.part(order)
        pixels = zip((own.pixels for own, _ in pairs), self.places(chosen), strict=True)
        return Segment(contents, Inverted.of(contents), vectors, Pixels.renumbered([*pixels]))

    def places(self, chosen: Sequence[int]) -> list[Array]:
        """Per chosen segment, each document's position once they are merged, or -1."""
        is_moved = np.zeros(len(self.slots) + 1, bool)
        for at in chosen:
            is_moved[self.numbers[at]] = True
        places = is_moved.cumsum() - 1
        places[-1] = -1
        return [places[self.numbers[at]] for at in chosen]

    def replacing(self, chosen: Sequence[int], merged: Segment | None) -> "Selection":
        """Put their `merged` segment, last, in the place of some."""
        others = [at for at in range(len(self.segments)) if at not in chosen]
        slots, start = np.empty_like(self.slots), 0
        for at in others:
            slots[self.numbers[at][self.shown[at]]] = start + self.shown[at]
            start += len(self.segments[at])
        for at, places in zip(chosen, self.places(chosen), strict=True):
            slots[self.numbers[at][self.shown[at]]] = start + places[self.shown[at]]
        kept = [self.segments[at] for at in others]
        return replace(self, segments=kept if merged is None else [*kept, merged], slots=slots)
