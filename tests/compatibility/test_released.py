"""What a release documented and stored keeps working. Nothing here is made again to pass."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from dataclasses import asdict, astuple
from pathlib import Path

import pytest

from gfmrag import ChatModel, Filter, Index
from gfmrag.gnn.compact.weights import Weights, shipped_weights
from gfmrag.retrieve.compact import features

HERE = Path(__file__).parent
FLOW = "What is the flow of pump kelom?"


def test_no_name_argument_flag_route_or_key_has_gone():
    for module in ("fastapi", "mcp", "langchain_core", "llama_index.core"):
        pytest.importorskip(module)
    from compatibility.surface import surface

    assert set((HERE / "released.txt").read_text().splitlines()) - surface() == set()


@pytest.fixture(params=sorted(HERE.glob("format-*.tar.xz")), ids=lambda path: path.name)
def expected(request, tmp_path, monkeypatch):
    """Work in a released project, and return what the release said of its index."""
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path / "project")
    return json.loads(Path("expected.json").read_text())


@pytest.fixture
def sourceless(expected):
    for folder in ("docs", "pumps"):
        shutil.rmtree(folder)
    Path("films.tsv").unlink()
    return expected


def check_whole(index, expected):
    assert {id_: index.document(id_).document.text for id_ in expected["texts"]} == expected[
        "texts"
    ]
    facts = [fact for id_ in expected["texts"] for fact in index.facts_in(id_)]
    held = [[f.document, f.head, f.relation, f.tail, f.origin] for f in facts]
    assert [fact for fact in expected["given facts"] if fact not in held] == []
    for question, best in expected["best hits"].items():
        assert index.search(question).hits[0].id == best
    assert index.info().trained
    assert index.facts("Who directed Film kelom?").notes == ()
    assert index.search("stone", where=Filter(source="quay.md", kind="text")).hits
    assert Path(index.document("docs/fair.html#1").document.pictures[0]).is_file()


def test_every_format_has_a_fixture(example):
    formats = [f"format-{n}.tar.xz" for n in range(1, example.info().format + 1)]
    assert sorted(path.name for path in HERE.glob("format-*.tar.xz")) == formats


def test_it_opens_whole_without_its_sources_and_takes_a_new_file(sourceless, write):
    with Index() as index:
        check_whole(index, sourceless)
        counts = ("documents", "sources", "kinds", "spaces")
        assert [asdict(index.info())[n] for n in counts] == [sourceless["info"][n] for n in counts]
        assert index.search("stone", where=Filter(metadata={"tags": "stone"})).hits
        assert not index.search("crane", where=Filter(metadata={"team": "Sales"})).hits
        reports = index.add(write("new.txt", "Gull Tower was painted by Ada Brook."))
        assert {report.status for report in reports[1:]} == {"missing"}
        assert "Ada Brook" in index.ask("Who painted Gull Tower?").answer
        check_whole(index, sourceless)
        assert index.search("arctic marine mammal resting", scorer="flat").hits[0].id == "log"
        index.reset_training()
        assert index.search(FLOW).hits[0].id != sourceless["best hits"][FLOW]


def test_it_is_searched_read_only(sourceless):
    files = [Path(".gfmrag"), *Path(".gfmrag").rglob("*")]
    for path in files:
        path.chmod(0o555 if path.is_dir() else 0o444)
    limited = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    if limited and not shutil.which(limited[0]):
        pytest.skip("Permissions do not hold for root, and setpriv is not installed.")
    script = f"""
import json, os, runpy
from gfmrag import Index
assert not os.access(".gfmrag", os.W_OK)
with Index() as index:
    runpy.run_path({__file__!r})["check_whole"](index, json.load(open("expected.json")))
"""
    done = subprocess.run([*limited, sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert set(Path(".gfmrag").rglob("*")) == set(files[1:])


@pytest.mark.parametrize("kept", ["replies", "documents"])
def test_its_model_is_not_paid_again(kept, expected, server, monkeypatch):
    if "server" in expected:  # a model's work belongs to its server, whose port was another
        monkeypatch.setattr(ChatModel, "server_digest", expected["server"])
    with Index() as index:
        replies = Path(".gfmrag/replies.sqlite")
        released = replies.read_bytes()
        replies.unlink()
        if kept == "replies":  # a removal would erase them, so they are put back after it
            index.remove("docs/quay.md", "docs/IMG_0001.png")
            replies.write_bytes(released)
        model = ChatModel("scripted", base_url=server.url)
        index.add("docs/quay.md", "docs/IMG_0001.png", "docs/fair.html", model=model)
        assert server.requests == []
        # They were cut anew, so each fact is in its file, though perhaps under another id.
        ids = [hit.id for hit in index.search("quay", 999).hits]
        facts = (fact for id_ in ids for fact in index.facts_in(id_))
        held = [[f.document.split("#")[0], f.head, f.relation, f.tail, f.origin] for f in facts]
        given = [[id_.split("#")[0], *rest] for id_, *rest in expected["given facts"]]
        assert [fact for fact in given if fact not in held] == []
        assert "tags:" not in index.document("docs/quay.md#1").document.text


@pytest.mark.parametrize("expected", [HERE / "format-1.tar.xz"], ids=["no owners"], indirect=True)
def test_its_caches_outlast_adding_and_are_emptied_by_the_first_removal(expected, write):
    def entries():
        found = []
        for name in ("replies", "vectors"):
            with closing(sqlite3.connect(f".gfmrag/{name}.sqlite")) as connection:
                found += [value for _, value in connection.execute(f"SELECT * FROM {name}")]
        return [each.encode() if isinstance(each, str) else each for each in found]

    released = entries()
    with Index() as index:
        index.add("docs", write("project/new.md", "A new note."))
        assert entries() == released != []
        index.remove("new.md")
        left = b"".join(Path(f".gfmrag/{n}.sqlite").read_bytes() for n in ("replies", "vectors"))
        assert not any(each in left for each in released if len(each) > 8)
        assert any(fact.origin == "model" for fact in index.facts_in("docs/quay.md#1"))


def test_its_weights_outlast_a_new_feature(sourceless, monkeypatch):
    with Index() as index:
        before, original = index.search(FLOW), features._document_columns
    monkeypatch.setattr(features, "_document_columns", lambda *a: {"new": 3.0, **original(*a)})
    with Index() as index:
        after = index.search(FLOW)
    assert [hit.score for hit in after.hits] == pytest.approx([h.score for h in before.hits], 1e-3)


def test_every_feature_that_stored_weights_read_is_still_made(expected):
    with Index() as index, index._engine.searcher() as searcher:
        made = astuple(searcher.network_input(FLOW)[1].features)
    for weights in (Weights.load(Path(".gfmrag/compact.safetensors")), shipped_weights()):
        assert all(set(a) <= set(b) for a, b in zip(astuple(weights.features), made, strict=True))
