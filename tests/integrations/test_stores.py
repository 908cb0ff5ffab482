"""The frameworks add, get back and delete their own chunks."""

import asyncio
import threading

import pytest

pytest.importorskip("langchain_core"), pytest.importorskip("llama_index.core")
from langchain_core import indexing
from langchain_core.documents import Document
from llama_index.core import schema
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters, VectorStoreQuery

from gfmrag import Filter, UsageError
from gfmrag.integrations import langchain, llamaindex

METADATA = {"Team": "Yard", "page": 7, "tags": ["a", "b"], "by": {"name": "Ana"}, "due": None}
LONG = "  The crane is stuck.\r\n\r\n" + "It was oiled in spring. " * 400


def only(key, value, operator="=="):
    return MetadataFilters(filters=[MetadataFilter(key=key, value=value, operator=operator)])


def test_a_langchain_chunk_comes_back_as_it_went_in(index, write):
    store, given = langchain.GfmragVectorStore(index), Document(LONG, id="a#1", metadata=METADATA)
    store.add_documents([given])
    index.add(write("door.txt", "The door code is 1111."))
    for wanted in ({"Team": "Yard"}, Filter(metadata={"page": {">": 6}})):
        assert store.as_retriever(search_kwargs={"filter": wanted}).invoke("crane") == [given]
    (file, score), _ = store.similarity_search_with_relevance_scores("door code")
    assert (file.metadata["source"], 0 < score <= 1) == ("door.txt", True)
    (found,) = langchain.GfmragRetriever(index=index, k=1).invoke("crane")
    assert (found.id, found.metadata.items() >= METADATA.items()) == ("a#1", True)


def test_langchains_record_manager_keeps_the_index_in_line(index):
    store, manager = langchain.GfmragVectorStore(index), indexing.InMemoryRecordManager("test")

    def sync(*texts):
        documents = [Document(text, metadata={"source": "log"}) for text in texts]
        options = {"cleanup": "incremental", "source_id_key": "source", "key_encoder": "sha256"}
        done = indexing.index(documents, manager, store, **options)
        return done["num_added"], done["num_skipped"], done["num_deleted"]

    assert [sync("red crane", "old door"), sync("red crane", "new door")] == [(2, 0, 0), (1, 1, 1)]
    found = {each.page_content for each in store.similarity_search("door")}
    assert found == {"red crane", "new door"}


def test_the_stores_refuse_what_they_would_have_to_drop(index):
    chain, llama = langchain.GfmragVectorStore(index), llamaindex.GfmragVectorStore(index)
    either = MetadataFilters(filters=only("a", 1).filters * 2, condition="or")
    for call in (
        lambda: chain.similarity_search("crane", namespace="a"),
        lambda: chain.similarity_search("crane", filter={"n": {"$gt": 1}}),
        lambda: chain.add_texts(["one", "two"], ids=["1"]),
        lambda: chain.from_texts(["one"], object(), index=index),
        lambda: chain.delete("12"),
        chain.delete,
        llama.delete_nodes,
        lambda: llama.query(VectorStoreQuery(query_str="crane", filters=either)),
        lambda: llama.query(VectorStoreQuery(query_str="crane", node_ids=["1"])),
        lambda: llama.query(VectorStoreQuery(query_str="crane", mode="mmr")),
        lambda: llama.get_nodes(filters=only("a", "b", "text_match")),
    ):
        with pytest.raises(UsageError):
            call()


def test_customers_stores_may_use_one_id(index):
    views = [index.restricted(Filter(metadata={"customer": c}), writable=True) for c in "AB"]
    for view, text in zip(views, ("red crane", "blue crane"), strict=True):
        llamaindex.GfmragVectorStore(view).add([schema.TextNode(id_="1", text=text)])
    llamaindex.GfmragVectorStore(views[0]).delete("1")
    found = [langchain.GfmragVectorStore(view).similarity_search("crane") for view in views]
    assert [[(d.id, d.page_content) for d in own] for own in found] == [[], [("1", "blue crane")]]


def test_a_llamaindex_node_comes_back_as_it_went_in(index):
    parent = {schema.NodeRelationship.SOURCE: schema.RelatedNodeInfo(node_id="log")}
    given = schema.TextNode(id_="a", text=LONG, metadata=METADATA, relationships=parent)
    given.excluded_llm_metadata_keys, given.start_char_idx = ["by"], 3
    store = llamaindex.GfmragVectorStore(index)
    assert store.add([given, schema.TextNode(id_="b", text="A crane.")]) == ["a", "b"]
    assert store.get_nodes(["a", "absent"]) == [given]
    for asked in ({"filters": only("page", [7, 8], "in")}, {"doc_ids": ["log"]}):
        query = VectorStoreQuery(query_str="crane", similarity_top_k=2, **asked)
        assert store.query(query).nodes == [given]
    (found,) = llamaindex.GfmragRetriever(index, where=Filter(metadata={"page": 7})).retrieve("oil")
    assert (found.node_id, found.node.ref_doc_id) == ("a", "log")
    shown = {line.partition(":")[0] for line in found.node.get_metadata_str("llm").splitlines()}
    assert shown == METADATA.keys() - {"by"} | {"path"}
    store.delete_nodes(filters=only("page", 7))
    assert [node.node_id for node in store.get_nodes()] == ["b"]


def test_a_llamaindex_index_inserts_and_deletes_documents(index):
    store = llamaindex.GfmragVectorStore(index)
    assert store.get_nodes() == []
    splitter = SentenceSplitter(
        chunk_size=60, chunk_overlap=0, tokenizer=str.split, chunking_tokenizer_fn=str.splitlines
    )
    built = store.as_index(transformations=[splitter])
    built.insert(schema.Document(id_="log", text="The crane is stuck.\n" * 30))
    built.insert(schema.Document(id_="LOG", text="The door is red."))
    assert len(store.get_nodes()) > 2
    built.delete_ref_doc("log")
    (left,) = built.as_retriever().retrieve("crane")
    assert (left.text, left.node.ref_doc_id) == ("The door is red.", "LOG")


def test_async_calls_do_no_work_in_the_loops_thread(index, monkeypatch):
    threads = []
    for name in ("upsert", "get", "delete", "search"):
        work = getattr(index, name)

        def noted(*given, work=work, **options):
            threads.append(threading.current_thread())
            return work(*given, **options)

        monkeypatch.setattr(index, name, noted)
    chain, llama = langchain.GfmragVectorStore(index), llamaindex.GfmragVectorStore(index)

    async def use():
        built, node = llama.as_index(transformations=[list]), schema.TextNode(id_="b", text="door")
        await chain.aadd_texts(["crane"], ids=["a"])
        await built.ainsert_nodes([node])
        assert len(await chain.as_retriever().ainvoke("crane")) == 2
        assert len(await built.as_retriever().aretrieve("crane")) == 2
        assert await llama.aget_nodes(["b"]) == [node]
        await built.adelete_ref_doc("b")
        await llama.adelete_nodes(["absent"])
        await chain.adelete(["a"])

    asyncio.run(use())
    assert (index.count(), threading.current_thread() in threads) == (0, False)
