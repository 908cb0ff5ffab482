"""Excel's Open XML workbooks. Sheets are streamed, since they can be far larger than memory."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from zipfile import ZipFile

from gfmrag.readers.inline import HIDDEN
from gfmrag.readers.number_formats import displayed
from gfmrag.readers.office.elements import Element, descendants, find, find_all, integer, is_on
from gfmrag.readers.office.flow import PLAIN
from gfmrag.readers.office.package import Archive, Part
from gfmrag.readers.source import tidy
from gfmrag.readers.strict import transitional
from gfmrag.readers.tabular.notation import column_of, linked_by, printed_margin, span_of
from gfmrag.readers.tabular.sheet import MAX_COLUMNS, UNCALCULATED, Book, Sheet
from gfmrag.readers.tabular.streaming import drop, streamed
from gfmrag.readers.tabular.xlsx_floats import add_comments, add_drawings
from gfmrag.readers.tabular.xlsx_styles import String, Style, cell_styles, string_of

_MARGINS = [page + kind for page in ("odd", "first", "even") for kind in ("Header", "Footer")]
_ZEROS = (
    "Every formula of a sheet was saved as 0, as some programs write those that they do not "
    "calculate. They were left out: open the file in a spreadsheet, recalculate it and save it."
)


def xlsx_sheets(book: Book) -> Iterator[Sheet]:
    with transitional(book.source.path) as file:
        archive = Archive(book.source, file)
        workbook = Part(archive).related("officeDocument")
        if not (listed := find_all(workbook.root, "sheets/sheet")):
            raise archive.wrong_format()
        reader = _Reader(book, workbook, ZipFile(file))
        for number, each in enumerate(listed, 1):
            book.source.tick(number, len(listed))
            if each.get("state", "visible") != "visible":
                book.hides(each.get("name", ""))
            elif not (part := workbook.referred(each)):
                book.source.omit("sheets that are missing from the file")
            elif archive.take(part.name):
                yield reader.sheet(each.get("name", ""), part)


class _Reader:
    def __init__(self, book: Book, workbook: Part, package: ZipFile) -> None:
        self.book = book
        self._names = {name.lower().replace("\\", "/"): name for name in package.namelist()}
        self.styles = cell_styles(workbook.related("styles").root)
        self.package, self.strings = package, list[String]()
        if (shared := workbook.related("sharedStrings").name) in workbook.archive:
            for item in self._streamed(shared, "si"):
                self.strings.append(string_of(item))
                drop(item)
        self.people = {
            person.get("id"): person.get("displayName", "")
            for person in descendants(workbook.related("person").root, "person")
        }
        self.since_1904 = any(
            is_on(each.get("date1904", "")) for each in find_all(workbook.root, "workbookPr")
        )
        self.is_stale = any(
            is_on(each.get("fullCalcOnLoad", "")) for each in find_all(workbook.root, "calcPr")
        )
        self._zeros: list[tuple[int, int]] = []
        self._is_calculated = False

    def sheet(self, name: str, part: Part) -> Sheet:
        sheet, number, root = Sheet(self.book, name), -1, None
        self._zeros, self._is_calculated = [], False
        for element in self._streamed(part.name, "row", "worksheet", "chartsheet"):
            if element.getparent() is None:
                root = element
                continue
            number = integer(element.get("r", ""), number + 2) - 1
            if is_on(element.get("hidden", "")) or element.get("ht") == "0":
                sheet.hidden_rows.add(number)
            self._row(sheet, number, element)
            drop(element)
        if self._zeros and self.is_stale and not self._is_calculated:
            self.book.source.warn(_ZEROS)
            for number, column in self._zeros:
                sheet.rows[number].cells.pop(column, None)
            sheet.rows = {number: row for number, row in sheet.rows.items() if row.cells}
        _add_layout(sheet, part, root)
        add_drawings(sheet, part, root)
        add_comments(sheet, part, self.people)
        for margin in descendants(find(root, "headerFooter"), *_MARGINS):
            sheet.floats += printed_margin(margin.tag[-6:].lower(), margin.text or "")
        return sheet

    def _streamed(self, part: str, *names: str) -> Iterator[Element]:
        return streamed(self.package.open(self._names[part.lower()]), *names)

    def _row(self, sheet: Sheet, number: int, row: Element) -> None:
        cells, bold, column = {}, [], -1
        for cell in row:
            reference, style = cell.get("r"), self.styles.get(cell.get("s", "0")) or Style()
            column = column_of(reference.rstrip("0123456789")) if reference else column + 1
            saved = formula = inline = None
            for child in cell:
                if (letter := str(child.tag)[-1]) == "v":
                    saved = child.text or ""
                elif letter == "f":
                    formula = child.text or ""
                elif letter == "s":
                    inline = string_of(child)
            if not (saved or inline or formula is not None) or not 0 <= column < MAX_COLUMNS:
                continue
            kind = cell.get("t")
            text = self._text(inline or self._value(saved or "", kind), style)
            if formula is not None:
                sheet.links |= {(number, column): to} if (to := linked_by(formula)) else {}
                if saved is None or (not saved and kind != "str"):
                    self.book.source.omit(UNCALCULATED)
                elif saved != "0":
                    self._is_calculated = True
                elif text:
                    self._zeros.append((number, column))
            if text:
                cells[column] = text
                bold.append(style.is_bold)
        sheet.add_row(number, cells, bold)

    def _value(self, saved: str, kind: str | None) -> String | float | datetime | time:
        with suppress(ValueError, IndexError):
            if kind == "s":
                return self.strings[int(saved)]
            if kind == "b":
                return is_on(saved)
            if kind == "d":
                return (datetime if "-" in saved[:5] else time).fromisoformat(saved)
            if kind in (None, "n"):
                return float(saved)
        return tidy(saved)

    def _text(self, value: String | float | datetime | time, style: Style) -> str:
        if isinstance(value, list):
            return self.book.rich_text((text, look or style.look) for text, look in value)
        if value == "" or (isinstance(value, str) and style.code == "General"):
            text = value
        elif not (text := displayed(value, style.code, self.since_1904)) and value:
            self.book.source.omit(HIDDEN)
        return str(text) if style.look is PLAIN else self.book.rich_text([(str(text), style.look)])


def _add_layout(sheet: Sheet, part: Part, root: Element) -> None:
    for columns in find_all(root, "cols/col")[:MAX_COLUMNS]:
        if is_on(columns.get("hidden", "")) or columns.get("width") == "0":
            first, last = (
                min(integer(columns.get(end, "")), MAX_COLUMNS) for end in ("min", "max")
            )
            sheet.hidden_columns.update(range(max(first - 1, 0), last))
    sheet.spans += (span_of(each.get("ref", "")) for each in find_all(root, "mergeCells/mergeCell"))
    tables = filter(None, map(part.referred, find_all(root, "tableParts/tablePart")))
    for owner in (root, *(table.root for table in tables if part.archive.take(table.name))):
        active = (each for each in find_all(owner, "autoFilter") if len(each))
        sheet.filtered += (span_of(each.get("ref", "")) for each in active)
    for link in find_all(root, "hyperlinks/hyperlink"):
        outer, inner = part.relationship(link), link.get("location", "")
        target = (outer.target if outer else "") + (inner and f"#{inner}")
        sheet.links[span_of(link.get("ref", ""))[:2]] = target
