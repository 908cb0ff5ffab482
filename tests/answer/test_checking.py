import json
import shutil

import pytest

from gfmrag import AnswerOptions, ChatModel, Index, ModelCallError, ModelUnavailableError
from gfmrag.answer.checking import Checker, is_answer
from gfmrag.answer.figures import unknown_figures
from gfmrag.cli import result_display
from gfmrag.models.cross_encoder import cross_encoder
from gfmrag.records import Answer, Document, Hit
from gfmrag.settings import DEFAULT_READER
from scripted import good_reply, said

PIER = "Who founded the firm that built Orin Pier?"
TEXTS = {
    "Orin Pier": "Orin Pier was built by Halvek Works in 1887. "
    "It cost 1,200 crowns and has two decks.",
    "Halvek Works": "Halvek Works is an iron foundry. It was founded by Marit Halvek.",
    "Photo": "The pier at dusk.",
}
DOCUMENTS = [Document(title, "text", title, text, "s") for title, text in TEXTS.items()]


def verdicts(answer, pictured=()):
    checker = Checker(PIER, DOCUMENTS, pictured, False, cross_encoder(DEFAULT_READER))
    return [(claim.supported, claim.reason) for claim in checker.claims(answer)]


@pytest.fixture
def copy(example_folder):
    return shutil.copytree(example_folder, "copy")


def answers(server, reply):
    server.reply = lambda request: reply if "numbered" in said(request) else good_reply(request)


@pytest.mark.parametrize(
    "answer",
    [
        "Marit Halvek [2].",
        "Marit Halvek",
        "The pier cost 1200 crowns and has 2 decks [1].",
        "According to the evidence, Marit Halvek founded the firm that built Orin Pier [1-2].",
        "1. Halvek Works built the pier. [1] It was founded by Marit Halvek. [2]",
        "Halvek Works is an iron foundry. Marit Halvek founded it [2].",
    ],
)
def test_what_the_sources_say_is_supported(answer):
    assert set(verdicts(answer)) == {(True, "")}


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("Orin Pier was built in 1897 [1].", "Not in what it cites: 1897."),
        ("The pier cost 200 crowns [1].", "Not in what it cites: 200."),
        ("Marit Halvek [1].", "Not in what it cites: Marit."),
        ("It was founded by Edvin Halvek.", "Not in the evidence: Edvin."),
        ("A storm swept the old pier away one night [1].", "No passage of what it cites"),
        ("a baker [2]", "No passage of what it cites"),
    ],
)
def test_a_wrong_number_name_or_statement_is_marked(answer, reason):
    ((supported, given),) = verdicts(answer)
    assert (supported, given[: len(reason)]) == (False, reason)


def test_what_rests_on_a_picture_is_not_judged_by_text():
    found = verdicts("It has 9 red lamps [3]. It has 9 decks [1].\nIt is red.", pictured={"Photo"})
    assert [supported for supported, _ in found] == [None, False, None]


def test_the_terminal_and_json_mark_the_sentence(run, copy, server):
    answers(server, "Marit Halvek founded it. She was born in 1066.")
    ask = ("ask", PIER, "--index", copy, "--base-url", server.url)
    assert "No support found\n  ! She was born in 1066.\n    Not in the evidence" in run(*ask)[1]
    assert [c["supported"] for c in json.loads(run(*ask, "--json")[1])["claims"]] == [True, False]
    assert json.loads(run(*ask, "--json", "--no-check")[1])["claims"] == []


def test_a_model_answers_without_the_reader_and_a_note_says_so(copy, model, server, tmp_path):
    answers(server, "Marit Halvek founded it. She was born in 1066.")
    with Index(copy, reader=tmp_path) as index:
        for answer in (index.ask(PIER, model=model), index.ask_facts(PIER, model=model)):
            assert "reader model could not be loaded" in answer.notes[0]
            assert [claim.supported for claim in answer.claims] == [None, False]


def test_a_users_instructions_reach_the_model_as_they_are(copy, model, server):
    with Index(copy) as index:
        index.ask(PIER, model=model, options=AnswerOptions(instructions="Use {French}."))
    assert said(server.requests[-1]).endswith(f" Use {{French}}.\nQuestion: {PIER}")


@pytest.mark.parametrize(("status", "kind"), [(400, ModelCallError), (401, ModelUnavailableError)])
def test_a_failed_call_still_shows_the_evidence(status, kind, run, copy, server):
    server.reply = lambda request: status
    with Index(copy) as index, pytest.raises(kind) as raised:
        index.ask(PIER, 3, model=ChatModel("scripted", base_url=server.url))
    found = raised.value.result
    assert (len(found.hits), found.question, bool(found.paths)) == (3, PIER, True)

    ask = ("ask", PIER, "--index", copy, "--base-url", server.url)
    code, out, errors = run(*ask)
    assert (code, "Marit Halvek" in out, f"HTTP {status}" in errors) == (1, True, True)
    code, out, _ = run(*ask, "--json")
    shown = json.loads(out)
    assert (code, len(shown["hits"]), "answer" in shown) == (1, 5, False)
    assert f"HTTP {status}" in shown["error"]


def test_the_short_answer_comes_first_and_is_marked_in_its_quotation(capsys):
    hits, text = (Hit.of(DOCUMENTS[0], 1),), "In 1887, 18 boats sailed."
    answer = Answer("How many?", hits, (), text, (), True, confidence=0.9, short_answer="18")
    result_display.result(answer, as_json=False)
    assert "\n  18\n  “In 1887, «18» boats sailed.”\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("reply", "answered", "supported"),
    [
        ("It cost 999 crowns [1], though the evidence does not say when.", True, [False]),
        ("Although the evidence does not say when, the pier cost 999 crowns.", True, [False]),
        ("The evidence does not give a date, but the pier cost 999 crowns [1].", True, [False]),
        ("It cost 1,200 crowns. The evidence does not say whether tax counts.", True, [None]),
        ("The evidence does not say what the pier cost. It has 9 decks [1].", False, [False]),
        ("It has two decks. The evidence does not say what the pier cost.", False, [None]),
        ("It has two decks. The evidence does not answer this question.", False, [None]),
        ("I'm sorry, but the provided evidence does not mention Paris, Rome or 1066.", False, []),
        ("The evidence does not answer this question. [1]", False, []),
    ],
)
def test_saying_what_the_evidence_lacks_hides_nothing_else(reply, answered, supported):
    question = "What did the pier cost?"
    claims = Checker(question, DOCUMENTS, (), False, None).claims(reply)
    assert (is_answer(reply, question), [c.supported for c in claims]) == (answered, supported)


@pytest.mark.parametrize(
    ("said", "unknown"),
    [
        ("fifty pounds", ["fifty"]),
        ("thirty-six pounds", ["thirty-six"]),
        ("$35, or 35 euros", ["$35", "35 euros"]),
        ("thirty-five dollars", ["thirty-five dollars"]),
        ("Thirty-five pounds, GBP 35, £35.00 or just 35", []),
        ("one of 120 staff, on floor 3", []),
        ("two million dollars, $2,000,000 or $2 million", []),
        ("£48 in 2020", []),
    ],
)
def test_figures_are_compared_in_words_and_with_their_currency(said, unknown):
    known = "In 2020 £35 went to a hundred and twenty staff on the third floor, of $2m. Fee: 48"
    assert unknown_figures(said, known) == unknown


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ((400, {}, "the request exceeds the available context size"), "Lower --context-tokens"),
        ((503, {}, "Loading model"), "Try again, and check"),
    ],
)
def test_the_advice_fits_the_failure(fault, advice, copy, model, server):
    answers(server, fault)
    with Index(copy) as index, pytest.raises(ModelCallError, match=advice):
        index.ask(PIER, model=model)
