"""Tables whose cells hold paragraphs, pictures and other tables."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from gfmrag.readers.blocks import Block, Figure, Grid, Heading, Paragraph
from gfmrag.readers.grids import Cell, grid_blocks
from gfmrag.readers.office.flow import placed, without_page_numbers
from gfmrag.readers.source import opening

MAX_COLUMNS = 100
"""A cell spans, or is repeated over, no more than so many."""
_MAX_NESTING, _LABEL_CHARACTERS = 3, 100


@dataclass(slots=True)
class Box:
    """A cell. One that `continues` the cell above, or `joins` the one before, is part of it."""

    blocks: Sequence[Block] = ()
    rows: int = 1
    columns: int = 1
    is_header: bool = False
    continues: bool = False
    joins: bool = False


@dataclass(frozen=True, slots=True)
class Tabled(Block):
    """A table that may yet prove to be in a cell: its `text`, and its blocks by their depth."""

    text: str
    parts: tuple[tuple[int, Block], ...] = field(compare=False)


def merged(rows: Iterable[Sequence[Box]]) -> list[list[Box]]:
    """From rows that list every place of the grid, make rows of the cells that begin in them."""
    made: list[list[Box]] = []
    above: dict[int, Box] = {}
    for row in rows:
        here: dict[int, Box] = {}
        own, column = list[Box](), 0
        for box in _joined(row):
            if box.continues and (top := above.get(column)) and top.columns == box.columns:
                top.rows += 1
                here[column] = top
            else:
                own.append(here.setdefault(column, box))
            column += box.columns
        made.append(own)
        above = here
    return made


def _joined(row: Sequence[Box]) -> list[Box]:
    boxes: list[Box] = []
    for box in row:
        if box.joins and boxes:
            boxes[-1].columns += box.columns
        else:
            boxes.append(box)
    return boxes


def table(rows: Sequence[Sequence[Box]]) -> list[Block]:
    """A table in a cell is in that cell's text, and is also a table under its row's name."""
    within = [block for row in rows for box in row for block in box.blocks]
    if _is_layout(rows):
        return within
    cells = [[Cell(_text(b), b.rows, b.columns, b.is_header) for b in row] for row in rows]
    links = tuple(link for block in within for link in block.links)
    parts = [(0, block) for block in grid_blocks(cells, links=links)]
    for row, texts in zip(rows, cells, strict=True):
        for at, box in enumerate(row):
            parts += _inner(box, opening(texts[0].text, _LABEL_CHARACTERS) if at else "")
    text = "; ".join(filter(None, (" ".join(c.text for c in row).strip() for row in cells)))
    return [Tabled(text, tuple(parts), links=links)]


def _is_layout(rows: Sequence[Sequence[Box]]) -> bool:
    """One column is a frame; and cells that hold whole sections lay out a page."""
    boxes = [box for row in rows for box in row]
    if any(box.is_header for box in boxes):
        return False
    kinds = ([type(block) for block in box.blocks] for box in boxes)
    if len(rows) < 3 and any(Heading in own and Paragraph in own for own in kinds):
        return True
    return all(len(row) < 2 for row in rows)


def _text(box: Box) -> str:
    texts = (b.text for b in box.blocks if isinstance(b, Paragraph | Heading | Tabled))
    return without_page_numbers(" ".join(texts))


def _inner(box: Box, label: str) -> Iterator[tuple[int, Block]]:
    for block in box.blocks:
        if isinstance(block, Figure | Grid):
            yield -_MAX_NESTING, block
        for depth, part in block.parts if isinstance(block, Tabled) else ():
            if depth < 0:  # it is in no cell's text, so it is kept at any depth
                yield depth, part
            elif isinstance(part, Grid) and depth + 1 < _MAX_NESTING:
                name = part.table.name if depth else f"{label} {part.table.name}".strip()
                yield depth + 1, replace(part, table=replace(part.table, name=name))


def unpacked(blocks: Iterable[Block]) -> list[Block]:
    made: list[Block] = []
    for block in blocks:
        if isinstance(block, Tabled):
            made += placed((part for _, part in block.parts), page=block.page, place=block.place)
        else:
            made.append(block)
    return made


@dataclass(slots=True)
class Places:
    """A word processor has no fixed pages, so a place is a paragraph's or a table's number."""

    counts: Counter[str] = field(default_factory=Counter)
    current: str = "paragraph 1"

    def enter(self, kind: str) -> str:
        self.counts[kind] += 1
        self.current = f"{kind} {self.counts[kind]}"
        return self.current
