"""What the adapters share."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gfmrag.errors import NotFoundError, UsageError
from gfmrag.index import Index
from gfmrag.records import Chain, Given, Hit, Record, SearchResult
from gfmrag.store.tables import RECORDS

_PREFIX = "gfmrag_"
_FIELDS = (
    *("id", "reference", "record", "title", "kind"),
    *("score", "source", "page", "place", "outdated"),
)


@dataclass(frozen=True, slots=True)
class Described:
    """A hit with its metadata, and the caller's own `chunk` if the hit is the whole of a record."""

    hit: Hit
    metadata: dict[str, Any]
    chunk: Record | None

    @property
    def id(self) -> str:
        return self.chunk.id if self.chunk else self.hit.id


def opened(index: Index | Given) -> Index:
    return index if isinstance(index, Index) else Index(index)


def refuse_others(given: Mapping[str, Any], remedy: str) -> None:
    """Frameworks pass on any argument, and one that is a filter must never be dropped."""
    if unknown := [name for name, value in given.items() if value is not None]:
        raise UsageError(f"The store takes no {min(unknown)!r}. {remedy}")


def is_record(source: Path) -> bool:
    return str(source).startswith(RECORDS)


def stored(index: Index, ids: Iterable[str]) -> Iterator[Record]:
    """Yield those records that are there, each under the id that it was asked for by."""
    for id_ in dict.fromkeys(ids):
        with suppress(NotFoundError):
            yield replace(index.get(id_), id=str(id_))


def described(index: Index, result: SearchResult) -> Iterator[Described]:
    """`path` is the best chain through a hit, in words, or "".

    The document's own keys win, so each of ours is there a second time, after `_PREFIX`.
    """
    prefix = index.permission.prefix
    ids = {hit.id: hit.source.removeprefix(prefix) for hit in result.hits if hit.record}
    records = {record.id: record for record in stored(index, ids.values())}
    for hit in result.hits:
        record = records.get(ids.get(hit.id, ""))
        if record and record.whole and record.text.replace("\0", " ") != hit.text:
            record = None  # it was replaced after the search
        path = next((_told(path) for path in result.paths if hit.id in path.documents), "")
        own = {name: getattr(hit, name) for name in _FIELDS}
        own |= {"path": path, "pictures": list(hit.pictures)}
        given = dict(record.metadata if record else hit.metadata)
        metadata = own | given | {_PREFIX + name: value for name, value in own.items()}
        yield Described(hit, metadata, record if record and record.whole else None)


def content(hit: Hit, *heading: str) -> str:
    """Chains read only this, so it must say if it is out of date."""
    warning = "[Out of date: the file has changed since this was read.]" * hit.outdated
    return "\n".join(filter(None, [warning, *heading, hit.text])).strip()


def _told(path: Chain) -> str:
    arrows = (
        f" <-[{step.relation}]- {step.to}" if step.reverse else f" -[{step.relation}]-> {step.to}"
        for step in path.steps
    )
    return path.steps[0].from_ + "".join(arrows)
