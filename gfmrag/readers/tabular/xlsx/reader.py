"""Excel's Open XML workbooks. Sheets are streamed, since they can be far larger than memory."""

from collections.abc import Iterator

from gfmrag.readers.office.elements import (
    Element,
    descendants,
    find,
    find_all,
    integer,
    is_on,
)
from gfmrag.readers.office.package import Archive, Part
from gfmrag.readers.strict import transitional
from gfmrag.readers.tabular.notation import printed_margin, span_of
from gfmrag.readers.tabular.sheet import MAX_COLUMNS, Book, Sheet
from gfmrag.readers.tabular.streaming import drop, streamed
from gfmrag.readers.tabular.xlsx.cells import CellReader
from gfmrag.readers.tabular.xlsx.floats import add_comments, add_drawings
from gfmrag.readers.tabular.xlsx.styles import String, string_of

_MARGINS = [page + kind for page in ("odd", "first", "even") for kind in ("Header", "Footer")]


def xlsx_sheets(book: Book) -> Iterator[Sheet]:
    with transitional(book.source.path) as file:
        archive = Archive(book.source, file)
        workbook = Part(archive).related("officeDocument")
        if not (listed := find_all(workbook.root, "sheets/sheet")):
            raise archive.wrong_format()
        reader = _Reader(book, workbook)
        for number, each in enumerate(listed, 1):
            book.source.tick(number, len(listed))
            if each.get("state", "visible") != "visible":
                book.hides(each.get("name", ""))
            elif not (part := workbook.referred(each)):
                book.source.omit("sheets that are missing from the file")
            elif archive.take(part.name):
                yield reader.sheet(each.get("name", ""), part)


class _Reader:
    def __init__(self, book: Book, workbook: Part) -> None:
        self.book = book
        strings = list[String]()
        if (shared := workbook.related("sharedStrings").name) in workbook.archive:
            for item in streamed(workbook.archive.open(shared), "si"):
                strings.append(string_of(item))
                drop(item)
        self.people = {
            person.get("id"): person.get("displayName", "")
            for person in descendants(workbook.related("person").root, "person")
        }
        self.cells = CellReader(book, workbook, strings)

    def sheet(self, name: str, part: Part) -> Sheet:
        sheet, number, root = Sheet(self.book, name), -1, None
        for element in streamed(part.archive.open(part.name), "row", "worksheet", "chartsheet"):
            if element.getparent() is None:
                root = element
                continue
            number = integer(element.get("r", ""), number + 2) - 1
            if is_on(element.get("hidden", "")) or element.get("ht") == "0":
                sheet.hidden_rows.add(number)
            self.cells.add_row(sheet, number, element)
            drop(element)
        self.cells.finish(sheet)
        _add_layout(sheet, part, root)
        add_drawings(sheet, part, root)
        add_comments(sheet, part, self.people)
        for margin in descendants(find(root, "headerFooter"), *_MARGINS):
            sheet.floats += printed_margin(margin.tag[-6:].lower(), margin.text or "")
        return sheet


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
