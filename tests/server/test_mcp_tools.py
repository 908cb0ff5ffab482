"""The tools as an agent has them, through a real client."""

import asyncio
import io
import json
from base64 import b64decode

import numpy as np
import pytest
from PIL import Image

from gfmrag import Record

mcp = pytest.importorskip("mcp")

from gfmrag.server import tools
from gfmrag.server.tool_replies import MAX_CHARACTERS, MAX_PICTURE_BYTES


@pytest.fixture
def call(index):
    def call_tool(tool, /, **arguments):
        async def talk():
            async with mcp.Client(server) as client:
                return await client.call_tool(tool, arguments)

        (content,) = (result := asyncio.run(talk())).content
        assert len(getattr(content, "text", "")) <= MAX_CHARACTERS
        return content.text if result.is_error else result.structured_content or content

    server = tools.mcp_server(index)
    return call_tool


def pages(call, tool, /, **arguments):
    replies = [call(tool, **arguments)]
    while (offset := replies[-1]["next_offset"]) is not None:
        replies.append(call(tool, **arguments, offset=offset))
    return replies


def joined(replies, key):
    return [each for reply in replies for each in reply[key]]


def test_every_parameter_is_described(index):
    for tool in asyncio.run(tools.mcp_server(index).list_tools()):
        assert tool.description
        for schema in (tool.input_schema, *tool.input_schema.get("$defs", {}).values()):
            assert all(each.get("description") for each in schema["properties"].values())


def test_filters_and_history(index, call):
    texts = {2020: "Orin Pier was built by Halvek.", 2024: "Gull Tower was built by Ada Brook."}
    index.upsert(Record(str(year), text, metadata={"year": year}) for year, text in texts.items())
    only = {"where": {"year": {">": 2021}}, "kind": ["text", "table"]}
    assert [hit["record"] for hit in call("search", question="built", **only)["hits"]] == ["2024"]
    assert [each["source"] for each in call("files", **only)["files"]] == ["2024"]
    assert {fact["source"] for fact in call("facts", question="built", **only)["facts"]} == {"2024"}
    for name, record in (("Orin Pier", "2020"), ("Gull Tower", "2024")):
        history = [{"role": "user", "content": f"Where is {name}?"}]
        for tool in ("search", "ask"):
            assert (
                call(tool, question="Who built it?", history=history)["hits"][0]["record"] == record
            )


def test_paging_loses_and_repeats_nothing(index, call, write, monkeypatch):
    filler = "The tide came in and went out. " * 25
    steps = (f"## Step {n}\n\nOrin Pier was painted by Firm{n} Ltd. {filler}" for n in range(41))
    index.add(write("a.md", "\n\n".join(steps)))
    ids = [f"a.md#{n}" for n in range(1, 42)]

    found = pages(call, "search", question="Orin Pier", k=100)
    assert f"offset={found[0]['next_offset']}" in found[0]["cut"][0]
    hits = [(hit["id"], hit["text"]) for hit in joined(found, "hits")]
    assert hits == [(hit.id, hit.text) for hit in index.search("Orin Pier", 100).hits]
    read = pages(call, "around", id=ids[20], before=20, after=20)
    assert (len(read) > 1, [each["id"] for each in joined(read, "documents")]) == (True, ids)
    assert [s["id"] for s in joined(pages(call, "outline", source="a.md", k=15), "sections")] == ids
    facts = joined(pages(call, "entity", name="orin pier", k=15), "facts")
    assert [f["tail"] for f in facts] == [f.tail for f in index.entity("Orin Pier", 999).facts]
    monkeypatch.setattr(tools, "_ENTITY_DEPTH", 5)
    assert "Only the first 5" in call("entity", name="Orin Pier")["cut"][0]


def test_replies_are_bounded_whatever_the_document(index, call, write):
    text = 'The "crane" at Orin Pier is\x01 stuck.\n' * 900 + "x" * 35_000
    metadata = {f"key {n}": "v" * 20 for n in range(500)}
    index.upsert(Record(str(n), text, "Crane", metadata, whole=True) for n in range(2))
    row = ",".join(f"crane {n} {'w' * 200}" for n in range(200))
    index.add(write("wide.csv", f"{row}\n{row}\n{row}"))

    parts = pages(call, "document", id="0#1")
    assert "".join(part["text"] for part in parts) == index.document("0#1").document.text
    found = call("search", question="crane " * 1_600, source=["0"])
    assert ("hits.text" in found["cut"][-1], "[cut at" in found["hits"][0]["text"]) == (True, True)
    assert found["hits"][0]["reference"] == index.document("0#1").document.reference
    for tool, arguments in [
        ("search", {"question": "crane", "k": 100}),
        ("facts", {"question": "crane", "k": 100, "source": ["0"]}),
        ("entity", {"name": "Orin Pier", "k": 100}),
        ("outline", {"source": "wide.csv"}),
        ("around", {"id": "wide.csv#1", "after": 20}),
        ("document", {"id": "wide.csv#1"}),
    ]:
        assert isinstance(call(tool, **arguments)["cut"], list)
    assert [each["source"] for each in joined(pages(call, "files", k=2), "files")] == [
        *index.sources()
    ]
    for refused in (
        call("files", **{"x" * 50_000: 1}),
        call("files", source=[[n] for n in range(50)]),
        call("document", id="\t" * 2_000),
    ):
        assert len(refused) <= 2_000


def test_pictures_and_pages_are_images_of_bounded_size(index, call, report_pdf):
    noise = np.random.default_rng(0).integers(256, size=(1_000, 1_200, 3), dtype=np.uint8)
    Image.fromarray(noise).save("noise.jpg", quality=95)
    index.add("noise.jpg", report_pdf)
    assert len(index.picture("noise.jpg#1")) > MAX_PICTURE_BYTES
    assert call("document", id="report.pdf#1")["has_page"]
    for shown in (call("picture", id="noise.jpg#1"), call("page", id="report.pdf#1")):
        assert len(data := b64decode(shown.data)) <= MAX_PICTURE_BYTES
        assert Image.open(io.BytesIO(data)).get_format_mimetype() == shown.mime_type
    assert "has 1 pictures" in call("picture", id="noise.jpg#1", number=1)


def test_the_command_binds_the_server_to_a_filter(index, write, run, monkeypatch):
    lines = [
        {"id": team, "text": "The crane is stuck.", "team": team} for team in ("Sales", "Yard")
    ]
    index.add(write("a.jsonl", "\n".join(map(json.dumps, lines))))

    async def talk(server):
        async with mcp.Client(server) as client:
            outline = (await client.call_tool("outline", {"source": "a.jsonl"})).structured_content
            assert (await client.call_tool("document", {"id": "a.jsonl#Sales#1"})).is_error
            wider = await client.call_tool("files", {"where": {"team": "Sales"}})
            assert wider.structured_content["total"] == 0
            seen.append(outline and [each["id"] for each in outline["sections"]])

    seen = []
    monkeypatch.setattr(tools.MCPServer, "run", lambda server, _: asyncio.run(talk(server)))
    assert run("mcp", "--index", "index", "--where", "team=Yard") == (0, "", "")
    for option, value in (("--where", "team=yard"), ("--kind", "image"), ("--source", "b.jsonl")):
        assert "no document passes" in run("mcp", "--index", "index", option, value)[2]
    assert seen == [["a.jsonl#Yard#1"], None, None, None]
