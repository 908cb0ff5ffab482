import json
import math
import re
from random import Random

import pytest

torch = pytest.importorskip("torch")

from gfmrag import Index, InputError, ModelCallError, StoreError
from gfmrag.records import no_progress
from gfmrag.train.kamr.contexts import info_nce
from gfmrag.train.kamr.masked_questions import masked_questions
from scripted import said

RELATIONS = {"owner": "holds", "maker": "crafted", "rival": "fights", "tutor": "teaches"}
TRIPLES = [
    (f"Thing{n}", relation, f"Person{(7 * n + at) % 23}")
    for n in range(10)
    for at, relation in enumerate(RELATIONS)
]


@pytest.fixture
def graph(index, write):
    index.add(triples=write("graph.tsv", "\n".join(map("\t".join, TRIPLES))))
    return index


def paraphrase(request):
    """Play a model that has another word for each relation."""
    fact = re.findall(r"subject: (.*); relation: (.*); object: (.*)", said(request))[-1]
    return f"Question: {' '.join(RELATIONS.get(p, p) for p in fact if p != '(hidden)')} ?"


@pytest.mark.parametrize("positives", [1, 2])
@pytest.mark.parametrize("seed", range(4))
def test_the_loss_matches_its_formula_and_spares_equal_texts(seed, positives):
    torch.manual_seed(seed)
    questions, table = (torch.nn.functional.normalize(torch.randn(n, 8), dim=1) for n in (5, 6))
    texts = torch.randint(6, (5, positives))
    expected = []
    for question, own in zip(questions, texts.tolist(), strict=True):
        weight = [math.exp(question @ vector / 0.05) for vector in table]
        rivals = sum(weight[text] for text in texts.flatten().tolist() if text not in own)
        expected.append(sum(math.log1p(rivals / weight[text]) for text in own) / positives)
    assert info_nce(questions, table[texts], texts).tolist() == pytest.approx(expected, abs=1e-4)


def test_a_batch_with_no_negatives_has_no_loss_and_a_finite_gradient():
    candidates = torch.ones(2, 1, 4, requires_grad=True)
    loss = info_nce(torch.ones(2, 4), candidates, torch.zeros(2, 1)).sum()
    loss.backward()
    assert loss == 0
    assert candidates.grad.isfinite().all()


def test_templates_hide_each_element_and_drop_questions_that_hold_their_answer():
    triples = [("ada_roe", "place_of_birth", "Corin"), ("Corin Hall", "lies in", "Corin")]
    asked = masked_questions(triples, None, Random(0), no_progress)
    assert [(triples.index(q.triple), q.hidden) for q in asked] == [
        (0, 0),
        (0, 1),
        (0, 2),
        (1, 0),
        (1, 1),
    ]
    assert all(part in question.text for question in asked for part in question.visible)
    assert (asked[2].pair, asked[2].visible) == (
        "ada roe | place of birth",
        ["ada roe", "place of birth"],
    )


def test_training_teaches_a_models_wording_and_can_be_undone(graph, server, model, monkeypatch):
    monkeypatch.setattr("gfmrag.train.kamr.contexts._LEARNING_RATE", 1e-2)  # there are few steps
    server.reply = paraphrase

    def first_relations():
        return [graph.facts(f"{verb} Thing3", 1).facts[0].relation for verb in RELATIONS.values()]

    untrained = first_relations()
    report = graph.train_facts(model=model)
    assert (report.trained_on, report.held_out, report.dropped, report.kept) == (96, 24, 0, True)
    assert report.pair_loss[1] < report.pair_loss[0]
    assert report.element_loss[1] < report.element_loss[0]
    assert first_relations() == list(RELATIONS) != untrained
    assert graph.train_facts(model=model) == report
    assert len(server.requests) <= 120
    graph.reset_fact_training()
    assert first_relations() == untrained


def test_training_that_gains_nothing_is_not_kept(graph, monkeypatch, tmp_path):
    monkeypatch.setattr("gfmrag.train.kamr.contexts._LEARNING_RATE", 0.0)
    assert not graph.train_facts().kept
    assert not (tmp_path / "index/facts.safetensors").exists()


def test_too_few_facts_and_a_model_that_asks_nothing_are_errors(graph, server, model):
    with pytest.raises(InputError, match="at least 20 facts"):
        graph.train_facts(sample=5)
    server.reply, model.max_calls = lambda request: "I cannot say.", 6
    with pytest.raises(ModelCallError, match="wrote no question"):
        graph.train_facts(model=model)


def test_weights_for_another_encoder_are_noted_and_damaged_ones_refused(graph, encoder, tmp_path):
    assert graph.train_facts().kept
    encoder.name = "another"
    with Index(tmp_path / "index", encoder=encoder) as other:
        other.add()
        assert "another encoder" in other.facts("Who is the owner of Thing3?").notes[0]
        (tmp_path / "index/facts.safetensors").write_bytes(b"broken")
        with pytest.raises(StoreError, match="train-facts --reset"):
            other.facts("Who is the owner of Thing3?")


def test_the_command_trains_and_resets(run, write, tmp_path):
    run("index", "--triples", write("graph.tsv", "\n".join(map("\t".join, TRIPLES))))
    assert json.loads(run("train-facts", "--json", "--sample", 20)[1])["held_out"] == 12
    status, out, _ = run("train-facts")
    assert (status, "now uses the training" in out) == (0, True)
    assert run("train-facts", "--reset", "--model", "any")[0] == 2
    assert run("train-facts", "--reset")[0] == 0
    assert not (tmp_path / ".gfmrag/facts.safetensors").exists()
