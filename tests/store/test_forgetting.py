"""What models made of a document goes with it, and what they made of others stays."""

import json
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from gfmrag import AnswerOptions, ChatModel, Filter, Index, InputError, MediaOptions
from gfmrag.build import seeing
from gfmrag.build.enrich.enricher import CONCEPTS, JOBS
from gfmrag.models.embedder import Embedder
from gfmrag.models.media_encoders import PictureEncoder, SoundEncoder
from gfmrag.models.speech import Transcriber
from gfmrag.store.caches import ReplyStore
from scripted import pictures, said

MARK = "Zorvath"
UNCHECKED = {"options": AnswerOptions(check=False), "rerank": False}


def files_with(*pieces):
    pieces = pieces or [MARK[1:].encode()]
    files = filter(Path.is_file, Path("index").rglob("*"))
    return {path.name for path in files if any(piece in path.read_bytes() for piece in pieces)}


def quoting_reply(request):
    """Play every role, and name the mark whenever the prompt has it or shows red."""
    text = said(request)
    is_red = any(each.getpixel((0, 0))[0] > 200 for each in pictures(request))
    name = MARK if is_red or MARK.lower() in text.lower() else "Kell"
    if not (wanted := request.get("response_format")):
        return f"{name} likes green tea [1]."
    fields = {
        "entities": [name],
        "triples": [[name, "likes", "green tea"]],
        "condition_triples": [[name, "likes", "UNKNOWN 1"]],
        "concepts": [name, "tea"],
        "wordings": [f"{name} drink"],
        "sql": "SELECT COUNT(*) FROM bills",
        "keep": [1],
        "number": 9,
        "unit": 0,
    }
    asked = wanted["json_schema"]["schema"]["properties"]
    return json.dumps({key: fields.get(key, name) for key in asked} | {"about": name})


@pytest.fixture
def marked(monkeypatch, encoder):
    """Stand in for the local models. The list has the vectors of all that is marked."""
    made = []

    def vector(content, is_marked):
        row = np.random.default_rng(zlib.crc32(content)).random(64, np.float32)
        row /= np.linalg.norm(row)
        made.extend([row.tobytes()] * bool(is_marked))
        return row

    def encode(texts, *_):
        encoder.seen += texts
        return np.array([vector(text.encode(), MARK.lower() in text.lower()) for text in texts])

    def see(self, frames):
        return np.array([vector(each.tobytes(), each.getpixel((0, 0))[0] > 200) for each in frames])

    labeller = SimpleNamespace(row=lambda image: np.ones(5), shown=lambda row: [])
    monkeypatch.setattr(encoder, "encode", encode)
    monkeypatch.setattr(Embedder, "embed", lambda self, texts, *_: encode(texts))
    monkeypatch.setattr(PictureEncoder, "encode", see)
    monkeypatch.setattr(SoundEncoder, "encode", lambda _, s: vector(s.tobytes(), True)[None])
    monkeypatch.setattr(Transcriber, "transcribe", lambda *_: f"{MARK} sings.")
    monkeypatch.setattr("gfmrag.build.sources.speech.has_media_extra", lambda: True)
    monkeypatch.setattr(seeing.Viewer, "_labeller", labeller)
    monkeypatch.setattr(seeing.extra, "has_pictures_extra", lambda: True)
    monkeypatch.setattr(seeing.ocr, "available", lambda: True)
    monkeypatch.setattr(
        seeing.ocr, "sure_lines", lambda p: [(MARK if p.getpixel((0, 0))[0] else "Kell", 1.0)]
    )
    return made


def paint(path, colour):
    Image.new("RGB", (64, 64), colour).save(path)


@pytest.mark.parametrize("way", ["remove", "sync"])
def test_after_every_feature_nothing_is_left_and_the_rest_is_not_paid_again(
    way, index, write, model, server, marked, tone, encoder, monkeypatch
):
    from benchmarks.clips import write_clip

    server.reply = quoting_reply
    write("in/kept/quay.md", "# Kell Quay\n\nAna Roe likes green tea. Ana Roe built Kell Quay.")
    paint("in/kept/blue.png", "blue")
    write("in/secret/note.md", f"# {MARK}\n\n{MARK} likes green tea. {MARK} owns Kell Quay.")
    write("in/secret/bills.csv", f"name,sum\n{MARK},3\nBo Chen,4\n")
    write("in/secret/red.txt", f"{MARK} likes green tea.")
    paint("in/secret/red.png", "red")
    write_clip(Path("in/secret/song.wav"), tone(440, 2))
    shutil.copy("in/secret/song.wav", "q.wav")
    shutil.copy("in/secret/red.png", "q.png")
    index.add("in", model=model, extract=[*JOBS, CONCEPTS])
    monkeypatch.setattr(seeing.extra, "has_pictures_extra", lambda: False)

    media = MediaOptions(picture_encoder="eye")
    index.facts(f"What does {MARK.replace('va', 'av')} like?")
    index.ask(f"What does {MARK} like?", model=model, **UNCHECKED)
    index.ask("How many bills have a sum over 1?", model=model, **UNCHECKED)
    index.ask("What does it like?", model=model, image="q.png", media=media, **UNCHECKED)
    index.search(audio="q.wav")
    index.ask_facts("Who owns Kell Quay?", model=model, options=UNCHECKED["options"])
    index.map(model=model)
    index.ask_planned("Who likes green tea?", model=model)
    asked = "\n".join(map(said, server.requests))
    for job in ("Write one SQLite", "Here are numbered facts", "Plan a search", "Reduce each"):
        assert job in asked
    assert files_with() >= {"replies.sqlite", "unit_titles.json"}
    assert "vectors.sqlite" in files_with(*marked)
    index.facts("Who built Kell Quay?")

    if way == "remove":
        index.remove("in/secret")
    shutil.rmtree("in/secret")
    index.add("in")
    assert files_with() == files_with(*marked) == set()

    encoder.seen.clear()
    index.facts("Who built Kell Quay?")
    assert not [text for text in encoder.seen if "Ana Roe |" in text]
    assert index.estimate("in", model=model).calls == 0


def test_the_vectors_of_relations_go_with_their_documents(index, write, marked, encoder):
    pytest.importorskip("torch")
    from gfmrag.gnn.foundation.checkpoint import save_checkpoint
    from gfmrag.gnn.foundation.network import FoundationNetwork, Shape
    from gfmrag.models.embedder import EmbedderSettings

    save_checkpoint(FoundationNetwork(Shape(64, 8, 2)), EmbedderSettings(), Path("net"))
    graphs = write("a.tsv", f"Ana\t{MARK} of\tKell\n"), write("b.tsv", "Ana\tbuilt\tKell\n")
    index.add(triples=graphs)
    index.search("Ana", scorer="net")
    assert "vectors.sqlite" in files_with(*marked)
    index.remove("a.tsv")
    assert files_with() == files_with(*marked) == set()
    encoder.seen.clear()
    index.search("Ana", scorer="net")
    assert "built" not in encoder.seen


def test_an_edit_takes_the_vectors_of_a_fact_though_its_names_stay(index, write, marked, encoder):
    others = "Ana\tsold\tKell\nBo\tsold\tQuay\n"
    index.add(triples=write("a.tsv", f"{MARK}\tsold\tQuay\n{MARK}\tbuilt\tKell\n{others}"))
    index.facts(f"What has {MARK} sold?")
    (pair,) = encoder.encode([f"{MARK} | Quay"])
    assert "vectors.sqlite" in files_with(pair.tobytes())
    index.add(triples=write("a.tsv", f"{MARK}\tbuilt\tKell\n{others}"))
    assert files_with(pair.tobytes()) == set()


def test_the_vectors_of_facts_that_other_rules_found_go_too(index, write, marked):
    index.add(triples=[write("a.tsv", f"{MARK}\tsold\tKell\n"), write("b.tsv", "A\tb\tC\n")])
    index.facts("Who sold Kell?")
    with closing(sqlite3.connect("index/gfmrag.sqlite")) as connection:
        connection.executescript("UPDATE analyses SET rules = 0; DELETE FROM facts")
    index.remove("a.tsv")
    assert files_with(*marked) == set()


def passages(write, name, *names):
    return write(name, "\n\n".join(f"# {each}\n\n{each} likes green tea." for each in names))


def test_work_stays_while_any_document_has_its_content(index, write, model, server):
    passages(write, "in/a.md", MARK, "Ana")
    index.add("in", model=model)
    shutil.copy(Path("in/a.md").rename("in/b.md"), "in/c.md")
    index.add("in")
    passages(write, "in/b.md", "Ana")
    index.add("in")
    assert index.estimate("in", model=model).calls == 0
    passages(write, "in/c.md", "Ana")
    index.add("in")
    assert (files_with(), index.estimate("in", model=model).calls) == (set(), 0)


@pytest.mark.parametrize("is_captioned", [False, True])
def test_what_was_said_of_pixels_goes_when_they_are_replaced(is_captioned, index, model, server):
    server.reply, options = quoting_reply, AnswerOptions(check=False, visual_budget=1)
    for colour in ("red", "blue"):
        paint("a.png", colour)
        index.add("a.png", model=model if is_captioned else None)
        index.ask("What is shown?", model=model, scorer="flat", rerank=False, options=options)
        assert bool(files_with()) == (colour == "red")


@pytest.mark.parametrize("end", ["removed", "deleted", "published"])
def test_a_stopped_runs_work_outlasts_other_removals_but_not_its_file(
    end, index, write, model, encoder, monkeypatch
):
    index.add(passages(write, "a.md", "Ana"), passages(write, "b.md", "Bo"))
    passages(write, "in/new.md", MARK)
    with monkeypatch.context() as patch:
        patch.setattr(encoder, "encode", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            index.add("in", model=model)
    index.remove("a.md")
    assert index.estimate("in", model=model).calls == 0
    if end == "removed":
        index.add(passages(write, "in/other.md", "Cy"))
        index.remove("in")
    elif end == "deleted":
        Path("in/new.md").unlink()
        index.add("b.md")
    else:
        index.add(passages(write, "in/new.md", "Cy"))
    assert files_with() == set()


def test_an_answer_stays_until_one_of_its_documents_goes(index, write, model, server):
    server.reply = quoting_reply
    index.add(passages(write, "a.md", MARK), passages(write, "b.md", "Bo"))
    ask = {"model": model, "scorer": "flat", "where": Filter(source="a.md"), **UNCHECKED}
    index.ask("Who likes tea?", **ask)
    index.remove("b.md")
    index.ask("Who likes tea?", **ask)
    assert len(server.requests) == 1
    index.remove("a.md")
    assert files_with() == set()


@pytest.mark.parametrize("feature", ["ask", "map"])
def test_a_reply_that_comes_after_the_removal_is_not_kept(feature, index, write, model, server):
    def late(request):
        index.remove("a.md")
        return quoting_reply(request)

    index.add(passages(write, "a.md", MARK), passages(write, "b.md", "Bo"))
    server.reply, model = late, ChatModel("scripted", base_url=server.url)  # with no short timeout
    if feature == "ask":
        assert MARK in index.ask("Who likes tea?", model=model, scorer="flat", **UNCHECKED).answer
    else:
        index.map(model=model)
    assert (len(server.requests), files_with()) == (1, set())


def test_the_next_write_finishes_a_removal_that_was_killed(
    index, write, model, encoder, monkeypatch
):
    index.add(passages(write, "a.md", MARK), passages(write, "b.md", "Bo"), model=model)
    with monkeypatch.context() as patch:
        patch.setattr(ReplyStore, "forget", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            index.remove("a.md")
    assert files_with() == {"replies.sqlite"}
    with Index("index", encoder=encoder) as other, pytest.raises(InputError, match="holds nothing"):
        other.remove("a.md")
    assert files_with() == set()


def test_an_upload_goes_with_its_source_but_a_projects_own_file_stays(index, write):
    index.add(write("b.md", "Other text."))
    sent, own = write("index/uploads/a.md", MARK), write("index/uploads/own.md", "Mine.")
    write("index/.uploaded/a.md", "")
    index.add(sent, own)
    index.remove(sent, own)
    assert (files_with(), own.exists(), [*Path("index/.uploaded").iterdir()]) == (set(), True, [])
