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
from gfmrag.readers.office.slides.colours import background, is_painted
from gfmrag.readers.office.slides.layout import Frame, reading_order
from gfmrag.readers.office.tables import MAX_COLUMNS, Box, table, unpacked
from gfmrag.records import Link

_SHAPES = ("sp", "pic", "graphicFrame", "grpSp", "cxnSp", "contentPart")
_ON_MASTER = {"ctrTitle": "title", "subTitle": "body", "obj": "body"}
_MAX_LINK, _MAX_PAINTED = 200, 200


def placeholder(shape: Element) -> str:
    """Return the kind of placeholder that a shape fills, or "" if it stands by itself."""
    found = find(shape, "*/nvPr/ph")
    return "" if found is None else attribute(found, "type", "obj")


@dataclass(frozen=True)
class Sheet:
    """A slide, its notes, a layout or a master; and the `parent` that it is based on.

    Only a slide has a `page`.
    """

    part: Part
    parent: "Sheet | None" = None
    page: Frame | None = None

    def shapes(self) -> Iterator[Element]:
        may_fly_in = descendant(self.part.root, "animMotion") is not None
        return self._in_order(self.tree, None if may_fly_in else self.page)

    def blocks(self, shape: Element) -> list[Block]:
        label = find(shape, "*/cNvPr")
        blocks = self._text(shape, link_target(self.part, find(label, "hlinkClick")))
        for each in descendants(shape, "tbl"):
            blocks += unpacked(table([self._row(row) for row in find_all(each, "tr")]))
        for each in descendants(shape, *GRAPHICS):
            if name_of(each.getparent()) != "buBlip":
                blocks += graphic(self.part, each, attribute(label, "descr"))
        return blocks

    def shown_text(self, shape: Element) -> str:
        return "\n".join(b.text for b in self._text(shape, "") if isinstance(b, Paragraph))

    def _text(self, shape: Element, target: str) -> list[Block]:
        styles = [find(each, "txBody/lstStyle") for each in self._models(shape)]
        if kind := placeholder(shape):
            styles.append(self._master_styles.get(f"{_ON_MASTER.get(kind, kind)}Style"))
        blocks = lines(paragraphs(self.part, find(shape, "txBody"), styles, self._paper(shape)))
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

    def _in_order(self, group: Element, page: Frame | None = None) -> Iterator[Element]:
        for frame in reading_order(self.frames(group)):
            shape = frame.shape
            if is_on(attribute(find(shape, "*/cNvPr"), "hidden")):
                self.part.archive.source.omit(HIDDEN_SHAPES)
            elif page and not frame.meets(page):
                self.part.archive.source.omit("shapes that lie outside their slide")
            elif name_of(shape) == "grpSp":
                yield from self._in_order(shape)
            else:
                yield shape

    def frames(self, group: Element) -> list[Frame]:
        return [self._frame(each) for each in find_all(group, "*") if name_of(each) in _SHAPES]

    def _frame(self, shape: Element) -> Frame:
        shapes: Sequence[Element] = (shape, *self._models(shape))
        found = (
            c for s in shapes for path in ("*/xfrm/off", "xfrm/off") for c in find_all(s, path)
        )
        if (corner := next(found, None)) is None:
            return Frame(shape)
        size = find(corner.getparent(), "ext")
        sides = (corner, "x"), (corner, "y"), (size, "cx"), (size, "cy")
        return Frame(shape, *(integer(attribute(*side)) for side in sides))

    def _paper(self, shape: Element) -> frozenset[str]:
        """Return the colour behind a shape, unless it has a fill or lies on something that has."""
        if not self.page or shape.getparent() is not self.tree or len(self._painted) > _MAX_PAINTED:
            return frozenset()
        is_covered = any(map(self._frame(shape).meets, self._painted))
        return frozenset() if is_covered else self._background

    @cached_property
    def _background(self) -> frozenset[str]:
        return background(self.parts, self.theme)

    @cached_property
    def theme(self) -> Element:
        return self.parent.theme if self.parent else self.part.related("theme").root

    @cached_property
    def tree(self) -> Element:
        return find(self.part.root, "cSld/spTree")

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return self.part, *(self.parent.parts if self.parent else ())

    @cached_property
    def _painted(self) -> list[Frame]:
        own = [
            frame
            for frame in self.frames(self.tree)
            if any(map(is_painted, (frame.shape, *self._models(frame.shape))))
        ]
        return [*own, *(self.parent._painted if self.parent else ())][: _MAX_PAINTED + 1]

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
