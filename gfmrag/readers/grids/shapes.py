"""From the rows of a grid to its tables, each under its header, and the text around them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from gfmrag.readers.grids.headers import column_names, header_rows
from gfmrag.readers.grids.rows import Row, is_word, names_columns, used_columns
from gfmrag.readers.grids.splitting import split_tables
from gfmrag.readers.grids.turning import MAX_FIELDS, is_key_value, is_turned
from gfmrag.records import Table

GROUP_COLUMN = "Group"
_MAX_TITLES, _TITLE_CHARACTERS, _GROUP_CHARACTERS, _RECORD_CHARACTERS = 3, 200, 80, 600
_MAX_NOTES, _LABEL_CHARACTERS = 12, 40
_LEAST_PLACES, _PLACES_PER_CELL = 10_000, 12
"""A larger table that is emptier is not written in full, so that its gaps cost nothing."""


class Part(NamedTuple):
    """A table or a text, and the rows and columns of the grid where it stands.

    `lines` has the number of each row of a table and then of its header, unless it was turned.
    """

    content: Table | str
    rows: Sequence[Row]
    columns: Sequence[int]
    lines: Sequence[int] = ()

    def between(self, first: int, last: int) -> tuple[int, int]:
        """Return the numbers in the grid of two of the table's rows."""
        if self.lines:
            return self.lines[first], self.lines[last]
        return self.rows[0].number, self.rows[-1].number


def find_parts(rows: Sequence[Row], name: str = "") -> Iterator[Part]:
    """Every cell is in some part. `name` goes before each table's own title."""
    for own, following in pairwise([*split_tables(rows), ()] if rows else []):
        if following and _is_preface(own, following):
            yield _text(own)
        else:
            yield from _parts(own, name)


def _is_preface(rows: Sequence[Row], following: Sequence[Row]) -> bool:
    """A few keys and values above a table describe it."""
    pairs = [row for row in rows if not row.is_lone]
    if not 0 < len(pairs) <= _MAX_NOTES or following[0].number <= rows[-1].number:
        return False
    if any(len(row.cells) > 2 and not row.has_key for row in pairs):
        return False
    if is_key_value(pairs) or pairs[0].has_key:
        return True
    return len(used_columns(following)) > 2 and not names_columns(pairs[0], pairs[1:])


def _parts(rows: Sequence[Row], name: str) -> Iterator[Part]:
    levels = header_rows(rows)
    above, end = rows[: levels.start], _end_of_body(rows, levels.stop)
    titles = [row for row in above if row.is_lone and len(row.first) <= _TITLE_CHARACTERS]
    titles = titles[-_MAX_TITLES:]
    name = " ".join(filter(None, [name, *(row.first for row in titles)]))
    if notes := [row for row in above if not any(row is title for title in titles)]:
        yield _text(notes)
    yield from _tables(rows[levels.start : end], len(levels), name)
    if rows[end:]:
        yield _text(rows[end:])


def _end_of_body(rows: Sequence[Row], start: int) -> int:
    """Lone cells at the foot are notes, once one is set apart or merged across."""
    end = len(rows)
    while end > start and rows[end - 1].is_lone:
        end -= 1
    notes = (at for at in range(end, len(rows)) if rows[at].gap or rows[at].widths)
    return next(notes, len(rows)) if end > start else len(rows)


def _tables(rows: Sequence[Row], depth: int, name: str) -> Iterator[Part]:
    columns = used_columns(rows)
    header, body = rows[:depth], rows[depth:]
    names = column_names(header, columns)
    if _is_sparse(rows, columns):
        yield from _sparse(header, body, dict(zip(columns, names, strict=True)), name)
        return
    if depth == 1 and is_key_value(rows):
        size = sum(len(text) for row in rows for text in row.texts)
        is_record = is_word(rows[0].texts[1]) and not any(row.is_lone for row in rows)
        if is_record and len(rows) <= MAX_FIELDS and size <= _RECORD_CHARACTERS:
            yield _turned(rows, columns, name)
            return
        names, body = ("", ""), rows
    elif depth == 1 and is_turned(rows):
        yield _turned(rows, columns, name)
        return
    size = _period(names, body, columns)
    for at in range(0, len(columns), size):
        own = columns[at : at + size]
        yield _upright(rows, names[at : at + size], body, own, name)


def _period(names: Sequence[str], body: Sequence[Row], columns: Sequence[int]) -> int:
    """A list may be folded into halves side by side, each with the same header."""
    size = names.index(names[0], 1) if names[0] and names[0] in names[1:] else 0
    is_folded = size > 1 and not len(names) % size and names[size:] == names[:-size]
    return size if is_folded and body and columns[size] in body[0].cells else len(names)


def _upright(
    rows: Sequence[Row], names: tuple[str, ...], body: Sequence[Row], at: Sequence[int], name: str
) -> Part:
    """The rows under a group's title get it as their last cell."""
    titles = _group_titles(body, at)
    made, lines, group = [], [], ""
    for row in body:
        cells = tuple([row.cells.get(column, "") for column in at])
        if row.number in titles:
            group = row.first
        elif any(cells):
            is_total = row is body[-1] and "total" in row.first.lower()
            made.append((*cells, "" if is_total else group) if titles else cells)
            lines.append(row.number)
    table = Table(name, (*names, GROUP_COLUMN) if titles else names, tuple(made))
    return Part(table, rows, at, [*lines, rows[0].number])


def _group_titles(body: Sequence[Row], columns: Sequence[int]) -> set[int]:
    """A lone first cell may also be a record with no values, so more must speak for a title."""
    titles = [
        row
        for row, under in pairwise(body)
        if row.is_lone and row.left == columns[0] and not under.is_lone and not row.carried
        if len(row.first) <= _GROUP_CHARACTERS and "total" not in under.first[:5].lower()
    ]
    if marked := {row.number for row in titles if row.widths or row.is_header}:
        return marked
    is_grouped = len(titles) > 1 and titles[0] is body[0]
    is_grouped = is_grouped and sum(row.is_lone for row in body) <= len(titles) + 1
    return {row.number for row in titles if is_grouped and is_word(row.first)}


def _turned(rows: Sequence[Row], columns: Sequence[int], name: str) -> Part:
    names, *records = (tuple(row.cells.get(column, "") for row in rows) for column in columns)
    keys = tuple(each.rstrip(":： ") for each in names)
    return Part(Table(name, keys, tuple(records)), rows, columns)


def _is_sparse(rows: Sequence[Row], columns: Sequence[int]) -> bool:
    cells = sum(len(row.cells) for row in rows)
    return len(rows) * len(columns) > max(_LEAST_PLACES, _PLACES_PER_CELL * cells)


def _sparse(
    header: Sequence[Row], body: Sequence[Row], names: dict[int, str], name: str
) -> Iterator[Part]:
    """Columns with no values are only named. If that is not enough, each row is a line of text."""
    if not _is_sparse(body, filled := used_columns(body)):
        own = tuple(names.pop(column) for column in filled)
        yield Part(Table.CELL_GAP.join(filter(None, names.values())), header, used_columns(header))
        yield _upright([*header, *body], own, body, filled, name)
        return
    yield Part("\n".join(filter(None, [name, *map(line_of, header)])), header, [*names])
    for row in body:
        cells = (
            ": ".join(filter(None, (names[column][:_LABEL_CHARACTERS], text)))
            for column, text in row.cells.items()
        )
        yield Part("; ".join(cells), [row], [*row.cells])


def _text(rows: Sequence[Row]) -> Part:
    return Part("\n".join(map(line_of, rows)), rows, used_columns(rows))


def line_of(row: Row) -> str:
    is_pair = len(row.cells) == 2 and not row.has_key
    return (": " if is_pair else " " if row.has_key else Table.CELL_GAP).join(row.texts)
