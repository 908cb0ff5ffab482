"""The cells of a LaTeX tabular."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import regex

from gfmrag.readers.grids import Cell
from gfmrag.readers.markup.latex.text import Typesetter, name_of
from gfmrag.readers.markup.latex.tokens import Stream, Token, written
from gfmrag.readers.source import tidy

TABULARS = ("tabular", "tabularx", "tabulary", "longtable", "tabu", "tblr", "supertabular")
_MAX_HEADER_ROWS = 3


def table_rows(tokens: Sequence[Token], setter: Typesetter) -> tuple[str, list[list[Cell]]]:
    """Return the caption that a longtable has inside it, and the rows."""
    stream = Stream(tokens)
    stream.option()
    while stream.has("group"):  # its width and its columns
        stream.argument()
    caption, headers = "", 0
    rows: list[list[Cell]] = []
    repeats_header = any(name_of(token) == "endfirsthead" for token in tokens)
    covered: dict[int, int] = {}
    for cells in _split(stream):
        names = {name_of(token) for token in cells[0]}
        if "caption" in names:
            caption = tidy(setter.text(cells[0]))
            continue
        headers = headers or len(rows) * ("midrule" in names)
        row, column = [], 0
        for cell in (_cell(each, setter) for each in cells):
            if cell.text or covered.get(column, 0) <= len(rows):
                row.append(cell)
                covered[column] = len(rows) + cell.rows
            column += cell.columns
        if any(cell.text for cell in row) and not (repeats_header and row in rows[: headers or 1]):
            rows.append(row)
    if not headers and len(rows) > 2 and len(rows[0]) > 1:
        headers = 2 * any(cell.columns > 1 for cell in rows[0])
    for at in range(headers if headers <= _MAX_HEADER_ROWS else 0):
        rows[at] = [replace(cell, is_header=True) for cell in rows[at]]
    return caption, rows


def _split(stream: Stream) -> Iterator[list[list[Token]]]:
    cells: list[list[Token]] = [[]]
    depth = 0
    for token in stream:
        depth += (token.kind == "begin") - (token.kind == "end")
        if name_of(token) == "cmidrule":
            next((each for each in stream if each.kind == "group"), None)
        elif not depth and name_of(token) in ("\\", "tabularnewline"):
            stream.option()
            yield cells
            cells = [[]]
        elif not depth and token[:2] == ("text", "&"):
            cells.append([])
        else:
            cells[-1].append(token)
    yield cells


def _cell(tokens: Sequence[Token], setter: Typesetter) -> Cell:
    stream, kept = Stream(tokens), []
    spans = {"multirow": 1, "multicolumn": 1}
    for token in stream:
        if (name := name_of(token)) in spans:
            stream.option()
            count = written(stream.argument()).strip()
            spans[name] = int(count) if regex.fullmatch("[1-9][0-9]?", count) else 1
            stream.argument()
            stream.push(stream.argument())
        elif token[:2] == ("begin", "minipage"):
            stream.option(), stream.argument()
        else:
            kept.append(token)
    return Cell(tidy(setter.text(kept)), spans["multirow"], spans["multicolumn"])
