"""A program that finds a document's quotation in its PDF, and writes the boxes as JSON.

It reads the text layer, so a scan that has none gets no boxes.
"""

import json
import pickle
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import regex

from gfmrag.readers.pdf.page import Box
from gfmrag.readers.pdf.rows import Cell, find_row
from gfmrag.readers.pdf.spelling import SpeltPage, Word, letters_of, spell_page
from gfmrag.readers.pdf.tiling import tile
from gfmrag.records import Document, Table

_FOUND_SHARE = 0.8
"""A quotation is found if this share of its letters are."""
_LINE_GAP = 3
"""Words further apart than this many times their height get a box each."""
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WITHIN_WORD = rf"[^\W{_UNSPACED}]"


class Marked(NamedTuple):
    page: int
    box: Box
    is_strong: bool


class _Letter(NamedTuple):
    page: SpeltPage
    word: Word
    at: int


def mark(pdf: Any, document: Document, quote: str, words: str, context: str) -> list[Marked]:
    """Return boxes in fractions of the drawn pages: the quotation's, and then those of `words`."""
    if not (letters_of(quote) and quote in document.text and document.page):
        return []
    quote, words = quote.strip("\n"), words.strip()
    for table in document.tables:
        if numbers := _quoted_rows(table, quote):
            page = spell_page(pdf, document.page)
            return _mark_rows(page, table, numbers, words, context)
    span = regex.fullmatch(r"pages \d+-(\d+)", document.place or "")
    last = int(span[1]) if span else document.page
    pages = [spell_page(pdf, number) for number in range(document.page, last + 1)]
    return _mark_prose(pages, document, quote, words)


def _mark_prose(
    pages: Sequence[SpeltPage], document: Document, quote: str, words: str
) -> list[Marked]:
    prose = document.prose
    if (start := next(iter(_whole(quote, prose)), prose.find(quote))) < 0:
        return []
    heading = letters_of("".join(document.headings[-1:]))  # it tells short passages apart
    printed = [each for page in pages for each in _letters(page, page.words)]
    text = "".join(word.letters for page in pages for word in page.words)
    places = tile(heading + letters_of(prose), text)[len(heading) :]

    def found(start: int, part: str) -> list[_Letter]:
        own = places[_span(prose, start, part)]
        letters = [printed[at] for at in own if at is not None]
        return letters if len(letters) >= _FOUND_SHARE * len(own) else []

    marks = list(_lines(found(start, quote), is_strong=False))
    if marks and len(starts := _whole(words, quote)) == 1:
        marks += _lines(found(start + starts[0], words), is_strong=True)
    return marks


def _quoted_rows(table: Table, quote: str) -> list[int]:
    """Return the numbers of the rows that are quoted whole, where the header is 0."""
    header = Table.HEADER_MARK + Table.CELL_GAP.join(table.columns)
    rows = (Table.ROW_MARK + Table.CELL_GAP.join(row) for row in table.rows)
    lines = [line.strip() for line in (header, *rows)]
    quoted = [line.strip() for line in (quote, *quote.split("\n"))]
    return sorted({lines.index(line) for line in quoted if line in lines})


def _mark_rows(
    page: SpeltPage, table: Table, numbers: Sequence[int], words: str, context: str
) -> list[Marked]:
    texts = (table.columns, *table.rows)
    rows = {number: find_row(page.words, table, number) for number in numbers}
    cells = (cell for row in rows.values() for cell in row.values())
    marks = [each for cell in cells for each in _lines([*_letters(page, cell.words)], False)]
    places = [(number, column) for number in numbers for column in range(len(texts[number]))]
    holders = [(n, at) for n, at in places if words and texts[n][at] == words] or [
        (n, at) for n, at in places if _whole(words, texts[n][at])
    ]
    if len(holders) > 1:
        named = [(_name_length(table, at, context), n, at) for n, at in holders]
        holders = [(n, at) for length, n, at in named if length == max(named)[0]]
    if len(holders) == 1 and (cell := rows[holders[0][0]].get(holders[0][1])):
        marks += _mark_in_cell(page, cell, texts[holders[0][0]][holders[0][1]], words)
    return marks


def _name_length(table: Table, column: int, context: str) -> int:
    """Return the length of a column's name if `context` ends with that, and otherwise 0."""
    name = "".join(table.columns[column : column + 1])
    return len(name) * (len(context) - len(name) in _whole(name, context))


def _mark_in_cell(page: SpeltPage, cell: Cell, text: str, words: str) -> list[Marked]:
    letters, starts = list(_letters(page, cell.words)), _whole(words, text)
    if text == words:
        return list(_lines(letters, is_strong=True))
    if len(starts) > 1 or len(letters) != len(letters_of(text)):
        return []
    return list(_lines(letters[_span(text, starts[0], words)], is_strong=True))


def _whole(part: str, text: str) -> list[int]:
    """Return where `part` stands in `text`, other than inside a longer word or number."""
    before = rf"(?!(?<={_WITHIN_WORD}){_WITHIN_WORD}|(?<=\d[.,])\d)"
    after = rf"(?!(?<={_WITHIN_WORD}){_WITHIN_WORD}|(?<=\d)[.,]\d)"
    found = regex.finditer(before + regex.escape(part) + after, text) if part else ()
    return [each.start() for each in found]


def _span(text: str, start: int, part: str) -> slice:
    """Return where a part of a text lies among the text's letters."""
    first = len(letters_of(text[:start]))
    return slice(first, first + len(letters_of(part)))


def _letters(page: SpeltPage, words: Iterable[Word]) -> Iterator[_Letter]:
    return (_Letter(page, word, at) for word in words for at in range(len(word.letters)))


def _lines(letters: Sequence[_Letter], is_strong: bool) -> Iterator[Marked]:
    for _, on_page in groupby(letters, lambda letter: letter.page.number):
        own = list(on_page)
        page, lines = own[0].page, list[Box]()
        for _, part in groupby(own, lambda letter: id(letter.word)):
            box = _around(list(part))
            if lines and _is_on(lines[-1], box):
                box = Box.around([lines.pop(), box])
            lines.append(box)
        yield from (Marked(page.number, page.as_drawn(line), is_strong) for line in lines)


def _around(letters: Sequence[_Letter]) -> Box:
    word = letters[0].word
    is_whole = len(letters) == len(word.letters)
    return word.box if is_whole else Box.around(word.boxes[letter.at] for letter in letters)


def _is_on(line: Box, box: Box) -> bool:
    is_level = line.top < box.middle < line.bottom or box.top < line.middle < box.bottom
    return is_level and -line.across(box) < _LINE_GAP * min(line.height, box.height)


if __name__ == "__main__":
    opened = pdfium.PdfDocument(sys.argv[1])
    marked = mark(opened, *pickle.load(sys.stdin.buffer))  # from the process that started this one
    json.dump([len(opened), [[page, *box, strong] for page, box, strong in marked]], sys.stdout)
