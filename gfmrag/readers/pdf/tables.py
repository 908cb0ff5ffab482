"""Find tables among a region's lines by their gaps, whether or not they are ruled."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from gfmrag.readers.pdf.cells import FIGURE, aligned, columns_of, placed
from gfmrag.readers.pdf.headers import header, header_lines
from gfmrag.readers.pdf.hyphens import unwrapped
from gfmrag.readers.pdf.page import RULE, Box, Line, Run
from gfmrag.readers.pdf.ruled import ruled_table
from gfmrag.records import Table
from gfmrag.text.labels import caption_label

_MARKER = regex.compile(
    r"\(?(?:\d{1,2}(?:\.\d{1,2})*|[a-zA-Z]|[ivx]{1,4})[.)]|[^\w\s]|o|\d{1,2}(?:\.\d{1,2})+"
)
_OPENS_CELL = regex.compile(r"\p{Sc}|\(")
_CLOSES_CELL = regex.compile(r"\)?%?")
_CURRENCY_AT_END = regex.compile(r"(.*\S)\s+(\p{Sc})")
_LONE_LINES = 4


def with_cells(line: Line) -> Line:
    """Join bullets, currency signs and closing marks to the runs that they belong to."""
    if len(line.runs) == 1:
        return line
    runs: list[Run] = []
    for run in line.runs:
        last = runs[-1] if runs else None
        is_marker = (
            len(runs) == 1
            and last
            and (_MARKER.fullmatch(last.text) or _numbers_heading(line))
            and not FIGURE.fullmatch(run.text)
        )
        if last and (
            is_marker
            or _OPENS_CELL.fullmatch(last.text)
            or last.box.across(run.box) > -0.3 * run.size
        ):
            runs[-1] = last.joined(run)
        elif last and _CLOSES_CELL.fullmatch(run.text):
            runs[-1] = last.joined(run, "")
        elif last and (sign := _CURRENCY_AT_END.fullmatch(last.text)):
            runs[-1] = last._replace(
                text=sign[1], box=last.box._replace(right=last.box.right - last.size)
            )
            runs.append(run._replace(text=f"{sign[2]} {run.text}"))
        else:
            runs.append(run)
    return Line(runs, line.box)


def _numbers_heading(line: Line) -> bool:
    number, words = line.runs[:2]
    is_near = -number.box.across(words.box) < 1.5 * number.size
    return len(line.runs) == 2 and number.bold and number.text.isdecimal() and is_near


def table_spans(lines: Sequence[Line]) -> Iterator[tuple[int, int]]:
    """Yield (first, stop) for each run of lines with several cells, and the short lines in it."""
    width = Box.around(line.box for line in lines).width

    def fits(at: int, beside: int) -> bool:
        line = lines[at]
        near = abs(line.box.middle - lines[beside].box.middle) < 4 * line.size
        is_prose = len(line.runs) == 1 and (
            line.box.width > 0.7 * width or caption_label(line.text)
        )
        around = [*lines[max(at - 1, 0) : at], *lines[at + 1 : at + 2]]
        is_large = len(line.text) > 3 and all(line.size > 1.15 * each.size for each in around)
        is_heading = len(line.runs) == 1 and (line.runs[0].tag or is_large)
        return near and not (is_prose or is_heading or _is_labelled(line))

    at = floor = 0
    while at < len(lines):
        first = stop = at
        while (
            at < len(lines)
            and at - stop <= _LONE_LINES * (stop > first)
            and (at == first or fits(at, at - 1))
        ):
            at += 1
            stop = at if len(lines[at - 1].runs) > 1 and not _is_labelled(lines[at - 1]) else stop
        wide = [line for line in lines[first:stop] if len(line.runs) > 1]
        at = max(stop, first + 1)
        if len(wide) < 2 or len(columns := columns_of(wide)) < 2:
            continue
        # A header's upper lines, and a last cell's later lines, stand clear of the first column.
        while (
            first > floor
            and fits(first - 1, first)
            and lines[first - 1].box.left > columns[0].right
            and lines[first].box.top - lines[first - 1].box.bottom < lines[first].size
        ):
            first -= 1
        while (
            stop < len(lines)
            and fits(stop, stop - 1)
            and lines[stop].box.left > columns[0].right
            and lines[stop].box.top - lines[stop - 1].box.bottom < 0.5 * lines[stop].size
        ):
            stop += 1
        yield first, stop
        at = floor = stop


def _is_labelled(line: Line) -> bool:
    """It has only values after their labels, as a form or a letterhead has."""
    labels = [run.text for run in line.runs[::2]]
    is_paired = len(line.runs) in (2, 4) and all(label.endswith(":") for label in labels)
    return is_paired or all(run.is_field for run in line.runs)


def make_table(lines: Sequence[Line], rules: Sequence[Box], before: Table | None) -> Table:
    """`before` is the table that ended the last page, whose header one that has none takes over."""
    box = Box.around(line.box for line in lines)
    reach = 2 * lines[0].size
    rules = [
        r
        for r in rules
        if r.across(box) > -reach and box.top - reach < r.bottom and r.top < box.bottom + reach
    ]
    columns = columns_of([line for line in lines if len(line.runs) > 1])
    cells = [placed(line, columns) for line in lines]
    count = header_lines(lines, cells)
    if count and (fewer := aligned(lines[count - 1], lines[count:], len(columns))):
        columns, cells = fewer, [placed(line, fewer) for line in lines]
    goes_on = count == 0 and before and len(before.columns) == len(columns)
    if not goes_on and (table := ruled_table(lines, rules)):
        return table
    if count is None:
        rows = _joined(cells, lines, _rules(box, rules))
        return Table("", rows[0], tuple(rows[1:]))
    has_figures = any(FIGURE.fullmatch(cell) for row in cells[count:] for cell in row[1:])
    # A row of figures is one line.
    rows = _joined(cells[count:], lines[count:], () if has_figures else _rules(box, rules))
    names = before.columns if before and goes_on else header(lines[:count], columns, rules)
    return Table("", names, tuple(rows))


def _rules(box: Box, rules: Sequence[Box]) -> list[float]:
    """Return the heights of a grid's horizontal lines; none for a table with no vertical ones."""
    inside = [rule for rule in rules if rule.bottom > box.top and rule.top < box.bottom]
    upright = any(r.width < RULE < r.height and box.left < r.left < box.right for r in inside)
    return [r.middle for r in inside if upright and r.height < RULE and r.width > 10]


def _joined(
    cells: Sequence[list[str]], lines: Sequence[Line], rules: Sequence[float]
) -> list[tuple[str, ...]]:
    """Join the lines of each row whose cells wrap."""
    rows, rules = [cells[0]], sorted(rules)
    is_grid = len({round(rule) for rule in rules}) > 1
    for row, (above, line) in zip(cells[1:], pairwise(lines), strict=True):
        ruled = bisect(rules, above.box.middle) < bisect(rules, line.box.middle)
        tight = line.box.top - above.box.bottom < 0.6 * line.size
        goes_on = not row[0] or row[0][0].islower() or is_grid
        clash = any(FIGURE.fullmatch(a) and b for a, b in zip(rows[-1], row, strict=True))
        full = all(row) and all(rows[-1]) and not rules
        if goes_on and not (ruled or clash or full) and (tight or rules):
            rows[-1] = [unwrapped(pair).strip() for pair in zip(rows[-1], row, strict=True)]
        else:
            rows.append(row)
    return list(map(tuple, rows))
