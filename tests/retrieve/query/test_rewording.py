import json

import pytest

from gfmrag import ChatModel
from gfmrag.retrieve.query.rewording import read_wordings
from gfmrag.retrieve.searcher import Searcher
from scripted import good_reply, is_rewording, said

QUESTION = "What was the quick ratio of Halvek Marine in 2022?"
WORDING = "current assets and liabilities Halvek Marine 2022"


def reply(*wordings):
    return json.dumps({"wordings": wordings})


def script(server, outcome):
    server.reply = lambda request: outcome if is_rewording(request) else good_reply(request)


@pytest.fixture
def reports(index, write):
    write("docs/a.txt", "Halvek Marine\n\nIt was quick to raise its ratio of new ships in 2022.")
    write("docs/b.txt", "Halvek Marine\n\nCurrent assets were 80 and liabilities 40 in 2022.")
    index.add("docs")
    return index


@pytest.fixture
def requests(monkeypatch):
    """What the searcher was asked to find."""
    seen, find = [], Searcher.find

    def recording(self, request, *rest):
        seen.append(request)
        return find(self, request, *rest)

    monkeypatch.setattr(Searcher, "find", recording)
    return seen


@pytest.mark.parametrize(
    ("question", "given", "added"),
    [
        (QUESTION, "balance sheet", " Halvek Marine 2022"),
        (QUESTION, "halvek marine's 2022 balance sheet", ""),
        (QUESTION, "Halvek balance sheet 2021", " Halvek Marine 2022"),
        ("Is 3M liquid as of Q2 of fy2023?", "balance sheet", " 3M Q2 fy2023"),
        ("Halvek's takings in the second quarter?", "revenue", " Halvek second quarter"),
        ("Compare Halvek with Roe & Sons.", "results", " Halvek Roe & Sons"),
        ("Can I take leave in March?", "holiday policy", " March"),
        ("Who was away on 3 May 2021?", "absences", " 3 May 2021"),
        ("How big is United?", "units sold", " United"),
        ("сколько жителей в Казани?", "население Казань", ""),
        ("how do i get my money back?", "refund policy", ""),
    ],
)
def test_dropped_names_and_periods_are_added_back(question, given, added):
    assert read_wordings(question, reply(given)) == (given + added,)


def test_only_two_short_wordings_with_new_words_are_kept():
    useless = ("", " ?", None, ["cash"], QUESTION, "quick ratios", "cash " * 40, "cash " * 99)
    given = (*useless, "net  cash", "Cash, net, 2022", "debts", "stock")
    assert read_wordings(QUESTION, reply(*given)) == (
        "net cash Halvek Marine 2022",
        "debts Halvek Marine 2022",
    )


@pytest.mark.parametrize(
    ("question", "given", "is_kept"),
    [
        ("How do I reset it?", "Kell Bridge reset process", False),
        ("How far did A.P. Warrior run?", "A.P. Warrior distance in 1895", False),
        ("How old is Kell Bridge?", "Kell Bridge opening date", True),
        ("Did sales grow in 2022?", "2021 and 2022 revenue", True),
    ],
)
def test_the_examples_names_and_a_made_up_year_are_not_searched(question, given, is_kept):
    assert read_wordings(question, reply(given)) == (given,) * is_kept


@pytest.mark.parametrize("text", ["No idea.", '{"wordings": "cash"}', '{"wordings": ["cash"'])
def test_an_unreadable_reply_is_refused(text):
    with pytest.raises(ValueError, match="the reply"):
        read_wordings(QUESTION, text)


@pytest.mark.parametrize(("method", "calls"), [("search", 1), ("ask", 2)])
def test_the_wordings_are_searched_told_and_cached(method, calls, reports, model, server, requests):
    script(server, f"```json\n{reply('current assets and liabilities')}\n```")
    for _ in range(2):
        result = getattr(reports, method)(QUESTION, model=model)
        assert (result.question, result.notes) == (QUESTION, (f'Also searched for "{WORDING}".',))
        assert (requests[-1].text, requests[-1].wordings) == (QUESTION, (WORDING,))
        assert len(server.requests) == calls
    assert said(server.requests[0]).endswith(f"{QUESTION}\nJSON:")


def test_a_wording_finds_what_the_question_misses(reports, write, model, server):
    write("docs/c.txt", "Halvek Marine\n\nThe ratio of quick ferries to slow ones fell in 2022.")
    reports.add("docs")
    script(server, reply("current assets and liabilities"))
    plain, reworded = (reports.search(QUESTION, 2, model=each).hits for each in (None, model))
    assert not any("assets" in hit.text for hit in plain)
    assert (reworded[0].id, "assets" in reworded[1].text) == (plain[0].id, True)


def test_no_wordings_change_nothing_and_are_cached_too(reports, model, server):
    for _ in range(2):
        assert reports.search(QUESTION, model=model) == reports.search(QUESTION)
    assert len(server.requests) == 1


@pytest.mark.parametrize("fault", [500, "No idea.", "cut"])
def test_a_failed_call_gives_a_note_and_the_search_goes_on(fault, reports, model, server):
    script(server, fault)
    result = reports.search(QUESTION, model=model)
    assert result.hits == reports.search(QUESTION).hits
    assert ["no usable rewording" in note for note in result.notes] == [True]
    assert reports.ask(QUESTION, model=model).answered


def test_the_call_counts_towards_the_cap(reports, server):
    model = ChatModel("scripted", base_url=server.url, max_calls=1)
    reports.search(QUESTION, model=model)
    assert "cap" in reports.search("Who owns Halvek Marine?", model=model).notes[0]
    assert len(server.requests) == 1


def test_a_flat_answer_is_not_reworded(reports, model, server):
    reports.ask(QUESTION, model=model, scorer="flat")
    assert [is_rewording(request) for request in server.requests] == [False]
