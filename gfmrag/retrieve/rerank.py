"""Order the best hits again with the reader's model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gfmrag.graph.ragged import Array, top
from gfmrag.models.cross_encoder import PairScorer
from gfmrag.records import Hit, SearchResult
from gfmrag.retrieve.query.language import is_asked_in_english

READ, RERANKED = 8, 20
"""How many hits the reader reads, which with its sentences cost what a search's reranking does."""
_WEIGHT = 0.4
_REACH = 6.0


def rerank_result(result: SearchResult, question: str, model: PairScorer) -> SearchResult:
    """Leave the order as it is where the model does not know the question's language."""
    if not knows_language(model, question, best := result.hits[:RERANKED]):
        return result
    return replace(result, hits=reranked(result, passage_scores(question, best, model)))


def knows_language(model: PairScorer, question: str, hits: Sequence[Hit]) -> bool:
    return not model.english_only or is_asked_in_english(question, hits)


def passage_scores(question: str, hits: Sequence[Hit], model: PairScorer) -> Array:
    return model.score([(question, f"{hit.title}\n{hit.text}") for hit in hits])


def reranked(result: SearchResult, logits: Array) -> tuple[Hit, ...]:
    """Fuse the scorer's order with the model's logits, which are for the first of the hits.

    fused = log(score) + weight * max(logit - best logit, -reach)

    The model sees no link between documents, so it takes a second hop for irrelevant, and it was
    trained on prose. So the documents that the best path joins keep their places, as do tables
    and pictures. The others share out the remaining places, and those places' scores.
    """
    hits = list(result.hits)
    joined = [id_ for path in result.paths[:1] if len(path.documents) > 1 for id_ in path.documents]
    free = [
        at for at in range(len(logits)) if hits[at].kind == "text" and hits[at].id not in joined
    ]
    if free:
        fused = np.log([max(hits[at].score, 1e-9) for at in free])
        fused += _WEIGHT * np.maximum(logits[free] - logits[free].max(), -_REACH)
        for place, chosen in zip(free, top(fused, len(free)).tolist(), strict=True):
            hits[place] = replace(result.hits[free[chosen]], score=result.hits[place].score)
    return tuple(hits)
