import os
import time

import pytest

from gfmrag import Filter, UsageError
from gfmrag.engine import batches, searching

QUESTIONS = ["Who built the bridge?", "Which river is longest?", "What colour is the ferry?"]


@pytest.fixture
def helped(monkeypatch):
    monkeypatch.setattr(batches, "SECONDS_PER_HELPER", 1e-12)
    monkeypatch.setattr(batches, "usable_cores", lambda: 2)
    submit = batches._Sharing._submitted

    def finished(self, job):
        """Or the jobs would all be done before the helper had started."""
        (future := submit(self, job)).exception()
        return future

    monkeypatch.setattr(batches._Sharing, "_submitted", finished)


def test_a_batch_gives_what_each_search_gives(example):
    histories = [None, None, [{"role": "user", "content": QUESTIONS[0]}]]
    texts, where = [*QUESTIONS[:2], "When was it built?"], Filter(kind="text")
    each = [
        example.search(q, 3, history=h, where=where) for q, h in zip(texts, histories, strict=True)
    ]
    assert list(example.search_many(texts, 3, histories=histories, where=where)) == each
    assert list(example.search_many([])) == []


def test_a_batch_refuses_what_is_not_a_list_of_questions(example):
    with pytest.raises(UsageError, match="list of questions"):
        example.search_many("Who built the bridge?")
    with pytest.raises(UsageError, match="3 questions and 1 histories"):
        example.search_many(QUESTIONS, histories=[None])


@pytest.mark.usefixtures("helped")
def test_a_helper_finds_the_same_and_an_error_comes_in_its_turn(example, monkeypatch):
    where, here, find = Filter(kind="text"), [], searching.Search.find
    expected = [example.search(text, where=where) for text in QUESTIONS]
    monkeypatch.setattr(searching.Search, "find", lambda *a: here.append(a) or find(*a))
    found = example.search_many([*QUESTIONS * 3, " ", QUESTIONS[0]], where=where)
    assert [next(found) for _ in range(9)] == expected * 3
    assert len(here) < 9
    with pytest.raises(UsageError, match="empty"):
        next(found)


@pytest.mark.usefixtures("helped")
def test_a_helper_that_dies_costs_no_result():
    def slowly(job):
        time.sleep(0.001)
        return job

    assert list(batches.shared_out(slowly, os._exit, range(1, 40))) == [*range(1, 40)]
