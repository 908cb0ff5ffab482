"""Put a table together again from the runs of rows into which it was cut."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice

from gfmrag.records import Document, Table
from gfmrag.store.view import View

MOST_ROWS = 200


def whole_table(document: Document, view: View) -> tuple[Table, bool]:
    """Return the document's last table with the rows around it, and whether that is all of them."""
    table = document.tables[-1]
    before, after = (
        list(islice(_rows_beyond(document, view, way), MOST_ROWS + 1)) for way in (-1, 1)
    )
    rows = (*before[::-1], *table.rows, *after)
    first = max(min(len(before), len(rows) - MOST_ROWS), 0)
    return replace(table, rows=rows[first : first + MOST_ROWS]), len(rows) <= MOST_ROWS


def _rows_beyond(document: Document, view: View, way: int) -> Iterator[tuple[str, ...]]:
    """Yield the rows that follow, or with a `way` of -1 those that precede, nearest first."""
    header = [replace(document.tables[-1], rows=())]
    own = document.id.removeprefix(f"{document.source}#")
    for n in count(int(own) + way, way) if document.is_part and own.isdecimal() else ():
        if (number := view.number(f"{document.source}#{n}")) is None:
            return
        document = view.document(number)
        if [replace(table, rows=()) for table in document.tables] != header:
            return
        yield from document.tables[0].rows[::way]
