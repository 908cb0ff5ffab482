"""A LlamaIndex retriever."""

import asyncio
from functools import partial
from typing import Any

from gfmrag.models.extras import require

require("llama_index.core", "llamaindex")

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from gfmrag.filters import Filter
from gfmrag.index import Index
from gfmrag.integrations.hits import content, described, opened
from gfmrag.records import Given
from gfmrag.settings import DEFAULT_INDEX, Checkpoint

_FOR_THE_MODEL = ("title", "source", "page", "place", "path")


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
        self._search = partial(opened(index).search, k=k, scorer=scorer, where=where)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        nodes = []
        for hit, metadata in described(self._search(query_bundle.query_str)):
            hidden = [
                key for key, value in metadata.items() if not (value and key in _FOR_THE_MODEL)
            ]
            node = TextNode(id_=hit.id, text=content(hit), metadata=metadata)
            node.excluded_llm_metadata_keys = node.excluded_embed_metadata_keys = hidden
            nodes.append(NodeWithScore(node=node, score=hit.score))
        return nodes

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)
