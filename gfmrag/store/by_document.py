"""Lists that follow from one document alone, so that only a new document has to be read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np

from gfmrag.graph.ragged import Array, Ragged, end_to_end, find, offsets
from gfmrag.store.derived import basis_of
from gfmrag.store.view import View

Lists = Sequence[Sequence[tuple[Any, ...]]]
"""One document's lists of records."""


@dataclass(frozen=True, slots=True)
class ByDocument:
    """A subclass adds `Ragged`s, with a row for each document. They outlive writes, so they hold
    only hashes, numbers and places, by which the words can be read from the database."""

    fingerprints: Array


T = TypeVar("T", bound=ByDocument)


def by_document(
    view: View,
    kind: type[T],
    version: str,
    dtypes: Sequence[np.dtype[np.void]],
    read: Callable[[Array], Iterable[Lists]],
) -> T:
    """Return the lists of a view's documents, by number.

    Args:
        dtypes: of the records in each of the kind's lists.
        read: yields the lists of some documents, given by rising number.
    """
    own = view.fingerprints()

    def make(earlier: T | None) -> T:
        if earlier is None:
            return kind(own, *_packed(read(np.arange(len(own))), dtypes))
        order = earlier.fingerprints.argsort()
        at = find(earlier.fingerprints[order], own)
        new = np.flatnonzero(at < 0)
        at[at >= 0] = order[at[at >= 0]]
        at[new] = len(order) + np.arange(len(new))
        old = (getattr(earlier, field.name) for field in fields(kind)[1:])
        pairs = zip(old, _packed(read(new), dtypes), strict=True)
        return kind(own, *(Ragged.end_to_end(pair).part(at) for pair in pairs))

    version = ".".join([version, *view.linking().without_micro])
    return view.derived.renew(kind, version, basis_of(own), make, keep=1)


def _packed(documents: Iterable[Lists], dtypes: Sequence[np.dtype[np.void]]) -> list[Ragged]:
    columns: list[list[Array]] = [[np.zeros(0, dtype)] for dtype in dtypes]
    for lists in documents:
        for column, records, dtype in zip(columns, lists, dtypes, strict=True):
            column.append(np.array(records, dtype))
    return [
        Ragged(offsets(np.array([*map(len, column[1:])], np.int64)), end_to_end(column))
        for column in columns
    ]
