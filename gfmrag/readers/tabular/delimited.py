"""CSV and TSV files."""

import csv
import io
from collections import Counter
from itertools import islice

import regex

from gfmrag.errors import InputError
from gfmrag.readers.blocks import Grid, by_lines
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.source import Source
from gfmrag.readers.tabular.rows import SAMPLE_ROWS, Rows, find_table
from gfmrag.records import Document

_DELIMITERS = "\t;,|"
_DECLARED = regex.compile(r"sep=(.)\n")
_LAST_LINE = "\n\x01"


def read_delimited(source: Source) -> list[Document]:
    """Read one table. Short lines above a wider header are its name."""
    rows = read_rows(source.text(), source.name)
    if not rows:
        return []

    table, lines, _ = find_table(rows)
    return compose(source, source.title, [Grid(table, by_lines(lines[1:]))])


def read_rows(text: str, name: str, columns: int | None = None) -> Rows:
    """Return the rows that are not empty, by line. `columns` is how many are expected."""
    if declared := _DECLARED.match(text):
        text, delimiter = text[declared.end() - 1 :], declared[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _regularity(text, each, columns))
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + len(_LAST_LINE)))
    reader = csv.reader(io.StringIO(text + _LAST_LINE), delimiter=delimiter, skipinitialspace=True)
    rows: Rows = {}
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
    widths = Counter(len(row) for row in islice(reader, SAMPLE_ROWS) if len(row) > 1)
    if columns and widths[columns]:
        widths[columns] += SAMPLE_ROWS
    # On a tie the comma loses, since it also occurs inside numbers and prose.
    return max(widths.values(), default=0), delimiter != "," or (not widths and 2)
