"""A LlamaIndex retriever, and a store that takes its nodes."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

from gfmrag.models.extras import require

require("llama_index.core", "llamaindex")

from llama_index.core import MockEmbedding, VectorStoreIndex
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import BaseNode, NodeWithScore, QueryBundle
from llama_index.core.vector_stores.types import (
    BasePydanticVectorStore,
    MetadataFilters,
    VectorStoreQuery,
    VectorStoreQueryMode,
    VectorStoreQueryResult,
)
from pydantic import PrivateAttr

from gfmrag.errors import UsageError
from gfmrag.filters import Filter
from gfmrag.index import Index
from gfmrag.integrations.hits import described, is_record, opened, refuse_others, stored
from gfmrag.integrations.llamaindex_nodes import PARENT, as_filter, as_node, as_record, found_node
from gfmrag.records import Given
from gfmrag.settings import DEFAULT_INDEX, Checkpoint


class GfmragRetriever(BaseRetriever):
    """`index` is an `Index` or its folder. `k`, `scorer` and `where` are as for `Index.search`."""

    def __init__(
        self,
        index: Index | Given = DEFAULT_INDEX,
        k: int = 5,
        *,
        scorer: str | Checkpoint = "compact",
        where: Filter | None = None,
        **base: Any,
    ) -> None:
        super().__init__(**base)
        self._index = opened(index)
        self._search = partial(self._index.search, k=k, scorer=scorer, where=where)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        hits = described(self._index, self._search(query_bundle.query_str))
        return [NodeWithScore(node=found_node(each), score=each.hit.score) for each in hits]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


class GfmragVectorStore(BasePydanticVectorStore):
    """Keeps each node whole, as a record under its own id, and gives it back as it was.

    The index embeds with its own encoder, so the nodes' and the query's vectors are not used.
    """

    stores_text: bool = True
    is_embedding_query: bool = False
    _index: Index = PrivateAttr()
    _scorer: str | Checkpoint = PrivateAttr()

    def __init__(
        self, index: Index | Given = DEFAULT_INDEX, *, scorer: str | Checkpoint = "compact"
    ) -> None:
        super().__init__(stores_text=True, is_embedding_query=False)
        self._index, self._scorer = opened(index), scorer

    @classmethod
    def class_name(cls) -> str:
        return "GfmragVectorStore"

    @property
    def client(self) -> Index:
        return self._index

    def as_index(self, **options: Any) -> VectorStoreIndex:
        """Return a `VectorStoreIndex` on this store, which needs no embedding model."""
        return VectorStoreIndex.from_vector_store(self, MockEmbedding(embed_dim=1), **options)

    def add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        if nodes:
            self._index.upsert(map(as_record, nodes))
        return [node.node_id for node in nodes]

    def get_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None
    ) -> list[BaseNode]:
        return [*map(as_node, stored(self._index, self._chosen(node_ids, filters)))]

    def delete(self, ref_doc_id: str, **delete_kwargs: Any) -> None:
        """Delete all the nodes that were cut from a document."""
        self._index.delete(*self._passing(Filter(metadata={PARENT: ref_doc_id})))

    def delete_nodes(
        self,
        node_ids: list[str] | None = None,
        filters: MetadataFilters | None = None,
        **delete_kwargs: Any,
    ) -> None:
        if node_ids is None and as_filter(filters, None).allows_all:
            raise UsageError("Nothing was named to delete. Give node_ids or filters.")
        self._index.delete(*self._chosen(node_ids, filters))

    def query(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        refuse_others({"node_ids": query.node_ids or None} | kwargs, "Give filters or doc_ids.")
        if query.mode not in (VectorStoreQueryMode.DEFAULT, VectorStoreQueryMode.HYBRID):
            raise UsageError("The store has no such mode of search. Use default or hybrid.")
        text, where = query.query_str or "", as_filter(query.filters, query.doc_ids)
        result = self._index.search(text, query.similarity_top_k, scorer=self._scorer, where=where)
        nodes = [
            as_node(each.chunk) if each.chunk else found_node(each)
            for each in described(self._index, result)
        ]
        scores = [hit.score for hit in result.hits]
        return VectorStoreQueryResult(nodes, scores, [node.node_id for node in nodes])

    # The base class would run each of these in the event loop.

    async def async_add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        return await asyncio.to_thread(self.add, nodes, **kwargs)

    async def aget_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None
    ) -> list[BaseNode]:
        return await asyncio.to_thread(self.get_nodes, node_ids, filters)

    async def adelete(self, ref_doc_id: str, **delete_kwargs: Any) -> None:
        await asyncio.to_thread(self.delete, ref_doc_id)

    async def adelete_nodes(
        self,
        node_ids: list[str] | None = None,
        filters: MetadataFilters | None = None,
        **delete_kwargs: Any,
    ) -> None:
        await asyncio.to_thread(self.delete_nodes, node_ids, filters)

    async def aquery(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        return await asyncio.to_thread(self.query, query, **kwargs)

    def _chosen(self, ids: list[str] | None, filters: MetadataFilters | None) -> list[str]:
        if ids is not None and not filters:
            return ids
        passing = self._passing(as_filter(filters, None))
        return passing if ids is None else sorted({*ids} & {*passing})

    def _passing(self, where: Filter) -> list[str]:
        """Return the ids of records. A view reads a filter strictly, as deleting must."""
        prefix, sources = self._index.permission.prefix, self._index.restricted(where).sources()
        return [name.removeprefix(prefix) for name, path in sources.items() if is_record(path)]
