import pytest

from gfmrag import ModelUnavailableError
from gfmrag.answer.reader import answering
from gfmrag.answer.reader.sides import Comparison
from gfmrag.answer.reader.verdict import verdict


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("When was Sable Ropeworks founded?", "1895"),
        ("Who founded the firm that built Orin Pier?", "Marit Halvek"),
        ("How tall is Skerrow Light?", "31"),
    ],
)
def test_the_few_words_lie_within_the_quotation(example, question, words):
    answer = example.ask(question)
    assert (answer.short_answer, answer.quotation, words in answer.answer) == (words, True, True)


def test_a_declined_question_has_none(example):
    assert example.ask("Who sold Sable Ropeworks?").short_answer is None


def test_a_comparison_is_settled_from_its_sides(index, write):
    write("in/kell.md", "# Kell Bridge\nKell Bridge was opened on 3 May 1902, after long delay.")
    write("in/orin.md", "# Orin Pier\nOrin Pier was opened on 9 June 1887 by the mayor.")
    index.add("in")
    asked = {
        "Which was opened first, Kell Bridge or Orin Pier?": "Orin Pier",
        "Which was opened later, Kell Bridge or Orin Pier?": "Kell Bridge",
        "Was Kell Bridge opened earlier than Orin Pier?": "no",
    }
    answers = [*map(index.ask, asked)]
    assert [(each.short_answer, len(each.sides)) for each in answers] == [
        (words, 2) for words in asked.values()
    ]


@pytest.mark.parametrize(
    ("word", "values", "expected"),
    [
        ("older", ("May 1887", "3 June 1887"), "A"),
        ("younger", ("1887", "12 March 1850"), "A"),
        ("first", ("1887", "3 June 1887"), None),
        ("first", ("long ago", "1887"), None),
        ("more", ("about 1,200 rooms", "950 rooms"), "A"),
        ("cheaper", ("$12.50", "$9"), "B"),
        ("cheaper", ("$12", "€9"), None),
        ("taller", ("31 m", "90 ft"), None),
        ("higher", ("-5", "3"), None),
        ("more", ("2 million", "900"), None),
        ("", ("5", "3"), None),
        ("same", ("French", "French"), "yes"),
        ("same", ("French", "Polish"), "no"),
        ("same", ("French", "French painter"), "yes"),
        ("same", ("Virginia", "West Virginia"), None),
        ("same", ("United States", "USA"), None),
        ("faster", ("2 days", "5 days"), "A"),
        ("slower", ("52 minutes", "47 minutes"), "A"),
        ("faster", ("90 miles an hour", "120 miles an hour"), "B"),
        ("faster", ("9", "12"), None),
        ("higher", ("4th", "12th"), "A"),
    ],
)
def test_only_like_values_are_compared(word, values, expected):
    assert verdict(Comparison(("A", "B"), ("", ""), word, False), values, values) == expected


@pytest.mark.parametrize(
    ("word", "values", "column", "expected"),
    [
        ("higher", ("1", "3"), "Rank", "A"),
        ("higher", ("900", "400"), "Ranking points", "A"),
        ("faster", ("62", "75"), "Seconds per lap", "A"),
        ("lower", ("-12", "-3"), "Temperature", "A"),
        ("higher", ("1", "3"), "Score", "B"),
        ("younger", ("2018", "2021"), "Start date", None),
        ("younger", ("1988", "1991"), "Date of birth", "B"),
    ],
)
def test_a_column_says_how_its_cells_compare(word, values, column, expected):
    comparison = Comparison(("A", "B"), ("", ""), word, False)
    assert verdict(comparison, values, values, column) == expected


def test_a_word_in_a_name_does_not_make_a_rank():
    sides = Comparison(
        ("Park Place", "Mill Lane"), ("How much is Park Place?", ""), "higher", False
    )
    assert verdict(sides, ("900", "400"), ("900", "400"), "Rent") == "Park Place"


def test_no_part_of_a_quotation_passes_for_yes_or_no(example):
    answer = example.ask("Was Sable Ropeworks founded in 1895?", min_confidence=0)
    assert ("1895" in answer.answer, answer.short_answer) == (True, None)


def test_without_the_span_model_the_reader_still_quotes_and_says_so(example, monkeypatch):
    def offline():
        raise ModelUnavailableError("There is no network.")

    monkeypatch.setattr(answering, "span_model", offline)
    answer = example.ask("When was Sable Ropeworks founded?")
    assert ("1895" in answer.answer, answer.short_answer) == (True, None)
    assert "did without its span model" in answer.notes[0]
