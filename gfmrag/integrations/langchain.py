"""A LangChain retriever, and a store that takes its documents."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from gfmrag.models.extras import require

require("langchain_core", "langchain")

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables.config import run_in_executor
from langchain_core.vectorstores import VectorStore
from pydantic import ConfigDict, InstanceOf, PrivateAttr

from gfmrag.errors import UsageError
from gfmrag.filters import Filter
from gfmrag.index import Index
from gfmrag.integrations.hits import Described, content, described, opened, refuse_others, stored
from gfmrag.records import Given, Record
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
        return [*map(_found, described(self._index, result))]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **given: Any
    ) -> list[Document]:
        search, manager = self._get_relevant_documents, run_manager.get_sync()
        return await run_in_executor(None, search, query, run_manager=manager, **given)


class GfmragVectorStore(VectorStore):
    """Keeps each document whole, as a record under its own id, and gives it back as it was.

    The index embeds with its own encoder. The base class runs each async method in a thread.
    """

    def __init__(
        self, index: Index | Given = DEFAULT_INDEX, *, scorer: str | Checkpoint = "compact"
    ) -> None:
        self.index = opened(index)
        self._scorer = scorer

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings | None = None,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> Self:
        if embedding is not None:
            raise UsageError(
                "The index embeds with its own encoder. Give None as the embedding, and choose "
                "another with index=Index(encoder=...)."
            )
        store = cls(**kwargs)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: Sequence[str | None] | None = None,
        batch_size: int | None = None,
        **kwargs: Any,
    ) -> list[str]:
        """All are added or none, whatever the `batch_size`. One with no id is given a new one."""
        refuse_others(kwargs, "Give ids, and all else as metadata.")
        texts = list(texts)
        ids = [None] * len(texts) if ids is None else ids
        metadatas = metadatas or [{}] * len(texts)
        if not len(texts) == len(ids) == len(metadatas):
            raise UsageError(
                f"There are {len(texts)} texts, {len(ids)} ids and {len(metadatas)} metadatas. "
                "Give each text its own."
            )
        records = [
            Record(str(uuid4()) if id_ is None else id_, text, metadata=metadata, whole=True)
            for id_, text, metadata in zip(ids, texts, metadatas, strict=True)
        ]
        if records:
            self.index.upsert(records)
        return [str(record.id) for record in records]

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        return [*map(_as_given, stored(self.index, _several(ids)))]

    def delete(self, ids: list[str] | None = None, **kwargs: Any) -> bool:
        refuse_others(kwargs, "Give the ids to delete.")
        self.index.delete(*_several(ids))
        return True

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        return [document for document, _ in self.similarity_search_with_score(query, k, **kwargs)]

    def similarity_search_with_score(
        self,
        query: str,
        k: int = 4,
        filter: Filter | Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> list[tuple[Document, float]]:
        """Higher is better. `filter` is a `Filter`, or just its `metadata`."""
        refuse_others(kwargs, "Give k or filter.")
        where = filter if isinstance(filter, Filter | None) else Filter(metadata=filter)
        result = self.index.search(query, k, scorer=self._scorer, where=where)
        return [
            (_as_given(each.chunk) if each.chunk else _found(each), each.hit.score)
            for each in described(self.index, result)
        ]

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        return lambda score: min(max(score, 0.0), 1.0)


def _found(found: Described) -> Document:
    """A passage often says "it" for what its title names, and chains read only the content."""
    return Document(content(found.hit, found.hit.title), id=found.id, metadata=found.metadata)


def _as_given(record: Record) -> Document:
    text = "\n".join(filter(None, [record.title, record.text]))
    return Document(text, id=record.id, metadata=dict(record.metadata))


def _several(ids: Sequence[str] | None) -> Sequence[str]:
    """Text is a sequence too, of letters that may each be an id."""
    if ids is None or isinstance(ids, str):
        raise UsageError("The ids must be given as a list, such as ['T-1'].")
    return ids
