"""Find a table's row on a page by where words stand, since files store cells in any order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gfmrag.readers.pdf.page import Box
from gfmrag.readers.pdf.spelling import Word, letters_of
from gfmrag.records import Table

_FOUND_SHARE = 0.7
"""A row is found if this share of its cells are."""
_MAX_BRANCHES = 2_000
_ROW_GAP = 2.5
"""The most lines of space between one row and the next."""


class Cell(NamedTuple):
    words: tuple[Word, ...]
    box: Box


class Row(NamedTuple):
    """The cells that were found, by their columns."""

    cells: dict[int, Cell]
    box: Box


def find_row(words: Sequence[Word], table: Table, number: int) -> dict[int, Cell]:
    """Return the cells of a row by column. Row 0 is the header.

    Of several alike, it is the one that the table's other rows stand around; if none, no cells.
    """
    page, rows = _Words(words), (table.columns, *table.rows)
    rivals = page.rows(rows[number], is_header=not number)
    if len(rivals) < 2:
        return rivals[0].cells if rivals else {}
    found = [page.rows(row, is_header=not at) for at, row in enumerate(rows)]
    above, below = found[:number][::-1], found[number + 1 :]
    counts = [_stacked(each, above, -1) + _stacked(each, below, 1) for each in rivals]
    best = [each for each, count in zip(rivals, counts, strict=True) if count == max(counts)]
    return best[0].cells if len(best) == 1 else {}


def _stacked(row: Row, others: Sequence[Sequence[Row]], direction: int) -> int:
    """Count the rows that follow one closely, upward (-1) or downward (1), given their places."""
    line = min(word.box.height for cell in row.cells.values() for word in cell.words)
    last, count, reach = row.box, 0, _ROW_GAP
    for places in others:
        near = [
            each.box
            for each in places
            if 0
            < direction * (each.box.middle - last.middle)
            < (each.box.height + last.height) / 2 + reach * line
            and each.box.across(row.box) > 0
        ]
        if near:
            last, count = min(near, key=lambda box: direction * box.middle), count + 1
        reach = _ROW_GAP if near else reach + 1
    return count


class _Words:
    def __init__(self, words: Sequence[Word]) -> None:
        self._words = words
        self._by_initial = defaultdict(list)
        for at, word in enumerate(words):
            self._by_initial[word.letters[0]].append(at)

    def rows(self, texts: Sequence[str], is_header: bool) -> list[Row]:
        """Return each place that has as many of the cells as any, side by side and in order."""
        found = {at: self._cells(t, is_header) for at, t in enumerate(texts) if letters_of(t)}
        rarest = sorted((at for at in found if found[at]), key=lambda at: len(found[at]))[:2]
        rows = [_row_through(cell, at, found) for at in rarest for cell in found[at]]
        most = max([_FOUND_SHARE * len(found), *(len(row.cells) for row in rows)])
        apart: list[Row] = []
        for row in sorted(rows, key=lambda row: row.box.area):
            if len(row.cells) >= most and not any(_share_a_word(row, each) for each in apart):
                apart.append(row)
        return apart

    def _cells(self, text: str, is_header: bool) -> list[Cell]:
        """A column's name may start with a heading that stands over several, far to one side."""
        parts = text.split()
        for start in range(len(parts) if is_header else 1):
            if (letters := letters_of("".join(parts[start:]))) and (cells := [*self._all(letters)]):
                return _tightest(cells)
        return []

    def _all(self, letters: str) -> Iterator[Cell]:
        for first in self._starting(letters):
            whole = (own for own, rest in self._spellings(first, letters) if not rest)
            if own := next(whole, None):
                words = tuple(self._words[at] for at in own)
                yield Cell(words, Box.around(word.box for word in words))

    def _starting(self, letters: str) -> list[int]:
        return [
            n for n in self._by_initial[letters[0]] if letters.startswith(self._words[n].letters)
        ]

    def _spellings(self, first: int, letters: str) -> Iterator[tuple[tuple[int, ...], str]]:
        """Yield runs of words that begin to spell the letters, each with what it leaves."""
        stack: list[tuple[tuple[int, ...], str]] = [((first,), letters)]
        for _ in range(_MAX_BRANCHES):
            if not stack:
                return
            own, rest = stack.pop()
            yield own, (rest := rest[len(self._words[own[-1]].letters) :])
            last, box = self._words[own[-1]].box, Box.around(self._words[at].box for at in own)
            following = [
                at
                for at in self._starting(rest)
                if at not in own and _goes_on(box, last, self._words[at].box, at == own[-1] + 1)
            ]
            following.sort(key=lambda at: (at == own[-1] + 1, -self._words[at].box.top))
            stack += (((*own, at), rest) for at in following)


def _tightest(cells: Sequence[Cell]) -> list[Cell]:
    """Where the row above starts alike, a cell can be spelt from there too. Leave that out."""
    kept, used = [], set[int]()
    for cell in sorted(cells, key=lambda cell: cell.box.height):
        if used.isdisjoint(map(id, cell.words)):
            kept.append(cell)
            used.update(map(id, cell.words))
    return kept


def _goes_on(cell: Box, last: Box, word: Box, is_next_in_file: bool) -> bool:
    """A cell goes on to the right of its last word, or on the line below."""
    height = max(last.height, word.height)
    if _overlap(last, word) > 0.3:
        return word.left > last.left and (is_next_in_file or word.left - last.right < 4 * height)
    is_below = 0 < word.middle - last.middle < 2.5 * height
    return is_below and (is_next_in_file or cell.across(word) > -2 * height)


def _overlap(a: Box, b: Box) -> float:
    """Return the share of the lower of two boxes that is level with the other."""
    return (min(a.bottom, b.bottom) - max(a.top, b.top)) / max(min(a.height, b.height), 0.1)


def _row_through(anchor: Cell, column: int, found: dict[int, list[Cell]]) -> Row:
    """Go outward from one cell, taking the nearest copy of each other that is level with them."""
    cells, box = {column: anchor}, anchor.box
    for at in sorted(found.keys() - {column}, key=lambda at: abs(at - column)):
        side = 1 if at > column else -1
        edge = cells[max(cells) if at > column else min(cells)]
        beyond = [
            cell
            for cell in found[at]
            if _overlap(cell.box, box) > 0.4
            and side * (cell.box.centre - edge.box.centre) > 0
            and cell.words[-1] is not edge.words[-1]
            and cell.box.across(edge.box) < min(cell.box.width, edge.box.width)
        ]
        if beyond:
            cells[at] = min(beyond, key=lambda cell: side * cell.box.centre)
            box = Box.around([box, cells[at].box])
    return Row(dict(sorted(cells.items())), box)


def _share_a_word(a: Row, b: Row) -> bool:
    own = {id(cell.words[-1]) for cell in a.cells.values()}
    return any(id(cell.words[-1]) in own for cell in b.cells.values())
