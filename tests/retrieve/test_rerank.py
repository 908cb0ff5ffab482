import numpy as np
import pytest

from gfmrag import Chain, Hit, SearchResult, Step
from gfmrag.retrieve.rerank import reranked


def result(kinds, scores, joined=()):
    hits = tuple(
        Hit(str(n), score, kind, "", "", "", None, None, ())
        for n, (kind, score) in enumerate(zip(kinds, scores, strict=True))
    )
    steps = tuple(Step("", "", "", str(n), "text", "", "", None) for n in joined)
    return SearchResult("", hits, (Chain(1, steps),))


@pytest.mark.parametrize(
    ("kinds", "joined", "order"),
    [
        (["text"] * 4, [0], "2013"),
        (["text"] * 4, [0, 1], "0123"),
        (["text", "image", "text", "text"], [], "2103"),
    ],
)
def test_the_model_moves_only_passages_that_no_path_joins(kinds, joined, order):
    scores = [0.5, 0.4, 0.3, 0.2]
    hits = reranked(result(kinds, scores, joined), np.array([0, -9, 8]))
    assert ("".join(hit.id for hit in hits), [hit.score for hit in hits]) == (order, scores)


def test_a_hit_that_the_scorer_is_sure_of_stays_first():
    hits = reranked(result(["text"] * 2, [0.9, 0.05]), np.array([-11, 9]))
    assert hits[0].id == "0"


def test_reranking_lifts_the_passage_that_answers(index, write):
    write("in/a.txt", "A long queue will take its turn at the kiln, which is cool with us.")
    write("in/b.txt", "The kiln needs two days before it is cold.")
    index.add("in")
    first = [
        index.search("How long does the kiln take to cool?", 1, scorer="flat", rerank=on)
        .hits[0]
        .source
        for on in (False, True)
    ]
    assert first == ["in/a.txt", "in/b.txt"]
