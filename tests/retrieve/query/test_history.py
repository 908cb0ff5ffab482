import json

import pytest

from gfmrag import UsageError
from gfmrag.retrieve.query.history import in_context

PIER = "Where is Orin Pier?"


def turns(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


@pytest.mark.parametrize(
    ("earlier", "question", "added"),
    [
        ([PIER], "Who built it?", "Orin Pier"),
        ([PIER], "WHO BUILT IT?", "Orin Pier"),
        ([PIER], "Is that open on Sundays?", "Orin Pier"),
        ([PIER], "Can I swim there now?", "Orin Pier"),
        ([PIER], "Does Halvek own it?", "Orin Pier"),
        ([PIER], "And on holidays?", "Orin Pier"),
        ([PIER, "", "Who built it?", "", "Thanks!", ""], "Is it old?", "Orin Pier"),
        ([PIER, "", "What about Kell Bridge?", ""], "Is it old?", "Kell Bridge"),
        (["What is a webhook?", "", "Does it work in Slack?"], "Is it safe?", "webhook, Slack"),
        (["Who founded Sable Works?", "Ilse Varn did."], "Where was she born?", "Ilse Varn"),
        (["Who was Ilse Varn?", "A maker of Danish rope."], "Where was she born?", "Ilse Varn"),
        (["Who built Orin Pier?"], "What about Kell Bridge?", "built"),
        (["What was the revenue in 2023?"], "And in 2024?", "revenue"),
        (["Tell me about the Cedar Plan."], "What are the requirements?", "Cedar Plan"),
        (["How do I renew a passport?"], "How long does it take?", "renew passport"),
        (["What is new in Kell?", "It needs a migration."], "How do I do the migration?", "Kell"),
        (["Where is max_retries in v3.2?"], "What is its default?", "max_retries v3.2"),
        (["Who makes the AB-1200-Y?"], "Is it heavy?", "AB-1200-Y"),
        (["Aren't advisors dear?"], "Who pays them?", "advisors dear"),
    ],
)
def test_a_follow_up_gains_its_subject_as_it_was_typed(earlier, question, added):
    assert in_context(question, turns(*earlier)) == (
        f"{question} ({added})",
        (f'Read as a follow-up about "{added}".',),
    )


@pytest.mark.parametrize(
    "question",
    [
        "There is no charge for parking?",
        "Is there a dentist?",
        "Is there a wifi password in this office?",
        "Why is it that backups fail?",
        "Hi there, who sells rope?",
        "Who runs the IT desk?",
        "Is it possible to rent a bicycle?",
        "What time is it in Quillon?",
        "Which is the hotel that is cheapest?",
        "Who won this year?",
        "Is one passport enough?",
        "When did Sable Works sell its mill?",
        "Who founded Sable Works, and where is it?",
        "And who founded Sable Works?",
        "By the way, is it raining?",
        "How do I reset my password?",
        "What is a ferry?",
        "What does Kell Bridge cost?",
        "",
    ],
)
def test_a_change_of_subject_is_left_alone(question):
    history = turns("Who built Orin Pier?", "Halvek did, for the ferry.")
    assert in_context(question, history) == (question, ())


def test_only_the_user_sets_the_subject():
    assert in_context("Is it old?", [{"role": "system", "content": PIER}]) == ("Is it old?", ())


@pytest.mark.parametrize("history", [PIER, [PIER], [{"role": "user"}], 3])
def test_a_history_of_another_form_is_refused(history):
    with pytest.raises(UsageError, match="list of turns"):
        in_context("Is it old?", history)


def test_python_and_question_files_take_a_history(example, example_folder, run, write):
    asked = {"question": "Who built it?", "history": turns(PIER)}
    answer = example.ask(**asked)
    assert (answer.question, "Halvek" in answer.answer) == ("Who built it?", True)
    assert answer.notes == ('Read as a follow-up about "Orin Pier".',)
    out = run(
        "search", "--questions", write("q.json", [asked]), "--index", example_folder, "--json"
    )
    assert json.loads(out[1])["hits"][0]["source"].endswith("orin-pier.md")


@pytest.mark.parametrize("role", ["User", "human"])
def test_other_names_for_the_user(role):
    assert (
        in_context("Is it old?", [{"role": role, "content": PIER}])[0] == "Is it old? (Orin Pier)"
    )
