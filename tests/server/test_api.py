import base64
import io
import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import pytest
from PIL import Image

from gfmrag import Index


def events(response):
    found = re.findall(r"event: (\w+)\ndata: (.*)\n\n", response.text)
    return [(name, json.loads(data)) for name, data in found]


def test_replies_are_those_of_the_command(serve, run, question, example_folder):
    client = serve()
    for command in ("search", "ask", "facts"):
        printed = run(command, question, "--index", example_folder, "--json")[1]
        assert client.post(f"/api/{command}", json={"question": question}).json() == json.loads(
            printed
        )
    asked = {"question": question, "kind": ["table"], "scorer": "flat"}
    assert {hit["kind"] for hit in client.post("/api/search", json=asked).json()["hits"]} == {
        "table"
    }
    assert client.get("/health").json() == {"status": "ok"}
    assert re.search(r'route="/api/search".*\} 2\.0', client.get("/metrics").text)


def test_an_answer_streams_and_a_break_in_it_is_told(serve, model, server, question):
    client = serve(model=model)
    *pieces, (name, answer) = events(client.post("/api/ask/stream", json={"question": question}))
    assert (name, len(pieces) > 3) == ("answer", True)
    assert "".join(text for _, text in pieces) == answer["answer"] != ""
    server.reply = lambda request: 400
    assert client.post("/api/ask/stream", json={"question": "Who?"}).status_code == 502


def test_a_picture_goes_to_the_model(serve, model, server, question, monkeypatch):
    from scripted import pictures

    monkeypatch.setitem(sys.modules, "transformers", None)
    client, file = serve(model=model), io.BytesIO()
    Image.new("RGB", (40, 30), "blue").save(file, "PNG")
    for data, status in ((file.getvalue(), 200), (b"no picture", 400)):
        asked = {"question": question, "image": base64.b64encode(data).decode()}
        assert client.post("/api/ask", json=asked).status_code == status
    assert (40, 30) in [picture.size for picture in pictures(server.requests[-1])]


def test_files_are_added_shown_and_removed(serve, tmp_path, report_pdf, write):
    client = serve(tmp_path / "index", writable=True)
    assert client.put("/api/sources/report.pdf", content=report_pdf.read_bytes()).is_success
    assert client.put("/api/sources/report.pdf", content=b"broken").status_code == 400
    with Index("index") as other:  # a sync of the folder above leaves uploads alone
        report_pdf.unlink()
        write("note.txt", "A gull nests on the quay.")
        other.add(".")
    hit = client.post("/api/search", json={"question": "Who surveyed Tern Point?"}).json()["hits"][
        0
    ]
    page = Image.open(io.BytesIO(client.get(f"/api/pages/{quote(hit['id'])}").content))
    assert (hit["page"], page.convert("L").getextrema()[0] < 100) == (2, True)
    assert client.get("/api/sources").json() == ["note.txt", hit["source"]]
    for source in client.get("/api/sources").json():
        assert client.delete(f"/api/sources/{source}").json()[0]["status"] == "removed"
    assert (list(Path("index/uploads").iterdir()), Path("note.txt").exists()) == ([], True)
    assert client.get(f"/api/documents/{quote(hit['id'])}").status_code == 404


def test_a_refused_name_is_told_the_rule_that_it_breaks(serve, tmp_path):
    client = serve(tmp_path / "index", writable=True)
    for name, fault in {
        "a\tb.txt": "cannot be shown",
        "a\\b.txt": "a slash",
        "Minutes 10:30.txt": "a colon",
        ".notes.txt": "starts with a dot",
        "~$notes.txt": "temporary",
        "notes": "the file's type",
        "notes.txt ": "the file's type",
        "é" * 99 + ".txt": "over 200 bytes",
    }.items():
        reply = client.put(f"/api/sources/{quote(name)}", content="Text.")
        assert (reply.status_code, fault in reply.json()["detail"]) == (400, True), name
    (report,) = client.put("/api/sources/empty.txt", content=b"").json()
    assert (report["status"], report["message"]) == ("skipped", "It has no text to index.")


def test_uploads_outlast_a_renamed_index_and_their_pictures_removal(serve, tmp_path):
    client, file = serve(tmp_path / "old", writable=True), io.BytesIO()
    client.put("/api/sources/pier.txt", content="First edition.")
    Path("old").rename("new")
    assert client.get("/health").status_code == 503
    client = serve(tmp_path / "new", writable=True)
    client.put("/api/sources/pier.txt", content="Second edition.")
    Image.new("RGB", (64, 64)).save(file, "PNG")
    client.put("/api/sources/pier.png", content=file.getvalue())
    assert client.delete("/api/sources/pier.png").is_success
    hits = client.post("/api/search", json={"question": "edition"}).json()["hits"]
    assert [(hit["kind"], hit["text"]) for hit in hits] == [("text", "Second edition.")]


def test_uploads_use_the_named_encoder(run, server, monkeypatch, write):
    pytest.importorskip("fastapi")

    def upload(service, *_):
        service.start()
        service.uploads.add("a.txt", write("received", "A quay."))
        assert service.index.search("quay").hits

    monkeypatch.setattr("gfmrag.server.app.run", upload)
    named = "--encoder", "server:letters", "--encoder-url", server.url
    assert run("serve", "--allow-write", *named)[0] == 0
    assert server.requests[0]["input"] == ["a\nA quay."]


def test_limits_and_other_sites_are_refused(serve):
    client = serve()
    for asked in ({"question": "a", "k": 101}, {"question": "a" * 10_001}, {"scorer": "a/b"}):
        assert client.post("/api/search", json={"question": "a"} | asked).status_code == 422
    assert client.post("/api/search", json={"question": "a" * 2**24}).status_code == 413
    assert client.put("/api/sources/a.txt", content="Text.").status_code == 403
    assert client.delete("/api/sources/data/example/lighthouses.csv").status_code == 403
    assert client.get("/api/info", headers={"Host": "other.example"}).status_code == 400
    for origin, status in (("http://other.example", 403), ("null", 403), (client.base_url, 200)):
        assert client.get("/api/info", headers={"Origin": str(origin)}).status_code == status


def test_every_data_route_needs_the_key(serve):
    client = serve(key="right")
    paths = client.get("/openapi.json").json()["paths"]
    routes = [
        (verb, re.sub(r"{\w+}", "1", p)) for p in paths for verb in paths[p] if p != "/health"
    ]
    assert len(routes) == 31
    for given in (None, "Bearer wrong", "Bearer ", "Basic right", "Bearer right"):
        headers = {"Authorization": given.strip()} if given else {}
        refused = {client.request(*r, headers=headers).status_code == 401 for r in routes}
        assert refused == {given != "Bearer right"}
    assert client.get("/").is_success


def test_no_route_gives_or_takes_a_file_outside_the_index(serve, tmp_path, write):
    secret = tmp_path / "secret.png"
    Image.new("RGB", (64, 64), "red").save(secret)
    Image.new("RGB", (64, 64), "blue").save(write("docs/kite.png", ""))
    with Index("index") as index:
        index.add("docs")
    client = serve(tmp_path / "index", writable=True)
    assert client.get("/api/pictures/docs/kite.png%231").is_success
    for route in ("web", "api/documents", "api/pictures", "api/pages"):
        for path in (secret, "secret.png", "../app.py", "../" * 12 + str(secret)):
            assert client.get(f"/{route}/{quote(str(path), safe='')}").status_code == 404
    for name in ("..%2Fout.txt", "..%5Cout.txt", ".hidden.txt", "out"):
        assert client.put(f"/api/sources/{name}", content="Text.").is_client_error
    client.put("/api/sources/page.md", content=f"![a]({secret}) ![b](../../secret.png) Text.")
    hits = client.post("/api/search", json={"question": "text"}).json()["hits"]
    assert [Path(path).name for hit in hits for path in hit["pictures"]] == ["kite.png"]
    assert len(hits) > 1
    Path("docs/kite.png").unlink()
    Path("docs/kite.png").symlink_to(secret)
    assert client.get("/api/pictures/docs/kite.png%231").status_code == 404


def test_the_command_refuses_an_open_address_and_a_missing_index(run, example_folder):
    pytest.importorskip("fastapi")
    assert "needs a key" in run("serve", "--index", example_folder, "--allow-host", "a.example")[2]
    assert "needs a key" in run("serve", "--index", "absent", "--host", "0.0.0.0")[2]
    assert "There is no index" in run("serve", "--port", 0)[2]


def test_no_route_drops_a_parameter(serve):
    client = serve()
    document = "/api/documents/data/example/lighthouses.csv%231"
    for url in ("/api/entity?name=Orin+Pier&", "/api/map?", "/api/map/1?k=1&", f"{document}?"):
        assert client.get(url).status_code == 200
        refused = client.get(f"{url}source=people")
        assert (refused.status_code, "no parameter 'source'" in refused.text) == (422, True)
    assert client.get("/api/entity?name=Orin+Pier&name=Veldor").status_code == 422
    assert client.post("/api/search?kind=image", json={"question": "pier"}).status_code == 422
    for empty in ({"source": []}, {"kind": []}, {"where": {"team": []}}, {"where": {"n": [7]}}):
        assert client.post("/api/search", json={"question": "pier"} | empty).json()["hits"] == []
    refused = client.post("/api/ask", json={"question": "pier", "where": {"n": {"$gte": 3}}})
    assert (refused.status_code, "no operator '$gte'" in refused.text) == (422, True)


def test_an_upload_never_touches_another_file(serve, tmp_path, write):
    with Index("index") as index:
        index.add(write("a.txt", "Text."))
        own = write("index/uploads/own.txt", "The project's own.")
        write("index/README.md", "The index lies in a project's folder.")
        index.add(own)
    client = serve(tmp_path / "index", writable=True)
    assert client.put("/api/sources/keep.txt", content="Kept.").status_code == 200
    for name in ("dataset_corpus.json", "DATASET_multimodal.json", "own.txt"):
        assert client.put(f"/api/sources/{name}", json={"d": "Text."}).status_code == 400
    assert client.delete("/api/sources/own.txt").status_code == 200
    assert own.read_text() == "The project's own."
    assert client.put("/api/sources/keep.txt", content=b"\0\xff").status_code == 400
    found = client.post("/api/search", json={"question": "kept", "k": 1}).json()
    assert (found["hits"][0]["text"], found["notes"]) == ("Kept.", [])


def test_uploads_from_before_they_were_marked_can_be_replaced_and_deleted(serve, tmp_path, write):
    with Index("index") as index:
        index.add(write("a.txt", "Text."))
        index.add(write("index/uploads/keep.txt", "Kept."), write("index/uploads/old.txt", "Old."))
        index.add(write("index/uploads/dataset_corpus.json", {"d": "A dataset."}))
    client = serve(tmp_path / "index", writable=True)
    assert [r["source"] for r in client.delete("/api/sources/index/uploads").json()] == [
        "index/uploads"
    ]
    assert client.put("/api/sources/keep.txt", content="New.").json()[0]["status"] == "updated"
    assert client.delete("/api/sources/old.txt").status_code == 200
    assert [path.name for path in Path("index/uploads").iterdir()] == ["keep.txt"]


@pytest.mark.parametrize(
    ("phases", "examples"),
    [("fuzzing", "2"), pytest.param("examples,coverage,fuzzing", "15", marks=pytest.mark.long)],
)
def test_schemathesis_finds_no_server_error(serve, tmp_path, root, phases, examples):
    pytest.importorskip("schemathesis")
    with Index("index") as index:
        index.add(root / "data/example")
    url = f"{serve(tmp_path / 'index', writable=True).base_url}/openapi.json"
    checks = "not_a_server_error,response_schema_conformance"
    options = ["--checks", checks, "--max-examples", examples, "--seed", "0"]
    command = [Path(sys.executable).with_name("schemathesis"), "run", url, *options]
    done = subprocess.run([*command, "--phases", phases], capture_output=True)
    assert done.returncode == 0, done.stdout.decode()[-6_000:]


def test_ask_carries_its_confidence_and_takes_a_threshold(serve):
    client, asked = serve(), {"question": "How tall is Skerrow Light?", "scorer": "flat"}
    answer = client.post("/api/ask", json=asked).json()
    assert (answer["answer"], 0.5 < answer["confidence"] < 1) == ("31", True)
    assert client.post("/api/ask", json=asked | {"min_confidence": 1}).json()["answered"] is False
    assert client.post("/api/ask", json=asked | {"min_confidence": 2}).status_code == 422
