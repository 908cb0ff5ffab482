"""OpenDocument's tables, whose rows and cells may each stand for many."""

from collections.abc import Callable, Iterator

from gfmrag.readers.blocks import Block
from gfmrag.readers.office.elements import Element, attribute, integer, name_of
from gfmrag.readers.office.tables import MAX_COLUMNS, Box, table
from gfmrag.readers.source import Source

_GROUPS = ("table-header-rows", "table-rows", "table-row-group")
_MAX_REPEATED = 50_000
"""Repeats may add so many characters to a file, each cell counting as ten more."""


class Tables:
    def __init__(self, source: Source) -> None:
        self._source, self._room = source, _MAX_REPEATED

    def blocks(self, element: Element, read: Callable[[Element], list[Block]]) -> list[Block]:
        rows: list[list[Box]] = []
        for row in self._rows(element):
            is_header, boxes = name_of(row.getparent()) == "table-header-rows", list[Box]()
            for cell in row.iterchildren("{*}table-cell"):
                spans = (
                    _count(cell, "rows-spanned"),
                    min(_count(cell, "columns-spanned"), MAX_COLUMNS),
                )
                box, count = Box(read(cell), *spans, is_header), _count(cell, "columns-repeated")
                boxes += [box] * self._times(
                    [box], count if box.blocks else min(count, MAX_COLUMNS)
                )
            count = _count(row, "rows-repeated")
            rows += [boxes] * self._times(
                boxes, count if any(b.blocks for b in boxes) else min(count, MAX_COLUMNS)
            )
        return table(rows)

    def _rows(self, parent: Element) -> Iterator[Element]:
        for child in parent:
            if attribute(child, "visibility") in ("collapse", "filter"):
                self._source.omit("hidden rows")
            elif name_of(child) == "table-row":
                yield child
            elif name_of(child) in _GROUPS:
                yield from self._rows(child)

    def _times(self, boxes: list[Box], count: int) -> int:
        if count == 1:
            return 1
        size = 1 + sum(
            10 + sum(len(repr(getattr(b, "text", b))) for b in box.blocks) for box in boxes
        )
        more = min(count - 1, self._room // size)
        self._room -= more * size
        if more < count - 1:
            self._source.omit(f"repeats of table cells beyond {_MAX_REPEATED:,} characters")
        return more + 1


def _count(element: Element, name: str) -> int:
    return max(integer(attribute(element, f"number-{name}")), 1)
