"""The shapes of a slide, in reading order, with what they inherit from its layout and master."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gfmrag.readers.blocks import Block, Paragraph
from gfmrag.readers.office.drawing.graphics import GRAPHICS, graphic, lines
from gfmrag.readers.office.drawing.text import link_target, paragraphs
from gfmrag.readers.office.elements import (
    Element,
    attribute,
    descendant,
    descendants,
    find,
    find_all,
    integer,
    is_on,
    name_of,
)
from gfmrag.readers.office.flow import HIDDEN_SHAPES
from gfmrag.readers.office.package import Part
from gfmrag.readers.office.tables import MAX_COLUMNS, Box, table, unpacked
from gfmrag.records import Link

_SHAPES = ("sp", "pic", "graphicFrame", "grpSp", "cxnSp", "contentPart")
_ON_MASTER = {"ctrTitle": "title", "subTitle": "body", "obj": "body"}
_MAX_LINK = 200


def placeholder(shape: Element) -> str:
    """Return the kind of placeholder that a shape fills, or "" if it stands by itself."""
    found = find(shape, "*/nvPr/ph")
    return "" if found is None else attribute(found, "type", "obj")


@dataclass(frozen=True)
class Sheet:
    """A slide, its notes, a layout or a master; and the `parent` that it is based on."""

    part: Part
    parent: "Sheet | None" = None

    def shapes(self) -> Iterator[Element]:
        return self._in_order(find(self.part.root, "cSld/spTree"))

    def blocks(self, shape: Element) -> list[Block]:
        label = find(shape, "*/cNvPr")
        blocks = self._text(shape, link_target(self.part, find(label, "hlinkClick")))
        for each in descendants(shape, "tbl"):
            blocks += unpacked(table([self._row(row) for row in find_all(each, "tr")]))
        for each in descendants(shape, *GRAPHICS):
            if name_of(each.getparent()) != "buBlip":
                blocks += graphic(self.part, each, attribute(label, "descr"))
        return blocks

    def _text(self, shape: Element, target: str) -> list[Block]:
        styles = [find(each, "txBody/lstStyle") for each in self._models(shape)]
        if kind := placeholder(shape):
            styles.append(self._master_styles.get(f"{_ON_MASTER.get(kind, kind)}Style"))
        blocks = lines(paragraphs(self.part, find(shape, "txBody"), styles))
        return [
            replace(b, links=(Link(b.text[:_MAX_LINK], target), *b.links))
            if target and isinstance(b, Paragraph)
            else b
            for b in blocks
        ]

    def _row(self, row: Element) -> list[Box]:
        """The cells that a merged one covers keep their text, but do not show it."""
        return [
            Box(
                list(paragraphs(self.part, find(cell, "txBody"))),
                max(integer(cell.get("rowSpan", "")), 1),
                min(max(integer(cell.get("gridSpan", "")), 1), MAX_COLUMNS),
            )
            for cell in find_all(row, "tc")
            if not (is_on(cell.get("hMerge", "")) or is_on(cell.get("vMerge", "")))
        ]

    def _in_order(self, group: Element) -> Iterator[Element]:
        shapes = [each for each in find_all(group, "*") if name_of(each) in _SHAPES]
        for shape in sorted(shapes, key=self._position):
            if is_on(attribute(find(shape, "*/cNvPr"), "hidden")):
                self.part.archive.source.omit(HIDDEN_SHAPES)
            elif name_of(shape) == "grpSp":
                yield from self._in_order(shape)
            else:
                yield shape

    def _position(self, shape: Element) -> tuple[int, int]:
        shapes: Sequence[Element] = (shape, *self._models(shape))
        corners = (
            c for s in shapes for path in ("*/xfrm/off", "xfrm/off") for c in find_all(s, path)
        )
        corner = next(corners, None)
        return integer(attribute(corner, "y")), integer(attribute(corner, "x"))

    def _models(self, shape: Element) -> list[Element]:
        """Return the placeholders of the layout and the master that a shape takes after."""
        if not self.parent or not (kind := placeholder(shape)):
            return []
        known, index = self.parent._placeholders, attribute(find(shape, "*/nvPr/ph"), "idx", "0")
        model = known.get(index) if self.parent.parent else None
        model = known.get(_ON_MASTER.get(kind, kind)) if model is None else model
        return [] if model is None else [model, *self.parent._models(model)]

    @cached_property
    def _placeholders(self) -> dict[str, Element]:
        known: dict[str, Element] = {}
        for shape in descendants(self.part.root, "sp"):
            if kind := placeholder(shape):
                known.setdefault(attribute(descendant(shape, "ph"), "idx", "0"), shape)
                known.setdefault(_ON_MASTER.get(kind, kind), shape)
        return known

    @cached_property
    def _master_styles(self) -> dict[str, Element]:
        own = {name_of(each): each for each in find_all(self.part.root, "txStyles/*")}
        return self.parent._master_styles if self.parent else own
