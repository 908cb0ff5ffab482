import re
from pathlib import Path

import numpy as np
import pytest

from benchmarks import answers, recall
from gfmrag.gnn.compact.network import CompactScorer
from gfmrag.records import no_progress
from gfmrag.retrieve.searcher import Searcher
from gfmrag.train.collections import Collections
from gfmrag.train.compact.forms import pour, poured_lessons
from gfmrag.train.compact.recipe import Ingredient, ingredients
from gfmrag.train.generate import generate_questions
from gfmrag.train.lessons import as_questions

KINDS = {
    "passage": ["text"],
    "row": ["table"],
    "row bridge": ["table", "image"],
    "picture": ["image"],
    "picture pair": ["image", "image"],
}


@pytest.fixture
def collections(root, tmp_path):
    return Collections(root / "data/training", tmp_path / "cache")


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

    def found(score):
        return np.mean([each.gold[np.argsort(-score(each.graph))[:2]].mean() for each in unseen])

    assert found(lambda graph: CompactScorer(first).score(graph)[0]) > found(lambda g: g.flat) + 0.2


def test_a_corpus_lends_its_documents_but_never_its_test_questions(
    view, dataset, write, read, collections, tmp_path
):
    dataset({"t": "Lakes\nDeep ones."}, [{"doc_id": "t", "title": "Lakes"}], "set_train")
    write("set_train/raw/test.json", [{"question": "Held out?", "supporting_facts": ["t"]}])
    write("set_train/raw/train.json", [{"question": "deep?", "supporting_facts": ["t"]}])
    ingredient, folders = Ingredient("set_train", {}, "untitled"), (tmp_path, collections, tmp_path)
    assert [(d.title, d.text) for d in read(ingredient.source(*folders))[0]] == [("", "Deep ones.")]
    assert [each.text for each in ingredient.questions(*folders, view)] == ["deep?"]


def test_nothing_that_is_measured_is_trained_on(collections):
    measured = {*recall.SETS, *answers.SETS, "code", "pdfs"}
    trained = {each.name for each in ingredients(collections)}
    assert {"hotpotqa_train", "messages", "cpp_java"} <= trained
    assert trained.isdisjoint(measured)


def test_poured_passages_are_found_again_in_their_long_file(index, store, dataset, write, tmp_path):
    corpus = {
        f"p{n}": f"Title {n}\nPassage number{n} opens. " + "It goes on. " * 50 for n in range(4)
    }
    original = dataset(corpus)
    write("set/raw/train.json", [{"question": "Which?", "supporting_facts": ["p1", "p3"]}])
    index.add(pour(original, tmp_path / "poured"))
    with store.read() as opened:
        (question,) = as_questions(poured_lessons(original), opened)
        texts = [opened.document_with(id_).text for id_ in question.supporting]
    assert [re.findall(r"number\d", text) for text in texts] == [["number1"], ["number3"]]
