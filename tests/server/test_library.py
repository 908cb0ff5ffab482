import io
import shlex
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest
from PIL import Image

from gfmrag import Filter, Index, Keys

pytest.importorskip("fastapi")

from starlette.testclient import TestClient

from gfmrag.cli.watching import watching_beside
from gfmrag.server.app import create_app
from gfmrag.server.guard import Access
from gfmrag.server.log import RequestLog
from gfmrag.server.service import Service


@pytest.fixture
def start(index, monkeypatch):
    monkeypatch.setattr("gfmrag.models.pictures.extra.has_pictures_extra", lambda: False)

    @contextmanager
    def serving(writable=True, log=None):
        with closing(Service(index, writable=Path("index") if writable else None)) as service:
            service.start()
            app = create_app(service, Access(key="main", keys=Keys("index")), log)
            with TestClient(app, "http://127.0.0.1", headers=bearer("main")) as client:
                yield client, service

    return serving


@pytest.fixture
def client(start):
    with start() as (client, _):
        yield client


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def key_of(customer):
    where = Filter(metadata={"customer": customer})
    return bearer(Keys("index").add(customer, where, writable=True))


def put(client, name, content="A quay.", **more):
    return client.put(f"/api/sources/{quote(name, safe='')}", content=content, **more)


def files(client, field="status", **more):
    return {
        each["source"]: each[field] for each in client.get("/api/files", **more).json()["files"]
    }


def until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_an_upload_is_cited_by_its_name_and_takes_no_others(client, index, write):
    index.add(write("a.txt", "The server's own."))
    acme, odd = key_of("acme"), "Q1 #2/100% ok?.TXT"
    sent = [("a.txt", None), ("a.txt", None), ("a.txt", acme), (odd, None), ("e\u0301.txt", None)]
    names = [put(client, name, headers=key).json()[0]["source"] for name, key in sent]
    assert names == ["a (2).txt", "a (2).txt", "customer=acme/a.txt", odd, "é.txt"]
    assert index.document("a.txt#1").prose == "The server's own."
    for key, name, meant in ((None, odd, odd), (acme, "a.txt", "customer=acme/a.txt")):
        found = client.post("/api/search", json={"question": "quay", "source": [name]}, headers=key)
        assert [hit["id"] for hit in found.json()["hits"]] == [f"{meant}#1"]
    assert [name for name, is_sent in files(client, "uploaded").items() if not is_sent] == ["a.txt"]


def test_a_key_lists_its_own_files_and_hears_only_of_its_own_changes(client, index, write):
    index.add(write("shared.txt", "For both."), metadata={"customer": ["acme", "globex"]})
    acme, globex = key_of("acme"), key_of("globex")

    def changes():
        return [client.get("/api/activity", headers=k).json()["changes"] for k in (acme, globex)]

    before = changes()
    put(client, "Yard/blank.txt", "", headers=acme)
    assert [old == new for old, new in zip(before, changes(), strict=True)] == [False, True]
    own = {"customer=acme/Yard/blank.txt": True, "shared.txt": False}
    assert files(client, "removable", headers=acme) == own
    assert [*files(client, headers=globex)] == ["shared.txt"]


def test_a_note_and_its_picture_find_each_other_and_their_folders_go_with_them(client, index):
    Image.new("RGB", (64, 64), "red").save(picture := io.BytesIO(), "PNG")
    put(client, "Trip/notes/day.md", "We saw this.\n\n![A red square](../img/red.png)")
    assert not index.document("Trip/notes/day.md#2").document.pictures
    reports = put(client, "Trip/img/red.png", picture.getvalue()).json()
    assert [each["source"] for each in reports] == ["Trip/img/red.png"]
    assert (bool(index.picture("Trip/notes/day.md#2")), index.files().problems) == (True, 0)
    index.backup("copy")
    assert Path("copy/uploads/Trip/img/red.png").read_bytes() == picture.getvalue()
    client.delete("/api/sources/Trip/img/red.png")
    assert not index.document("Trip/notes/day.md#2").document.pictures
    client.delete("/api/sources/Trip/notes/day.md")
    assert [*Path("index/uploads").iterdir(), *Path("index/.uploaded").iterdir()] == []


def test_a_refusal_says_why_in_plain_words_and_leaves_nothing(client, tmp_path, monkeypatch):
    put(client, "a.txt/b.txt")
    for name, reason in {
        "a.txt": "already a folder named a.txt",
        "a.txt/b.txt/c.txt": "already a file named a.txt/b.txt",
        "a/../c.txt": "starts with a dot",
        "a//c.txt": "is empty",
        "a/" * 17 + "c.txt": "16 folders deep",
        "a/dataset_corpus.json": "part of a dataset",
        "a/secrets.yaml": "keys or passwords",
        "a/c.doc": "Save it as .docx",
        "a/c.jsonl": "a/c.jsonl is not valid JSON",
        "a/c.docx": "a/c.docx is damaged, or is not a .docx file. Open it",
    }.items():
        reply = put(client, name)
        assert (reply.status_code, reason in reply.json()["detail"]) == (400, True), reply.text
        assert str(tmp_path) not in reply.text
    monkeypatch.setattr("gfmrag.server.library_routes.MAX_UPLOAD_BYTES", 2**20)
    for content in (bytes(2**20 + 1), iter([bytes(2**20), b"."])):
        reply = put(client, "large.txt", content)
        assert (reply.status_code, "limit of 1 MB" in reply.json()["detail"]) == (413, True)
    assert [path.name for path in Path("index/uploads").iterdir()] == ["a.txt"]
    assert [*files(client)] == ["a.txt/b.txt"]


def test_a_new_index_is_served_while_it_is_built(start, index, encoder, write, monkeypatch):
    write("docs/a.txt", "A quay.")
    lines, go_on, encode = [], threading.Event(), encoder.encode
    with start(False, RequestLog(lines.append)) as (client, service):
        monkeypatch.setattr(encoder, "encode", lambda texts: go_on.wait(30) and encode(texts))
        with watching_beside(index, ["docs"], [], False, service.writing):
            assert (first := client.get("/api/activity").json())["busy"]
            until(lambda: client.get("/api/activity").json()["task"] == "Preparing for search")
            assert files(client) == {}
            assert client.get("/api/info").json()["pictures"] is False
            go_on.set()
            until(lambda: not client.get("/api/activity").json()["busy"])
            assert client.get("/api/activity").json()["changes"] != first["changes"]
            assert files(client, "removable") == {"docs/a.txt": False}
    assert {line.split()[3] for line in lines} == {"/api/files", "/api/info"}


def test_a_watched_file_that_is_removed_stays_on_disk_and_out(start, index, write):
    own, _ = write("docs/a.txt", "A quay."), write("docs/b.txt", "A pier.")
    with start() as (client, service):
        with watching_beside(index, ["docs"], ["none"], False, service.writing):
            until(lambda: files(client))
            (report,) = client.delete("/api/sources/docs/a.txt").json()
            write("docs/c.doc", "Old.")
            until(lambda: "docs/c.doc" in files(client))
        assert (own.exists(), "docs/a.txt" in files(client)) == (True, False)
    path, _, folder = shlex.split(report["message"].partition("gfmrag index ")[2])
    assert (index.add(path)[0].status, Path(folder)) == ("added", Path("index").resolve())


def test_a_first_sync_that_fails_says_so(start, index):
    with start() as (client, service), watching_beside(index, ["gone"], [], False, service.writing):
        until(lambda: not client.get("/api/activity").json()["busy"])
        assert "gone does not exist" in client.get("/api/activity").json()["error"]


def test_pictures_are_offered_where_there_are_some_and_the_extra(index, monkeypatch):
    Image.new("RGB", (64, 64), "red").save("red.png")
    index.add("red.png", pictures="none")
    for has_extra in (False, True):
        monkeypatch.setattr("gfmrag.models.pictures.extra.has_pictures_extra", lambda: has_extra)  # noqa: B023
        assert index.compares_pictures() is has_extra
    assert not index.restricted(Filter(kind="text")).compares_pictures()


def test_the_command_takes_folders_and_refuses_wrong_ones(run, write, monkeypatch):
    assert "gfmrag serve FOLDER --index 'my ix'" in run("serve", "--index", "my ix", "--port", 0)[2]

    def serve(service, access, port, tell, beside, log):
        service.start()
        with beside:
            until(lambda: not service.activity().busy)
        assert service.uploads is None

    monkeypatch.setattr("gfmrag.server.app.run", serve)
    assert "docs does not exist" in run("serve", "docs")[2]
    assert "belongs to a source" in run("serve", "--exclude", "b.txt")[2]
    write("docs/a.txt", "A quay."), write("docs/b.txt", "A pier.")
    assert run("serve", "docs", "--exclude", "b.txt")[0] == 0
    with Index() as index:
        assert [*index.sources()] == ["docs/a.txt"]
