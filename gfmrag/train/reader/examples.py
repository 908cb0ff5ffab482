"""Search for each lesson as `ask` would, and keep its candidates' features and grades."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path
from random import Random

import numpy as np

from gfmrag.answer.reader.candidates import extents, find_candidates, model_pair
from gfmrag.answer.reader.choice import ReaderInput
from gfmrag.answer.reader.features import Features, with_model, word_features
from gfmrag.answer.reader.head import Head
from gfmrag.answer.reader.passages import Passages
from gfmrag.answer.reader.sides import sides_of
from gfmrag.graph.ragged import Array
from gfmrag.models.cross_encoder import Pair, PairScorer
from gfmrag.records import Hit, SearchResult
from gfmrag.retrieve.filtering import subgraph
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

    def scored(self, words: Head, model: PairScorer) -> "Example":
        """Keep the shortlist, and add the model's features."""
        kept = words.shortlist(self.features)
        pairs, features = (
            [self.pairs[n] for n in kept],
            {k: v[kept] for k, v in self.features.items()},
        )
        features = with_model(features, model.score(pairs))
        return Example(features, self.grades[kept], self.extents[kept], pairs)


class CachedScorer:
    """Keeps a model's scores in a file, since most of them outlast a change of features."""

    def __init__(self, model: PairScorer, path: Path) -> None:
        self.english_only, self._model = model.english_only, model
        self._scores = sqlite3.connect(path, timeout=600)
        self._scores.execute(
            "CREATE TABLE IF NOT EXISTS scores (pair BLOB PRIMARY KEY, logit REAL)"
        )
        self._scores.execute("PRAGMA synchronous = OFF")

    def score(self, pairs: Sequence[Pair]) -> Array:
        keys = [blake2b(repr(pair).encode(), digest_size=12).digest() for pair in pairs]
        query = f"SELECT * FROM scores WHERE pair IN ({', '.join('?' * len(keys))})"
        known = dict(self._scores.execute(query, keys))
        if new := {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in known}:
            scored = list(zip(new, self._model.score([*new.values()]).tolist(), strict=True))
            with self._scores:
                self._scores.executemany("REPLACE INTO scores VALUES (?, ?)", scored)
            known.update(scored)
        return np.array([known[key] for key in keys], np.float32)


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
    within = searcher.within(view.part(subgraph(view, rest)))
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
            )
