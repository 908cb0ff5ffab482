"""The paragraphs, tables and drawings of one part of a Word file: its body, a header or notes."""

from collections.abc import Callable, Iterator
from functools import cache

import regex

from gfmrag.readers.blocks import Block, Paragraph
from gfmrag.readers.office.drawing.graphics import GRAPHICS, graphic
from gfmrag.readers.office.drawing.text import paragraphs
from gfmrag.readers.office.elements import (
    Element,
    attribute,
    find,
    find_all,
    integer,
    is_on,
    name_of,
    switch,
    value,
)
from gfmrag.readers.office.flow import DELETED, HIDDEN_SHAPES, Flow, as_body, heading_level
from gfmrag.readers.office.package import Part
from gfmrag.readers.office.tables import MAX_COLUMNS, Box, merged, table
from gfmrag.readers.office.word.numbering import Numbering
from gfmrag.readers.office.word.runs import RunReader, is_placeholder
from gfmrag.readers.office.word.styles import Styles, is_shading

_SHADINGS = ("tcPr/shd", "tblPr/shd", "tr/tblPrEx/shd")
_UNSEEN = regex.compile(r"visibility:\s*hidden")


class Story:
    """`referred` reads a note or a comment, and `inserted` a file that is part of this one."""

    def __init__(
        self,
        part: Part,
        styles: Styles,
        numbering: Numbering,
        referred: Callable[[Element, Flow], None],
        inserted: Callable[[Part | None], list[Block]],
        is_running: bool = False,
        is_on_white: bool = False,
    ) -> None:
        self.part, self.source = part, part.archive.source
        self.styles, self.numbering = styles, numbering
        self.referred, self.inserted = referred, inserted
        self.is_on_white, self._shades = is_on_white, cache(self._is_shaded)
        self.runs = RunReader(part, styles, self._anchored, is_running)

    def blocks(self, parent: Element) -> list[Block]:
        return [block for each in self.elements(parent) for block in self.read(each)]

    def elements(self, parent: Element) -> Iterator[Element]:
        return self._within(parent, "p", "tbl", "altChunk", "oMathPara", "oMath")

    def read(self, element: Element) -> list[Block]:
        name = name_of(element)
        if name == "altChunk":
            return self.inserted(self.part.referred(element))
        if name == "tbl":
            return table(merged(self._rows(element)))
        if any(map(is_placeholder, element.iterancestors("{*}sdt"))):
            return []
        flow, properties = Flow(self.source), find(element, "pPr")
        style = self.styles.of_paragraph(properties)
        holders = element.iterancestors("{*}tc", "{*}tbl", "{*}txbxContent")
        flow.is_on_white = self.is_on_white and not (
            style.paragraph.get("shaded") or any(map(self._shades, holders))
        )
        self.runs.read(element if name == "p" else [element], flow, style)
        mark = find(properties, "rPr")
        is_gone = any(find(mark, change) is not None for change in ("del", "moveFrom"))
        if not flow.text and (is_gone or self.styles.look(mark, style).is_hidden):
            return flow.floats
        level = heading_level(style.names, style.paragraph.get("outline"))
        return flow.blocks(self.numbering.next(style), level, "caption" in style.names)

    def _is_shaded(self, holder: Element) -> bool:
        """Tell whether a cell, a table or a text box may have a colour."""
        if name_of(holder) == "txbxContent":
            return True
        styles = self.styles.named(value(holder, "tblPr/tblStyle")).ids
        own = (each for path in _SHADINGS for each in find_all(holder, path))
        return any(map(is_shading, own)) or not self.styles.shading.isdisjoint(styles)

    def _within(self, parent: Element, *names: str) -> Iterator[Element]:
        """Yield the outermost descendants of these names, such as those in content controls."""
        for child in () if parent is None else parent:
            if (name := name_of(child)) in names:
                yield child
            elif name == "del":
                self.source.omit(DELETED)
            elif name != "moveFrom" and not name.endswith("Pr"):
                yield from self._within(child, *names)

    def _rows(self, element: Element) -> Iterator[list[Box]]:
        for row in self._within(element, "tr"):
            if find(row, "trPr/del") is not None:
                self.source.omit(DELETED)
                continue
            is_header, indent = switch(row, "trPr/tblHeader"), _span(row, "trPr/gridBefore", 0)
            before = [Box(columns=indent, is_header=is_header)] if indent else []
            yield [*before, *(self._cell(cell, is_header) for cell in self._within(row, "tc"))]

    def _cell(self, cell: Element, is_header: bool) -> Box:
        continues, joins = (
            (found := find(cell, f"tcPr/{way}")) is not None
            and attribute(found, "val") != "restart"
            for way in ("vMerge", "hMerge")
        )
        return Box(
            self.blocks(cell), 1, _span(cell, "tcPr/gridSpan", 1), is_header, continues, joins
        )

    def _anchored(self, element: Element, flow: Flow) -> None:
        if name_of(element).endswith("Reference"):
            self.referred(element, flow)
        else:
            flow.floats += self._drawn(element, "")

    def _drawn(self, element: Element, described: str) -> Iterator[Block]:
        """Read DrawingML, or the older VML."""
        name = name_of(element)
        labels = [find(element, path) for path in ("docPr", "cNvPr", "nvPicPr/cNvPr")]
        texts = (element.get("alt"), *(attribute(label, "descr") for label in labels))
        described = next(filter(None, texts), described)
        is_hidden = any(is_on(attribute(label, "hidden")) for label in labels)
        if is_hidden or _UNSEEN.search(element.get("style", "")):
            self.source.omit(HIDDEN_SHAPES)
        elif name == "txbxContent":
            yield from as_body(self.blocks(element))
        elif name == "txBody":
            yield from paragraphs(self.part, element)
        elif name == "textpath":
            yield Paragraph(element.get("string", ""))
        elif name in GRAPHICS:
            yield from graphic(self.part, element, described)
        else:
            for child in element:  # a description is that of the first picture under it
                for block in self._drawn(child, described):
                    yield block
                    described = ""


def _span(element: Element, path: str, least: int) -> int:
    return min(max(integer(value(element, path)), least), MAX_COLUMNS)
