"""Excel and OpenDocument spreadsheets. A formula gives the value that was saved with it."""

from collections.abc import Iterator

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetVisibleEnum,
)

from gfmrag.errors import InputError
from gfmrag.readers.blocks import Grid, Heading
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.source import Source, cell_text, encrypted
from gfmrag.readers.tabular.rows import Rows, find_table, split_tables
from gfmrag.records import Document
from gfmrag.settings import MAX_CELLS


def read_sheets(source: Source) -> Iterator[Document]:
    try:
        with source.path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
    except PasswordError as error:
        raise encrypted(source) from error
    for number, about in enumerate(book.sheets_metadata, 1):
        source.tick(number, len(book.sheets_metadata))
        if about.visible != SheetVisibleEnum.Visible:
            source.warnings.append(f"The hidden sheet {about.name} was left out.")
            continue
        sheet = about.name if about.name.isalnum() else "'{}'".format(about.name.replace("'", "''"))
        for rows in split_tables(_rows(_sheet(source, book, about.name))):
            table, lines, columns = find_table(rows)
            left, right = _letters(columns[0]), _letters(columns[-1])

            def cite(
                first: int, last: int, at: list[int] = lines, a: str = left, b: str = right
            ) -> str:
                return f"{sheet}!{a}{at[first + 1]}:{b}{at[last + 1]}"  # noqa: B023

            for made in compose(source, source.title, [Heading(about.name, 1), Grid(table, cite)]):
                yield made.with_metadata({"sheet": about.name})


def _sheet(source: Source, book: CalamineWorkbook, name: str) -> CalamineSheet:
    """A sheet is held as one rectangle, so a stray cell far away can make it huge."""
    try:
        sheet = book.get_sheet_by_name(name)
        if sheet.width * sheet.height <= MAX_CELLS:
            return sheet
    except CalamineError as error:
        if "limit" not in str(error):
            raise
    raise InputError(
        f"The sheet {name} of {source.name} spans over {MAX_CELLS:,} cells. Split it, or delete "
        "any stray cells far from its table."
    )


def _rows(sheet: CalamineSheet) -> Rows:
    """Return the rows that are not empty, by number. A cell merged downwards is in each row."""
    top, left = sheet.start or (0, 0)
    rows = {
        number: [""] * left + [*map(cell_text, row)]
        for number, row in enumerate(sheet.to_python(), top + 1)
        if any(cell != "" for cell in row)
    }
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        merged = rows.get(first + 1, [])[column : column + 1]
        for number in range(first + 2, last + 2) if merged else ():
            if number in rows:
                rows[number][column] = merged[0]
    return {number: row for number, row in rows.items() if any(row)}


def _letters(column: int) -> str:
    before, own = divmod(column, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + own)
