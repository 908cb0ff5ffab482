"""Part tables that stand side by side, or one above another, with no prose between them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from gfmrag.readers.pdf.cells import FIGURE, columns_of, placed
from gfmrag.readers.pdf.page import RULE, Box, Line, Run, lines_of

_LEAST_ROWS = 2


def side_by_side(lines: Sequence[Line], rules: Sequence[Box]) -> list[list[Run]]:
    """Return the runs of the table on the left and of what is to its right, or nothing."""
    columns = columns_of([line for line in lines if len(line.runs) > 1])
    if len(columns) < 4:
        return []
    runs, rows = [run for line in lines for run in line.runs], [placed(n, columns) for n in lines]
    gaps = [-a.across(b) for a, b in pairwise(columns)]
    box = Box.around(line.box for line in lines)
    level = [r for r in rules if r.height <= RULE and box.top < r.middle < box.bottom]
    for at in range(2, len(columns) - 1):
        gutter = (columns[at - 1].right + columns[at].left) / 2
        firsts = [row[at] for row in rows if row[at]]
        is_labels = sum(map(bool, map(FIGURE.fullmatch, firsts))) < len(firsts) / 2
        is_repeated = (
            all(rows[0]) and rows[0][:at] == rows[0][at : 2 * at] and len({*rows[0][:at]}) > 1
        )
        if not (is_labels or is_repeated) or any(r.box.left < gutter < r.box.right for r in runs):
            continue
        sides = [[run for run in runs if (run.box.left > gutter) == side] for side in (False, True)]
        if any(sum(len(line.runs) > 1 for line in lines_of(side)) < _LEAST_ROWS for side in sides):
            continue
        last = [row[at - 1] for row in rows[1:] if row[at - 1]]
        is_far = gaps[at - 1] > 1.5 * max(gaps[: at - 1] + gaps[at:])
        if (
            is_repeated
            or _is_written_apart(sides)
            or _is_ruled_apart(level, columns, at)
            or (
                is_far
                and not _crosses(level, gutter)
                and all(map(FIGURE.fullmatch, last))
                and rows[0][at]
            )
        ):
            return sides
    return []


def _is_written_apart(sides: Sequence[Sequence[Run]]) -> bool:
    """The file has one side row by row, and only then the other."""
    first, second = sorted(sorted(side, key=lambda run: run.order) for side in sides)
    is_apart = first[-1].order < second[0].order or second[-1].order < first[0].order
    return is_apart and all(
        sum(abs(a.box.middle - b.box.middle) < a.size / 2 for a, b in pairwise(side)) >= _LEAST_ROWS
        for side in (first, second)
    )


def _is_ruled_apart(level: Sequence[Box], columns: Sequence[Box], at: int) -> bool:
    def is_joined(n: int) -> bool:
        """Lines leave no gap on the way from the column before this one."""
        left, right = columns[n - 1].right, columns[n].left
        return all(_crosses(level, left + (right - left) * step / 20) for step in range(21))

    return not is_joined(at) and all(is_joined(n) for n in range(1, len(columns)) if n != at)


def _crosses(level: Sequence[Box], x: float) -> bool:
    return any(rule.left - 1 <= x <= rule.right + 1 for rule in level)


def stacked(lines: Sequence[Line]) -> Iterator[tuple[Sequence[Line], Sequence[Line]]]:
    """Yield each table's lines, after those of one cell that stand above it."""
    steps = [b.box.middle - a.box.middle for a, b in pairwise(lines)]
    usual, done, first, rows = median(steps), 0, 0, 0
    for at in range(1, len(lines) - 1):
        rows += len(lines[at - 1].runs) > 1
        if rows < _LEAST_ROWS or len(lines[at].runs) < 2 or len(lines[at + 1].runs) < 2:
            continue
        stop = next(n for n in range(at, 0, -1) if len(lines[n - 1].runs) > 1)
        is_apart = max(steps[stop - 1 : at]) > 1.5 * usual
        if stop > first + 1 and _begins(lines[stop - 1], lines[at], lines[at + 1], is_apart):
            yield lines[done:first], lines[first:stop]
            done, first, rows = stop, at, 0
    yield lines[done:first], lines[first:]


def _begins(last: Line, line: Line, after: Line, is_apart: bool) -> bool:
    """Tell whether a line is the header of a new table, after the `last` row of another."""

    def has_figures(line: Line) -> bool:
        return any(FIGURE.fullmatch(run.text) for run in line.runs[1:])

    if has_figures(line):
        return False
    is_stressed = line.bold and not after.bold and not last.bold
    is_worded = (
        has_figures(last)
        and has_figures(after)
        and all(any(map(str.isalnum, run.text)) for run in line.runs)
    )
    is_reshaped = len(last.runs) != len(line.runs) == len(after.runs)
    is_stressed |= line.bold and is_apart and has_figures(last) and not last.bold
    return (is_stressed and (is_apart or is_worded or is_reshaped)) or (is_apart and is_worded)
