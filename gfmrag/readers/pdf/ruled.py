"""Tables whose cells all have lines round them, which show the cells that are merged."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from itertools import pairwise

from gfmrag.readers.pdf.cells import FIGURE
from gfmrag.readers.pdf.hyphens import unwrapped
from gfmrag.readers.pdf.page import RULE, Box, Line
from gfmrag.records import Table

_MAX_CELLS = 5_000
_REPEATED_CHARACTERS = 200
Place = tuple[int, int]


def ruled_table(lines: Sequence[Line], rules: Sequence[Box]) -> Table | None:
    """Return nothing unless the lines part every row and every column."""
    box = Box.around(line.box for line in lines)
    top, bottom = lines[0].box.middle, lines[-1].box.middle
    level = [r for r in rules if r.height <= RULE < r.width and top < r.middle < bottom]
    walls = [
        r
        for r in rules
        if r.width <= RULE < r.height
        and box.left < r.centre < box.right
        and r.top < bottom
        and r.bottom > top
    ]
    ys, xs = _distinct(r.middle for r in level), _distinct(r.centre for r in walls)
    if len(ys) < 2 or not xs or (len(ys) + 1) * (len(xs) + 1) > _MAX_CELLS:
        return None
    owners = _owners([box.top, *ys, box.bottom], [box.left, *xs, box.right], level, walls)
    texts: dict[Place, list[str]] = {}
    for line in lines:
        places = [owners[bisect(ys, r.box.middle), bisect(xs, r.box.centre)] for r in line.runs]
        if len(set(places)) < len(places):
            return None
        for place, run in zip(places, line.runs, strict=True):
            texts.setdefault(place, []).append(run.text)
    if any(sum(map(bool, map(FIGURE.fullmatch, text))) > 1 for text in texts.values()):
        return None
    grid = [[owners[row, n] for n in range(len(xs) + 1)] for row in range(len(ys) + 1)]
    return _table(grid, {place: unwrapped(text) for place, text in texts.items()})


def _distinct(values: Iterable[float]) -> list[float]:
    ordered = sorted(values)
    return ordered[:1] + [b for a, b in pairwise(ordered) if b - a > 1.5 * RULE]


def _owners(
    ys: Sequence[float], xs: Sequence[float], level: Sequence[Box], walls: Sequence[Box]
) -> dict[Place, Place]:
    """Return the first place of the cell that each place is in."""
    middles, centres = ([(a + b) / 2 for a, b in pairwise(each)] for each in (ys, xs))
    has_top = {
        (bisect(middles, r.middle), n)
        for r in level
        for n in range(bisect(centres, r.left), bisect(centres, r.right))
    }
    has_left = {
        (row, bisect(centres, r.centre))
        for r in walls
        for row in range(bisect(middles, r.top), bisect(middles, r.bottom))
    }
    owners: dict[Place, Place] = {}
    for row in range(len(middles)):
        for n in range(len(centres)):
            if n and (row, n) not in has_left:
                owners[row, n] = owners[row, n - 1]
            else:
                owners[row, n] = owners[row - 1, n] if row and (row, n) not in has_top else (row, n)
    return owners


def _table(grid: list[list[Place]], texts: dict[Place, str]) -> Table | None:
    """A merged cell is in each of its rows, and in the header over each of its columns too."""
    grid = [row for at, row in enumerate(grid) if any(p in texts and p[0] == at for p in row)]
    name = texts[grid.pop(0)[0]] if len(grid) > 2 and len(set(grid[0])) == 1 else ""
    count = 1
    while count < len(grid) - 1 and _heads(grid[count - 1], grid[count], texts):
        count += 1
    used = sorted({place[1] for row in grid for place in row if place in texts})
    if len(used) < 2 or len(grid) < 2:
        return None
    columns = (dict.fromkeys(row[n] for row in grid[:count]) for n in used)
    header = tuple(" ".join(texts[p] for p in places if p in texts) for places in columns)
    rows, seen = [], set()
    for row in grid[count:]:
        cells = [texts.get(row[n], "") * (row[n][1] == n) for n in used]
        is_long = [
            row[n] in seen and len(c) > _REPEATED_CHARACTERS
            for n, c in zip(used, cells, strict=True)
        ]
        rows.append(tuple("" if long else c for c, long in zip(cells, is_long, strict=True)))
        seen.update(row)
    return Table(name, header, tuple(rows))


def _heads(above: Sequence[Place], row: Sequence[Place], texts: dict[Place, str]) -> bool:
    """A cell above is merged over several that this row names apart."""
    pairs = zip(pairwise(above), pairwise(row), strict=True)
    is_split = any(
        a == b and a in texts and c != d and {c, d} <= texts.keys() for (a, b), (c, d) in pairs
    )
    has_figures = any(FIGURE.fullmatch(texts.get(place, "")) for place in row)
    return is_split and (not has_figures or row[0] == above[0] or row[0] not in texts)
