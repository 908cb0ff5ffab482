"""The cells of an AsciiDoc table."""

import csv
from collections.abc import Sequence

import regex

from gfmrag.readers.grids import Cell
from gfmrag.readers.markup.asciidoc.inline import Inline
from gfmrag.readers.source import tidy

_SPECIFIER = (
    r"(?:(?<!\S)(?:(?P<times>\d{1,2})\*|(?P<columns>\d{1,2})?(?:\.(?P<rows>\d{1,2}))?\+)?"
    r"[<^>]?(?:\.[<^>])?[adehlmsv]?)?"
)
_MAX_COLUMNS = 100


def table_rows(lines: Sequence[str], fence: str, options: str, inline: Inline) -> list[list[Cell]]:
    """`options` is the list of attributes above the table."""
    named = regex.search(r"format=\"?(\w+)", options)
    form = named[1] if named else {",": "csv", ":": "dsv"}.get(fence[0], "")
    if delimiter := {"csv": ",", "tsv": "\t", "dsv": ":"}.get(form):
        records = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return [[Cell(tidy(inline.text(each))) for each in record] for record in records if record]
    separator = found[1] if (found := regex.search(r"separator=\"?(.)", options)) else fence[0]
    text = "\n".join(lines).strip()
    marks = list(regex.finditer(rf"{_SPECIFIER}(?<!\\){regex.escape(separator)}", text))
    cells, first_line, line_end = [], 0, (text + "\n").index("\n")
    for mark, end in zip(marks, [*(each.start() for each in marks[1:]), len(text)], strict=False):
        words = tidy(inline.text(text[mark.end() : end]))
        cell = Cell(words, int(mark["rows"] or 1) or 1, int(mark["columns"] or 1) or 1)
        times = int(mark["times"] or 1)
        inline.allowance.spend((len(words) + 1) * max(times - 1, 0))
        cells += [cell] * times
        first_line += cell.columns * times * (mark.start() < line_end)
    width = _stated_width(options) or first_line
    return _in_rows(cells, width) if cells else [[Cell(tidy(inline.text(text)))]]


def _stated_width(options: str) -> int:
    if not (found := regex.search(r'cols=(?:"([^"]*)"|([^,\]]*))', options)):
        return 0
    if (written := found[1] or found[2] or "").isdecimal():
        return int(written[:3])
    counts = (regex.match(r"\s*(\d{1,3})\*", each) for each in regex.split("[,;]", written))
    return sum(int(each[1]) if each else 1 for each in counts)


def _in_rows(cells: Sequence[Cell], width: int) -> list[list[Cell]]:
    """A first row with merged cells is a header together with the one below it."""
    rows: list[list[Cell]] = [[]]
    taken: dict[int, int] = {}
    for cell in cells:
        while taken.get(len(rows), 0) >= max(min(width, _MAX_COLUMNS), 1):
            rows.append([])
        rows[-1].append(cell)
        for number in range(len(rows), len(rows) + cell.rows):
            taken[number] = taken.get(number, 0) + cell.columns
    if len(rows) > 2 and len(rows[0]) > 1 and any(cell.columns > 1 for cell in rows[0]):
        rows[:2] = [[Cell(c.text, c.rows, c.columns, True) for c in row] for row in rows[:2]]
    return rows
