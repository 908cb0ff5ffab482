"""Where the shapes of a slide lie, and the order in which a person reads them."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from gfmrag.readers.office.elements import Element, attribute, descendants, find, integer, text_of

_NEAR = 200_000
"""Edges no more EMU apart than this, about half a centimetre, are in line."""
_PROSE_WORDS = 6


class Frame(NamedTuple):
    shape: Element
    x: int = 0
    y: int = 0
    width: int = 0
    height: int = 0

    def meets(self, other: "Frame") -> bool:
        return (
            self.x <= other.x + other.width
            and other.x <= self.x + self.width
            and self.y <= other.y + other.height
            and other.y <= self.y + self.height
        )


def inner_space(group: Element) -> Frame:
    """Return a group's frame in the measures of its own shapes."""
    sides = ("chOff", "x"), ("chOff", "y"), ("chExt", "cx"), ("chExt", "cy")
    return Frame(group, *(integer(attribute(find(group, f"*/xfrm/{t}"), key)) for t, key in sides))


def reading_order(frames: Sequence[Frame]) -> Iterator[Frame]:
    """Rows are read across, unless they line up as columns of prose."""
    for rows in _aligned(_rows(frames)):
        columns = list(zip(*rows, strict=True))
        is_prose = all(any(map(_is_prose, column)) for column in columns)
        yield from (frame for line in (columns if is_prose else rows) for frame in line)


def _rows(frames: Sequence[Frame]) -> Iterator[list[Frame]]:
    tops, top = [], None
    for frame in sorted(frames, key=lambda each: each.y):
        top = frame.y if top is None or frame.y - top > min(_NEAR, frame.height // 2) else top
        tops.append((top, frame))
    for _, row in groupby(tops, lambda each: each[0]):
        yield sorted((frame for _, frame in row), key=lambda each: each.x)


def _aligned(rows: Iterator[list[Frame]]) -> list[list[list[Frame]]]:
    """Boxes of labels and of their values differ in width, as columns do not."""
    runs: list[list[list[Frame]]] = []
    for row in rows:
        above = runs[-1][-1] if runs else []
        is_even = all(2 * abs(each.width - row[0].width) <= row[0].width for each in row)
        is_under = len(above) == len(row) and all(
            abs(one.x - other.x) <= _NEAR for one, other in zip(above, row, strict=True)
        )
        if is_even and is_under:
            runs[-1].append(row)
        else:
            runs.append([row])
    return runs


def _is_prose(frame: Frame) -> bool:
    paragraphs = [text_of(each).split() for each in descendants(frame.shape, "p")]
    return len(paragraphs) > 1 or sum(map(len, paragraphs)) >= _PROSE_WORDS
