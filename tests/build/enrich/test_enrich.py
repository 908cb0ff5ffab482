import json
from pathlib import Path

import pytest
from PIL import Image

from gfmrag import ChatModel, Index, InputError
from scripted import good_reply, said

KEY = "sk-secret-1234"
CALLS = 12  # eight passages, and two jobs for each of two pictures


@pytest.fixture
def docs(write):
    for n in range(8):
        write(f"docs/{n}.md", f"# Person{n}\n\nPerson{n} likes sport {n % 4}x.")
    for name, colour in (("a", "red"), ("b", "blue")):
        Image.new("RGB", (8, 8), colour).save(f"docs/{name}.png")
    write("docs/t.csv", "A,B\nx,y\n")
    return "docs"


def state(index):
    result = index.search("Who shares the sport of Person1, or has a blue kite?", k=99)
    return result, index.info(), [index.facts_in(hit.id) for hit in result.hits]


@pytest.fixture
def clean(docs, encoder, server):
    with Index("clean", encoder=encoder) as index:
        index.add(docs, model=ChatModel(base_url=server.url))
        server.requests.clear()
        return state(index)


def omissions(reports):
    return {(o.document, o.job) for report in reports for o in report.omissions}


def by_model(index, document):
    return [
        (f.head, f.relation, f.tail, f.span)
        for f in index.facts_in(document)
        if f.origin == "model"
    ]


def test_a_model_adds_facts_and_captions_to_those_of_the_rules(index, docs, model):
    index.add(docs, model=model)
    assert by_model(index, "docs/1.md#1") == [("Person1", "is fond of", "sport 1x", (0, 23))]
    assert ("kite", "has colour", "blue", None) in by_model(index, "docs/b.png#1")
    result = index.search("blue kite")
    assert (result.hits[0].source, result.hits[0].text) == ("docs/b.png", "b\n\nA blue kite.")
    assert {step.origin for step in result.paths[0].steps} == {"model"}
    assert (model.usage.calls, model.usage.prompt_tokens) == (CALLS, 100 * CALLS)


def test_a_phrase_that_only_the_model_found_joins_documents(index, docs, model):
    index.add(docs, model=model)
    result = index.search("Who else is fond of the pastime of Person1?")
    steps = {(s.from_, s.relation, s.to, s.reverse) for path in result.paths for s in path.steps}
    assert {
        ("Person1", "is fond of", "sport 1x", False),
        ("sport 1x", "is fond of", "Person5", True),
    } <= steps


@pytest.mark.parametrize(
    "faults",
    [
        [429] * 5 + [None] + [500] * 4 + [503, 408],
        [None, "hang", None, "drop", "html"],
        ["cut", "cut", None, "cut", None, None, "cut"],
        ["Sorry!", '{"triples": [["a", "b"', None, "", '{"other": 1}'],
    ],
    ids=["bursts", "silence", "cut off", "garbled"],
)
def test_passing_faults_end_in_the_index_of_a_clean_run(faults, clean, index, docs, model, server):
    server.faults = list(faults)
    assert not omissions(index.add(docs, model=model))
    assert not server.faults
    assert state(index) == clean


@pytest.mark.parametrize("fault", [500, "cut", "Sorry!", (400, {}, "too long")])
def test_lasting_faults_are_named_and_only_they_are_asked_again(
    fault, clean, index, docs, model, server
):
    server.reply = lambda request: fault if "Person3" in said(request) else good_reply(request)
    assert omissions(index.add(docs, model=model)) == {("docs/3.md#1", "passages")}
    assert index.info().documents == 11
    assert by_model(index, "docs/3.md#1") == []

    server.reply, server.requests = good_reply, []
    assert not omissions(index.add(docs, model=model))
    assert len(server.requests) == 1
    assert state(index) == clean


def test_a_server_that_dies_is_given_up_on(index, dataset, model, server):
    server.reply = lambda _: 500
    reports = index.add(dataset({str(n): f"Text {n}." for n in range(60)}), model=model)
    assert len(omissions(reports)) == 60
    assert len(server.requests) < 100


@pytest.mark.parametrize("cap", [{"max_calls": 5}, {"max_tokens": 500, "concurrency": 1}])
def test_a_cap_stops_cleanly_and_the_next_run_finishes(cap, clean, index, docs, model, server):
    reports = index.add(docs, model=ChatModel("scripted", base_url=server.url, **cap))
    assert (len(server.requests), len(omissions(reports))) == (5, CALLS - 5)
    index.add(docs, model=model)
    assert len(server.requests) == CALLS
    assert state(index) == clean


def test_an_interrupted_run_repeats_no_finished_call(clean, index, encoder, docs, model, server):
    def interrupt(task, done, total):
        if task == "Asking the model" and done == 3:
            raise KeyboardInterrupt

    with (
        Index("index", encoder=encoder, progress=interrupt) as first,
        pytest.raises(KeyboardInterrupt),
    ):
        first.add(docs, model=model)
    assert 3 <= len(server.requests) < CALLS
    index.add(docs, model=model)
    assert len(server.requests) == CALLS
    assert state(index) == clean


def test_calls_run_side_by_side_up_to_the_limit(index, docs, server):
    server.delay = 0.2
    index.add(docs, model=ChatModel(base_url=server.url, concurrency=3))
    assert server.most_busy == 3


def test_readings_outlast_the_model_until_their_content_changes(clean, index, docs, model, write):
    index.add(docs, model=model)
    index.close()
    Path("index/replies.sqlite").unlink()
    assert {report.status for report in index.add(docs)} == {"unchanged"}
    assert state(index) == clean

    Path("docs/1.md").rename("docs/renamed.md")
    write("docs/2.md", "# Person2\n\nPerson2 has given up.")
    Image.new("RGB", (8, 8), "green").save("docs/a.png")
    index.add(docs)
    read = [
        bool(by_model(index, f"docs/{name}#1")) for name in ("renamed.md", "2.md", "a.png", "b.png")
    ]
    assert read == [True, False, False, True]


def test_a_dry_run_counts_what_a_run_then_does(run, docs, server):
    command = ("index", docs, "--model", "scripted", "--base-url", server.url, "--json")
    estimate = json.loads(run(*command, "--dry-run")[1])
    assert (estimate["calls"], server.requests, Path(".gfmrag").exists()) == (CALLS, [], False)
    assert estimate["prompt_tokens"] > 1000
    assert json.loads(run(*command)[1])["usage"]["calls"] == CALLS
    assert estimate["max_reply_tokens"] == sum(request["max_tokens"] for request in server.requests)
    again = json.loads(run(*command, "--dry-run")[1])
    assert (again["calls"], again["cached"]) == (0, CALLS)


def test_the_summary_gives_totals_and_names_failures_but_never_the_key(
    run, docs, server, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.faults = [(400, {}, f"bad request from {KEY}")]
    status, out, err = run("index", docs, "--base-url", server.url, "--extract", "passages")
    assert status == 1
    assert "Missing passages for docs/0.md#1: HTTP 400" in err
    assert "Model: 8 calls, 0 replies from the cache, 700 prompt and 70 reply tokens." in err
    stored = b"".join(path.read_bytes() for path in Path(".gfmrag").rglob("*") if path.is_file())
    assert KEY.encode() not in stored + out.encode() + err.encode()


@pytest.mark.parametrize(
    ("fault", "message", "requests"),
    [
        (401, "refused the key", 1),
        ((400, {}, "API key not valid"), "refused the key", 1),
        (404, "does not have that model", 1),
        ("html", "does not answer as an OpenAI-compatible server", 3),
    ],
)
def test_a_wrong_key_model_or_address_stops_the_run_at_once(
    fault, message, requests, run, docs, server
):
    server.reply = lambda _: fault
    code, out, err = run("index", docs, "--model", "m", "--base-url", server.url)
    assert (code, out, len(err.splitlines()), len(server.requests)) == (1, "", 1, requests)
    assert message in err


def test_an_interruption_ends_the_retries(encoder, docs, model, server):
    def interrupt(task, done, total):
        if task == "Asking the model" and done == 2:
            raise KeyboardInterrupt

    server.faults = [None, "hang", "hang", "hang", None]
    with (
        Index("index", encoder=encoder, progress=interrupt) as index,
        pytest.raises(KeyboardInterrupt),
    ):
        index.add(docs, model=model)
    assert len(server.requests) == 5


def test_calls_that_were_never_sent_are_not_counted(index, docs, model, server):
    server.faults = [(429, {"Retry-After": "300"}, "")]
    assert len(omissions(index.add(docs, model=model))) == CALLS
    assert model.usage.calls == len(server.requests) == 1


TRIPLES = [["Person1", "plays", "chess"], ["only", "two"]]


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps({"docs/1.md#1": {"entities": ["Person1"], "triples": TRIPLES}}),
        json.dumps({"docs/1.md#1": {"triples": TRIPLES}}, indent=1),
        json.dumps([{"id": "docs/1.md#1", "triples": TRIPLES}]),
        json.dumps({"title": "docs/1.md#1", "extracted_triples": TRIPLES}) + "\n",
    ],
)
def test_imported_triples_take_the_place_of_the_models(saved, index, docs, model, write):
    reports = index.add(docs, model=model, openie=write("given.json", saved))
    facts = index.facts_in("docs/1.md#1")
    assert [(f.tail, f.origin) for f in facts if f.origin != "text"] == [("chess", "imported")]
    assert model.usage.calls == CALLS - 1
    assert [r.message for r in reports if r.message] == ["triples without three parts: 1."]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ({"other": {"triples": TRIPLES}}, "No id in"),
        ([{"id": "a"}], "0 > triples"),
        ([], "no triples"),
    ],
)
def test_a_wrong_file_of_triples_is_refused(saved, message, index, docs, model, write):
    with pytest.raises(InputError, match=message):
        index.add(docs, model=model, openie=write("given.json", saved))
    assert model.usage.calls == 0
