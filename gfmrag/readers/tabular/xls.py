"""The binary workbooks of Excel 97-2003."""

import io
import struct
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import xlrd

from gfmrag.errors import InputError
from gfmrag.readers.grids.rows import Span
from gfmrag.readers.inline import HIDDEN
from gfmrag.readers.number_formats import BUILT_IN, displayed
from gfmrag.readers.office.flow import PLAIN, Look
from gfmrag.readers.source import encrypted, tidy
from gfmrag.readers.tabular.notation import printed_margin
from gfmrag.readers.tabular.sheet import CHARTS, UNCALCULATED, Book, Sheet
from gfmrag.readers.tabular.style import Style, look_of

_FORMULA, _END, _HEADER, _FOOTER, _OBJECT, _FILTER_MODE, _START = 6, 10, 20, 21, 93, 155, 0x809
_OBJECTS = {2: "text boxes", 3: "text boxes", 5: CHARTS, 6: "text boxes", 8: "pictures"}
_OBJECTS |= {11: "form controls", 12: "form controls", 30: "text boxes"}
_NO_RESULT = b"\x03\0\0\0\0\0\xff\xff"
_LOCAL_DATES = (14, 22, *range(27, 37), *range(50, 59))
_BOLD = 600


def xls_sheets(book: Book) -> Iterator[Sheet]:
    with _opened(book) as file:
        styles = [_style(file, each) for each in file.xf_list]
        for number, name in enumerate(file.sheet_names()):
            book.source.tick(number + 1, file.nsheets)
            if (given := file.sheet_by_index(number)).visibility:
                book.hides(name)
                continue
            sheet = Sheet(book, name)
            for at in range(given.nrows):
                _add_row(sheet, given, at, styles)
            _add_layout(sheet, given)
            _add_unparsed(sheet, given)
            file.unload_sheet(number)
            yield sheet


def _opened(book: Book) -> Any:
    source = book.source
    try:
        return xlrd.open_workbook(
            file_contents=source.path.read_bytes(),
            logfile=io.StringIO(),
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
        )
    except (xlrd.XLRDError, IndexError, struct.error) as error:
        if "encrypted" in str(error):
            raise encrypted(source) from error
        raise InputError(
            f"{source.name} is damaged or encrypted, or is not a spreadsheet. "
            "Open it, and save it again."
        ) from error


def _style(file: Any, given: Any) -> Style:
    stated = file.format_map.get(key := given.format_key)
    code = stated.format_str if stated and key not in _LOCAL_DATES else None
    is_bold = any(font.weight > _BOLD for font in file.font_list[given.font_index :][:1])
    return Style(code or BUILT_IN.get(key, "General"), _look(file, given.font_index), is_bold)


def _look(file: Any, number: int) -> Look:
    if number >= len(file.font_list):
        return PLAIN
    font = file.font_list[number]
    return look_of(
        {1: "super", 2: "sub"}.get(font.escapement, ""), font.name, bool(font.struck_out)
    )


def _add_row(sheet: Sheet, given: Any, row: int, styles: list[Style]) -> None:
    cells, bold = {}, []
    for column, cell in enumerate(given.row(row)):
        if (value := cell.value) == "":
            continue
        style = styles[cell.xf_index] if cell.xf_index < len(styles) else Style()
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code.get(value, "#N/A")
        if runs := given.rich_text_runlist_map.get((row, column)):
            looks = [(0, style.look), *((at, _look(given.book, font)) for at, font in runs)]
            pairs = pairwise([*looks, (len(value), PLAIN)])
            text = sheet.book.rich_text((value[at:end], look) for (at, look), (end, _) in pairs)
        elif not (text := tidy(displayed(value, style.code, given.book.datemode == 1))):
            if value and str(value).strip():
                sheet.book.source.omit(HIDDEN)
        elif style.look is not PLAIN:
            text = sheet.book.rich_text([(text, style.look)])
        if text:
            cells[column] = text
            bold.append(style.is_bold)
    sheet.add_row(row, cells, bold)


def _add_layout(sheet: Sheet, given: Any) -> None:
    sheet.hidden_rows = {row for row, about in given.rowinfo_map.items() if about.hidden}
    sheet.hidden_columns = {column for column, about in given.colinfo_map.items() if about.hidden}
    sheet.spans = [
        Span(top, left, end - 1, stop - 1) for top, end, left, stop in given.merged_cells
    ]
    for link in given.hyperlink_list:
        path = link.url_or_path or ""
        path = path.decode("cp1252", "replace") if isinstance(path, bytes) else path
        sheet.links[link.frowx, link.fcolx] = path + (f"#{link.textmark}" if link.textmark else "")
    for (row, column), note in given.cell_note_map.items():
        sheet.add_comment(row, column, note.author, note.text)


def _add_unparsed(sheet: Sheet, given: Any) -> None:
    """Look through the records that xlrd passes over."""
    file, results = given.book, set()
    for code, data in _records(
        file.mem, file._sh_abs_posn[file._all_sheets_map.index(given.number)]
    ):
        if code == _FORMULA:
            results.add(data[6:14] == _NO_RESULT)
        elif code == _FILTER_MODE:
            sheet.filtered.append(Span(-1, 0, given.nrows, 0))
        elif code == _OBJECT and len(data) > 4 and data[4] in _OBJECTS:
            sheet.book.source.omit(_OBJECTS[data[4]])
        elif code in (_HEADER, _FOOTER) and len(data) > 3 and file.biff_version >= 80:
            text = data[3:].decode("utf-16-le" if data[2] & 1 else "latin-1", "replace")
            sheet.floats += printed_margin("header" if code == _HEADER else "footer", text)
    if results == {True}:  # a calculated formula may be empty too, but hardly all of them
        sheet.book.source.omit(UNCALCULATED)


def _records(stream: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """Yield a sheet's own records, without those of the charts in it."""
    depth = 0
    while at + 4 <= len(stream):
        code, size = struct.unpack_from("<HH", stream, at)
        depth += (code == _START) - (code == _END)
        if depth < 1:
            return
        if depth == 1:
            yield code, stream[at + 4 : at + 4 + size]
        at += 4 + size
