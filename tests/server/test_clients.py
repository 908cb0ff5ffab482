"""MCP, LangChain and LlamaIndex get the hits that the command gives."""

import asyncio
import json
import os
import sys

import pytest

from gfmrag import Filter, UsageError


@pytest.fixture
def hits(run, question, example_folder):
    return json.loads(run("search", question, "--index", example_folder, "--json")[1])["hits"]


def test_the_mcp_client(hits, question, example_folder):
    mcp = pytest.importorskip("mcp")
    arguments = ["-m", "gfmrag", "mcp", "--index", str(example_folder)]
    server = mcp.StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def talk():
        async with mcp.Client(mcp.stdio_client(server, errlog=sys.__stderr__)) as client:
            tools = (await client.list_tools()).tools
            assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(
                ("search", "ask", "facts", "document"), True
            ) | dict.fromkeys(("around", "files", "outline", "entity", "picture", "page"), True)
            found = await client.call_tool("search", {"question": question})
            assert found.structured_content["hits"] == hits
            answer = (await client.call_tool("ask", {"question": question})).structured_content
            assert ("green tower" in answer["answer"], 0 < answer["confidence"] <= 1) == (
                True,
                True,
            )
            unsure = await client.call_tool("ask", {"question": question, "min_confidence": 1})
            assert unsure.structured_content["answered"] is False
            facts = await client.call_tool("facts", {"question": question, "k": 3})
            assert len(facts.structured_content["facts"]) == 3
            document = await client.call_tool("document", {"id": hits[0]["id"]})
            assert document.structured_content["text"] == hits[0]["text"]
            absent = await client.call_tool("document", {"id": "absent"})
            assert absent.is_error
            assert "has no document" in absent.content[0].text

    asyncio.run(talk())


def check(metadata, hits):
    for name in ("id", "source", "page"):
        assert [each[name] for each in metadata] == [hit[name] for hit in hits]
    assert metadata[0]["path"].startswith("Sable Ropeworks -[")


def test_a_langchain_pipeline(hits, question, example_folder):
    pytest.importorskip("langchain_core")
    from langchain_core.language_models import ParrotFakeChatModel
    from langchain_core.output_parsers import StrOutputParser
    from langchain_core.prompts import ChatPromptTemplate
    from langchain_core.runnables import RunnableParallel

    from gfmrag.integrations.langchain import GfmragRetriever

    prompt = ChatPromptTemplate.from_template("{context}")
    chain = RunnableParallel(context=GfmragRetriever(index=example_folder)).assign(
        answer=prompt | ParrotFakeChatModel() | StrOutputParser()
    )
    for output in (chain.invoke(question), asyncio.run(chain.ainvoke(question))):
        check([document.metadata for document in output["context"]], hits)
        assert "green" in output["answer"]


def test_a_llamaindex_pipeline(hits, question, example):
    pytest.importorskip("llama_index.core")
    from llama_index.core.llms import MockLLM
    from llama_index.core.query_engine import RetrieverQueryEngine

    from gfmrag.integrations.llamaindex import GfmragRetriever

    engine = RetrieverQueryEngine.from_args(GfmragRetriever(example), llm=MockLLM())
    for response in (engine.query(question), asyncio.run(engine.aquery(question))):
        check([node.metadata for node in response.source_nodes], hits)
        assert "green" in response.response


@pytest.fixture
def tickets(index, write):
    own = {"id": "T-1", "source": "desk", "page": "7"}
    records = [{"text": "The crane is stuck.", "team": team} | own for team in ("Sales", "Yard")]
    write("docs/tickets.jsonl", "\n".join(map(json.dumps, records)))
    index.add(write("docs/door.txt", "The door code is 1111.").parent)
    index.add(write("docs/door.txt", b"The caf\0\xe9's is 2222.").parent)
    return index


def test_mcp_applies_a_filter_or_refuses_the_call(tickets):
    mcp = pytest.importorskip("mcp")
    from gfmrag.server.tools import mcp_server

    async def talk():
        async with mcp.Client(mcp_server(tickets)) as client:

            async def search(**given):
                return await client.call_tool("search", {"question": "crane"} | given)

            (hit,) = (await search(where={"team": "Yard"})).structured_content["hits"]
            assert hit["metadata"]["team"] == "Yard"
            assert (await search(source=[])).structured_content["hits"] == []
            assert "out of date" in (await search()).structured_content["notes"][0]
            for given, said in (({"filter": {}}, "filter"), ({"where": {"n": {"$gt": 1}}}, "$gt")):
                refused = await search(**given)
                assert (refused.is_error, said in refused.content[0].text) == (True, True)
            assert (await client.call_tool("document", {"id": hit["id"], "source": []})).is_error

    asyncio.run(talk())


def test_a_langchain_call_applies_its_arguments_or_is_refused(tickets):
    pytest.importorskip("langchain_core")
    from gfmrag.integrations.langchain import GfmragRetriever

    retriever, yard = GfmragRetriever(index=tickets), Filter(metadata={"team": "Yard"})
    for call in (retriever.invoke, lambda *a, **k: asyncio.run(retriever.ainvoke(*a, **k))):
        assert [len(call("crane", **given)) for given in ({}, {"k": 1})] == [3, 1]
        assert [each.metadata["team"] for each in call("crane", where=yard)] == ["Yard"]
        with pytest.raises(UsageError, match="no 'filter'"):
            call("crane", filter={"team": "Yard"})
    with pytest.raises(UsageError, match="may not replace"):
        GfmragRetriever(index=tickets, where=yard).invoke("crane", where=Filter())
    with pytest.raises(ValueError, match="search_kwargs"):
        GfmragRetriever(index=tickets, search_kwargs={"k": 1})
    (stale,) = retriever.invoke("door code", k=1)
    assert (stale.metadata["outdated"], "Out of date" in stale.page_content) == (True, True)


def test_the_retrievers_keep_the_users_own_metadata(tickets):
    pytest.importorskip("langchain_core"), pytest.importorskip("llama_index.core")
    from gfmrag.integrations import langchain, llamaindex

    for found in (
        langchain.GfmragRetriever(index=tickets).invoke("crane")[0],
        llamaindex.GfmragRetriever(tickets).retrieve("crane")[0],
    ):
        kept = [found.metadata[key] for key in ("id", "source", "page", "gfmrag_source")]
        assert kept == ["T-1", "desk", "7", "docs/tickets.jsonl"]
    assert "Out of date" in llamaindex.GfmragRetriever(tickets).retrieve("door code")[0].text
    with pytest.raises(TypeError, match="filters"):
        llamaindex.GfmragRetriever(tickets, filters=[])
