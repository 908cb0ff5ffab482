"""`eval` for facts, plans and media."""

import json

import pytest

from gfmrag import InputError, UsageError

FILMS = (
    "Salt Road,directed_by,Ida Brandt\nIda Brandt,spouse,Piet Noor\nOmar Quist,spouse,Lena Falk\n"
)


def test_facts_are_scored_by_their_triples(run, write):
    chain = [["salt road", "directed by", "Ida Brandt"], ["Ida Brandt", "spouse", "Piet Noor"]]
    asked = {"question": "Who is the spouse of Salt Road's director?", "answer": "Piet Noor"}
    untrue = [chain[0], ["Ida Brandt", "spouse", "Lena Falk"]]
    write("q.json", [asked | {"supporting_triples": each} for each in (chain, untrue)])
    run("index", "--triples", write("films.csv", FILMS))
    report = json.loads(run("eval", "q.json", "--facts", "--json")[1])
    assert (report["recall@50"], report["complete"]["recall@50"]) == (75, 50)
    assert report["intervals"]["complete"]["recall@50"] == [9.45, 90.55]
    assert report["answers"]["right"] == 100


def test_a_plan_is_scored_beside_plain_and_flat_search(run, example_folder, root):
    questions = root / "data/example_questions.json"
    out = run("eval", questions, "--index", example_folder, "--plan", "--no-answers")[1]
    names = [line[:10].strip() for line in out.splitlines()[2:]]
    assert names == ["plan", "compact", "flat", "vs compact", "vs flat"]
    assert max(map(len, out.splitlines())) <= 80


def test_each_question_is_searched_with_its_own_media(example, write, monkeypatch):
    search, seen = example.search, []

    def by_name(question, *, image, **rest):
        seen.append(image)
        return search(image.rpartition("/")[2][:-4], **rest)

    gold = example.search("Skerrow Light").hits[0].id
    photo = write("set/Skerrow Light.png", b"")
    asked = write("set/q.json", [{"question": "", "image": photo.name, "supporting_facts": [gold]}])
    monkeypatch.setattr(example, "search", by_name)
    assert (example.evaluate(asked, method="media").at[1], seen) == (100, [str(photo)])


@pytest.mark.parametrize(
    ("row", "options", "error", "message"),
    [
        ({}, {"method": "media"}, InputError, 'No question has an "image"'),
        ({"audio": "gone.wav"}, {"method": "media"}, InputError, "gone.wav of question 1"),
        ({"audio": "a.wav", "question": ""}, {}, InputError, "no words"),
        ({}, {"method": "plan", "scorer": "flat"}, UsageError, "takes no scorer"),
        ({"supporting_triples": None}, {"method": "facts"}, InputError, "none of the questions"),
        ({}, {"method": "guess"}, UsageError, "no method 'guess'"),
    ],
)
def test_what_cannot_be_scored_is_refused(example, write, row, options, error, message):
    asked = write("q.json", [{"question": "pier", "supporting_facts": ["a"]} | row])
    with pytest.raises(error, match=message):
        example.evaluate(asked, **options)
