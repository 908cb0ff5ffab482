"""`ask` never answers for another name than the one that was asked."""

import pytest

from gfmrag import Filter

STAFF = "Name,Salary,Office\nMarit Halvek,52000,Quillon\nMario Smith,48000,Tessaly\nJosé,1,Orin\n"
STAFF += "Jon Berg,41000,Orin\nLisa Lund,2,Orin\n"


@pytest.fixture
def staff(index, write):
    write("docs/staff.csv", STAFF)
    write(
        "docs/leave.md", "# Vacation Policy\n\nStaff get 25 days of vacation. Each baker gets 30."
    )
    index.add("docs")
    return index


@pytest.mark.parametrize(
    ("question", "asked", "nearest"),
    [
        ("What is the salary of Halvik?", "Halvik", "Halvek"),
        ("Halvik's salary", "Halvik", "Halvek"),
        ("Halvik salary", "Halvik", "Halvek"),
        ("what is the salary of halvik?", "halvik", "Halvek"),
        ("WHAT IS THE SALARY OF HALVIK?", "HALVIK", "Halvek"),
        ("What is the salary of Marit Halvik?", "Halvik", "Halvek"),
        ("What is the salary of Maria?", "Maria", "Mari"),
        ("what is smyth's salary", "smyth", "Smith"),
        ("What is Jan Berg's salary?", "Jan", "Jon"),
        ("Lina Lund salary", "Lina", "Lisa"),
        ("Wie hoch ist das Gehalt von Halvik?", "Halvik", "Halvek"),
        ("How many days does Bakker get?", "Bakker", "Baker"),
    ],
)
def test_a_near_name_is_suggested_and_not_answered_for(staff, question, asked, nearest, model):
    for ask in (staff.ask, staff.ask_facts, staff.ask_planned):
        for answer in (ask(question), ask(question, model=model)):
            assert (answer.answered, answer.citations, answer.paths) == (False, (), ())
            said = f'The documents do not mention "{asked}". Did you mean "{nearest}'
            assert answer.answer.startswith(said)
            assert answer.hits


@pytest.mark.parametrize(
    "question",
    [
        "What is the salary of Zorblat?",
        "What is Susan's salary?",
        "What is Bob Lund's salary?",
        "What is Lisa Berg's salary?",
    ],
)
def test_with_no_near_name_nothing_is_quoted_and_a_model_judges(staff, question, model):
    answer = staff.ask(question)
    assert (answer.answered, answer.unknown_names[0].nearest) == (False, None)
    assert staff.ask(question, model=model).answer.startswith("It is green")


@pytest.mark.parametrize(
    "question",
    [
        "What is the salary of Halvek?",
        "What is the salery of Halvek?",
        "Salery of Halvek",
        "List Halvek's salary",
        "What is the salary of Berg Jon?",
        "what is the vacaton policy?",
        "What is the salary of Jose?",
        "Tell me the salary of Halvek. Please be brief.",
    ],
)
def test_other_typos_and_capitals_are_answered(staff, question):
    answer = staff.ask(question)
    assert (answer.answered, answer.unknown_names) == (True, ())


def test_a_capitalised_common_word_is_left_to_the_reader(staff):
    """The table names no currency, so the reader has cause to doubt. A name would void it."""
    answer = staff.ask("What is the salary of Halvek in Euros?", min_confidence=0.1)
    assert (answer.answer, answer.unknown_names) == ("52000", ())


@pytest.mark.parametrize(
    "question",
    ["Wer ist Kunde der Bank?", "Wo stehen die Häuser?", "Was ist das Ende des Vertrags?"],
)
def test_an_inflected_noun_is_no_other_name(index, write, question):
    text = "Der Vertrag endet im Mai. Das Haus steht in Bremen. Die Bank hat zwei Kunden."
    index.add(write("a.txt", text))
    assert index.search(question).unknown_names == ()


def test_a_question_that_picks_out_its_passage_is_answered_with_a_caution(staff):
    answer = staff.ask("How many days of vacation do staff get under the policy of Zorblat?")
    assert (answer.answered, answer.notes) == (True, ('The documents do not mention "Zorblat".',))


def test_a_name_outside_the_filter_is_never_suggested(staff):
    answer = staff.ask("What is the salary of Halvik?", where=Filter(kind="text"))
    assert (answer.answered, "Halvek" in str(answer)) == (False, False)


def test_the_command_shows_the_near_names_passages(run, write):
    run("index", write("staff.csv", STAFF))
    status, out, _ = run("ask", "What is the salary of Halvik?")
    assert (status, out.count('Did you mean "Halvek"?')) == (0, 1)
    assert "Name: Marit Halvek; Salary: 52000" in out.partition("Closest documents")[2]
