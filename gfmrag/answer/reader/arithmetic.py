"""Tell a question that takes work on many rows from one that a cell answers."""

import numpy as np
import regex

from gfmrag.answer.reader.candidates import Candidate
from gfmrag.answer.reader.passages import Passages
from gfmrag.graph.dual import Mark
from gfmrag.retrieve.evidence import KIN
from gfmrag.text.words import split_words

_NEARLY = 0.3
_AMOUNT = regex.compile(r"(?i)\bhow (?:much|many)\b")


def needs_arithmetic(best: Candidate, passages: Passages) -> bool:
    """Tell whether the best candidate is a cell that can be right only by chance.

    "Which has the highest total?" matches every row, so some cell always looks like its answer.
    A word that the table has itself, as in "First lit" or "Total revenue", asks for nothing.
    """
    asked, statement, span = passages.asked, best.statement, best.approach.span
    if statement.column is None:
        return False
    unstated = np.maximum(statement.own, statement.frame) < KIN
    is_number = statement.text.lstrip("~≈<>$€£(-− ")[:1].isdigit()
    if (unstated & asked.neighbours).any() or (asked.counts and not is_number):
        return True
    if is_number and _AMOUNT.search(asked.parsed.text) and _is_one_of_several(best, passages):
        return True
    evidence = passages.evidence
    is_named = bool(best.approach.hops and asked.is_name.any()) or any(
        evidence.mentions["marks"][at] & (Mark.CELL | Mark.NAME)
        and evidence.said[at]
        and _is_alone(at, passages)
        for at in passages.mentions(span)
    )
    return not is_named and bool((unstated & (asked.extremes | asked.aggregates)).any())


def _is_one_of_several(best: Candidate, passages: Passages) -> bool:
    """Tell whether other rows of its table fit all that its own does, and hold other amounts."""
    span, column = best.approach.span, best.statement.column
    owner = passages.owner(span)
    rows = np.flatnonzero(passages.is_row & (passages.evidence.span_owner == owner))
    every = [
        dict(zip(table.columns, row, strict=False))
        for table in passages.documents[owner].tables
        for row in table.rows
    ]
    held = passages.own[rows] >= KIN
    own = passages.own[span] >= KIN
    # A word that comes near, as "Mar" does to "March", may be what singles the row out.
    as_near = (passages.own[rows] >= passages.own[span] - _NEARLY).all(1)
    fitting = np.flatnonzero(held[:, own].all(1) & as_near)
    # Terms do not tell "Room A" from "Room B", or "Bolt" from "Bolt washer".
    question = f" {_plain(passages.asked.parsed.text)} "
    spelt = {
        k: v for k, v in every[rows.searchsorted(span)].items() if f" {_plain(v)} " in question
    }
    amounts = {every[at].get(column or "") for at in fitting if spelt.items() <= every[at].items()}
    return bool(own.any() and not best.approach.hops and len(amounts) > 1)


def _plain(text: str) -> str:
    return " ".join(word.folded for word in split_words(text))


def _is_alone(mention: int, passages: Passages) -> bool:
    """Tell whether no other row that was read has this name."""
    evidence = passages.evidence
    spans = evidence.mention_span[
        evidence.mentions["entity"] == evidence.mentions["entity"][mention]
    ]
    sources = [
        passages.documents[passages.owner(u)].source for u in set(spans) if passages.is_row[u]
    ]
    own = passages.documents[passages.owner(evidence.mention_span[mention])].source
    return sources.count(own) == 1
