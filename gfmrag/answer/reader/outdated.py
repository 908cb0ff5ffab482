"""Tell the candidates that a later document has overtaken, as when a date is moved."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import regex

from gfmrag.answer.reader.candidates import Candidate
from gfmrag.answer.reader.features import Features
from gfmrag.answer.reader.head import MODEL_SCORE, SPAN_SCORE
from gfmrag.answer.reader.passages import Passages
from gfmrag.graph.ragged import Array
from gfmrag.models.span_model import Span
from gfmrag.text.words import split_words, terms_of

_PRESENT = regex.compile(r"(?i)\b(?:is|are|does|do|will|(?:what|who|when|where)['’]s)\b")
_PAST = regex.compile(r"(?i)\b(?:was|were|did|had)\b")
_NOT_SO_NOW = regex.compile(
    r"(?i)\b(?:(?:was|were|had)(?! (?:been )?(?:moved|changed|postponed|put back|raised|cut) to)"
    r"|used to|last (?:year|time)|original\w*|previous\w*|former\w*|(?<!, )not|\w+n['’]t|if"
    r"|unless|would|might|could|(?-i:may)|propos\w+|suggest\w+|want\w*|reject\w+)\b"
)
_CHANGE = terms_of("now new moved changed postponed delayed raised cut instead revised agreed due")
_SURE, _AS_RELEVANT, _AS_COMPLETE = 0.5, 0.15, 0.01
"""On the features' scales: the least span odds, and how far the later one may fall behind."""


def overtaken(
    candidates: Sequence[Candidate], features: Features, spans: Sequence[Span], passages: Passages
) -> Array:
    """Return, for each pair, whether the second is later, answers as well and says otherwise.

    The models see no dates, so to them an old plan is as good as the new. Only a question about
    the present is concerned, and what is told as past, denied or only possible overtakes nothing.
    """
    parsed = passages.asked.parsed
    is_present = _PRESENT.search(parsed.text) and not _PAST.search(parsed.text)
    if parsed.time.period or parsed.time.earlier or not is_present:
        return np.zeros((len(candidates),) * 2, bool)
    days = passages.places["day"][[passages.owner(c.statement.spans.start) for c in candidates]]
    values = [
        terms_of(each.statement.text[span.start : span.end])
        for each, span in zip(candidates, spans, strict=True)
    ]
    overtakes = np.array([[not (old <= new or new <= old) for new in values] for old in values])
    overtakes &= (days[:, None] > 0) & (days > days[:, None]) & (features[SPAN_SCORE] >= _SURE)
    overtakes &= [not _NOT_SO_NOW.search(each.statement.text) for each in candidates]
    others = [
        _qualifiers(c.statement.text, passages) - v for c, v in zip(candidates, values, strict=True)
    ]
    overtakes &= np.array([[new <= old | _CHANGE for new in others] for old in others])
    overtakes &= features["hops: any"] == features["hops: any"][:, None]
    for name, slack in (MODEL_SCORE, _AS_RELEVANT), ("covers: in all", _AS_COMPLETE):
        overtakes &= features[name] >= features[name][:, None] - slack
    return overtakes


def _qualifiers(text: str, passages: Passages) -> frozenset[int]:
    """Return the terms next to the question's, which make "launch party" other than "launch"."""
    asked = set(passages.asked.keys.tolist())
    pairs = ({one.term, other.term} for one, other in pairwise(split_words(text)))
    return frozenset(term for pair in pairs if pair & asked for term in pair - asked - {0})
