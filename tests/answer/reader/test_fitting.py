"""A question gets the kind of number that it asks for, for its own period, or no answer."""

import pytest

from gfmrag import Index
from gfmrag.answer.reader.measures import Measure, figures, pointed_at, wanted_measure
from gfmrag.answer.reader.periods import asked_period

AMOUNT, SHARE, CHANGE = Measure(False, False), Measure(True, False), Measure(None, True)
FILES = {
    "brindle.md": """# Brindle Foods first-quarter 2031 results

## Highlights

| | First quarter |
|---|---|
| Net revenue growth | 7.4% |
| Operating profit change | (12)% |
| Volume change | 3% |

## Statement of income

| (in millions) | 12 weeks ended 3/22/2031 | 12 weeks ended 3/23/2030 |
|---|---|---|
| Net revenue | $ 4,318 | $ 4,020 |
| Cost of sales | 2,207 | 2,114 |
""",
    "tarn.md": """# Tarn Glass annual report 2029

## Overview

Net sales in 2029 increased by $64 million, or 5%, from 2028.
In 2027, capital expenditures were $71 million.
Operating income in 2029 rose 9% to $212 million.

## Results

| | Three months ended December 31, 2029 | Year ended December 31, 2029 |
|---|---|---|
| Net sales | $ 377 | $ 1,344 |

## Pro forma information

| | 2029 |
|---|---|
| Net income | $ 163 |

## Debt that falls due

| Year | Amount |
|---|---|
| 2033 | 1,250 |
| 2034 | 400 |
""",
}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    root = tmp_path_factory.mktemp("reports")
    for name, text in FILES.items():
        (root / name).write_text(text, encoding="utf-8")
    with Index(root / "index") as index:
        index.add(*(root / name for name in FILES))
        yield index


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("What was Brindle Foods' net revenue in the first quarter of 2031?", "$ 4,318"),
        ("What was Brindle Foods' net revenue growth in the first quarter of 2031?", "7.4%"),
        ("What were Tarn Glass's net sales in 2029?", "$ 1,344"),
        ("What were Tarn Glass's net sales in the fourth quarter of 2029?", "$ 377"),
        ("What was Tarn Glass's operating income in 2029?", "$212 million"),
        ("What was Tarn Glass's pro forma net income in 2029?", "$ 163"),
    ],
)
def test_the_number_of_the_right_kind_and_period_wins(reports, question, value):
    assert value in (reports.ask(question).short_answer or "")


@pytest.mark.parametrize(
    "question",
    [
        "What was Brindle Foods' operating profit in the first quarter of 2031?",
        "What was Brindle Foods' volume in the first quarter of 2031?",
        "What was Brindle Foods' net revenue in the third quarter of 2031?",
        "By what percentage did Brindle Foods' cost of sales grow in the first quarter of 2031?",
        "What were Tarn Glass's capital expenditures in 2029?",
        "What was Tarn Glass's revenue in 2033?",
        "By how much did Tarn Glass's net sales increase in 2028?",
    ],
)
def test_with_only_another_kind_or_period_it_declines(reports, question):
    answer = reports.ask(question)
    assert not answer.answered, answer.answer


@pytest.mark.parametrize(
    ("question", "measure"),
    [
        ("What was the firm's net income in 2021?", AMOUNT),
        ("How much did we spend on rent?", AMOUNT),
        ("What were earnings per share?", AMOUNT),
        ("What percentage of staff work remotely?", SHARE),
        ("By how much did sales fall?", CHANGE),
        ("What is the sales tax in Ohio?", None),
        ("What is the commission on sales?", None),
        ("What is the late fee?", None),
        ("Why did revenue grow in 2021?", None),
        ("When did the price change?", None),
    ],
)
def test_only_a_plain_question_wants_one_kind_of_number(question, measure):
    assert wanted_measure(question) == measure


def test_a_sentences_changes_are_told_from_its_amounts():
    text = "On 3 May 2021 sales rose $2 million, or 5%, to $42 million."
    assert [(text[each.start : each.end], each.measure) for each in figures(text)] == [
        ("$2 million", Measure(False, True)),
        ("5%", Measure(True, True)),
        ("$42 million", AMOUNT),
    ]
    assert pointed_at(AMOUNT, text, "5%") == "$42 million"
    assert pointed_at(CHANGE, text, "$42 million") is None


@pytest.mark.parametrize(
    ("question", "years", "quarters", "lengths"),
    [
        ("Sales in FY22?", {2022}, set(), {4}),
        ("Sales in 4Q22?", {2022}, {4}, {1}),
        ("Sales in March 2022?", {2022}, set(), set()),
        ("Sales from 2019 to 2022?", set(), set(), set()),
    ],
)
def test_a_questions_period(question, years, quarters, lengths):
    period = asked_period(question, is_amount=True)
    assert (period.years, period.quarters, period.lengths) == (years, quarters, lengths)
