"""Find a table's header under its titles and notes, and join a header of several rows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from gfmrag.readers.grids.rows import (
    SAMPLE_ROWS,
    Row,
    is_field,
    is_figure,
    names_columns,
    tops_figures,
    used_columns,
)

_MAX_LEVELS, _MAX_GROUP_WORDS, _MAX_NOTES = 4, 4, 8
_REPEATED_CHARACTERS = 200


def header_rows(rows: Sequence[Row]) -> range:
    first = next((at for at, row in enumerate(rows) if not row.is_lone), None)
    if first is None:
        return range(1)
    start = max(first - _MAX_LEVELS, 0)
    last = min(first + SAMPLE_ROWS, len(rows) - 1)
    while start < last and not _is_over(rows, start) and _is_preamble(rows, start):
        start += 1
    levels = _levels(rows, start)
    later = _under_notes(rows, levels) or _under_pairs(rows, start)
    return levels if later is None else _levels(rows, later)


def _levels(rows: Sequence[Row], start: int) -> range:
    stop = start + 1
    while stop - start < _MAX_LEVELS and _is_over(rows, stop - 1):
        stop += 1
    return range(start, stop)


def _under_notes(rows: Sequence[Row], levels: range) -> int | None:
    """Scattered notes can look like a header, until a fuller row proves to be the real one."""
    for at in range(levels.start + 1, min(levels.stop + _MAX_NOTES, len(rows))):
        row = rows[at]
        if at >= levels.stop and all(len(each.cells) < len(row.cells) for each in rows[:at]):
            is_named = row.is_header or 2 * sum(map(is_field, row.texts)) >= len(row.cells)
            if is_named and tops_figures(row, rows[at + 1 : at + SAMPLE_ROWS]):
                return at
        if row.has_figure:
            break
    return None


def _under_pairs(rows: Sequence[Row], start: int) -> int | None:
    """A table of two columns is no wider than the keys and values above it."""
    if rows[start].is_header or any(map(is_field, rows[start].texts[1:])):
        return None
    for at in range(start + 1, min(start + _MAX_NOTES, len(rows) - 2)):
        row, below = rows[at], rows[at + 1 : at + SAMPLE_ROWS]
        if any(len(each.cells) != 2 for each in (rows[at - 1], row)):
            break
        if is_field(row.texts[1]) and all(is_figure(each.texts[-1]) for each in below):
            return None if any(is_field(each.first) for each in below) else at
    return None


def column_names(header: Sequence[Row], columns: Sequence[int]) -> tuple[str, ...]:
    """Name each column by the cells above it. In an upper row, a cell covers the gap after it."""
    names: dict[int, list[str]] = {column: [] for column in columns}
    starts: set[int] = set()
    for level, row in enumerate(header):
        under, text, end = {*used_columns(header[level + 1 :])}, "", 0
        for column in columns:
            if column in row.cells:
                text, end = row.cells[column], column + (row.widths or {}).get(column, 1)
                if not row.widths and column in under:
                    end = columns[-1] + 1
                names[column].append(text)
            elif column < end and (row.widths or (column in under and column not in starts)):
                names[column].append(text[:_REPEATED_CHARACTERS])
            else:
                end = 0
        starts |= row.cells.keys()
    return tuple(" ".join(dict.fromkeys(parts)) for parts in names.values())


def _is_preamble(rows: Sequence[Row], at: int) -> bool:
    """A title, or a line such as "Printed, 5 May" above a wider header."""
    row, below = rows[at], rows[at + 1 : at + 1 + SAMPLE_ROWS]
    if row.is_lone:
        return not _is_bare_header(row, below)
    if row.has_key and not all(each.has_key or each.is_lone for each in below):
        return True
    widest, is_apart = len(row.cells), False
    for n, each in enumerate(below[:-1]):
        size, is_apart = len(each.cells), is_apart or each.gap > 0
        if size > widest and not each.has_key:
            if row.is_header and not each.is_header:
                return False
            is_named = all(map(is_field, row.texts)) and not (n and is_field(below[0].first))
            if names_columns(each, below[n + 1 :]):
                return widest == 2 or 2 * widest <= size or is_apart
            if each.has_figure:
                return widest == 2 and not is_named and (is_apart or n > 0) and is_field(each.first)
            is_listed = n > 0 or (at > 0 and len(rows[at - 1].cells) == 2)
            is_plain = not is_named and widest == 2 and (is_listed or row.has_figure)
            return is_apart or is_plain or (2 * widest <= size and not is_named)
        if size > 2 and not each.has_key:
            return False
    return False


def _is_bare_header(row: Row, below: Sequence[Row]) -> bool:
    """A header can have one cell too: where its corner is empty, or it names the first column."""
    under = below[0]
    if under.is_lone or under.gap or row.widths:
        return False
    if len(used_columns(below)) == 2 and row.left > under.left:
        return not names_columns(under, below[1:]) or under.has_figure
    is_named = is_field(row.first) and " " not in row.first and not is_field(under.first)
    return under.has_figure and (len(below) == 1 or is_named)


def _is_over(rows: Sequence[Row], at: int) -> bool:
    """Whether this row and the next are both part of the header."""
    if at + 2 >= len(rows) or rows[at + 1].gap or rows[at].has_key:
        return False
    upper, lower, below = rows[at], rows[at + 1], rows[at + 2 : at + 10]
    left = min(row.left for row in (upper, lower, *below))
    own = [column for column in lower.cells if column not in (lower.carried or ())]
    if not own or (upper.is_lone and upper.left == left):
        return False
    has_stub = own[0] > left
    if not has_stub and [*upper.cells] == [left, left + 1]:  # a key and its value
        return _are_marked(upper, lower, below) and len(lower.cells) == 2
    if _are_marked(upper, lower, below):
        return True
    repeats = len({lower.cells[column] for column in own}) < len(own)
    is_named = names_columns(lower, below)
    if upper.widths:
        is_divided = any(column + 1 in own for column in upper.widths)
        is_stepped = has_stub and (bool(lower.carried) or upper.left == left)
        is_closed = all(column in upper.widths or column not in upper.cells for column in own)
        is_words = not lower.has_figure and (is_closed or is_named or repeats)
        return is_divided and ((is_stepped and is_closed) or is_words)
    if upper.is_lone and len(upper.first.split()) > _MAX_GROUP_WORDS:
        return False
    has_gaps = any(column > upper.left and column not in upper.cells for column in own)
    if lower.has_figure:
        return has_gaps and has_stub and repeats and all(left in row.cells for row in below)
    if upper.has_figure and not repeats:
        return False
    if has_gaps:
        is_cornered = upper.left > left and upper.left in own and len(own) > 2
        return has_stub or is_cornered or repeats or is_named
    is_grouped = any(one == other for one, other in pairwise(upper.texts))
    is_units = all(text[0] in "([" for text in lower.texts) or (
        has_stub and all(_is_unit(lower, column, below) for column in own)
    )
    return (is_grouped and is_named) or (is_units and tops_figures(lower, below))


def _is_unit(row: Row, column: int, below: Sequence[Row]) -> bool:
    """Over words, a word is more likely the value of a record that lacks its first cell."""
    text = row.cells[column]
    return text[0] in "([" or is_field(text) or tops_figures(Row(0, {column: text}), below)


def _are_marked(upper: Row, lower: Row, below: Sequence[Row]) -> bool:
    """A bold total may come first, and a whole table may be bold."""
    is_marked = upper.is_header and lower.is_header and not all(row.is_header for row in below)
    is_under = lower.left > upper.left or bool(upper.widths)
    if not is_marked or is_under:
        return is_marked
    is_record = upper.is_styled and upper.cells.keys() == lower.cells.keys()
    is_record = is_record and not names_columns(replace(lower, is_header=False), below)
    return not (lower.has_figure or lower.is_lone or is_record)
