"""Paragraphs and tables, as the marks of RTF end them one by one."""

from bisect import bisect_left
from dataclasses import dataclass, field

from gfmrag.readers.blocks import Block
from gfmrag.readers.office.flow import Flow, placed
from gfmrag.readers.office.rtf.syntax import Word
from gfmrag.readers.office.tables import MAX_COLUMNS, Box, Places, merged, table

ROW_WORDS = frozenset(("trowd", "trhdr", "trleft", "cellx", "clvmrg", "clmrg"))
_MAX_NESTING = 20
_SAME_EDGE = 30
"""Edges of cells that are no more twips apart than this are one line of the grid."""


@dataclass(slots=True)
class _Table:
    """`shapes` are the right edge of each cell of the row, and the words that came before it."""

    rows: list[list[tuple[int, Box]]] = field(default_factory=list)
    cells: list[list[Block]] = field(default_factory=list)
    cell: list[Block] = field(default_factory=list)
    shapes: list[tuple[int, set[str]]] = field(default_factory=list)
    marks: set[str] = field(default_factory=set)
    is_header: bool = False

    def define(self, word: Word) -> None:
        if word.name == "trowd":
            self.shapes, self.marks, self.is_header = [], set(), False
        elif word.name == "trhdr":
            self.is_header = True
        elif word.name == "cellx":
            self.shapes.append((word.number, self.marks))
            self.marks = set()
        else:
            self.marks.add(word.name)

    def end_row(self) -> None:
        row: list[tuple[int, Box]] = []
        for at, blocks in enumerate(self.cells):
            beyond = ((row[-1][0] if row else 0) + 1_000, set[str]())
            edge, marks = self.shapes[at] if at < len(self.shapes) else beyond
            row.append(
                (edge, Box(blocks, 1, 1, self.is_header, "clvmrg" in marks, "clmrg" in marks))
            )
        self.rows += [row] * bool(row)
        self.cells = []

    def blocks(self) -> list[Block]:
        self.end_row()
        # Rows of as many cells are taken to have the same columns, whatever their widths.
        if len({len(row) for row in self.rows}) > 1:
            self._span()
        return [*table(merged([box for _, box in row] for row in self.rows)), *self.cell]

    def _span(self) -> None:
        lines = sorted(edge for edge, _ in max(self.rows, key=len))
        for row in self.rows:
            column = 0
            for edge, box in row if len(row) < len(lines) else ():
                end = min(bisect_left(lines, edge - _SAME_EDGE) + 1, len(lines))
                box.columns = min(max(end - column, 1), MAX_COLUMNS)
                column += box.columns


@dataclass(slots=True)
class Story:
    """The body, or a note, header or text box. `label` is the number saved for the paragraph."""

    flow: Flow
    is_running: bool = False
    label: str | None = None
    places: Places = field(default_factory=Places)
    _blocks: list[Block] = field(default_factory=list)
    _tables: list[_Table] = field(default_factory=lambda: [_Table()])
    _depth: int = 0

    @property
    def place(self) -> str:
        kind = "table" if self._depth else "paragraph"
        return f"{kind} {self.places.counts[kind] + 1}"

    def add(self, blocks: list[Block], depth: int) -> None:
        """Add a paragraph's blocks, at its depth in tables."""
        self._reach(depth)
        self._add(blocks, "paragraph")
        self.flow, self.label = Flow(self.flow.source), None

    def define_row(self, word: Word, is_nested: bool) -> None:
        self._tables[max(self._depth - 1, 0) if is_nested else 0].define(word)

    def end_cell(self) -> None:
        own = self._tables[self._depth - 1]
        own.cells.append(own.cell)
        own.cell = []

    def end_row(self, is_nested: bool) -> None:
        if not is_nested:
            self._reach(1)
        self._tables[max(self._depth - 1, 0)].end_row()

    def blocks(self) -> list[Block]:
        self._reach(0)
        return self._blocks

    def _reach(self, depth: int) -> None:
        depth = min(max(depth, 0), _MAX_NESTING)
        self._tables += (_Table() for _ in range(depth - len(self._tables)))
        while self._depth > depth:
            self._depth -= 1
            ended = self._tables[self._depth]
            self._tables[self._depth] = _Table(shapes=ended.shapes, is_header=ended.is_header)
            self._add(ended.blocks(), "table")
        self._depth = depth

    def _add(self, blocks: list[Block], kind: str) -> None:
        if self._depth:
            self._tables[self._depth - 1].cell += blocks
        else:
            self._blocks += placed(blocks, place=self.places.enter(kind))
