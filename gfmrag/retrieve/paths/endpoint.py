"""Choose where a path ends inside its last document: the span, and the mention, that answer."""

import numpy as np
import regex

from gfmrag.graph.dual import DualGraph, Mark, SpanKind
from gfmrag.graph.ragged import Array, find, group_max
from gfmrag.retrieve.evidence import Evidence
from gfmrag.retrieve.query.parsing import ParsedQuestion

ASKS_FOR_VALUE = regex.compile(
    r"\b(?:when|how (?:many|much|long|old|far|deep|tall|high)|year|date|day)\b", regex.IGNORECASE
)
ASKS_FOR_NAME = regex.compile(r"\b(?:who|whom|whose|where|place)\b", regex.IGNORECASE)
_SURE_FIT = 0.4
_UNSAID, _COVER, _FIT, _TYPE, _EARLY = 3.3, 0.9, 0.9, 1.5, 1.4
"""A span's weights, fitted to the sentences that hold the training questions' answers."""
_SCRAP, _SCRAP_TERMS = 2, 2
"""What a span loses if it is so few words and adds none that was asked for, as in code."""


def choose_endpoint(
    evidence: Evidence,
    owner: int,
    entry: int | None,
    said: int,
    passed: set[int],
    question: ParsedQuestion,
    graph: DualGraph,
) -> tuple[int, int | None]:
    """Return the answering span, and the answering mention in it if one stands out.

    Args:
        owner: the document, and `entry` the mention by which the path enters it, as positions
            in the evidence.
        said: the question's terms that earlier steps account for, as bits.
        passed: the entities on the path, which cannot be the answer.
    """
    first, stop = evidence.span_starts[owner : owner + 2]
    low, high = evidence.mention_span.searchsorted([first, stop])
    mentions, span_of = evidence.mentions[low:high], evidence.mention_span[low:high] - first
    new = _is_news(mentions, passed, question, graph)
    wanted = new & _is_wanted(mentions["marks"], question.text)
    in_text = span_of > 0
    fit = (new & in_text) * evidence.fit[low:high]

    said |= int(evidence.held[first])
    unsaid = question.soft_weights * (said >> np.arange(len(question.terms)) & 1 == 0)
    unsaid /= max(unsaid.sum(), 0.2)
    kinds, size = evidence.spans["kind"][first:stop], stop - first
    is_row = kinds == SpanKind.ROW
    score = _UNSAID * evidence.soft[first:stop] @ unsaid + _COVER * evidence.cover[first:stop]
    score += _FIT * group_max(span_of, fit, size) + _TYPE * group_max(
        span_of, wanted & in_text, size
    )
    score += _EARLY * ~is_row / np.maximum(np.arange(size), 1)
    is_short = ~is_row & (evidence.span_sizes[first:stop] <= _SCRAP_TERMS)
    score -= _SCRAP * (is_short & (evidence.held[first:stop] & ~said == 0))
    # The title and the header answer only where there is nothing else, and a triple never does.
    score -= (
        300 * (kinds >= SpanKind.TRIPLE)
        + 200 * (kinds == SpanKind.TITLE)
        + 100 * (kinds == SpanKind.HEADER)
    )
    span = int(score.argmax())
    by_name = entry is not None and not evidence.mentions["marks"][entry] & Mark.LOCAL
    if by_name and is_row[evidence.mention_span[entry] - first]:
        span = int(evidence.mention_span[entry] - first)

    own = slice(*span_of.searchsorted([span, span + 1]))
    return first + span, _standing_out(evidence, low + own.start, new[own], wanted[own])


def answering_mention(
    evidence: Evidence, span: int, passed: set[int], question: ParsedQuestion, graph: DualGraph
) -> int | None:
    """Return the mention in a span that stands out as the answer, if one does."""
    low, high = evidence.mention_span.searchsorted([span, span + 1]).tolist()
    mentions = evidence.mentions[low:high]
    eligible = _is_news(mentions, passed, question, graph)
    wanted = eligible & _is_wanted(mentions["marks"], question.text)
    return _standing_out(evidence, low, eligible, wanted)


def _standing_out(evidence: Evidence, low: int, eligible: Array, wanted: Array) -> int | None:
    """The masks are of one span's mentions, of which `low` is the first."""
    high = low + len(eligible)
    mentions = evidence.mentions[low:high]
    if typed := wanted.sum():
        eligible = wanted
    worth = eligible * (0.01 + evidence.fit[low:high] + (mentions["marks"] & Mark.CELL > 0) / 20)
    if typed == 1 or worth.max(initial=0) > _SURE_FIT - 0.2 * (typed > 0):
        return int(low + worth.argmax())
    return None


def _is_news(
    mentions: Array, passed: set[int], question: ParsedQuestion, graph: DualGraph
) -> Array:
    """Tell which mentions say something that neither the question nor the path has."""
    terms, owner = graph.macro.entity_terms.take(mentions["entity"])
    unasked = np.bincount(owner, find(np.sort(question.terms), terms) < 0, len(mentions)) > 0
    plain = mentions["marks"] & (Mark.SUBJECT | Mark.NESTED | Mark.DOUBTFUL | Mark.LINK) == 0
    plain &= mentions["marks"] != 0  # a mere phrase says less than its whole caption
    for entity in passed:
        plain &= mentions["entity"] != entity
    return np.asarray(unasked & plain)


def _is_wanted(marks: Array, question: str) -> Array:
    """Tell which mentions are of the type that an English question word calls for."""
    if ASKS_FOR_VALUE.search(question):
        return marks & Mark.VALUE > 0
    is_name: Array = marks & (Mark.NAME | Mark.VALUE) == Mark.NAME
    return is_name & bool(ASKS_FOR_NAME.search(question))
