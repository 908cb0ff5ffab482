"""Search for each lesson as `ask` would, and keep its candidates' features and grades."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from gfmrag.answer.reader.candidates import extents, find_candidates, model_pair
from gfmrag.answer.reader.choice import ReaderInput
from gfmrag.answer.reader.features import Features, with_model, word_features
from gfmrag.answer.reader.head import FINALISTS, Head
from gfmrag.answer.reader.passages import Passages
from gfmrag.answer.reader.sides import sides_of
from gfmrag.answer.reader.spans import span_passage, with_spans
from gfmrag.graph.ragged import Array
from gfmrag.models.cross_encoder import Pair, PairScorer
from gfmrag.models.span_model import Passage, SpanFinder
from gfmrag.records import Hit, SearchResult
from gfmrag.retrieve.rerank import READ
from gfmrag.retrieve.searcher import Searcher
from gfmrag.train.lessons import Lesson

_FLAT = 0.2
_WITHOUT_ANSWER = 0.25
_SMALL_INDEX = 1_000


@dataclass(frozen=True, slots=True)
class Example:
    """One reading of a question. Everything runs over its candidates."""

    features: Features
    grades: Array
    extents: Array
    pairs: list[Pair]
    read: list[Passage]

    def scored(self, words: Head, model: PairScorer) -> "Example":
        """Keep the shortlist, and add the cross-encoder's features."""
        kept = self._keeping(words.shortlist(self.features))
        return replace(kept, features=with_model(kept.features, model.score(kept.pairs)))

    def marked(self, head: Head, finder: SpanFinder) -> "Example":
        """Keep the finalists, and add the span model's features."""
        kept = self._keeping(head.shortlist(self.features, FINALISTS))
        return replace(kept, features=with_spans(kept.features, kept.read, finder.mark(kept.read)))

    def _keeping(self, kept: Array) -> "Example":
        features = {name: own[kept] for name, own in self.features.items()}
        pairs, read = [self.pairs[n] for n in kept], [self.read[n] for n in kept]
        return Example(features, self.grades[kept], self.extents[kept], pairs, read)


def make_examples(
    lessons: Sequence[Lesson], searcher: Searcher, model: PairScorer
) -> Iterator[Example]:
    """Some questions are searched flat, and some are asked again without their answer."""
    random = Random(0)
    for lesson in lessons:
        scorer, is_asked_again = "flat" if random.random() < _FLAT else "compact", random.random()
        result = next(searcher.search([lesson.question], 2 * READ, scorer))
        yield from _read(lesson, result, searcher, scorer, model)
        gold = [hit for hit in result.hits if any(place.is_in(hit) for place in lesson.places)]
        if gold and lesson.answer and is_asked_again < _WITHOUT_ANSWER and not lesson.is_comparison:
            yield from _read(lesson, *_without(gold, result, searcher, scorer), scorer, model)


def _without(
    gold: Sequence[Hit], result: SearchResult, searcher: Searcher, scorer: str
) -> tuple[SearchResult, Searcher]:
    """A large index takes too long to derive again, so there the hits alone lose the answer."""
    view, ids = searcher.view, {hit.id for hit in gold}
    if len(view.graph.rows) > _SMALL_INDEX:
        paths = tuple(path for path in result.paths if ids.isdisjoint(path.documents))
        hits = tuple(hit for hit in result.hits if hit.id not in ids)
        return replace(result, hits=hits, paths=paths), searcher
    rest = np.setdiff1d(np.arange(len(view.graph.rows)), view.numbers(ids))
    within = searcher.within(view.part(rest))
    return next(within.search([result.question], READ, scorer)), within


def _read(
    lesson: Lesson, result: SearchResult, searcher: Searcher, scorer: str, model: PairScorer
) -> Iterator[Example]:
    reading = ReaderInput(result, searcher.view, model, scorer == "compact")
    if not reading.hits:
        return
    whole = reading.passages(reading.question)
    readings: list[tuple[Lesson, Passages]] = [(lesson, whole)]
    if lesson.is_comparison:
        readings = [(Lesson(lesson.question), whole)]  # no one statement answers it
        for side, place in zip(sides_of(whole.asked), lesson.places, strict=False):
            readings.append((Lesson(side, (place,)), reading.passages(side)))
    for own, passages in readings:
        if candidates := find_candidates(passages, result.paths):
            yield Example(
                word_features(candidates, passages, reading.found),
                np.array([own.grade(each, passages) for each in candidates]),
                extents(candidates, passages),
                [model_pair(each, passages) for each in candidates],
                [span_passage(each, passages) for each in candidates],
            )
