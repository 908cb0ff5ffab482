"""The columns of a table that has no lines to show them, and the cell that each run is in."""

from collections.abc import Sequence
from itertools import pairwise

import regex

from gfmrag.readers.pdf.page import Box, Line, Run

FIGURE = regex.compile(r"(?!(?:19|20)\d\d\b)[\p{Sc}\s(+−–-]*\d[\d.,\s]*[)%\s]*")


def columns_of(lines: Sequence[Line]) -> list[Box]:
    """Let the lines with most cells set the columns. A cell that spans some does not join them."""
    columns: list[Box] = []
    top = max(lines, key=lambda line: len(line.runs)).box.top if lines else 0
    for line in sorted(lines, key=lambda line: (-len(line.runs), -line.box.top)):
        touched = [
            [at for at, c in enumerate(columns) if c.left < right and left < c.right]
            for left, _, right, _ in (run.box for run in line.runs)
        ]
        for run, own in zip(line.runs, touched, strict=True):
            if not own and not (line.box.top < top and _is_between(run.box, columns)):
                columns.append(run.box)
            elif len(own) == 1 and touched.count(own) == 1:
                columns[own[0]] = Box.around((columns[own[0]], run.box))
    return sorted(columns)


def _is_between(box: Box, columns: Sequence[Box]) -> bool:
    """So stands a merged header, which is no column of its own."""
    return sum(c.left < box.left for c in columns) > 1 and any(c.left > box.left for c in columns)


def aligned(header: Line, rows: Sequence[Line], found: int) -> list[Box]:
    """Pair names with columns in order, where centred names stand clear of their figures."""
    columns = columns_of([line for line in rows if len(line.runs) > 1])
    unnamed = len(columns) - len(header.runs)
    if not 1 < len(columns) < found or unnamed not in (0, 1):
        return []
    pairs = zip(columns[unnamed:], header.runs, strict=True)
    wider = columns[:unnamed] + [Box.around((column, run.box)) for column, run in pairs]
    return wider if all(a.right <= b.left for a, b in pairwise(wider)) else []


def column_of(run: Run, columns: Sequence[Box]) -> int:
    left, _, right, _ = run.box
    overlaps = [(c if c < right else right) - (a if a > left else left) for a, _, c, _ in columns]
    return 0 if overlaps[0] > 0 else overlaps.index(max(overlaps))


def placed(line: Line, columns: Sequence[Box]) -> list[str]:
    cells: list[list[str]] = [[] for _ in columns]
    for run in line.runs:
        cells[column_of(run, columns)].append(run.text)
    return [" ".join(cell) for cell in cells]
