"""Part the tables that stand below or beside each other in one grid."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from gfmrag.readers.grids.headers import header_rows
from gfmrag.readers.grids.rows import (
    SAMPLE_ROWS,
    Row,
    is_field,
    is_word,
    names_kinds,
    tops_figures,
    used_columns,
)

_MAX_TITLES = 3
_NEAR_ROWS = 8


def split_tables(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    for band in _stacked(rows):
        if len(sides := _side_by_side(band)) == 1:
            yield band
        else:
            yield from (table for side in sides for table in _stacked(side))


def _stacked(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    start, wide = 0, 0
    header: Row | None = None
    for at, row in enumerate(rows[:-1]):
        if row.is_lone:
            continue
        top = at
        while top > start and at - top < _MAX_TITLES and rows[top - 1].is_lone:
            top -= 1
        if header and wide > 1:
            is_likely = row.gap or top < at or row.is_header or row.cells == header.cells
            if is_likely or is_field(row.first):
                top = next((n for n in range(top, at + 1) if rows[n].gap), top)
                above = rows[max(start, top - _NEAR_ROWS) : top]
                is_titled = rows[start].is_lone and top < at
                if _opens(row, header, above, _run(rows, at + 1), rows[top].gap, is_titled):
                    yield rows[start:top]
                    start, wide, header = top, 0, None
        header, wide = header or row, wide + 1
    yield rows[start:]


def _run(rows: Sequence[Row], start: int) -> Sequence[Row]:
    near = rows[start : start + _NEAR_ROWS]
    return near[: next((at for at, row in enumerate(near) if row.gap), None)]


def _opens(
    row: Row, header: Row, above: Sequence[Row], below: Sequence[Row], gap: int, is_titled: bool
) -> bool:
    """Whether a row heads a new table, and is not just the first of a group in the same one."""
    if not below or not above or row.carried:
        return False
    if row.has_key:
        return gap > 0 and not header.has_key and all(each.has_key for each in below)
    if not gap and (above[-1].widths or above[-1].is_header) and not above[-1].is_lone:
        return False  # it is a lower row of the header
    if row.cells == header.cells:
        return is_word(row.first) and not any(each.cells == row.cells for each in below[:1])
    if row.has_figure:
        is_named = row.first == header.first or (is_titled and is_field(row.first))
        return gap > 0 and is_named and row.first != below[0].first and not header.has_figure
    fields = sum(
        is_field(text) and not (column > row.left and names_kinds(header.cells.get(column, "")))
        for column, text in row.cells.items()
    )
    if row.is_header and not below[-1].is_header:
        return bool(not row.is_styled or gap or is_titled or fields or tops_figures(row, below))
    if not gap:
        is_between = tops_figures(row, below) and above[-1].has_figure and row.left == header.left
        is_full = len(below[0].cells) <= len(row.cells)
        return is_between and is_full and 2 * fields >= len(row.cells)
    if not fields and _has_holes(row, header):
        return False
    if tops_figures(row, below):
        return True
    others = [each for each in (*above, *below) if each is not header]
    if header.is_header or any(row.cells.items() & each.cells.items() for each in others):
        return False
    if any(character.isdecimal() or character == "@" for text in row.texts for character in text):
        return False
    is_reshaped = all(row.cells.keys() != each.cells.keys() for each in above) and all(
        each.cells.keys() == row.cells.keys() for each in below
    )
    follows_figures = not any(each.has_figure for each in below)
    follows_figures &= above[-1].has_figure and all(map(is_word, row.texts))
    is_named = fields > 0 or bool({*row.texts} & {*header.texts})
    return is_named or is_reshaped or follows_figures or is_titled or gap > 1


def _has_holes(row: Row, header: Row) -> bool:
    """A record may lack a value between two others, but a header seldom lacks a name."""
    right = max(row.cells)
    return any(row.left < column < right and column not in row.cells for column in header.cells)


def _side_by_side(rows: Sequence[Row]) -> list[Sequence[Row]]:
    """An empty column parts two tables if each has a column that says whose its rows are."""
    columns = used_columns(row for row in rows if not row.is_lone)
    starts = [after for before, after in pairwise(columns) if after - before > 1]
    if not starts:
        return [rows]
    groups = _cut(rows, starts)
    kept, is_wide = [], len(used_columns(groups[0])) > 1
    for start, group in zip(starts, groups[1:], strict=True):
        if is_wide and _stands_alone(group, groups[0]):
            kept.append(start)
        is_wide = is_wide or len(used_columns(group)) > 1
    return _cut(rows, kept) if kept else [rows]


def _stands_alone(rows: Sequence[Row], first: Sequence[Row]) -> bool:
    sample, others = (
        [row for row in each[:SAMPLE_ROWS] if not row.is_lone] for each in (rows, first)
    )
    if len(sample) < 2 or len(others) < 2:
        return False
    body = sample[header_rows(sample).stop :]
    left = min(row.left for row in sample)
    has_names = 2 * sum(is_word(row.cells.get(left, "")) for row in body) > len(body)
    is_headed = sample[0].first == others[0].first or sample[0].first.lower() in ("year", "date")
    is_longer = rows[-1].number > first[-1].number
    return has_names or is_longer or (is_headed and is_word(sample[0].first))


def _cut(rows: Sequence[Row], starts: Sequence[int]) -> list[Sequence[Row]]:
    """Each side has gaps of its own, where only other sides have rows."""
    sides: list[list[Row]] = [[] for _ in range(len(starts) + 1)]
    places, place = [0] * len(sides), 0
    for row in rows:
        place += row.gap + 1
        parts: dict[int, dict[int, str]] = {}
        for column, text in row.cells.items():
            parts.setdefault(bisect_right(starts, column), {})[column] = text
        for side, cells in parts.items():
            widths = {c: row.widths[c] for c in cells if c in row.widths} if row.widths else None
            gap, places[side] = place - places[side] - 1, place
            sides[side].append(replace(row, cells=cells, gap=gap, widths=widths or None))
    return [*sides]
