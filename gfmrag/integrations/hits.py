"""What the retrievers share."""

from collections.abc import Iterator
from typing import Any

from gfmrag.index import Index
from gfmrag.records import Chain, Given, Hit, SearchResult

_PREFIX = "gfmrag_"
_FIELDS = ("id", "reference", "title", "kind", "score", "source", "page", "place", "outdated")


def opened(index: Index | Given) -> Index:
    return index if isinstance(index, Index) else Index(index)


def described(result: SearchResult) -> Iterator[tuple[Hit, dict[str, Any]]]:
    """Yield each hit with its metadata. `path` is the best chain through it, in words, or "".

    The document's own keys win, so each of ours is there a second time, after `_PREFIX`.
    """
    for hit in result.hits:
        path = next((_told(path) for path in result.paths if hit.id in path.documents), "")
        own = {name: getattr(hit, name) for name in _FIELDS}
        own |= {"path": path, "pictures": list(hit.pictures)}
        yield hit, own | hit.metadata | {_PREFIX + name: value for name, value in own.items()}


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
