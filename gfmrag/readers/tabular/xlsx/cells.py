"""The cells of an Open XML workbook, as they are displayed."""

from datetime import datetime, time
from functools import lru_cache

from gfmrag.readers.inline import HIDDEN
from gfmrag.readers.number_formats import displayed
from gfmrag.readers.office.elements import (
    Element,
    attribute,
    find,
    is_on,
    name_of,
)
from gfmrag.readers.office.flow import PLAIN
from gfmrag.readers.office.package import Part
from gfmrag.readers.source import tidy
from gfmrag.readers.tabular.notation import column_of, linked_by
from gfmrag.readers.tabular.sheet import MAX_COLUMNS, UNCALCULATED, Book, Sheet
from gfmrag.readers.tabular.style import Style
from gfmrag.readers.tabular.xlsx.styles import String, cell_styles, string_of

Value = String | float | datetime | time

_VALUE = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}v"
_REMEMBERED = 2**14
_SOME_ZEROS = "A formula that reads 0 may never have been calculated. Recalculate, and save again."
_ZEROS = (
    "Every formula of a sheet was saved as 0, as some programs write those that they do not "
    "calculate. They were left out: open the file in a spreadsheet, recalculate it and save it."
)


class CellReader:
    def __init__(self, book: Book, workbook: Part, strings: list[String]) -> None:
        self.book, self.strings = book, strings
        self.styles = cell_styles(workbook.related("styles").root)
        self.since_1904 = is_on(attribute(find(workbook.root, "workbookPr"), "date1904"))
        self.is_stale = is_on(attribute(find(workbook.root, "calcPr"), "fullCalcOnLoad"))
        self._shown = lru_cache(_REMEMBERED)(self._saved)
        self._zeros: list[tuple[int, int]] = []
        self._is_calculated = False

    def add_row(self, sheet: Sheet, number: int, row: Element) -> None:
        cells, bold, column = {}, [], -1
        for cell in row:
            reference = cell.get("r")
            column = column_of(reference.rstrip("0123456789")) if reference else column + 1
            if not (size := len(cell)) or not 0 <= column < MAX_COLUMNS:
                continue
            if size == 1 and (only := cell[0]).tag == _VALUE:
                text, is_bold = self._shown(only.text or "", cell.get("t"), cell.get("s"))
            else:
                text, is_bold = self._other(sheet, (number, column), cell)
            if text:
                cells[column] = text
                bold.append(is_bold)
        sheet.add_row(number, cells, bold)

    def _other(self, sheet: Sheet, at: tuple[int, int], cell: Element) -> tuple[str, bool]:
        """Read a formula, or a string that stands in its cell."""
        parts = {name_of(child): child for child in cell.iterchildren("{*}*")}
        if "is" in parts:
            return self._styled(string_of(parts["is"]), cell.get("s"))
        saved = (parts["v"].text or "") if "v" in parts else None
        shown = self._shown(saved or "", cell.get("t"), cell.get("s"))
        if "f" in parts:
            if target := linked_by(parts["f"].text or ""):
                sheet.links[at] = target
            if saved is None or (not saved and cell.get("t") != "str"):
                self.book.source.omit(UNCALCULATED)
            elif saved != "0":
                self._is_calculated = True
            elif shown[0]:
                self._zeros.append(at)
        return shown

    def finish(self, sheet: Sheet) -> None:
        """A writer that calculates nothing saves 0, and asks for all to be calculated anew."""
        zeros, is_calculated = self._zeros, self._is_calculated
        self._zeros, self._is_calculated = [], False
        if not zeros or not self.is_stale:
            return
        if is_calculated:
            self.book.source.warn(_SOME_ZEROS)
            return
        self.book.source.warn(_ZEROS)
        for number, column in zeros:
            sheet.rows[number].cells.pop(column, None)
        sheet.rows = {number: row for number, row in sheet.rows.items() if row.cells}

    def _saved(self, saved: str, kind: str | None, style: str | None) -> tuple[str, bool]:
        try:
            return self._styled(self._value(saved, kind), style)
        except (ValueError, IndexError):
            return self._styled(tidy(saved), style)

    def _value(self, saved: str, kind: str | None) -> Value:
        if kind == "s":
            return self.strings[int(saved)]
        if kind in (None, "n"):
            return float(saved)
        if kind == "d":
            return (datetime if "-" in saved[:5] else time).fromisoformat(saved)
        return is_on(saved) if kind == "b" else tidy(saved)

    def _styled(self, value: Value, number: str | None) -> tuple[str, bool]:
        """Return a value's text, and whether it is bold."""
        code, look, is_bold = self.styles.get(number or "0") or Style()
        if isinstance(value, list):
            return self.book.rich_text((text, own or look) for text, own in value), is_bold
        if isinstance(value, str) and (code == "General" or not value):
            text = value
        elif not (text := displayed(value, code, self.since_1904)) and value:
            self.book.source.omit(HIDDEN)
        return text if look is PLAIN else self.book.rich_text([(text, look)]), is_bold
