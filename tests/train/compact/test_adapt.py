import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("torch")

from gfmrag import InputError, StoreError
from gfmrag.gnn.compact.network import shipped_scorer
from gfmrag.gnn.compact.weights import shipped_weights
from gfmrag.train.compact import adapt
from gfmrag.train.compact.adapt import is_clear_gain

WORDS = [
    a + b
    for a in ("bar", "kel", "mon", "rut", "sil", "vod")
    for b in ("an", "ex", "ip", "om", "ul", "yr", "ad", "eth")
]


@pytest.fixture
def labelled(index, dataset, write):
    """These users want the table, where the shipped weights prefer the passage."""
    corpus = {f"p{word}": f"Pump {word}\nThe flow of pump {word} is high." for word in WORDS}
    table = {"schema": ["part", "rate"], "rows": []}
    media = [{"doc_id": f"t{w}", "tables": [table | {"rows": [[w, "4"]]}]} for w in WORDS]
    index.add(dataset(corpus, media))
    rows = [
        {"question": text.format(word), "supporting_facts": [f"t{word}"]}
        for word in WORDS
        for text in ("What is the flow of pump {}?", "Is the flow of pump {} high?")
    ]
    return write("questions.json", rows)


def test_training_improves_held_out_recall_and_can_be_undone(index, labelled):
    shipped = index.evaluate(labelled)
    report = index.train(labelled)
    assert (report.trained_on, report.before.questions, report.kept) == (72, 24, True)
    assert report.after.at[1] > report.before.at[1] + 50
    assert index.info().trained
    assert index.evaluate(labelled).at[1] > shipped.at[1] + 50

    Path("index/compact.safetensors").write_bytes(b"cut")
    with pytest.raises(StoreError, match="train --reset"):
        index.search("flow")
    index.reset_training()
    assert index.evaluate(labelled) == shipped


def test_a_gain_must_be_beyond_chance():
    assert is_clear_gain(np.array([1] * 6 + [0] * 20))
    assert not is_clear_gain(np.array([1] * 6 + [-1] * 4 + [0] * 16))
    assert not is_clear_gain(np.array([1, 1, 1, 0, 0, 0]))
    assert not is_clear_gain(np.array([0.25]))


@pytest.mark.parametrize(
    ("is_labelled", "gain", "on_others", "kept"),
    [
        (True, 0.02, 0, True),
        (True, 0.5, -0.1, False),
        (False, 0, 0.02, False),
        (False, 0, 0.1, True),
    ],
)
def test_a_gain_counts_only_if_other_questions_are_safe(
    index, labelled, monkeypatch, is_labelled, gain, on_others, kept
):
    own, tested, taught = {row["question"] for row in json.loads(labelled.read_text())}, [], []

    def recalls(questions, scorer, searcher, progress):
        tested.extend(questions * (not tested))
        change = gain if questions[0].text in own else on_others
        is_trained = searcher._network() is not shipped_scorer()
        return np.full((len(questions), 4), 0.5 + change * is_trained)

    monkeypatch.setattr(adapt, "question_recalls", recalls)
    monkeypatch.setattr(adapt, "_GENERATED", 200)
    monkeypatch.setattr(adapt, "make_examples", lambda _, asked, *__: taught.extend(asked) or asked)
    monkeypatch.setattr(adapt, "train_network", lambda *_: SimpleNamespace(weights=shipped_weights))
    assert index.train(labelled if is_labelled else None).kept == kept
    assert {q.supporting for q in tested}.isdisjoint(q.supporting for q in taught)


def test_weights_that_do_no_better_are_not_kept(index, labelled, monkeypatch):
    monkeypatch.setattr("gfmrag.train.compact.adapt._LABELLED_RATE", 1e-12)
    monkeypatch.setattr(adapt, "_MOST_EPOCHS", 2)
    assert not index.train(labelled).kept
    assert not index.info().trained


def test_too_few_questions_are_refused(index, labelled, write):
    with pytest.raises(InputError, match=r"at least 20 .* there are 5"):
        index.train(write("few.json", json.loads(labelled.read_text())[:5]))


@pytest.mark.long
def test_the_command_generates_questions(run, root):
    run("index", root / "data/example")
    status, out, _ = run("train", "--json")
    report = json.loads(out)
    assert (status, report["generated"]) == (0, True)
    assert report["kept"] == json.loads(run("info", "--json")[1])["trained"]
    assert report["trained_on"] > report["held_out"] > 20
