"""Choose among the candidates for one question."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from gfmrag.answer.reader.asked import read_asked
from gfmrag.answer.reader.candidates import Candidate, find_candidates, model_pair
from gfmrag.answer.reader.features import Retrieved, places, with_model, word_features
from gfmrag.answer.reader.head import Heads
from gfmrag.answer.reader.passages import Passages
from gfmrag.graph.ragged import Array, top
from gfmrag.models.cross_encoder import PairScorer
from gfmrag.models.word_table import word_table
from gfmrag.records import Document, Hit, SearchResult
from gfmrag.retrieve.question import parse_question
from gfmrag.retrieve.rerank import RERANKED
from gfmrag.retrieve.spelling import corrected
from gfmrag.store.view import View

SHORTLIST = 12


@dataclass(frozen=True, slots=True)
class Choice:
    candidate: Candidate
    confidence: float
    passages: Passages


class Reading:
    """The best hits of one search, ready to be read for its question or for a part of that.

    Args:
        has_chances: whether the hits' scores are the compact scorer's.
    """

    def __init__(self, result: SearchResult, view: View, has_chances: bool) -> None:
        numbers = {hit: view.number(hit.id) for hit in result.hits[:RERANKED]}
        self.hits: list[Hit] = [hit for hit, number in numbers.items() if number is not None]
        self._numbers = np.array([numbers[hit] for hit in self.hits], np.int64)
        self.question = corrected(result.question, view, word_table()).text
        self._view = view
        self._fetch: Callable[[int], Document] = cache(view.document)
        scores = np.array([hit.score for hit in self.hits], np.float32)
        self.found = Retrieved(
            scores, scores * has_chances, result.paths, len(result.unknown_names)
        )

    def passages(self, question: str) -> Passages:
        asked = read_asked(parse_question(question, self._view.graph, word_table()))
        return Passages(asked, self._numbers, self._view, self._fetch)

    def choose(
        self, passages: Passages, heads: Heads, model: PairScorer | None, by_passage: Array
    ) -> Choice | None:
        """With no `model`, the words alone decide. None means that there is nothing to quote."""
        if not (candidates := find_candidates(passages, self.found.paths)):
            return None
        features, head = word_features(candidates, passages, self.found), heads.foreign
        if model:
            kept = top(heads.words.logits(features), SHORTLIST).tolist()
            candidates, head = [candidates[at] for at in kept], heads.model
            by_statement = model.score([model_pair(each, passages) for each in candidates])
            features = {name: own[kept] for name, own in features.items()}
            features = with_model(features, by_statement, by_passage, places(candidates, passages))
        best, confidence = head.choose(features, groups_of(candidates))
        return Choice(candidates[best], confidence, passages)


def groups_of(candidates: Sequence[Candidate]) -> Array:
    """Number the candidates by their statements."""
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(id(each.statement), len(numbers)) for each in candidates])
