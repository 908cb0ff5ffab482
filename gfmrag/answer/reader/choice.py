"""Choose among the candidates for one question."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import compress

import numpy as np

from gfmrag.answer.reader.asked import read_asked
from gfmrag.answer.reader.candidates import Candidate, extents, find_candidates, model_pair
from gfmrag.answer.reader.features import Features, Retrieved, with_model, word_features
from gfmrag.answer.reader.fitting import fitting
from gfmrag.answer.reader.head import FINALISTS, SHORTLIST, Head, Heads
from gfmrag.answer.reader.outdated import overtaken
from gfmrag.answer.reader.passages import Passages, strength
from gfmrag.answer.reader.siblings import is_about_sibling
from gfmrag.answer.reader.spans import span_passage, with_spans
from gfmrag.answer.reader.statements import spanning
from gfmrag.graph.ragged import Array
from gfmrag.models.cross_encoder import PairScorer
from gfmrag.models.span_model import Span, SpanFinder
from gfmrag.models.word_table import word_table
from gfmrag.records import SURE_ABOVE, Document, Hit, SearchResult
from gfmrag.retrieve.pixels import Look
from gfmrag.retrieve.query.language import is_asked_in_english
from gfmrag.retrieve.query.parsing import parse_question
from gfmrag.retrieve.query.spelling import corrected
from gfmrag.retrieve.rerank import READ, knows_language, passage_scores
from gfmrag.retrieve.scope import without_owner
from gfmrag.store.view import View

_NAMED = 0.99


@dataclass(frozen=True, slots=True)
class Choice:
    """`span` is what the span model marked in the candidate's statement, if it was asked.

    `earlier` is a statement that this one has overtaken.
    """

    candidate: Candidate
    confidence: float
    passages: Passages
    span: Span | None = None
    earlier: str = ""


class ReaderInput:
    """The best hits of one search, ready to be read for its question or for a side of that.

    Args:
        has_chances: whether the hits' scores are the compact scorer's.
        looks: by place among the hits, what a picture's pixels add to its words.
        finder: the span model, which knows only English.

    Attributes:
        model: None if it does not know the question's language. The words alone then decide.
    """

    def __init__(
        self,
        result: SearchResult,
        view: View,
        model: PairScorer,
        has_chances: bool,
        looks: Mapping[int, Look] | None = None,
        finder: SpanFinder | None = None,
    ) -> None:
        self.hits, self._looks = result.hits[:READ], looks or {}
        self._numbers = np.array([view.number(hit.id) for hit in self.hits], np.int64)
        self._view = view
        self._fetch: Callable[[int], Document] = cache(view.document)
        self.question = question = corrected(result.question, view, word_table()).text
        self.model = model if knows_language(model, question, self.hits) else None
        self.is_english = is_asked_in_english(question, self.hits)
        self._finder = finder if self.is_english else None
        scores = np.array([hit.score for hit in self.hits], np.float32)
        read = [_with_colour(hit, self._looks.get(at)) for at, hit in enumerate(self.hits)]
        logits = passage_scores(question, read, model) if self.model else 0 * scores
        unknown = len(result.unknown_names)
        self.found = Retrieved(scores, scores * has_chances, logits, result.paths, unknown)

    def passages(self, question: str) -> Passages:
        parse = partial(parse_question, graph=self._view.graph, table=word_table())
        parsed = parse(question)
        if (unowned := without_owner(parsed, self._numbers, self._view)) != question:
            parsed = parse(unowned)
        return Passages(read_asked(parsed), self._numbers, self._view, self._fetch, self._looks)

    def choose(self, passages: Passages, heads: Heads, shortlist: int = SHORTLIST) -> Choice | None:
        """Return None if there is nothing to quote."""
        if not (candidates := find_candidates(passages, self.found.paths)):
            return None
        features, head = word_features(candidates, passages, self.found), heads.foreign
        if (fits := fitting(candidates, passages)).any():
            candidates, features = _keeping(np.flatnonzero(fits), candidates, features)
        finder = self._finder if self.model else None
        if self.model:
            candidates, features = _shortlisted(heads.words, candidates, features, shortlist)
            logits = self.model.score([model_pair(each, passages) for each in candidates])
            features, head = with_model(features, logits), heads.model
        if finder:
            candidates, features = _shortlisted(
                head, candidates, features, min(FINALISTS, shortlist)
            )
            spans = finder.mark(read := [span_passage(each, passages) for each in candidates])
            features, head = with_spans(features, read, spans), heads.spans
            stale = overtaken(candidates, features, spans, passages)
            current = np.flatnonzero(~stale.any(1))
            earlier = [[*compress(candidates, stale[:, at])] for at in current]
            candidates, features = _keeping(current, candidates, features)
            spans = [spans[at] for at in current]
        chosen, evidence = head.weigh(features, extents(candidates, passages))
        best = _joined([candidates[at] for at in chosen], passages)
        is_void = not (passages.asked.weights.any() and fits.any()) or is_about_sibling(
            best, passages
        )
        chance = 0.0 if is_void else min(head.confidence(evidence), _chance_of_look(best, passages))
        if not finder:
            return Choice(best, chance, passages)
        is_joined = best is not candidates[chosen[0]]
        span = finder.mark([span_passage(best, passages)])[0] if is_joined else spans[chosen[0]]
        if before := earlier[chosen[0]]:
            return Choice(best, min(chance, SURE_ABOVE), passages, span, before[0].statement.text)
        return Choice(best, chance, passages, span)


def _shortlisted(
    head: Head, candidates: Sequence[Candidate], features: Features, size: int
) -> tuple[list[Candidate], Features]:
    return _keeping(head.shortlist(features, size), candidates, features)


def _keeping(
    kept: Array, candidates: Sequence[Candidate], features: Features
) -> tuple[list[Candidate], Features]:
    return [candidates[at] for at in kept], {name: own[kept] for name, own in features.items()}


def _with_colour(hit: Hit, look: Look | None) -> Hit:
    return replace(hit, text=f"{hit.text}. {look.sentence}") if look and look.colour else hit


def _chance_of_look(candidate: Candidate, passages: Passages) -> float:
    """What a model saw is no surer than it says, and the question must single the picture out."""
    if not (look := (statement := candidate.statement).look):
        return 1.0
    names = np.maximum(strength(statement.frame), candidate.approach.covered)[
        passages.asked.is_name
    ]
    return look.confidence * (float((names > _NAMED).all()) if len(names) else look.share)


def _joined(chosen: Sequence[Candidate], passages: Passages) -> Candidate:
    """Make one statement of neighbours. It keeps the hops of the best, which comes first."""
    if len(chosen) == 1 or chosen[0].statement.look:
        return chosen[0]
    first = min((each.statement for each in chosen), key=lambda each: each.spans.start)
    spans = range(first.spans.start, max(each.statement.spans.stop for each in chosen))
    return replace(chosen[0], statement=spanning(first, spans, passages))
