"""SpreadsheetML 2003: one XML file, which many programs export under the suffix .xls."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from gfmrag.readers.grids.rows import Span
from gfmrag.readers.number_formats import displayed
from gfmrag.readers.office.elements import (
    Element,
    attribute,
    descendant,
    find,
    find_all,
    integer,
    is_on,
    name_of,
    parse,
    text_of,
)
from gfmrag.readers.office.flow import Look
from gfmrag.readers.tabular.sheet import MAX_COLUMNS, UNCALCULATED, Book, Sheet
from gfmrag.readers.tabular.style import Style, look_of

_NAMED = {"Fixed": "0.00", "Standard": "#,##0.00", "Percent": "0.00%", "Scientific": "0.00E+00"}
_NAMED |= {"Currency": "#,##0.00", "Euro Currency": "€#,##0.00", "General Number": "General"}
_NAMED |= {"Short Date": "yyyy-mm-dd", "Long Date": "yyyy-mm-dd", "Medium Date": "dd-mmm-yy"}
_NAMED |= {"General Date": "yyyy-mm-dd h:mm", "Short Time": "h:mm", "Long Time": "h:mm:ss"}
_NAMED |= {"Medium Time": "h:mm AM/PM", "Yes/No": '"Yes";"Yes";"No"', "On/Off": '"On";"On";"Off"'}
_NAMED |= {"True/False": '"True";"True";"False"'}
_SCRIPTS = {"Superscript": "super", "Subscript": "sub", "Sup": "super", "Sub": "sub"}


def xml_sheets(book: Book) -> Iterator[Sheet]:
    root = parse(book.source.path.read_bytes().lstrip())
    styles: dict[str, Style] = {}
    for each in find_all(root, "Styles/Style"):
        styles[attribute(each, "ID")] = _style(each, styles.get(attribute(each, "Parent"), Style()))
    for given in find_all(root, "Worksheet"):
        sheet = Sheet(book, attribute(given, "Name"))
        if "Hidden" in text_of(find(given, "WorksheetOptions/Visible")):
            book.hides(sheet.name)
            continue
        for at, more, column in _numbered(find_all(given, "Table/Column"), "Span"):
            if is_on(attribute(column, "Hidden")):
                sheet.hidden_columns.update(range(at, min(at + more + 1, MAX_COLUMNS)))
        is_filtered = find(given, "WorksheetOptions/FilterOn") is not None
        for at, _, row in _numbered(find_all(given, "Table/Row"), "Span"):
            if is_on(attribute(row, "Hidden")) and not is_filtered:
                sheet.hidden_rows.add(at)
            _add_row(sheet, at, row, styles)
        yield sheet


def _style(given: Element, parent: Style) -> Style:
    code = attribute(find(given, "NumberFormat"), "Format") or parent.code
    if (font := find(given, "Font")) is None:
        return parent._replace(code=_NAMED.get(code, code))
    script = _SCRIPTS.get(attribute(font, "VerticalAlign"), "")
    look = look_of(script, attribute(font, "FontName"), is_on(attribute(font, "StrikeThrough")))
    return Style(_NAMED.get(code, code), look, is_on(attribute(font, "Bold")))


def _numbered(elements: list[Element], span: str) -> Iterator[tuple[int, int, Element]]:
    """Yield each element's place, and how many more it covers."""
    at = 0
    for element in elements:
        at = max(integer(attribute(element, "Index")) - 1, at)
        yield at, (more := max(integer(attribute(element, span)), 0)), element
        at += more + 1


def _add_row(sheet: Sheet, number: int, row: Element, styles: dict[str, Style]) -> None:
    cells, bold, notes = {}, [], list[tuple[int, Element]]()
    for column, across, cell in _numbered(find_all(row, "Cell"), "MergeAcross"):
        if column >= MAX_COLUMNS:
            break
        style = styles.get(attribute(cell, "StyleID") or attribute(row, "StyleID"), Style())
        if (data := find(cell, "Data")) is None and attribute(cell, "Formula"):
            sheet.book.source.omit(UNCALCULATED)
        if data is not None and (text := sheet.book.rich_text(_shown(data, style))):
            cells[column] = text
            bold.append(style.is_bold)
        if (down := integer(attribute(cell, "MergeDown"))) or across:
            sheet.spans.append(Span(number, column, number + down, column + across))
        if target := attribute(cell, "HRef"):
            sheet.links[number, column] = target
        notes += ((column, note) for note in find_all(cell, "Comment"))
    sheet.add_row(number, cells, bold)
    for column, note in notes:
        sheet.add_comment(
            number, column, attribute(note, "Author"), text_of(descendant(note, "Data"))
        )


def _shown(data: Element, style: Style) -> Iterator[tuple[str, Look]]:
    kind, text = attribute(data, "Type"), text_of(data).strip()
    value: object = None
    with suppress(ValueError):
        if kind == "Number":
            value = float(text)
        elif kind == "DateTime":
            value = datetime.fromisoformat(text)
        elif kind == "Boolean":
            value = is_on(text)
    if value is None:
        return _runs(data, style.look)
    return iter([(displayed(value, style.code), style.look)])


def _runs(element: Element, look: Look) -> Iterator[tuple[str, Look]]:
    name = name_of(element)
    look = replace(
        look, script=_SCRIPTS.get(name, look.script), is_struck=look.is_struck or name == "S"
    )
    yield element.text or "", look
    for child in element:
        yield from _runs(child, look)
        yield child.tail or "", look
