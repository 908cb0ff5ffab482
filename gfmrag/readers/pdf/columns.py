"""Cut a page into regions that are each read from top to bottom."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gfmrag.readers.pdf.page import Box, Line, Run, lines_of

_PROSE_CHARACTERS = 24
_LEAST_PROSE_LINES = 4


def regions(runs: Sequence[Run], depth: int = 2) -> list[list[Run]]:
    """Read bands from top to bottom, and a band's columns from left to right.

    A table has gutters too. But files write a table row by row, and prose column by column.
    """
    if not depth or (gutter := _gutter(runs)) is None:
        return [list(runs)]
    order = {id(run): at for at, run in enumerate(runs)}
    found: list[list[Run]] = []
    whole: list[Run] = []
    for band in _bands(lines_of(runs), gutter):
        band.sort(key=lambda run: order[id(run)])
        sides = [[run for run in band if (run.box.left > gutter) == side] for side in (False, True)]
        if all(sides) and _are_columns(band, sides, gutter):
            found += [whole, *(part for side in sides for part in regions(side, depth - 1))]
            whole = []
        else:
            whole += band
    return [region for region in (*found, whole) if region]


def _gutter(runs: Sequence[Run]) -> float | None:
    """Return where a vertical line has most lines of prose on both sides, and cuts fewest runs."""
    if len(runs) < 2 * _LEAST_PROSE_LINES:
        return None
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
    return float(places[best, 0]) if np.maximum(*beside)[best] >= _LEAST_PROSE_LINES else None


def _bands(lines: Sequence[Line], gutter: float) -> list[list[Run]]:
    """A line that crosses the gutter is a band of its own."""
    bands: list[list[Run]] = [[]]
    for line in lines:
        if any(run.box.left <= gutter <= run.box.right for run in line.runs):
            bands += [list(line.runs), []]
        else:
            bands[-1] += line.runs
    return [band for band in bands if band]


def _are_columns(band: Sequence[Run], sides: Sequence[Sequence[Run]], gutter: float) -> bool:
    if any(run.box.left <= gutter <= run.box.right for run in band):
        return False
    lines = [lines_of(side) for side in sides]
    shares = [_prose_share(each) for each in lines]
    crossings = sum((a.box.left > gutter) != (b.box.left > gutter) for a, b in pairwise(band))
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
