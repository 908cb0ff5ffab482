"""Order the best hits again with the reader's model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gfmrag.graph.ragged import Array
from gfmrag.models.cross_encoder import PairScorer
from gfmrag.models.word_table import word_table
from gfmrag.records import Hit, SearchResult
from gfmrag.retrieve.intent import is_english
from gfmrag.retrieve.spelling import corrected
from gfmrag.store.view import View
from gfmrag.text.words import split_words, terms_of

RERANKED = 10
_WEIGHT = 0.5
_TEMPERATURE = 2.0
_SAMPLED = 3
_STOP_WORDS = 0.15
"""At least this share of English prose is stop words."""


def rerank_result(result: SearchResult, view: View, model: PairScorer) -> SearchResult:
    """Leave the order as it is where the model does not know the question's language."""
    question, best = corrected(result.question, view, word_table()).text, result.hits[:RERANKED]
    if not knows_language(model, question, best):
        return result
    return replace(result, hits=reranked(result.hits, passage_scores(question, best, model)))


def knows_language(model: PairScorer, question: str, hits: Sequence[Hit]) -> bool:
    """A few rare words do not look English, but are if English documents have them."""
    words, table = split_words(question), word_table()
    is_latin = all(word.folded.isascii() for word in words if word.lower or not word.capital)
    if not model.english_only or (is_latin and is_english(words, table)):
        return True
    found = split_words(" ".join(hit.text for hit in hits[:_SAMPLED]))
    is_held = terms_of(question) <= {word.term for word in found}
    return is_held and sum(not word.term for word in found) > _STOP_WORDS * len(found)


def passage_scores(question: str, hits: Sequence[Hit], model: PairScorer) -> Array:
    return model.score([(question, f"{hit.title}\n{hit.text}") for hit in hits])


def reranked(hits: Sequence[Hit], logits: Array) -> tuple[Hit, ...]:
    """Fuse the scorer's order with the model's logits for the first of the hits.

    fused = (score / best score + w exp((logit - best logit) / t)) / (1 + w)

    The model only promotes. It sees no link between documents, so it takes a second hop for
    irrelevant, and a hit that the graph is sure of must not fall for that.
    """
    if not len(logits):
        return tuple(hits)
    fused = np.array([hit.score for hit in hits]) / max(hits[0].score, 1e-9)
    fused[: len(logits)] += _WEIGHT * np.exp((logits - logits.max()) / _TEMPERATURE)
    order = np.argsort(-fused, kind="stable").tolist()
    return tuple(replace(hits[at], score=float(fused[at]) / (1 + _WEIGHT)) for at in order)
