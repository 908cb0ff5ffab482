"""Tell a question that takes work on many rows from one that a cell answers."""

import numpy as np

from gfmrag.answer.reader.candidates import Candidate
from gfmrag.answer.reader.passages import Passages
from gfmrag.graph.dual import Mark
from gfmrag.retrieve.evidence import KIN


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
    evidence = passages.evidence
    is_named = bool(best.approach.hops and asked.is_name.any()) or any(
        evidence.mentions["marks"][at] & (Mark.CELL | Mark.NAME)
        and evidence.said[at]
        and _is_alone(at, passages)
        for at in passages.mentions(span)
    )
    return not is_named and bool((unstated & (asked.extremes | asked.aggregates)).any())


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
