"""Find tables among a region's lines by their gaps, whether or not they are ruled."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from gfmrag.readers.pdf.page import Box, Line, Run
from gfmrag.records import Table
from gfmrag.text.labels import caption_label

_MARKER = regex.compile(
    r"\(?(?:\d{1,2}(?:\.\d{1,2})*|[a-zA-Z]|[ivx]{1,4})[.)]|[^\w\s]|o|\d{1,2}(?:\.\d{1,2})+"
)
_CLOSES_CELL = regex.compile(r"\)?%?")
_CURRENCY_AT_END = regex.compile(r"(.*\S)\s+(\p{Sc})")
_FIGURE = regex.compile(r"(?!(?:19|20)\d\d\b)[\p{Sc}\s(+−–-]*\d[\d.,\s]*[)%\s]*")
_LONE_LINES = 4
_HEADER_LINES = 5


def with_cells(line: Line) -> Line:
    """Join bullets, currency signs and closing marks to the runs that they belong to."""
    runs: list[Run] = []
    for run in line.runs:
        last = runs[-1] if runs else None
        is_marker = (
            len(runs) == 1
            and last
            and _MARKER.fullmatch(last.text)
            and not _FIGURE.fullmatch(run.text)
        )
        if last and (
            is_marker
            or regex.fullmatch(r"\p{Sc}|\(", last.text)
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


def table_spans(lines: Sequence[Line]) -> Iterator[tuple[int, int]]:
    """Yield (first, stop) for each run of lines with several cells, and the short lines in it."""
    width = Box.around(line.box for line in lines).width

    def fits(at: int, beside: int) -> bool:
        line = lines[at]
        near = abs(line.box.middle - lines[beside].box.middle) < 4 * line.size
        is_prose = len(line.runs) == 1 and (
            line.box.width > 0.7 * width or caption_label(line.text)
        )
        return near and not is_prose

    at = floor = 0
    while at < len(lines):
        first = stop = at
        while (
            at < len(lines)
            and at - stop <= _LONE_LINES * (stop > first)
            and (at == first or fits(at, at - 1))
        ):
            at += 1
            stop = at if len(lines[at - 1].runs) > 1 else stop
        wide = [line for line in lines[first:stop] if len(line.runs) > 1]
        at = max(stop, first + 1)
        if len(wide) < 2 or len(columns := _columns(wide)) < 2:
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


def make_table(lines: Sequence[Line], strokes: Sequence[Box], before: Table | None) -> Table:
    """`before` is the table that ended the last page, whose header one that has none takes over."""
    columns = _columns([line for line in lines if len(line.runs) > 1])
    cells = [_placed(line, columns) for line in lines]
    figures = next(
        (at for at, row in enumerate(cells) if any(map(_FIGURE.fullmatch, row[1:]))), None
    )
    if figures is None or figures > _HEADER_LINES:
        rows = _joined(cells, lines, _rules(lines, strokes))
        return Table("", rows[0], tuple(rows[1:]))
    count = figures
    while count and not any(cells[count - 1][1:]):  # the label of a group of rows
        count -= 1
    spread = [_placed(line, columns, spread=True) for line in lines[:count]]
    header = tuple(
        " ".join(filter(None, column)) for column in zip(*spread, [""] * len(columns), strict=True)
    )
    rows = _joined(cells[count:], lines[count:], ())  # a row of figures is one line
    if not count and before and len(before.columns) == len(columns):
        return Table("", before.columns, tuple(rows))
    return Table("", header, tuple(rows))


def _columns(lines: Sequence[Line]) -> list[Box]:
    """Let the lines with most cells set the columns. A cell that spans some does not join them."""
    columns: list[Box] = []
    for line in sorted(lines, key=lambda line: (-len(line.runs), -line.box.top)):
        touched = [
            [at for at, c in enumerate(columns) if c.across(run.box) > 0] for run in line.runs
        ]
        for run, own in zip(line.runs, touched, strict=True):
            if not own:
                columns.append(run.box)
            elif len(own) == 1 and touched.count(own) == 1:
                columns[own[0]] = Box.around((columns[own[0]], run.box))
    return sorted(columns)


def _placed(line: Line, columns: Sequence[Box], spread: bool = False) -> list[str]:
    """With `spread`, a cell is in every column that it covers or is the nearest heading of."""
    cells: list[list[str]] = [[] for _ in columns]
    for run in line.runs:
        overlaps = [column.across(run.box) for column in columns]
        covered = [at for at, overlap in enumerate(overlaps) if overlap > 0]
        best = covered[0] if covered and not covered[0] else overlaps.index(max(overlaps))
        for at in covered if spread and best and len(covered) > 1 else [best]:
            cells[at].append(run.text)
    return [" ".join(cell) for cell in cells]


def _rules(lines: Sequence[Line], strokes: Sequence[Box]) -> list[float]:
    """Return the heights of a grid's horizontal lines; none for a table with no vertical ones."""
    box = Box.around(line.box for line in lines)
    inside = [
        s for s in strokes if s.across(box) > -5 and s.bottom > box.top and s.top < box.bottom
    ]
    upright = any(s.width < 3 < s.height and box.left < s.left < box.right for s in inside)
    return [s.middle for s in inside if upright and s.height < 3 and s.width > 10]


def _joined(
    cells: Sequence[list[str]], lines: Sequence[Line], rules: Sequence[float]
) -> list[tuple[str, ...]]:
    """Join the lines of each row whose cells wrap."""
    rows = [cells[0]]
    for row, (above, line) in zip(cells[1:], pairwise(lines), strict=True):
        ruled = any(above.box.middle < rule < line.box.middle for rule in rules)
        tight = line.box.top - above.box.bottom < 0.6 * line.size
        goes_on = not row[0] or row[0][0].islower() or len({round(rule) for rule in rules}) > 1
        clash = any(_FIGURE.fullmatch(a) and b for a, b in zip(rows[-1], row, strict=True))
        full = all(row) and all(rows[-1]) and not rules
        if goes_on and not (ruled or clash or full) and (tight or rules):
            rows[-1] = [f"{a} {b}".strip() for a, b in zip(rows[-1], row, strict=True)]
        else:
            rows.append(row)
    return [tuple(cell.replace("\xad ", "").replace("\xad", "-") for cell in row) for row in rows]
