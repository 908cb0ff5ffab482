"""Put the values of a form, and notes typed on the page, beside their labels."""

from bisect import bisect
from collections.abc import Sequence

import regex

from gfmrag.readers.pdf.annotations import TICKED, UNTICKED, Value
from gfmrag.readers.pdf.page import Box, Run

_BLANK = regex.compile(r"_{2,}(?: _+)*|\.{5,}|…{2,}")
_SIZE, _NEAR = 10.0, 60
_REACH = 25
"""A label is no further to the left of its field than this many times the size of its type."""


def with_values(given: Sequence[Run], values: Sequence[Value]) -> list[Run]:
    """The values' boxes are turned as the runs' are."""
    runs, loose = list(given), []
    filled: dict[int, list[Value]] = {}
    downwards = sorted(range(len(given)), key=lambda at: given[at].box.middle)
    heights = [given[at].box.middle for at in downwards]
    fields = sorted(values, key=lambda value: value.box.middle)
    middles = [value.box.middle for value in fields]
    for value in sorted(values, key=lambda value: value.box.left):
        box = value.box
        near = downwards[bisect(heights, box.top - _NEAR) : bisect(heights, box.top + _NEAR)]
        others = fields[bisect(middles, box.middle - _NEAR) : bisect(middles, box.middle + _NEAR)]
        level = [at for at in near if _is_level(given[at], box)]
        if (at := _blank(given, level, box)) is not None:
            filled.setdefault(at, []).append(value)
        elif value.text in (TICKED, UNTICKED) and (at := _after(given, level, box)) is not None:
            run = runs[at]
            text, wider = f"{value.text} {run.text}", run.box._replace(left=box.left)
            runs[at] = run._replace(text=text, box=wider, is_field=True, bold=False)
        elif (at := _label(runs, near, value, others)) is not None:
            run, gap = runs[at], " " if runs[at].text.endswith((":", "?", "$")) else ": "
            runs[at] = run._replace(text=run.text + gap + value.text, is_field=True, bold=False)
        else:
            loose.append(value)
    for at, own in filled.items():
        runs[at] = _filled(runs[at], own)
    return runs + [_alone(value, runs, len(runs) + n) for n, value in enumerate(loose)]


def _is_level(run: Run, box: Box) -> bool:
    return box.top - 2 < run.box.middle < min(box.bottom, box.top + 3 * run.size) + 2


def _blank(runs: Sequence[Run], level: Sequence[int], box: Box) -> int | None:
    under = (at for at in level if runs[at].box.across(box) > box.width / 2)
    return next((at for at in under if _BLANK.search(runs[at].text)), None)


def _filled(run: Run, values: Sequence[Value]) -> Run:
    """Write each value in the blank that is nearest to it."""
    blanks = list(_BLANK.finditer(run.text))
    step = run.box.width / len(run.text)
    places = [run.box.left + step * sum(blank.span()) / 2 for blank in blanks]
    texts: list[list[str]] = [[] for _ in blanks]
    for value in values:
        distances = [abs(place - value.box.centre) for place in places]
        texts[distances.index(min(distances))].append(value.text)
    written = iter(texts)
    text = _BLANK.sub(lambda blank: f" {' '.join(next(written)) or blank[0]} ", run.text)
    text = regex.sub(r" (?=[,.;](?!\S))", "", " ".join(text.split()))
    return run._replace(text=text, is_field=True, bold=False)


def _after(runs: Sequence[Run], level: Sequence[int], box: Box) -> int | None:
    near = [at for at in level if -2 < runs[at].box.left - box.right < 2 * runs[at].size]
    return min(near, key=lambda at: runs[at].box.left, default=None)


def _label(
    runs: Sequence[Run], near: Sequence[int], value: Value, values: Sequence[Value]
) -> int | None:
    """Find the text to the left of a value, or else above it. A row of fields is a table's."""
    box = value.box
    level = [at for at in near if _is_level(runs[at], box)]
    left = [at for at in level if -2 < box.left - runs[at].box.right < _REACH * runs[at].size]
    nearest = max(left, key=lambda at: runs[at].box.right, default=None)
    if nearest is not None and not runs[nearest].is_field and runs[nearest].text.endswith(":"):
        return nearest
    if not value.name:
        return None
    beside = sum(abs(other.box.middle - box.middle) < 3 for other in values) > 1
    is_labelled = any(runs[at].box.left > box.left for at in level) or len(left) > 1
    if nearest is not None and not runs[nearest].is_field and (is_labelled or not beside):
        return nearest
    above = [
        at
        for at, run in ((at, runs[at]) for at in near)
        if abs(run.box.left - box.left) < run.size
        and -run.size < box.top - run.box.bottom < 1.2 * run.size
        and not run.is_field
    ]
    is_column = beside and any(
        abs(other.box.left - box.left) < 3 and 0 < abs(other.box.top - box.top) < 1.5 * box.height
        for other in values
    )
    return None if is_column else max(above, key=lambda at: runs[at].box.top, default=None)


def _alone(value: Value, runs: Sequence[Run], order: int) -> Run:
    """A value with no text near it goes by its field's name."""
    box, text = value.box, value.text
    size = min(_SIZE, max(box.height, 4))
    top = box.middle - size / 2 if box.height < 3 * size else box.top
    has_text_near = any(
        _is_level(run, box) or (run.box.across(box) > 0 and run.box.top < box.top) for run in runs
    )
    named = f"{value.name}: {text}" if value.name and not has_text_near else text
    line = Box(box.left + 1, top, box.right - 0.5 * size, top + size)
    return Run(named, line, size, False, order, is_field=named != text or not value.name)
