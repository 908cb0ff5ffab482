"""What a model was paid for outlasts new cuts, titles and limits."""

from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from gfmrag import AnswerOptions, ChatModel
from gfmrag.build.enrich import prompts
from gfmrag.build.sources import stamps
from gfmrag.readers import plain
from gfmrag.readers.blocks import Paragraph
from gfmrag.readers.chunker import passages
from scripted import good_reply, is_rewording

LIKES = {"Ana": "salt pans", "Bram": "old ropes", "Cleo": "green kites", "Dag": "smoked eel"}
TEXT = " ".join(f"{who} likes {what}." for who, what in LIKES.items())


def given(index):
    """Return each tail that the rules did not find, with the text of the document that has it."""
    hits = index.search("anything", 99).hits
    facts = ((fact, hit) for hit in hits for fact in index.facts_in(hit.id))
    return {f.tail: hit.text for f, hit in facts if f.origin in ("model", "imported")}


@pytest.fixture
def upgrade(monkeypatch):
    def cut_anew(characters):
        monkeypatch.setattr(passages, "PASSAGE_CHARACTERS", characters)
        monkeypatch.setattr(passages, "SHORT_CHARACTERS", 0)
        monkeypatch.setattr(stamps, "READERS_VERSION", stamps.READERS_VERSION + 1)
        monkeypatch.setattr(prompts, "_PASSAGE", prompts._PASSAGE.replace("Kell", "Kill"))

    return cut_anew


@pytest.mark.parametrize("names_model", [False, True])
def test_triples_follow_their_sentences_into_new_passages(
    names_model, index, write, model, server, upgrade
):
    index.add(write("a.txt", TEXT), model=model)
    server.requests.clear()
    upgrade(25)
    index.add("a.txt", model=model if names_model else None)
    assert given(index) == {what: f"{who} likes {what}." for who, what in LIKES.items()}
    upgrade(900)
    index.add("a.txt", model=model)
    assert given(index) == dict.fromkeys(LIKES.values(), TEXT)
    assert server.requests == []


def test_imported_triples_follow_too(index, write, upgrade):
    triples = write("t.json", {"a.txt#1": {"triples": [["Dag", "eats", "smoked eel"]]}})
    index.add(write("a.txt", TEXT), openie=triples)
    upgrade(25)
    for openie in (None, triples):
        index.add("a.txt", openie=openie)
        assert given(index) == {"smoked eel": "Dag likes smoked eel."}
    assert [f.origin for f in index.facts_in("a.txt#4") if f.relation == "eats"] == ["imported"]


def test_a_renamed_file_keeps_its_triples_and_its_caption(index, write, model, server):
    write("docs/a.txt", TEXT)
    Image.new("RGB", (8, 8), "red").save("docs/IMG_1.png")
    index.add("docs", model=model)
    before, server.requests[:] = given(index), []
    Path("docs/a.txt").rename("docs/likes.txt")
    Path("docs/IMG_1.png").rename("docs/beach.png")
    index.add("docs")
    assert (given(index).keys(), server.requests) == (before.keys(), [])
    assert index.document("docs/beach.png#1").document.text == "beach\n\nA red kite."


@pytest.mark.parametrize(
    ("edited", "kept"),
    [
        ("# Orin Pier\n\n## History\n\nIt is by Ana Roe. It is long.", {"Ana Roe", "long"}),
        ("# Orin Pier\n\nIt is by Ana Roe.\n\n## Size\n\nIt is long.", {"Ana Roe", "long"}),
        ("# Tessaly Quay\n\nIt is by Ana Roe. It is long.", set()),
        ("# Orin Pier\n\nIt is not by Ana Roe. It is long.", set()),
    ],
)
def test_after_an_edit_only_what_still_holds_is_kept(edited, kept, index, write, model, server):
    server.reply = lambda _: '[["Orin Pier", "by", "Ana Roe"], ["Orin Pier", "is", "long"]]'
    index.add(write("a.md", "# Orin Pier\n\nIt is by Ana Roe. It is long."), model=model)
    index.add(write("a.md", edited))
    assert given(index).keys() == kept


def test_a_new_token_limit_keeps_the_replies(index, write, model, server, monkeypatch):
    index.add(write("a.txt", TEXT), model=model)
    replies = Path("index/replies.sqlite").read_bytes()
    index.remove("a.txt")
    write("index/replies.sqlite", replies)  # as they were before the removal erased them
    original = prompts.passage_task

    def roomier(*given):
        task = original(*given)
        return replace(task, prompt=replace(task.prompt, max_tokens=9_999))

    monkeypatch.setattr(prompts, "passage_task", roomier)
    index.add("a.txt", model=model)
    assert (len(server.requests), given(index).keys()) == (1, set(LIKES.values()))

    # The first `ask` also has the question reworded.
    for limit, calls in ((100, 3), (200, 3), (3, 4), (3, 4)):  # the answer is longer than 3
        index.ask("Who likes eel?", model=model, options=AnswerOptions(answer_tokens=limit))
        assert len(server.requests) == calls


def test_two_servers_of_one_name_each_have_their_own(index, write, model, server, other_server):
    other = ChatModel(model.name, base_url=other_server.url)

    def reply(request):
        if is_rewording(request):
            return good_reply(request)
        return "Dag [1]." if request.get("stream") else '[["Dag", "eats", "eel"]]'

    other_server.reply = reply
    for each, tails in ((model, LIKES.values()), (other, ["eel"]), (model, LIKES.values())):
        index.add(write("a.txt", TEXT), model=each)
        assert given(index).keys() == set(tails)
        assert (index.ask("Who likes eel?", model=each).answer == "Dag [1].") == (each is other)
    assert [len(each.requests) for each in (server, other_server)] == [3, 3]
    assert server.url.encode() not in Path("index/replies.sqlite").read_bytes()


def test_a_picture_known_by_its_passage_keeps_its_own_reading(index, write, model, upgrade):
    Image.new("RGB", (2, 2), "red").save("p.png")
    index.add(write("a.md", "Ana likes salt pans.\n\n![](p.png)"), model=model)
    before = given(index)
    upgrade(900)
    index.add("a.md")
    assert "red" in before
    assert given(index) == before


def test_after_an_upgrade_with_no_model_only_what_is_new_is_paid_for(
    index, write, model, server, upgrade, monkeypatch
):
    whole = plain.compose
    with monkeypatch.context() as older:
        older.setattr(plain, "compose", lambda s, t, _: whole(s, t, [Paragraph(TEXT, line=1)]))
        index.add(write("a.txt", f"{TEXT} Eir likes warm bread."), model=model)
    server.requests.clear()
    upgrade(25)
    index.add("a.txt")
    index.add("a.txt", model=model)
    assert (len(server.requests), set(given(index))) == (1, {*LIKES.values(), "warm bread"})
