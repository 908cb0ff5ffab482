"""MCP over HTTP: under the guard, in the lanes, and with nothing of another customer's."""

import asyncio
import json
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager, closing
from pathlib import Path
from random import Random

import pytest
from PIL import Image

from gfmrag import Filter, Index, Record
from gfmrag.filters import Permission

mcp, httpx2 = pytest.importorskip("mcp"), pytest.importorskip("httpx2")
pytest.importorskip("fastapi")

from mcp.client.streamable_http import streamable_http_client

from gfmrag.server import app
from gfmrag.server.guard import Access
from gfmrag.server.lanes import Lane, OverloadedError
from gfmrag.server.service import Service

MARKERS = {"a": "Zorvath", "b": "Quillet"}
PLACES = ["Orin Pier", "Gull Tower", "Tern Point", "Kell Bridge"]


@asynccontextmanager
async def connected(url, mode="auto", **options):
    async with (
        httpx2.AsyncClient(trust_env=False, **options) as http,
        mcp.Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client, http


@pytest.fixture
def as_customer(monkeypatch):
    """Connect to an app in this process, in which a header says whose request it is."""

    class ByHeader(app.McpEndpoint):
        async def __call__(self, scope, receive, send):
            own = Filter(metadata={"customer": dict(scope["headers"])[b"customer"].decode()})
            scope["state"]["permission"] = Permission((own,))
            await super().__call__(scope, receive, send)

    @asynccontextmanager
    async def connect(index, name, mode="auto"):
        with closing(Service(index)) as service:
            service.start()
            transport = httpx2.ASGITransport(app.create_app(service, Access()))
            options = {"transport": transport, "headers": {"customer": name}}
            async with connected("http://127.0.0.1/mcp", mode, **options) as both:
                yield both

    monkeypatch.setattr(app, "McpEndpoint", ByHeader)
    return connect


def test_it_is_served_under_the_guard_and_in_the_lanes(serve, question, example, monkeypatch):
    plain, key = serve(key="secret", names=("search.example",)), {"Authorization": "Bearer secret"}
    assert plain.post("/mcp", json={}).status_code == 401
    assert plain.post("/mcp", headers=key | {"Origin": "http://other.example"}).status_code == 403
    assert plain.get("/mcp", headers=key).status_code == 405

    def refuse(*_):
        raise OverloadedError("The server is busy.")

    async def talk():
        headers = key | {"Host": "search.example"}
        async with connected(str(plain.base_url.join("/mcp")), headers=headers) as (client, _):
            calls = (client.call_tool("search", {"question": question, "k": k}) for k in (1, 2, 3))
            for k, found in enumerate(await asyncio.gather(*calls), 1):
                ids = [hit["id"] for hit in found.structured_content["hits"]]
                assert ids == [hit.id for hit in example.search(question, k).hits]
            monkeypatch.setattr(Lane, "submit", refuse)
            for tool in ("search", "ask", "facts"):
                busy = await client.call_tool(tool, {"question": question})
                assert (busy.is_error, busy.content[0].text) == (True, "The server is busy.")
            assert not (await client.call_tool("files")).is_error

    asyncio.run(talk())
    assert 'route="/mcp",status="200"' in plain.get("/metrics", headers=key).text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_each_request_has_its_own_permission(mode, index, as_customer):
    index.upsert(Record(name, "Text.", metadata={"customer": name}) for name in "ab")

    async def talk():
        async with as_customer(index, "a", mode) as (client, http):
            for name in "aba":
                http.headers["customer"] = name
                files = (await client.call_tool("files")).structured_content["files"]
                assert [each["source"] for each in files] == [name]

    asyncio.run(talk())


@pytest.mark.long
def test_the_library_is_not_loaded_at_the_start():
    script = "import sys, gfmrag.server.app; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_server_starts_without_the_library_and_names_the_extra(serve, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp.server.mcpserver", None)
    client = serve()
    refused = client.post("/mcp", json={})
    assert (refused.status_code, 'pip install "mcp>=' in refused.json()["detail"]) == (503, True)
    assert client.get("/health").status_code == 200


def sentences(random, name, count):
    def one():
        place, other = random.sample(PLACES, 2)
        return (
            f"{place} was {random.choice(['built', 'sold'])} by {MARKERS[name]} Ltd near {other}."
        )

    return " ".join(one() for _ in range(count))


def write_files(name, random, write):
    from reportlab.pdfgen.canvas import Canvas

    notes = (f"## {place}\n\n{sentences(random, name, 2)}" for place in random.sample(PLACES, 3))
    write(f"{name}/notes.md", "\n\n".join(notes))
    write(f"{name}/piers.csv", "Pier,Owner\n" + "".join(f"{p},{MARKERS[name]}\n" for p in PLACES))
    Image.new("RGB", (64, 64), "red" if name == "a" else "blue").save(f"{name}/Orin Pier.png")
    canvas = Canvas(f"{name}/report.pdf")
    canvas.drawString(72, 700, sentences(random, name, 1))
    canvas.save()


def fill(index, names, seed, write):
    """Each has files of the same names, records of the same ids, and a line of one file.

    An absent customer's line is left blank, since a hit's place is its true line in the file.
    """
    lines = dict.fromkeys("ab", "")
    for name in names:
        random = Random(f"{seed}{name}")
        if not Path(name).exists():
            write_files(name, random, write)
        index.add(name, metadata={"customer": name})
        random.seed(f"{name}{seed}")
        own = index.restricted(Filter(metadata={"customer": name}), writable=True)
        own.upsert(
            Record(str(n), sentences(random, name, random.choice([1, 30])), random.choice(PLACES))
            for n in range(3)
        )
        line = {"id": f"{name}1", "text": sentences(random, name, 1), "customer": name}
        lines[name] = json.dumps(line)
    index.add(write("shared.jsonl", "\n".join(lines.values())))


def calls_for(index, random):
    """Return arguments by tool: for all that either customer has, and for what neither has."""
    hits = index.search("pier", 99).hits
    ids = [hit.id for hit in hits] + [hit.reference for hit in random.sample(hits, 6)] + ["1#1"]
    filters = [{}, {"where": {"customer": "a"}}, {"where": {"customer": {"!=": "b"}}}]
    filters += [{"source": ["a", "*.jsonl"]}, {"kind": random.choice(["text", "table", "image"])}]
    history = [{"role": "user", "content": f"Where is {random.choice(PLACES)}?"}]
    questions = [f"Who built {random.choice(PLACES)}?", "What did Zorvat Ltd sell?"]
    asked = [{"question": q, "k": random.choice([3, 100])} | f for q in questions for f in filters]
    follow_up = {"question": "Who sold it?", "history": history}
    return {
        "search": [*asked, follow_up],
        "ask": [{"question": questions[1], "k": 2, "min_confidence": 0}, follow_up],
        "facts": asked,
        "entity": [{"name": name, "k": 100} for name in (*PLACES, "Zorvath Ltd")],
        "files": [*filters, {"k": 2, "offset": random.randrange(9)}],
        "outline": [{"source": each} for each in (*index.sources(), *random.sample(ids, 5))],
        "document": [{"id": id_} for id_ in ids],
        "around": [{"id": id_, "before": random.randrange(3), "after": 20} for id_ in ids],
        "picture": [{"id": f"{name}/Orin Pier.png#1"} for name in "ab"],
        "page": [{"id": f"{name}/report.pdf#1"} for name in "ab"],
    }


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in (1, 2, 3))])
def test_no_tool_tells_one_customer_of_another(seed, encoder, write, as_customer, monkeypatch):
    monkeypatch.setattr("gfmrag.index.draw_page", lambda path, *_: path.read_bytes())

    async def replies(index):
        async with as_customer(index, "b") as (client, _):
            return [
                (tool.name, given, (await client.call_tool(tool.name, given)).model_dump_json())
                for tool in (await client.list_tools()).tools
                for given in calls[tool.name]
            ]

    with Index("index", encoder=encoder) as index:
        fill(index, Random(seed).sample("ab", 2), seed, write)
        calls = calls_for(index, random := Random(seed))
        if not seed:  # the quick run takes a sample
            calls = {tool: random.sample(own, min(len(own), 6)) for tool, own in calls.items()}
        beside = asyncio.run(replies(index))
    shutil.rmtree("index")
    with Index("index", encoder=encoder) as index:
        fill(index, "b", seed, write)
        assert asyncio.run(replies(index)) == beside

    marker = MARKERS["a"].lower()
    for _, given, reply in beside:
        assert marker in json.dumps(given).lower() or marker not in reply.lower()
    assert {tool for tool, _, reply in beside if not json.loads(reply)["is_error"]} == set(calls)
    assert any(MARKERS["b"] in reply for *_, reply in beside)
