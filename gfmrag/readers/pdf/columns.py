"""Cut a page into regions that are each read from top to bottom."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from gfmrag.readers.pdf.page import RULE, Box, Line, Run, lines_of

_PROSE_CHARACTERS = 24
_LEAST_PROSE_LINES = 4


def regions(runs: Sequence[Run], rules: Sequence[Box], depth: int = 3) -> list[list[Run]]:
    """Read bands from top to bottom, and a band's columns from left to right.

    A table has gutters too. But files write a table row by row, and prose column by column; and
    in prose, sentences run on from line to line.
    """
    gutter, beside = _gutter(runs) if depth and len(runs) > 3 else (0, 0)
    if beside < 2:
        return [list(runs)]
    level = [r for r in rules if r.height <= RULE and r.left - 2 < gutter < r.right + 2]
    found: list[list[Run]] = []
    whole: list[Run] = []
    for band in _bands(lines_of(runs), gutter):
        for part, is_columns in _parts(band, gutter, level, beside >= _LEAST_PROSE_LINES):
            if is_columns:
                sides = _sides(part, gutter)
                found += [whole, *(r for side in sides for r in regions(side, rules, depth - 1))]
                whole = []
            else:
                whole += part
    return [region for region in (*found, whole) if region]


def halves(runs: Sequence[Run], page: Box) -> list[list[Run]]:
    """Return the two pages of a spread; or all the runs, if this is a single page."""
    if page.width < 1.2 * page.height or any(
        run.box.left - run.size < page.centre < run.box.right + run.size for run in runs
    ):
        return [list(runs)]
    sides = _sides(runs, page.centre)
    if not all(sides):
        return [list(runs)]
    lines = [lines_of(side) for side in sides]
    is_wide = all(Box.around(r.box for r in side).width > page.width / 5 for side in sides)
    is_in_turn = _crossings(runs, page.centre) <= min(3, min(map(len, lines)) - 1)
    return sides if (is_in_turn and is_wide) or all(map(_flows, lines)) else [list(runs)]


def _sides(runs: Sequence[Run], gutter: float) -> list[list[Run]]:
    return [[run for run in runs if (run.box.left > gutter) == side] for side in (False, True)]


def _crossings(runs: Sequence[Run], gutter: float) -> int:
    ordered = sorted(runs, key=lambda run: run.order)
    return sum((a.box.left > gutter) != (b.box.left > gutter) for a, b in pairwise(ordered))


def _parts(
    band: Sequence[Line], gutter: float, rules: Sequence[Box], has_prose: bool
) -> Iterator[tuple[list[Run], bool]]:
    """Tell which parts of a band are columns: it may also hold a table, across a wide gap."""
    runs = [run for line in band for run in line.runs]
    if any(run.box.left <= gutter <= run.box.right for run in runs):
        yield runs, False
        return
    if has_prose and _are_columns(runs, gutter):
        yield runs, True
        return
    blocks = [[band[0]]]
    for above, line in pairwise(band):
        if line.box.top - above.box.bottom > 0.7 * line.size:
            blocks.append([])
        blocks[-1].append(line)
    for is_prose, group in groupby(blocks, lambda block: _is_prose(block, gutter, rules)):
        yield [run for block in group for line in block for run in line.runs], is_prose


def _is_prose(block: Sequence[Line], gutter: float, rules: Sequence[Box]) -> bool:
    """Sentences run on at both sides, and no lines frame them as a table's row."""
    if len(block) < 2:
        return False
    top, bottom, reach = block[0].box.top, block[-1].box.bottom, 1.5 * block[0].size
    if len({round(r.middle / RULE) for r in rules if top - reach < r.middle < bottom + reach}) > 1:
        return False
    sides = _sides([run for line in block for run in line.runs], gutter)
    return all(_flows(lines_of(side)) for side in sides)


def _flows(lines: Sequence[Line]) -> bool:
    """Its lines are long, and most go on in the next with no capital."""
    runs = [run for line in lines for run in line.runs]
    if len(lines) < 2 or sum(len(r.text) >= _PROSE_CHARACTERS for r in runs) < len(runs) / 2:
        return False
    going_on = sum(
        len(above.runs[0].text) >= _PROSE_CHARACTERS
        and line.text[0].isalpha()
        and not line.text[0].isupper()
        for above, line in pairwise(lines)
    )
    has_sentences = (
        len(lines) > 5
        or not all(line.text[0].islower() for line in lines)
        or any(line.text.endswith(".") or ". " in line.text for line in lines)
    )
    return going_on >= 0.4 * (len(lines) - 1) and has_sentences


def _gutter(runs: Sequence[Run]) -> tuple[float, int]:
    """Return where a line down the page cuts fewest runs, and the lines of prose beside it."""
    left, _, right, _ = np.array([run.box for run in runs]).T
    prose = np.array([len(run.text) >= _PROSE_CHARACTERS for run in runs])
    places = left.min() + (right.max() - left.min()) * np.linspace(0.2, 0.8, 121)[:, None]
    before, after = right < places, left > places
    beside = (
        np.minimum((before & prose).sum(1), after.sum(1)),
        np.minimum((after & prose).sum(1), before.sum(1)),
    )
    cut = (~before & ~after).sum(1)
    best = int((np.minimum(*beside) + np.maximum(*beside) / 10 - cut).argmax())
    return float(places[best, 0]), int(np.maximum(*beside)[best])


def _bands(lines: Sequence[Line], gutter: float) -> list[list[Line]]:
    """A line that crosses the gutter is a band of its own."""
    bands: list[list[Line]] = [[]]
    for line in lines:
        if any(run.box.left <= gutter <= run.box.right for run in line.runs):
            bands += [[line], []]
        else:
            bands[-1].append(line)
    return [band for band in bands if band]


def _are_columns(band: Sequence[Run], gutter: float) -> bool:
    if not all(sides := _sides(band, gutter)):
        return False
    lines = [lines_of(side) for side in sides]
    shares, crossings = [_prose_share(each) for each in lines], _crossings(band, gutter)
    shortest = min(map(len, lines))
    if min(shares) > 0.7 and shortest >= 2 * _LEAST_PROSE_LINES:
        return True
    # Prose that flows on beside a table is no column of it.
    flowing = sum(line.text[0].islower() for line in lines[0]) > len(lines[0]) / 2
    if shares[0] > 0.7 and flowing and sum(len(line.runs) > 1 for line in lines[1]) > 3:
        return True
    longest = max(map(len, lines))
    return max(shares) > 0.3 and longest >= 3 and crossings <= max(1, shortest // 3)


def _prose_share(lines: Sequence[Line]) -> float:
    width = Box.around(line.box for line in lines).width
    full = (
        len(line.runs) <= 2
        and len(line.text) >= _PROSE_CHARACTERS
        and line.box.width > 0.75 * width
        for line in lines
    )
    return sum(full) / len(lines)
