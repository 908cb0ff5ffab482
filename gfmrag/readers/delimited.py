"""CSV and TSV files."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import regex

from gfmrag.errors import InputError
from gfmrag.readers.source import Source, read_text
from gfmrag.records import Document, Table

_DELIMITERS = "\t;,|"
_DECLARED = regex.compile(r"sep=(.)\n")
_SAMPLE_ROWS = 50
_LAST_LINE = "\n\x01"
_NUMBER_BUT_NO_YEAR = regex.compile(r"(?!(?:19|20)\d\d$)[-+]?\d[\d., ]*")


def read_delimited(source: Source) -> Iterator[Document]:
    """Read one table. Short lines above a wider header are its name."""
    rows = read_rows(read_text(source.path), source.name)
    if not rows:
        return iter(())

    lines, table = list(rows), list(rows.values())
    header = _header_row(table)
    name = " ".join(cell for row in table[:header] for cell in row if cell)
    used = sorted({at for row in table[header:] for at, cell in enumerate(row) if cell})
    columns, *body = (
        tuple(row[at] if at < len(row) else "" for at in used) for row in table[header:]
    )
    return source.row_runs(source.title, Table(name, columns, tuple(body)), lines[header + 1 :])


def read_rows(text: str, name: str, columns: int | None = None) -> dict[int, list[str]]:
    """Return the rows that are not empty, by line. `columns` is how many are expected."""
    if declared := _DECLARED.match(text):
        text, delimiter = text[declared.end() - 1 :], declared[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _regularity(text, each, columns))
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + len(_LAST_LINE)))
    reader = csv.reader(io.StringIO(text + _LAST_LINE), delimiter=delimiter, skipinitialspace=True)
    rows: dict[int, list[str]] = {}
    line = 1
    for cells in reader:
        if any(tidy := [" ".join(cell.split()) for cell in cells]):
            rows[line] = tidy
        line = reader.line_num + 1
    # The reader forgives stray quotes. One that is never closed swallows the added last line.
    line, last = rows.popitem()
    if last != [_LAST_LINE.strip()]:
        raise InputError(
            f"{name} has a quotation mark that is never closed, in the row at line {line}. "
            "Close it, or save the file again from a spreadsheet."
        )
    return rows


def _regularity(text: str, delimiter: str, columns: int | None) -> tuple[int, int]:
    """Count the first rows that this delimiter cuts into the same number of cells, above one."""
    reader = csv.reader(io.StringIO(text[: 2**16]), delimiter=delimiter, skipinitialspace=True)
    widths = Counter(len(row) for row in islice(reader, _SAMPLE_ROWS) if len(row) > 1)
    if columns and widths[columns]:
        widths[columns] += _SAMPLE_ROWS
    # On a tie the comma loses, since it also occurs inside numbers and prose.
    return max(widths.values(), default=0), delimiter != "," or (not widths and 2)


def _header_row(table: list[list[str]]) -> int:
    """Skip title rows: those with one cell, or at most half as many as most rows have."""
    filled = [sum(map(bool, row)) for row in table[:_SAMPLE_ROWS]]
    usual = sorted(filled)[len(filled) // 2]
    for at, count in enumerate(filled):
        # A header with an empty corner above one column of values has one cell too.
        corner = usual == 2 and len(table[at]) == 2 and not table[at][0]
        if usual == 1 or corner or (count > 1 and 2 * count > usual):
            # Figures are data: the row above them is the header, however few its names.
            is_data = any(map(_NUMBER_BUT_NO_YEAR.fullmatch, table[at]))
            return at - 1 if at and is_data and len(table[at - 1]) == len(table[at]) else at
    return 0
