"""Excel's binary workbooks, of which the library gives the values alone."""

from collections.abc import Iterator

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from gfmrag.readers.source import cell_text
from gfmrag.readers.tabular.sheet import Book, Sheet, too_wide
from gfmrag.settings import MAX_CELLS


def xlsb_sheets(book: Book) -> Iterator[Sheet]:
    book.source.warn(
        "Only the bare values of an .xlsb file are read: 4.5% is 0.045, hidden rows and struck-out "
        "text are indexed, and comments and drawings are not. Save it as .xlsx."
    )
    with book.source.path.open("rb") as opened:
        file = CalamineWorkbook.from_filelike(opened)
    for number, about in enumerate(file.sheets_metadata, 1):
        book.source.tick(number, len(file.sheets_metadata))
        if about.visible == SheetVisibleEnum.Visible:
            yield _filled(Sheet(book, about.name), file)
        else:
            book.hides(about.name)


def _filled(sheet: Sheet, file: CalamineWorkbook) -> Sheet:
    try:
        given = file.get_sheet_by_name(sheet.name)
    except CalamineError as error:
        if "limit" not in str(error):
            raise
        raise too_wide(sheet) from error
    if given.width * given.height > MAX_CELLS:
        raise too_wide(sheet)
    top, left = given.start or (0, 0)
    for number, row in enumerate(given.to_python(), top):
        cells = {at: text for at, cell in enumerate(row, left) if (text := cell_text(cell))}
        sheet.add_row(number, cells, [False])
    return sheet
