"""Tell which rows of a table a question picks by their order: the last, the tenth, the largest."""

from collections.abc import Sequence

import numpy as np
import regex

from gfmrag.graph.ragged import Array
from gfmrag.models.word_table import word_table
from gfmrag.records import Table
from gfmrag.retrieve.evidence import KIN
from gfmrag.retrieve.query.parsing import ParsedQuestion
from gfmrag.text.values import Value, typed
from gfmrag.text.words import split_words

_MOST, _LEAST, _LATEST, _EARLIEST = (
    frozenset(words.split())
    for words in (
        "most highest largest biggest greatest longest tallest heaviest maximum",
        "least fewest lowest smallest shortest lightest minimum",
        "last latest newest recent recently youngest final",
        "first earliest oldest",
    )
)
_TOTAL = regex.compile(r"(?i)\W*(?:grand |sub-?)?(?:totals?|sum|average)\W*")
_YEARS = range(1500, 2100)
ORDERS = ("first", "last", "numbered", "extreme date", "extreme number")


def asks_for_order(question: ParsedQuestion) -> bool:
    said, intent = {word.folded for word in question.words}, question.intent
    return bool(intent.first or intent.place or said & (_MOST | _LEAST | _LATEST | _EARLIEST))


def ordered_rows(singles: Array, question: ParsedQuestion, table: Table) -> Array:
    """Return (`ORDERS`, rows), from 0 to 1. Only the rows that best fit the words are ordered."""
    said, place = {word.folded for word in question.words}, max(question.intent.place, 1)
    first, last, numbered, by_date, by_number = marks = np.zeros((len(ORDERS), len(singles)))
    singles = np.where([any(map(_TOTAL.fullmatch, row[:2])) for row in table.rows], -1, singles)
    tied = np.flatnonzero(singles >= singles.max() - 1e-6)
    when = bool(said & _LATEST) - bool(said & _EARLIEST)
    size = bool(said & _MOST) - bool(said & _LEAST)
    words, asking = word_table(), question.word_vectors[question.relational]
    for at, name in enumerate(table.columns if when or size else ()):
        column = typed(["".join(table.rows[row][at : at + 1]).replace(" ,", ",") for row in tied])
        are_years = all(value is None or value in _YEARS for value in column.values)
        if when and (column.kind == "date" or are_years):
            by_date[tied] = np.maximum(by_date[tied], _nth(column.values, when * place))
        if size and column.kind in ("number", "time"):
            label = words.vectors[[words.row(word) for word in split_words(name)]]
            marked = (label @ asking.T).max(initial=0) * _nth(column.values, size * place)
            by_number[tied] = np.maximum(by_number[tied], marked)
    if by_number.max() < KIN:  # with no column to go by, a table is often in order already
        first[tied[0]] = place == 1 and (question.intent.first or size > 0)
        last[tied[-1]] = place == 1 and when > 0
        numbered[tied[place - 1 : place]] = place > 1
    return marks


def _nth(values: Sequence[Value], place: int) -> Array:
    """Mark the greatest for 1, the second least for -2, and so on; or none if all are equal."""
    ordered = sorted({value for value in values if value is not None}, reverse=place > 0)
    wanted = ordered[abs(place) - 1 : abs(place)] if len(ordered) > 1 else []
    return np.array([value in wanted for value in values])
