"""Make blocks of the cells that a document lays out as a table."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import Any

from gfmrag.readers.blocks import Block, Grid, Paragraph
from gfmrag.readers.grids.rows import Row, Span, merge
from gfmrag.readers.grids.shapes import find_parts
from gfmrag.records import Link, Table

_MAX_SPAN = 100
_MAX_COVERED = 1_000
"""So many cells at once may reach down into later rows."""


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
    parts = [_or_text(part.content) for part in find_parts(_placed(rows), name)] or [name]
    texts = [part if isinstance(part, str) else part.text for part in parts]
    if not any(name in text for text in texts):
        parts, texts = [name, *parts], [name, *texts]
    blocks = [Paragraph(p, **where) if isinstance(p, str) else Grid(p, **where) for p in parts]
    if len(blocks) == 1:
        return [*blocks]
    shared = _shared_out(where.get("links", ()), texts)
    return [replace(block, links=links) for block, links in zip(blocks, shared, strict=True)]


def _placed(given: Sequence[Sequence[Cell | str]]) -> list[Row]:
    rows: list[Row] = []
    spans: list[Span] = []
    reaching: dict[int, Span] = {}
    for number, line in enumerate(given):
        cells, column = {}, 0
        for cell in (Cell(each) if isinstance(each, str) else each for each in line):
            while (above := reaching.get(column)) and above.bottom >= number:
                column = above.right + 1
            width = max(min(cell.columns, _MAX_SPAN), 1)
            if cell.text:
                cells[column] = cell
            if cell.rows > 1 or width > 1:
                spans.append(
                    Span(number, column, number + max(cell.rows - 1, 0), column + width - 1)
                )
                if cell.rows > 1 and (column in reaching or len(reaching) < _MAX_COVERED):
                    reaching[column] = spans[-1]
            column += width
        if cells:
            marks = [cell.is_header for cell in cells.values()]
            gap = number - rows[-1].number - 1 if rows else 0
            texts = {column: cell.text for column, cell in cells.items()}
            rows.append(Row(number, texts, gap, all(marks), marks[0] and not all(marks)))
    merge(rows, spans)
    return rows


def _or_text(content: Table | str) -> Table | str:
    """In a document, one row or one column only lays out text."""
    if isinstance(content, str) or (content.rows and len(content.columns) > 1):
        return content
    rows = (content.columns, *content.rows)
    lines = (" ".join(cell for cell, _ in groupby(row) if cell) for row in rows)
    return "\n".join(filter(None, [content.name, *lines]))


def _shared_out(links: Sequence[Link], texts: Sequence[str]) -> Iterator[tuple[Link, ...]]:
    """Give each link to the text in which its words next stand."""
    whole, ends, at = "".join(texts), [*accumulate(map(len, texts))], 0
    shares: list[list[Link]] = [[] for _ in texts]
    for link in links:
        found = whole.find(link.text, at)
        at = found if found >= 0 else max(whole.find(link.text), 0)
        shares[min(bisect_right(ends, at), len(texts) - 1)].append(link)
    return map(tuple, shares)
