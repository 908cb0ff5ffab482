"""The header of a table: how many lines it has, and the columns that a merged cell is over."""

from collections.abc import Sequence

from gfmrag.readers.pdf.cells import FIGURE, column_of, placed
from gfmrag.readers.pdf.hyphens import unwrapped
from gfmrag.readers.pdf.page import RULE, Box, Line, Run

_HEADER_LINES = 5


def header_lines(lines: Sequence[Line], cells: Sequence[Sequence[str]]) -> int | None:
    """Count the lines above the first figures, or the bold ones. None, if nothing tells."""
    bold = next((at for at, line in enumerate(lines) if not line.bold), 0)
    figures = (at for at, row in enumerate(cells) if any(map(FIGURE.fullmatch, row[1:])))
    if (count := next(figures, None)) is None or count > _HEADER_LINES:
        if len(lines) > 2 and len(lines[0].runs) < len(lines[1].runs) and _period(cells[1]):
            return 2
        return bold if 1 < bold <= _HEADER_LINES else None
    if count < bold <= _HEADER_LINES and bold <= count + 1 and not (count and cells[count][0]):
        return bold  # its own cells are figures, such as sizes
    if count == 1 and len(lines) > 2 and not cells[1][0] and _period(cells[1]):
        return 2
    if 0 < bold < count and all(cells[bold]) and all(cells[bold - 1][1:]):
        return bold  # the first rows have words in place of figures
    while count and not any(cells[count - 1][1:]):  # the label of a group of rows
        count -= 1
    return count


def header(lines: Sequence[Line], columns: Sequence[Box], rules: Sequence[Box]) -> tuple[str, ...]:
    """Name each column by all that stands over it."""
    names: list[list[str]] = [[] for _ in columns]
    for at, line in enumerate(lines):
        lower = [placed(each, columns) for each in lines[at + 1 :]]
        below = max(lower, key=lambda row: sum(map(bool, row)), default=None)
        merged = _merged(line, below, columns, rules) if below else {}
        for run in line.runs:
            for n in merged.get(id(run)) or _covered(run, columns) or [column_of(run, columns)]:
                names[n].append(run.text)
    return tuple(unwrapped(name) for name in names)


def _merged(
    line: Line, below: Sequence[str], columns: Sequence[Box], rules: Sequence[Box]
) -> dict[int, list[int]]:
    """Return the columns of each merged run. Beside one, the others take the columns left over."""
    if groups := _groups(line, below, columns):
        return groups
    own = {id(run): n for run in line.runs if (n := column_of(run, columns))}
    spans = {
        id(run): _underlined(run, line, columns, rules)
        or _centred(run, line, columns)
        or _covered(run, columns)
        for run in line.runs
        if id(run) in own
    }
    free = {n for n in range(1, len(columns)) if below[n]}.difference(own.values(), *spans.values())
    for key in [key for key, span in spans.items() if not span and any(spans.values())]:
        span = [own[key]]
        while {span[0] - 1, span[-1] + 1} <= free:
            span = [span[0] - 1, *span, span[-1] + 1]
        spans[key], free = span * (len(span) > 1), free - {*span}
    return spans


def _covered(run: Run, columns: Sequence[Box]) -> list[int]:
    covered = [n for n, column in enumerate(columns) if column.across(run.box) > 0]
    return covered if len(covered) > 1 and covered[0] else []


def _period(row: Sequence[str]) -> int:
    """Return after how many columns the names repeat, as in: Min, Max, Min, Max. Or 0."""
    names = row[1:]
    steps = (n for n in range(2, len(names) // 2 + 1) if not len(names) % n)
    return next((n for n in steps if len(set(names)) == n and names[n:] == names[:-n]), 0)


def _groups(
    line: Line, below: Sequence[str], columns: Sequence[Box]
) -> dict[int, list[int]] | None:
    """Where the names below repeat, and each round has one run over it, that run heads it."""
    for skipped in range(min(3, len(columns))):
        period = _period(below[skipped:])
        runs = [run for run in line.runs if column_of(run, columns) > skipped]
        if period and len(runs) * period == len(columns) - 1 - skipped:
            firsts = range(skipped + 1, len(columns), period)
            return {id(r): [*range(n, n + period)] for r, n in zip(runs, firsts, strict=True)}
    return None


def _underlined(run: Run, line: Line, columns: Sequence[Box], rules: Sequence[Box]) -> list[int]:
    """Return the columns along a line that is drawn under this run and no other."""
    for rule in rules:
        is_under = rule.height <= RULE and -2 < rule.middle - run.box.bottom < 0.7 * run.size
        if is_under and [each for each in line.runs if each.box.across(rule) > 0] == [run]:
            own = [n for n, column in enumerate(columns) if rule.left < column.centre < rule.right]
            if len(own) > 1 and own[0]:
                return own
    return []


def _centred(run: Run, line: Line, columns: Sequence[Box]) -> list[int]:
    """Return the fewest columns that a run is centred over, unless it lines up with one."""
    box, own = run.box, columns[column_of(run, columns)]
    if min(abs(own.left - box.left), abs(own.right - box.right)) < 0.3 * run.size:
        return []
    others = {column_of(each, columns) for each in line.runs if each is not run} | {0}
    nearest = columns.index(own)
    for width in range(1, min(len(columns), 7)):
        for first in range(max(nearest - width + 1, 1), min(nearest, len(columns) - width) + 1):
            span = [*range(first, first + width)]
            left, right = columns[first].left, columns[span[-1]].right
            is_centred = (
                abs((left + right) / 2 - box.centre) < (0.5 if width == 1 else 1.5) * run.size
            )
            if (
                is_centred
                and right - left > 0.8 * box.width * (width > 1)
                and others.isdisjoint(span)
            ):
                return span if width > 1 else []
    return []
