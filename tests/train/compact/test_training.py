from pathlib import Path

import numpy as np
import pytest

from gfmrag.gnn.compact.network import CompactScorer
from gfmrag.records import no_progress
from gfmrag.retrieve.searcher import Searcher
from gfmrag.train.compact.recipe import Ingredient
from gfmrag.train.generate import generate_questions

KINDS = {
    "passage": ["text"],
    "row": ["table"],
    "row bridge": ["table", "image"],
    "picture": ["image"],
    "picture pair": ["image", "image"],
}


@pytest.fixture
def view(index, store, root):
    index.add(root / "data/example")
    with store.read() as opened:
        yield opened


def test_generated_questions_are_seeded_and_have_the_gold_of_their_kind(view):
    counts = dict.fromkeys(KINDS, 5)
    questions = generate_questions(view, counts, seed=1)
    assert questions == generate_questions(view, counts, 1) != generate_questions(view, counts, 2)
    kinds = {id_: view.document(number).kind for number, id_ in enumerate(view.ids())}
    assert [[kinds[id_] for id_ in q.supporting] for q in questions] == [
        gold for gold in KINDS.values() for _ in range(5)
    ]


def test_generated_chains_follow_the_names_in_one_row(view):
    chains = {q.supporting for q in generate_questions(view, {"passage chain": 60}, seed=0)}
    named = {tuple(Path(id_).stem for id_ in chain) for chain in chains}
    assert ("orin-pier", "halvek", "marit-halvek") in named
    assert {c for c in named if c[1] == "lighthouses"} == {
        ("sable-ropeworks", "lighthouses", "Skerrow_Light")
    }


def test_training_is_seeded_and_learns(view, encoder):
    pytest.importorskip("torch")
    from gfmrag.train.compact.fit import make_examples, train_network

    searcher = Searcher(view, lambda: encoder)
    seen, unseen = (
        make_examples(searcher, generate_questions(view, {"row bridge": 40}, seed), no_progress)
        for seed in (0, 1)
    )
    first, second = (train_network(seen, 6, 0, no_progress).weights() for _ in range(2))
    for name, value in first.arrays.items():
        np.testing.assert_allclose(value, second.arrays[name], atol=1e-4)

    def recall(score):
        return np.mean([each.gold[np.argsort(-score(each.graph))[:2]].mean() for each in unseen])

    assert (
        recall(lambda graph: CompactScorer(first).score(graph)[0]) > recall(lambda g: g.flat) + 0.2
    )


def test_a_corpus_lends_its_documents_but_never_its_test_questions(view, dataset, write, read):
    original = dataset({"t": "Lakes\nDeep ones."}, [{"doc_id": "t", "title": "Lakes"}])
    write("set/raw/test.json", [{"question": "Held out?", "supporting_facts": ["t"]}])
    ingredient = Ingredient("set", {}, "untitled")
    untitled = ingredient.dataset(original, original.parent / "cache")
    assert [(d.title, d.text) for d in read(untitled)[0]] == [("", "Deep ones.")]
    assert ingredient.questions(untitled, view, 0) == []
