import numpy as np
import pytest

from gfmrag import Chain, Step
from gfmrag.graph.entities import EntityGraph
from gfmrag.retrieve.foundation.rankers import Ranker, fuse
from gfmrag.retrieve.paths.links import link_documents
from gfmrag.text.words import key_of

GRAPH = EntityGraph.of(
    [("a", "r", "b"), ("c", "r", "d"), ("d", "r", "e")],
    {"one": "ab", "two": "bc", "none": "", "photo": "bd", "sketch": "d"},
    ["photo", "sketch"],
)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("simple", [3, 2, 0, 7, 3]),
        ("idf", [1, 0, 0, 5.5, 1.5]),
        ("topk", [1, 1, 0, 2, 1]),
        ("idf_topk", [0.5, 0.5, 0, 1.5, 0.5]),
    ],
)
def test_rankers_count_frequency_within_each_branch(name, expected):
    assert Ranker(GRAPH, name, 2).scores(np.array([-1.0, 4, -2, 3, 0])).tolist() == expected


def test_seeds_weigh_by_rarity():
    assert GRAPH.seeds([4, 3, 1, 0, 1]).weights.tolist() == [1, 0.5, 0.5, 0]
    assert GRAPH.seeds([4, 1], weighted=False).weights.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("micro", "image"),
    [
        (None, [0, 0, 0, 1, 0.5]),
        ({}, [0, 0, 0, 0.25, 0.125]),
        ({4: 0.3}, [0, 0, 0, 0.25, 1]),
        ({0: 3, 3: 1, 4: 2}, [1, 0, 0, 0, 0.5]),
    ],
)
def test_micro_scores_take_over_the_image_branch(micro, image):
    fused = fuse(np.array([4.0, 2, 0, 6, 3]), GRAPH.is_picture, micro, 0.25)
    assert [each.tolist() for each in fused] == [[1, 0.5, 0, 0, 0], image]


def chain(score, *parts):
    hops = zip(parts[::2], parts[1::2], parts[2::2], strict=False)
    return Chain(score, tuple(Step(*hop, "", "text", None, "", None) for hop in hops))


def test_documents_are_linked_by_hops_windows_and_equivalent_names():
    held = {id_: set(map(key_of, names)) for id_, names in {"x": "b", "y": "c", "z": "d"}.items()}
    links = link_documents([chain(0.8, "b", "made", "c", "owns", "d")], held)
    assert [(link.documents, link.score) for link in links] == [
        (("x", "y"), 0.4),
        (("y", "z"), 0.4),
        (("x", "z"), pytest.approx(0.16)),
    ]
    assert links[2].hops[0].relation == "made => owns"
    (link,) = link_documents([chain(1, "b", "made", "e"), chain(1, "e", "equivalent", "d")], held)
    assert (link.documents, link.score) == (("x", "z"), 1)
