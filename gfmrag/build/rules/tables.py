"""Micro facts from tables: each row's key cell, joined to its other cells by their columns."""

from collections.abc import Sequence

from gfmrag.build.rules.collector import Collector, Mention, Span
from gfmrag.build.rules.files import read_labels
from gfmrag.graph.dual import Mark, SpanKind
from gfmrag.records import Table
from gfmrag.text import names

_MAX_CELL_NAME_WORDS = 8


def read_table(out: Collector, table: Table, start: int) -> int:
    """Read a table whose text begins at `start`, and return where it ends."""
    text = out.document.text
    name = cell_spans([table.name], start + len(Table.NAME_MARK))[0]
    header = cell_spans(table.columns, name[1] + 1 + len(Table.HEADER_MARK))
    end = header[-1][1]
    out.open_span(SpanKind.HEADER, (start, end))
    words, first = out.read_words(text, name)
    out.find_names(text, words, first)
    read_labels(out, name, words, first, is_caption=True)
    labels = []
    for span in header:
        words, first = out.read_words(text, span)
        labels.append((first, first + len(words)))
    for row in table.rows:
        cells = cell_spans(row, end + 1 + len(Table.ROW_MARK))
        _read_row(out, cells, (end + 1, cells[-1][1]), table.columns, labels)
        end = cells[-1][1]
    return end


def _read_row(
    out: Collector, cells: list[Span], span: Span, columns: Sequence[str], labels: list[Span]
) -> None:
    text = out.document.text
    out.open_span(SpanKind.ROW, span)
    filled, opened = {}, len(out.mentions)
    for column, cell in enumerate(cells):
        words, first = out.read_words(text, cell)
        if not words:
            continue
        marks = Mark.VALUE if names.is_value(words) else Mark.NAME
        if len(words) > _MAX_CELL_NAME_WORDS or not any(word.term for word in words):
            marks = 0
        label = labels[column] if column < len(labels) else (0, 0)
        filled[column] = Mention(text[slice(*cell)], words, first, marks | Mark.CELL, cell, label)
        out.mentions.append(filled[column])
        out.find_names(text, words, first)

    # A leading rank or year says less about a row than the first name in it.
    head = min(filled.values(), key=lambda cell: bool(cell.marks & Mark.VALUE), default=None)
    if head and out.document.is_part and _is_label(out, head, [*filled.values()]):
        for mention in out.mentions[opened:]:
            mention.marks |= Mark.LABEL * (head.span[0] <= mention.span[0] < head.span[1])
    if len(filled) == 1 and out.subject:
        head = out.subject
    for column, tail in filled.items():
        if head and tail is not head:
            relation = "".join(columns[column : column + 1]) or f"column {column + 1}"
            out.state_micro(head, relation, tail)
            out.state(head, relation, tail.text, "table", "cell", span, (out.rows, column))
    out.rows += 1


def _is_label(out: Collector, head: Mention, cells: Sequence[Mention]) -> bool:
    """A name has a capital on each word, and seldom heads a row of nothing but figures."""
    words = [word for word in head.words if word.term and word.folded.isalpha()]
    are_figures = all(cell is head or cell.marks & Mark.VALUE for cell in cells)
    return are_figures and (any(w.lower for w in words) or all(map(out.is_ordinary, words)))


def cell_spans(cells: Sequence[str], start: int) -> list[Span]:
    spans = []
    for cell in cells or [""]:
        spans.append((start, start + len(cell)))
        start += len(cell) + len(Table.CELL_GAP)
    return spans
