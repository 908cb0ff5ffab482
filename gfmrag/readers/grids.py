"""Make tables of the cells that a document lays out in a grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from gfmrag.readers.blocks import Block, Grid, Paragraph
from gfmrag.records import Table

_MAX_SPAN = 100


@dataclass(frozen=True, slots=True)
class Cell:
    """It covers `rows` x `columns` places. It `is_header` if the file marks it so."""

    text: str
    rows: int = 1
    columns: int = 1
    is_header: bool = False


def grid_blocks(rows: Sequence[Sequence[Cell | str]], name: str = "", **where: Any) -> list[Block]:
    """Return the tables in a grid, or its text if it is no table. `where` is for each `Block`.

    As in HTML, a row lists only the cells that begin in it.
    """
    made = _grid(_spread(rows), name)
    return [Paragraph(made, **where) if isinstance(made, str) else Grid(made, **where)]


def _spread(given: Sequence[Sequence[Cell | str]]) -> list[list[str]]:
    """Spread each cell over its rows, and a header cell over its columns too."""
    filled: dict[int, dict[int, str]] = {}
    headers = 0
    for number, row in enumerate(given):
        cells, column = [Cell(c) if isinstance(c, str) else c for c in row], 0
        is_header = bool(cells) and all(c.is_header or not c.text for c in cells)
        headers += is_header and headers == number
        for cell in cells:
            while column in filled.get(number, ()):
                column += 1
            across = range(min(cell.columns, _MAX_SPAN))
            for below in range(number, min(number + cell.rows, len(given))):
                spread = {column + n: cell.text * (is_header or not (n and number)) for n in across}
                filled.setdefault(below, {}).update(spread)
    width = max((max(row) + 1 for row in filled.values()), default=0)
    rows = [[filled.get(n, {}).get(c, "") for c in range(width)] for n in range(len(given))]
    if 1 < headers < len(rows):
        merged = zip(*rows[:headers], strict=True)
        rows[:headers] = [[" ".join(filter(None, dict.fromkeys(c))) for c in merged]]
    return rows


def _grid(rows: Sequence[Sequence[str]], name: str = "") -> Table | str:
    """Return a table whose header is its first full row; or its text, if it has one column."""
    rows = [row for row in rows if any(row)]
    used = sorted({at for row in rows for at, cell in enumerate(row) if cell})
    rows = [tuple(row[at] if at < len(row) else "" for at in used) for row in rows]
    while len(rows) > 2 and len(used) > 1 and rows[0][0] and len(set(rows[0]) - {""}) == 1:
        name = f"{name} {rows.pop(0)[0]}".strip()
    if len(used) < 2 or len(rows) < 2:
        return "\n".join(
            filter(
                None, [name, *(" ".join(cell for cell, _ in groupby(row) if cell) for row in rows)]
            )
        )
    return Table(name, tuple(rows[0]), tuple(map(tuple, rows[1:])))
