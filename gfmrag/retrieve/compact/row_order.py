"""Tell which rows of a table a question picks by their order: the last, the tenth, the largest."""

from collections.abc import Callable, Sequence

import numpy as np
import regex

from gfmrag.graph.ragged import Array
from gfmrag.models.word_table import word_table
from gfmrag.records import Document
from gfmrag.retrieve.query.parsing import ParsedQuestion
from gfmrag.text.dates import find_date
from gfmrag.text.words import split_words

_MOST, _LEAST, _LATEST, _EARLIEST = (
    frozenset(words.split())
    for words in (
        "most highest largest biggest greatest longest tallest heaviest maximum",
        "least fewest lowest smallest shortest lightest minimum fastest",
        "last latest newest recent recently youngest final",
        "first earliest oldest",
    )
)
_NUMBER = regex.compile(r"\D{0,3}(\d[\d,]{0,20}(?:\.\d+)?)", regex.ASCII)
_YEAR = regex.compile(r"\b(?:1[5-9]|20)\d\d\b")
_FILLED = 0.6


def ordered_rows(
    singles: Array, question: ParsedQuestion, fetch: Callable[[], Document]
) -> dict[str, Array]:
    """Mark rows from 0 to 1. Only those that fit the question's words best are put in order."""
    said, place = {word.folded for word in question.words}, question.intent.place
    tied = np.flatnonzero(singles >= singles.max() - 1e-6)
    first, last, numbered, by_date, by_number = np.zeros((5, len(singles)))
    first[tied[0]] = question.intent.first or bool(said & _MOST)
    last[tied[-1]] = bool(said & _LATEST)
    numbered[tied[place - 1 : place]] = place > 1
    when, size = (
        bool(said & a) - bool(said & b) for a, b in ((_LATEST, _EARLIEST), (_MOST, _LEAST))
    )
    if (when or size) and len(tables := fetch().tables) == 1:
        words, asking = word_table(), question.word_vectors[question.relational]
        for at, name in enumerate(tables[0].columns):
            cells = ["".join(tables[0].rows[row][at : at + 1]) for row in tied]
            label = words.vectors[[words.row(word) for word in split_words(name)]]
            if when:
                by_date[tied] += _greatest([when * _day(cell) for cell in cells])
            if size:
                fit = (label @ asking.T).max(initial=0)
                marked = fit * _greatest([size * _number(cell) for cell in cells])
                by_number[tied] = np.maximum(by_number[tied], marked)
    return {
        "first": first,
        "last": last,
        "numbered": numbered,
        "extreme date": by_date > 0,
        "extreme number": by_number,
    }


def _greatest(values: Sequence[float]) -> Array:
    """Mark none in a column that is mostly something else, or all one value."""
    known = np.array(values)[np.isfinite(values)]
    if len(known) < _FILLED * len(values) or known.min() == known.max():
        return np.zeros(len(values), bool)
    return np.asarray(np.array(values) == known.max())


def _number(cell: str) -> float:
    return float(found[1].replace(",", "")) if (found := _NUMBER.match(cell)) else np.nan


def _day(cell: str) -> float:
    """Return a date or a year as YYYYMMDD."""
    digits = find_date(cell.replace(" ,", ",")) or "".join(_YEAR.findall(cell)[:1])
    return float(digits.replace("-", "").ljust(8, "0")) if digits else np.nan
