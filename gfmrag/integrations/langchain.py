"""A LangChain retriever."""

from pathlib import Path
from typing import Any

from gfmrag.models.extras import require

require("langchain_core", "langchain")

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables.config import run_in_executor
from pydantic import ConfigDict, InstanceOf, PrivateAttr

from gfmrag.errors import UsageError
from gfmrag.filters import Filter
from gfmrag.index import Index
from gfmrag.integrations.hits import content, described, opened
from gfmrag.settings import DEFAULT_INDEX, Checkpoint


class GfmragRetriever(BaseRetriever):
    """`index` is an `Index` or its folder. The rest is as for `Index.search`.

    A call may give `k`, `scorer` and `where` too.
    """

    model_config = ConfigDict(extra="forbid")

    index: InstanceOf[Index] | str | Path = DEFAULT_INDEX
    k: int = 5
    scorer: str | InstanceOf[Checkpoint] = "compact"
    where: InstanceOf[Filter] | None = None
    _index: Index = PrivateAttr()

    def model_post_init(self, context: Any, /) -> None:
        self._index = opened(self.index)

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **given: Any
    ) -> list[Document]:
        own: dict[str, Any] = {"k": self.k, "scorer": self.scorer, "where": self.where}
        if unknown := given.keys() - own.keys() - {"verbose"}:  # which LangChain has dealt with
            raise UsageError(
                f"The retriever takes no {min(unknown)!r}. Give k, scorer, or where=Filter(...)."
            )
        if self.where is not None and given.get("where") is not None:
            raise UsageError(
                "The retriever has a filter, which a call may not replace. Give where in one place."
            )
        chosen = {name: own[name] if given.get(name) is None else given[name] for name in own}
        result = self._index.search(query, **chosen)
        # A passage often says "it" for what its title names, and chains read only the content.
        return [
            Document(content(hit, hit.title), id=hit.id, metadata=metadata)
            for hit, metadata in described(result)
        ]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **given: Any
    ) -> list[Document]:
        search, manager = self._get_relevant_documents, run_manager.get_sync()
        return await run_in_executor(None, search, query, run_manager=manager, **given)
