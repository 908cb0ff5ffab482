"""OpenDocument spreadsheets, which keep each cell's text as it is displayed."""

from collections.abc import Iterator

import regex

from gfmrag.readers.blocks import Block, Paragraph
from gfmrag.readers.grids.rows import Span
from gfmrag.readers.inline import HIDDEN
from gfmrag.readers.office.elements import (
    Element,
    attribute,
    descendant,
    descendants,
    find,
    find_all,
    integer,
    name_of,
    text_of,
)
from gfmrag.readers.office.flow import PLAIN, figure, placed
from gfmrag.readers.office.opendocument import opened
from gfmrag.readers.office.package import Archive
from gfmrag.readers.source import tidy
from gfmrag.readers.tabular.notation import linked_by
from gfmrag.readers.tabular.ods.styles import Styles
from gfmrag.readers.tabular.sheet import MAX_COLUMNS, UNCALCULATED, Book, Sheet
from gfmrag.readers.tabular.streaming import drop, streamed

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_PARAGRAPH = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}p"
_VALUES = [f"{_OFFICE}{kind}value" for kind in ("", "string-", "date-", "boolean-", "time-")]
_DATE, _STYLE = f"{_OFFICE}date-value", f"{_TABLE}style-name"
_SPECIAL = {_TABLE + name for name in ("formula", "number-rows-spanned", "number-columns-spanned")}
_AMBIGUOUS_DATE = regex.compile(r"(?<![\d:./-])\d\d?([-./] ?)\d\d?(?:\1\d{2,4})?\.?(?![\d:])")


def ods_sheets(book: Book) -> Iterator[Sheet]:
    with book.source.path.open("rb") as file:
        archive = opened(book.source, file)
        reader = _Reader(book, archive)
        names = ("automatic-styles", "table-column", "table-row", "table")
        for element in streamed(archive.open("content.xml"), *names):
            if (name := name_of(element)) == "automatic-styles":
                reader.styles.add(element)
            elif name == "table-column":
                reader.add_columns(element)
            elif name == "table-row":
                reader.add_rows(element)
                drop(element)
            else:
                yield from reader.finish(element)
                drop(element)


class _Reader:
    def __init__(self, book: Book, archive: Archive) -> None:
        self.book, self.archive = book, archive
        self.styles = Styles(book, archive.xml("styles.xml"))
        self._count = 0
        self._start()

    def _start(self) -> None:
        self.sheet, self.row, self.is_hidden = Sheet(self.book, ""), 0, False
        self.defaults: list[str] = []

    def _enter(self, element: Element) -> None:
        if not self.sheet.name:
            table = next(element.iterancestors("{*}table"), element)
            self.sheet.name = attribute(table, "name") or "Sheet"
            self.is_hidden = attribute(table, "style-name") in self.styles.hidden

    def add_columns(self, column: Element) -> None:
        at = len(self.defaults)
        count = min(_count(column, "number-columns-repeated"), MAX_COLUMNS - at)
        self.defaults += [column.get(f"{_TABLE}default-cell-style-name", "")] * count
        if column.get(f"{_TABLE}visibility") == "collapse":
            self.sheet.hidden_columns.update(range(at, at + count))

    def add_rows(self, row: Element) -> None:
        self._enter(row)
        first, self.row = self.row, self.row + _count(row, "number-rows-repeated")
        if self.is_hidden:
            return
        cells, bold, column, busy = dict[int, str](), [], 0, []
        for cell in row.iterchildren("{*}table-cell", "{*}covered-table-cell"):
            given = dict(cell.items())
            stop = min(column + _count(given, "number-columns-repeated"), MAX_COLUMNS)
            if cell.tag.endswith("}table-cell") and column < stop:
                name = given.get(_STYLE) or "".join(self.defaults[column : column + 1])
                if not (text := self._plain_text(cell, given, name)):
                    text = self._text(cell, name, first, column)
                    busy.append((column, cell))
                if text:
                    cells |= dict.fromkeys(range(column, stop), text)
                    bold.append(self.styles[name].is_bold)
            column = stop
        for number in range(first, self.row) if cells else ():
            self.sheet.add_row(number, dict(cells), bold)
        if row.get(f"{_TABLE}visibility") == "collapse":
            self.sheet.hidden_rows.update(range(first, self.row if cells else first + 1))
        for column, cell in busy:
            self._add_floats(cell, first, column)

    def finish(self, table: Element) -> Iterator[Sheet]:
        self._enter(table)
        self._count += 1
        self.book.source.tick(self._count, self._count + 1)
        if self.is_hidden:
            self.book.hides(self.sheet.name)
        else:
            for shapes in find_all(table, "shapes"):
                self._add_floats(shapes, 0, 0)
            self.sheet.floats += self.styles.margins(attribute(table, "style-name"))
            yield self.sheet
        self._start()

    def _plain_text(self, cell: Element, given: dict[str, str], style: str) -> str:
        """Read at a glance a cell that holds nothing but text, as nearly all do."""
        is_plain = len(cell) == 1 and (only := cell[0]).tag == _PARAGRAPH and not len(only)
        if is_plain and self.styles[style].look is PLAIN and _SPECIAL.isdisjoint(given):
            return _dated(tidy(only.text or ""), given.get(_DATE))
        return ""

    def _text(self, cell: Element, style: str, row: int, column: int) -> str:
        text = self.styles.text(cell, style)
        if formula := cell.get(f"{_TABLE}formula"):
            self.sheet.links |= {(row, column): to} if (to := linked_by(formula)) else {}
        if cell.find(_PARAGRAPH) is None:
            text = tidy(next(filter(None, map(cell.get, _VALUES)), ""))
            if formula and not text:
                self.book.source.omit(UNCALCULATED)
        elif not text:
            if cell.get(_VALUES[0], "0") != "0" and not text_of(cell):
                self.book.source.omit(HIDDEN)
        else:
            text = _dated(text, cell.get(_DATE))
        if text and (link := descendant(cell, "a")) is not None:
            self.sheet.links[row, column] = attribute(link, "href")
        down, across = (_count(cell, f"number-{way}-spanned") for way in ("rows", "columns"))
        if text and down * across > 1:
            self.sheet.spans.append(Span(row, column, row + down - 1, column + across - 1))
        return text

    def _add_floats(self, holder: Element, row: int, column: int) -> None:
        for each in holder:
            if name_of(each) == "annotation":
                author, date = (text_of(find(each, name)) for name in ("creator", "date"))
                self.sheet.add_comment(row, column, author, self.styles.text(each), date[:10])
            elif each.tag != _PARAGRAPH:
                self.sheet.floats += placed(self._drawn(each), place=self.sheet.place(row, column))

    def _drawn(self, shape: Element) -> Iterator[Block]:
        if descendant(shape, "object", "object-ole") is not None:
            self.book.source.omit("charts and embedded objects")
            return
        for image in descendants(shape, "image"):
            picture = self.archive.picture(attribute(image, "href"))
            yield from figure(picture, text_of(descendant(image.getparent(), "desc", "title")))
        holders = dict.fromkeys(each.getparent() for each in shape.iter(_PARAGRAPH))
        yield from (Paragraph(text) for each in holders if (text := self.styles.text(each)))


def _count(element: Element, name: str) -> int:
    return max(integer(given), 1) if (given := element.get(_TABLE + name)) else 1


def _dated(text: str, date: str | None) -> str:
    return _AMBIGUOUS_DATE.sub(lambda _: date[:10], text, 1) if date else text
