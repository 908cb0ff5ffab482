"""Find the tables, with their titles and headers, among the rows of a sheet or a CSV file."""

from collections.abc import Iterator, Sequence

import regex

from gfmrag.records import Table

Rows = dict[int, list[str]]
"""The rows that are not empty, by their number."""

SAMPLE_ROWS = 50
_MAX_TITLE_ROWS = 8
_NUMBER_BUT_NO_YEAR = regex.compile(r"(?!(?:19|20)\d\d$)[-+]?\d[\d., ]*")


def find_table(rows: Rows) -> tuple[Table, list[int], list[int]]:
    """Return the table, the numbers of its header and rows, and the columns that it uses.

    Short lines above a wider header are its name.
    """
    lines, table = list(rows), list(rows.values())
    header = _header_row(table)
    for at in range(header + 1, min(len(table) - 1, _MAX_TITLE_ROWS)):
        # Such lines as "Prepared by, Ann" end at an empty row, with a wider header after it.
        wider = sum(map(bool, table[at])) > max(sum(map(bool, row)) for row in table[:at])
        if lines[at] - lines[at - 1] > 1 and wider and not _has_figure(table[at]):
            header = at
    name = " ".join(cell for row in table[:header] for cell in row if cell)
    used = sorted({at for row in table[header:] for at, cell in enumerate(row) if cell})
    columns, *body = (
        tuple(row[at] if at < len(row) else "" for at in used) for row in table[header:]
    )
    return Table(name, columns, tuple(body)), lines[header:], used


def split_tables(rows: Rows) -> Iterator[Rows]:
    """Start a new table where, after figures and an empty row, a header comes over new figures."""
    runs: list[Rows] = []
    for number, row in rows.items():
        if number - 1 not in rows:
            runs.append({})
        runs[-1][number] = row
    table: Rows = {}
    for run in runs:
        own = list(run.values())
        head = own[_header_row(own) :][:2]
        opens = (
            len(head) == 2
            and sum(map(bool, head[0])) > 1
            and [*map(_has_figure, head)] == [False, True]
        )
        if opens and table:
            titles: Rows = {}  # lone cells just above belong to the table below them
            while table and sum(map(bool, table[last := next(reversed(table))])) == 1:
                titles = {last: table.pop(last)} | titles
            if table and _has_figure(table[next(reversed(table))]):
                yield table
                table = {}
            table |= titles
        table |= run
    if table:
        yield table


def _has_figure(row: Sequence[str]) -> bool:
    return any(map(_NUMBER_BUT_NO_YEAR.fullmatch, row))


def _header_row(table: Sequence[Sequence[str]]) -> int:
    """Skip title rows: those with one cell, or at most half as many as most rows have."""
    filled = [sum(map(bool, row)) for row in table[:SAMPLE_ROWS]]
    usual = sorted(filled)[len(filled) // 2]
    for at, count in enumerate(filled):
        # A header with an empty corner above one column of values has one cell too.
        corner = usual == 2 and len(table[at]) == 2 and not table[at][0]
        if usual == 1 or corner or (count > 1 and 2 * count > usual):
            # Figures are data: the row above them is the header, however few its names.
            is_data = _has_figure(table[at])
            return at - 1 if at and is_data and len(table[at - 1]) == len(table[at]) else at
    return 0
