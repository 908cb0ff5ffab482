"""Have the span model mark each finalist's answer, and describe what it found."""

from collections.abc import Sequence

import numpy as np

from gfmrag.answer.reader.candidates import Candidate, model_pair
from gfmrag.answer.reader.features import DATE, NUMBER, Features
from gfmrag.answer.reader.head import SPAN_SCORE
from gfmrag.answer.reader.passages import Passages
from gfmrag.answer.reader.statements import heading
from gfmrag.models.span_model import Passage, Span
from gfmrag.text.words import split_words, terms_of

_ODDS = 10.0
_FEW_WORDS = 10
_LEAST_ODDS, _LEAST_SHARE = -6.0, 0.4


def span_passage(candidate: Candidate, passages: Passages) -> Passage:
    """Unlike the cross-encoder, this model can be given context without crediting the text."""
    statement = candidate.statement
    question, said = model_pair(candidate, passages)
    if statement.column is not None or statement.subject or not statement.context:
        return Passage(question, said.removesuffix(statement.text), statement.text)
    title = heading(passages.documents[passages.owner(statement.spans.start)])
    return Passage(question, f"{title}: " * bool(title) + f"{statement.context} ", statement.text)


def with_spans(features: Features, read: Sequence[Passage], spans: Sequence[Span]) -> Features:
    odds, share, before = (np.array(each, np.float32) for each in [*zip(*spans, strict=True)][2:])
    odds, before = odds.clip(-20, 20) / _ODDS, before.clip(-20, 20) / _ODDS
    marked = [each.text[span.start : span.end] for each, span in zip(read, spans, strict=True)]
    terms = [*map(terms_of, marked)]
    is_new = np.array(
        [bool(own - terms_of(r.question)) for own, r in zip(terms, read, strict=True)]
    )
    agrees = np.array([[bool(one & other) for other in terms] for one in terms])
    is_other = np.array([[one.text != other.text for other in read] for one in read])
    is_cell, has_hops = features["cell"], features["hops: any"]
    is_typed = [
        features[f"question: wants {name}"] * [bool(pattern.search(each)) for each in marked]
        for name, pattern in (("date", DATE), ("number", NUMBER))
    ]
    columns = {
        SPAN_SCORE: odds,
        "span: below best": odds - odds.max(),
        "span: above best alone": odds - odds[has_hops == 0].max(initial=-2),
        "span: best": np.full(len(odds), odds.max()),
        "span: is there": np.tanh(3 * odds),
        "span: share": share,
        "span: lies before": (before - odds).clip(0),
        "span: with what is before": np.maximum(odds, before),
        "span: is new": is_new * np.maximum(odds + 1, 0),
        "span: words": np.log1p([len(split_words(each)) for each in marked]),
        "span: agreed elsewhere": ((agrees & is_other) * (odds + 1).clip(0)).max(1),
        "span: disputed elsewhere": ((~agrees & is_other) * odds.clip(0)).max(1),
        "span: of the kind wanted": np.maximum(*is_typed),
        "span: in a cell": odds * is_cell,
        "span: after hops": odds * has_hops,
        "span: for a reason": odds * features["question: wants reason"],
        "span: for no question word": odds * (1 - features["question: wants anything"]),
    }
    return features | {name: np.asarray(own, np.float32) for name, own in columns.items()}


def few_words(text: str, span: Span, is_cell: bool, must_guess: bool) -> str | None:
    """Return the words of a quotation that answer, if they are few and the model is sure."""
    if is_cell and len(split_words(text)) <= _FEW_WORDS:
        return text
    marked = text[span.start : span.end].strip()
    is_sure = must_guess or (span.odds >= _LEAST_ODDS and span.share >= _LEAST_SHARE)
    return marked if is_sure and 0 < len(split_words(marked)) <= _FEW_WORDS else None
