"""One sheet as a person sees it, whatever the format of its file, and its blocks."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from zipfile import ZipFile, is_zipfile

from gfmrag.errors import InputError
from gfmrag.readers.blocks import Block, Grid, Paragraph
from gfmrag.readers.grids.rows import Row, Span, merge
from gfmrag.readers.grids.shapes import Part, find_parts
from gfmrag.readers.office.flow import Flow, Look, comment, placed
from gfmrag.readers.source import Source, opening, tidy
from gfmrag.records import Link
from gfmrag.settings import MAX_CELLS

HIDDEN_ROWS, HIDDEN_COLUMNS = "hidden rows", "hidden columns"
UNCALCULATED = "formulas with no saved value (open the file in a spreadsheet, and save it)"
CHARTS = "charts, though not the cells that they show"
MAX_COLUMNS = 16_384
_LEAST_CHARACTERS, _CHARACTERS_PER_BYTE, _CHARACTERS_PER_UNPACKED = 1_000_000, 200, 20
_LABEL_CHARACTERS, _MAX_TARGET = 60, 2_000


@dataclass(slots=True)
class Book:
    """Shared strings and repeated rows can make a small file huge, so its text is counted."""

    source: Source
    room: int = field(init=False)

    def __post_init__(self) -> None:
        self.room = _LEAST_CHARACTERS + _CHARACTERS_PER_BYTE * self.source.path.stat().st_size
        if is_zipfile(self.source.path):  # a regular table packs to almost nothing
            with ZipFile(self.source.path) as package:
                self.room += _CHARACTERS_PER_UNPACKED * sum(e.file_size for e in package.infolist())

    def spend(self, characters: int) -> None:
        self.room -= characters
        if self.room < 0:
            raise InputError(
                f"{self.source.name} repeats its cells to over {_CHARACTERS_PER_BYTE} times its "
                "own size. Delete the repeated cells, or save it as CSV."
            )

    def hides(self, sheet: str) -> None:
        self.source.warn(f"The hidden sheet {sheet} was left out.")

    def rich_text(self, runs: Iterable[tuple[str, Look]]) -> str:
        flow = Flow(self.source)
        for text, look in runs:
            flow.add(text, look)
        return tidy(flow.text)


@dataclass(slots=True)
class Sheet:
    """Rows and columns count from 0.

    Attributes:
        filtered: the ranges under a filter. Their hidden rows are data like the others.
        floats: its text boxes, pictures, comments, headers and footers.
    """

    book: Book
    name: str
    rows: dict[int, Row] = field(default_factory=dict)
    spans: list[Span] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    filtered: list[Span] = field(default_factory=list)
    links: dict[tuple[int, int], str] = field(default_factory=dict)
    floats: list[Block] = field(default_factory=list)
    _left: int = MAX_COLUMNS
    _right: int = 0

    def add_row(self, number: int, cells: dict[int, str], bold: Sequence[bool]) -> None:
        """`bold` tells for each of the cells whether it is."""
        if not cells:
            return
        self.rows[number] = Row(number, cells, 0, all(bold), bold[0] and not all(bold), True)
        self._left, self._right = min(self._left, *cells), max(self._right, *cells)
        height = abs(number - next(iter(self.rows))) + 1
        if height * (self._right - self._left + 1) > MAX_CELLS:
            raise too_wide(self)
        self.book.spend(sum(map(len, cells.values())) + 3 * len(cells))

    def add_comment(self, row: int, column: int, author: str, text: str, date: str = "") -> None:
        """A comment stands apart from its cell, so it is given the name of the cell's row."""
        if not (text := tidy(text.removeprefix(f"{author}:"))):
            return
        if row in self.hidden_rows or column in self.hidden_columns:
            self.book.source.omit("comments on hidden cells")
            return
        about = f"{letters(column)}{row + 1}"
        if row in self.rows:
            about += f" ({opening(self.rows[row].first, _LABEL_CHARACTERS)})"
        made = comment(author, date, [Paragraph(f"Comment on {about}: {text}")])
        self.floats += placed(made, place=f"{self.place(row, column)}, comment")

    def place(self, row: int, column: int) -> str:
        name = self.name if self.name.isalnum() else "'{}'".format(self.name.replace("'", "''"))
        return f"{name}!{letters(column)}{row + 1}"

    def blocks(self) -> Iterator[Block]:
        columns = [c for c in range(self._right + 1) if c not in self.hidden_columns]
        rows = self._visible({column: at for at, column in enumerate(columns)})
        linked: dict[int, list[tuple[int, str]]] = {}
        for (row, column), target in sorted(self.links.items()):
            if column not in self.hidden_columns and 0 < len(target) <= _MAX_TARGET:
                linked.setdefault(row, []).append((bisect_left(columns, column), target))
        for part in find_parts(rows):
            links = tuple(_links(part, linked)) if linked else ()
            self.book.spend(sum(len(link.target) for link in links))
            left, right = columns[part.columns[0]], columns[part.columns[-1]]
            if isinstance(part.content, str):
                place = self.place(part.rows[0].number, left)
                yield Paragraph(part.content, place=place, links=links)
            else:
                yield Grid(part.content, partial(self._cite, part, left, right), links=links)
        yield from self.floats

    def _cite(self, part: Part, left: int, right: int, first: int, last: int) -> str:
        top, bottom = part.between(first, last)
        return f"{self.place(top, left)}:{letters(right)}{bottom + 1}"

    def _visible(self, places: dict[int, int]) -> list[Row]:
        """Close up the hidden columns, so that they part no table."""
        hidden = sorted(self.hidden_rows)
        for span in self.filtered:
            del hidden[bisect_right(hidden, span.top) : bisect_right(hidden, span.bottom)]
        gone, columns = set(hidden), list(places)
        spans = [self._shown(span, gone, columns) for span in self.spans]
        rows: list[Row] = []
        for number, row in sorted(self.rows.items()):
            if number in gone:
                self.book.source.omit(HIDDEN_ROWS)
                continue
            if self.hidden_columns:
                if not self.hidden_columns.isdisjoint(row.cells):
                    self.book.source.omit(HIDDEN_COLUMNS)
                row.cells = {places[c]: text for c, text in row.cells.items() if c in places}
            if rows and (gap := number - rows[-1].number - 1):
                row.gap = gap - bisect_left(hidden, number) + bisect_left(hidden, number - gap)
            rows += [row] * bool(row.cells)
        merge(rows, spans)
        return rows

    def _shown(self, span: Span, gone: set[int], columns: Sequence[int]) -> Span:
        """A merged cell still shows where its first row or column is hidden, so move its text."""
        left, right = bisect_left(columns, span.left), bisect_right(columns, span.right) - 1
        if left > right or (row := self.rows.get(span.top)) is None or span.left not in row.cells:
            return Span(-1, 0, -1, 0)
        top = next((n for n in range(span.top, span.bottom + 1) if n not in gone), span.top)
        self.book.spend(top - span.top)
        if (top, columns[left]) != (span.top, span.left) and top in self.rows:
            moved = {columns[left]: row.cells.pop(span.left)}
            self.rows[top].cells = dict(sorted((self.rows[top].cells | moved).items()))
        return Span(top, left, span.bottom, right)


def too_wide(sheet: Sheet) -> InputError:
    return InputError(
        f"The sheet {sheet.name} of {sheet.book.source.name} spans over {MAX_CELLS:,} cells. "
        "Split it, or delete any stray cells far from its table."
    )


def letters(column: int) -> str:
    before, own = divmod(column, 26)
    return (letters(before - 1) if before else "") + chr(ord("A") + own)


def _links(part: Part, linked: dict[int, list[tuple[int, str]]]) -> Iterator[Link]:
    for row in part.rows:
        for column, target in linked.get(row.number, ()):
            if column in row.cells and part.columns[0] <= column <= part.columns[-1]:
                yield Link(row.cells[column], target)
