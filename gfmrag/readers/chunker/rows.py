"""Cut a table into runs of rows, each under its header."""

from collections.abc import Iterator
from dataclasses import replace

from gfmrag.models.encoder import count_tokens
from gfmrag.readers.chunker.passages import room_under
from gfmrag.readers.source import opening
from gfmrag.records import Table

_NAME_CHARACTERS, _COLUMN_CHARACTERS = 300, 120
_HEADER_TOKENS, _HEADER_CHARACTERS = 160, 800
"""Every run repeats the header, so a wider one is cut into groups of columns."""
_HEADER_SLACK = 100


def with_short_header(table: Table) -> tuple[Table, str]:
    """Cut the name and the columns' names to size. Also return, in full, those that were cut."""
    name = opening(table.name, _NAME_CHARACTERS)
    columns = tuple(opening(column, _COLUMN_CHARACTERS) for column in table.columns)
    pairs = zip((table.name, *table.columns), (name, *columns), strict=True)
    cut = dict.fromkeys(whole for whole, short in pairs if whole != short)
    return Table(name, columns, table.rows), "\n".join(cut)


def row_runs(title: str, table: Table) -> Iterator[tuple[Table, int, int]]:
    """Yield runs of whole rows, each with the index of its first and last; -1 if it has none."""
    for is_later, columns in enumerate(_column_groups(table)):
        header, rows = table, dict(enumerate(table.rows))
        if len(columns) < len(table.columns):
            header = replace(table, columns=tuple(table.columns[at] for at in columns))
            cut = (tuple(row[at] if at < len(row) else "" for at in columns) for row in table.rows)
            rows = {n: row for n, row in enumerate(cut) if any(row[bool(is_later) :])}
        yield from _runs(title, replace(header, rows=()), rows)


def _runs(
    title: str, header: Table, rows: dict[int, tuple[str, ...]]
) -> Iterator[tuple[Table, int, int]]:
    if not rows:
        yield header, -1, -1
    room, least = room_under(title, header.text), len(header.text)
    numbers, cells = list(rows), tuple(rows.values())
    first = used = length = 0
    for at, row in enumerate(cells):
        tokens = count_tokens(text := Table.ROW_MARK + Table.CELL_GAP.join(row))
        # A run is never mostly header, even if the encoder must then read it in two windows.
        if used + tokens > room and length >= least - _HEADER_SLACK and at > first:
            yield replace(header, rows=cells[first:at]), numbers[first], numbers[at - 1]
            first, used, length = at, 0, 0
        used, length = used + tokens, length + len(text)
    if cells:
        yield replace(header, rows=cells[first:]), numbers[first], numbers[-1]


def _column_groups(table: Table) -> list[list[int]]:
    """Each group starts with the first column, which says whose the cells are.

    Empty columns come last, in groups of their own.
    """
    sizes = [(count_tokens(name) + 1, len(name) + 3) for name in table.columns]
    if not _is_wide(sum(own for own, _ in sizes), sum(length for _, length in sizes)):
        return [list(range(len(sizes)))]
    filled = {at for row in table.rows for at, cell in enumerate(row) if cell}
    groups, (tokens, characters) = [[0]], sizes[0]
    for at in sorted(range(1, len(sizes)), key=lambda at: at not in filled):
        own, length = sizes[at]
        is_full = _is_wide(tokens + own, characters + length)
        if (len(groups[-1]) > 1 and is_full) or (groups[-1][-1] in filled and at not in filled):
            groups.append([0])
            tokens, characters = sizes[0]
        groups[-1].append(at)
        tokens, characters = tokens + own, characters + length
    return groups


def _is_wide(tokens: int, characters: int) -> bool:
    return tokens > _HEADER_TOKENS or characters > _HEADER_CHARACTERS
