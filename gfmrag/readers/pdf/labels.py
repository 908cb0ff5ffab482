"""The words of a drawing: which they are, and the order in which they are read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import dist
from operator import attrgetter

import regex

from gfmrag.readers.pdf.body import NUMBER
from gfmrag.readers.pdf.page import BREAK, Box, Page, Run, lines_of

_WORD = regex.compile(r"\p{L}{2}")
_MAX_VALUES = 60


def runs_on(page: Page) -> Iterator[tuple[Run, Box]]:
    """Yield the upright runs and then the turned ones, each with its place on the page."""
    yield from ((run, run.box) for run in page.runs)
    for quarters, runs in page.asides.items():
        turn = -quarters if page.is_mirrored else quarters
        yield from ((run, run.box.turned(turn)) for run in runs)


def title_among(labels: Sequence[Run], plotted: Box) -> list[Run]:
    """A title is in the largest type, above what is plotted, and alone on its lines."""
    largest = max((run.size for run in labels if _is_words(run)), default=0)
    title: list[Run] = []
    for line in lines_of(labels):
        is_large = line.size > 0.95 * largest and all(map(_is_words, line.runs))
        if line.box.middle > plotted.top or (title and (not is_large or len(line.runs) > 1)):
            break
        title += line.runs if is_large else ()
    return title


def in_order(labels: Sequence[Run]) -> str:
    """Words come first, then the numbers of each upright axis together, then the other numbers."""
    numbers = [run for run in labels if NUMBER.fullmatch(run.text)]
    columns = defaultdict(list)
    for run in sorted(numbers, key=lambda run: -run.box.middle):
        columns[round(run.box.right / 2)].append(run)
    axes = [column for _, column in sorted(columns.items()) if len(column) >= 3]
    on_axis = {id(run) for axis in axes for run in axis}
    rest = [run for run in numbers if id(run) not in on_axis]
    rows = [line.runs for line in lines_of(rest)]
    loose = sorted((r for row in rows if len(row) < 3 for r in row), key=lambda r: r.box.centre)
    words = _phrases([run for run in labels if not NUMBER.fullmatch(run.text)])
    words, loose = _with_values(words, loose)
    turned = [run for run in words if run.box.height > max(run.box.width, 2 * run.size)]
    lines = (*lines_of(turned), *lines_of(run for run in words if run not in turned))
    groups = (*(row for row in rows if len(row) >= 3), loose, *axes)
    parts = [run.text for line in lines for run in line.runs]
    parts += (" ".join(run.text for run in group) for group in groups if group)
    return "; ".join(parts).replace(BREAK + " ", "").replace(BREAK, "-")


def _with_values(names: list[Run], values: list[Run]) -> tuple[list[Run], list[Run]]:
    """Give names their values, if each value has one to itself."""
    for owners in _owners(names, values) if 1 < len(values) <= _MAX_VALUES else ():
        own = dict(zip(owners, values, strict=True))
        if None not in own and len(own) == len(values):
            return [
                n._replace(text=f"{n.text} {own[n].text}") if n in own else n for n in names
            ], []
    return names, values


def _owners(names: Sequence[Run], values: Sequence[Run]) -> Iterator[list[Run | None]]:
    """Yield the name under each value, then that beside it, then as in a pie the nearest."""
    for line in (attrgetter("box.centre"), attrgetter("box.middle")):
        yield [next((n for n in names if abs(line(n) - line(v)) < 2.5), None) for v in values]
    if len(names) == len(values):
        place = attrgetter("box.centre", "box.middle")
        yield [min((dist(place(n), place(v)), n) for n in names)[1] for v in values]


def _phrases(runs: Sequence[Run]) -> list[Run]:
    """Join the lines of a label that wraps, which are centred on each other."""
    phrases: list[Run] = []
    for run in runs:
        last = phrases[-1] if phrases else None
        if (
            last
            and abs(last.box.centre - run.box.centre) < 1.5
            and abs(last.box.bottom - run.box.top) < 0.4 * run.size
        ):
            phrases[-1] = last._replace(
                text=f"{last.text} {run.text}", box=Box.around((last.box, run.box))
            )
        else:
            phrases.append(run)
    return phrases


def _is_words(run: Run) -> bool:
    return bool(_WORD.search(run.text))
