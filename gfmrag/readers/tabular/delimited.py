"""CSV and TSV files."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice

import regex

from gfmrag.errors import InputError
from gfmrag.readers.blocks import Block, Grid, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.grids.rows import SAMPLE_ROWS, Row
from gfmrag.readers.grids.shapes import Part, find_parts
from gfmrag.readers.source import Source
from gfmrag.records import Document

Record = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

_DELIMITERS = "\t;,|"
_SAMPLE_CHARACTERS = 2**16
_DECLARED = regex.compile(r"sep=(.)\n")
_LAST_LINE = "\n\x01"
_BETWEEN_TABS = regex.compile(r'(?: *"((?:[^"\t]++|"")*+)" *(?=[\t\n]|\Z)|([^\t\n]*))([\t\n]|\Z)')
_QUOTED_TABS = regex.compile(r'"((?:[^"\n]++|"")*+)"(?=[\t\n]|\Z)()([\t\n]|\Z)')
_AS_TEXT = regex.compile(r'="([^"]*)"')
"""How exports keep Excel from dropping the zeros of 00731."""
_QUOTED_START = regex.compile(r'"([^"]*)"([^"]*)')
_TABLE_SHARE, _CELL_CHARACTERS = 0.8, 80


def read_delimited(source: Source) -> list[Document]:
    return compose(source, source.title, table_blocks(source, source.text()))


def table_blocks(source: Source, text: str) -> list[Block]:
    """Return the tables of a text with delimiters, and the lines around them."""
    rows, gap = [], 0
    for line, cells in _records(text, source.name):
        if filled := {column: cell for column, cell in enumerate(cells) if cell}:
            rows.append(Row(line, filled, gap))
        gap = 0 if filled else gap + 1
    if len(rows) > 2 and (usual := min(row.gap for row in rows[1:])):  # it is double-spaced
        for row in rows[1:]:
            row.gap -= usual
    return [
        Paragraph(part.content, line=part.rows[0].number)
        if isinstance(part.content, str)
        else Grid(part.content, partial(_cite, part))
        for part in find_parts(rows)
    ]


def is_table(text: str) -> bool:
    """Whether most lines have the same number of tabs between short cells. Indents are none."""
    lines = [line for line in text[:_SAMPLE_CHARACTERS].split("\n") if line.strip()]
    rows = [line.split("\t") for line in lines if "\t" in line.strip()]
    if len(rows) < 2:
        return False
    width, count = Counter(map(len, rows)).most_common(1)[0]
    is_regular = count >= _TABLE_SHARE * len(rows) and 2 * len(rows) > len(lines)
    is_regular = is_regular and len(lines) - len(rows) <= max(5, len(lines) // 5)
    has_names = any(len(row) == width and max(map(len, row)) < _CELL_CHARACTERS for row in rows[:8])
    is_list = width == 2 and all(regex.fullmatch(r"\W*|\(?\w{1,3}[.)]", row[0]) for row in rows)
    return is_regular and has_names and not is_list


def read_rows(text: str, name: str, columns: int | None = None) -> dict[int, list[str]]:
    """Return the rows that are not empty, by line. `columns` is how many are expected."""
    return {line: cells for line, cells in _records(text, name, columns) if any(cells)}


def _cite(part: Part, first: int, last: int) -> str | None:
    return "lines {}-{}".format(*part.between(first, last)) if first >= 0 else None


def _records(text: str, name: str, columns: int | None = None) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + len(_LAST_LINE)))
    if declared := _DECLARED.match(text):
        text, delimiter = text[declared.end() - 1 :], declared[1]
    elif not columns and _is_one_column(text):
        delimiter = "\t"
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _regularity(text, each, columns))
    for line, cells in _tabbed(text) if delimiter == "\t" else _quoted(text, delimiter, name):
        yield line, [*map(_tidy, cells)]


def _tidy(cell: str) -> str:
    if cell[:1] == "=" and (found := _AS_TEXT.fullmatch(cell)):
        cell = found[1]
    return " ".join(cell.split())


def _quoted(text: str, delimiter: str, name: str) -> Iterator[Record]:
    reader = csv.reader(io.StringIO(text + _LAST_LINE), delimiter=delimiter, skipinitialspace=True)
    line, last = 1, None
    for cells in reader:
        if last:
            yield last
        last, line = (line, cells), reader.line_num + 1
    # The reader forgives stray quotes. One that is never closed swallows the added last line.
    if last and last[1] != [_LAST_LINE.strip()]:
        raise InputError(
            f"{name} has a quotation mark that is never closed, in the row at line {last[0]}. "
            "Close it, or save the file again from a spreadsheet."
        )


def _tabbed(text: str) -> Iterator[Record]:
    """Between tabs, quotation marks are text unless they enclose a whole cell.

    A quoted cell may hold tabs or line breaks, but not both: that is two rows with inch marks.
    """
    at, line, start, cells = 0, 1, 1, []
    while at < len(text):
        found = _QUOTED_TABS.match(text, at) if text[at] == '"' else None
        if not found or not found[1].strip() or found[1][0] == "\t":
            found = _BETWEEN_TABS.match(text, at)
        assert found
        quoted, plain, end = found.groups()
        if plain and plain[0] == '"' and (opened := _QUOTED_START.fullmatch(plain)):
            plain = opened[1] + opened[2]
        cells.append(plain if quoted is None else quoted.replace('""', '"'))
        at, line = found.end(), line + found[0].count("\n")
        if end != "\t" or at == len(text):
            yield start, cells
            start, cells = line, []


def _is_one_column(text: str) -> bool:
    """Under a header of one cell, commas that a space follows are prose, as in "Varn, Ilse"."""
    header, _, rest = text[:_SAMPLE_CHARACTERS].lstrip().partition("\n")
    is_prose = not regex.search(r'[\t;|"]|,(?! \D)|\n\n.', f"{header}\n{rest}")
    is_short = all(line.count(",") < 2 for line in rest.split("\n"))
    return is_prose and is_short and "," not in header


def _regularity(text: str, delimiter: str, columns: int | None) -> tuple[int, int]:
    """Count the first rows that this delimiter cuts into the same number of cells, above one."""
    sample = text[:_SAMPLE_CHARACTERS]
    rows: Iterator[list[str]] = (cells for _, cells in _tabbed(sample))
    if delimiter != "\t":
        rows = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
    widths = Counter(len(row) for row in islice(rows, SAMPLE_ROWS) if len(row) > 1)
    if columns and widths[columns]:
        widths[columns] += SAMPLE_ROWS
    # On a tie the comma loses, since it also occurs inside numbers and prose.
    return max(widths.values(), default=0), delimiter != "," or (not widths and 2)
