"""Each document's names and edges as hashes, from which the entity graph is put together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from gfmrag.graph.ragged import Array, Ragged
from gfmrag.store.by_document import ByDocument, Lists, by_document
from gfmrag.store.view import View
from gfmrag.text.names import without_qualifier
from gfmrag.text.words import key_of, opaque_key, split_words

_VERSION = "1"
"""Raise this whenever the lists that a document gives change."""
_TITLE = np.dtype([("name", "<u8")])
_FACT = np.dtype(
    [
        *((name, "<u8") for name in ("head", "tail", "relation")),
        ("start", "<i4"),
        ("place", "<i4"),
        ("by_rule", "?"),
    ]
)


@dataclass(frozen=True, slots=True)
class HashedEdges(ByDocument):
    """Attributes:
    titles: the name key of a document's title, if that has words.
    facts: the name keys of the ends, a hash of `relation_from` its `start`, and the head's place
        for `View.wording`.
    """

    titles: Ragged
    facts: Ragged


def hashed_edges(view: View) -> HashedEdges:
    def read(numbers: Array) -> Iterator[Lists]:
        key, cut = cache(key_of), cache(_cut)
        for title, statements in zip(view.titles(numbers), view.statements(numbers), strict=True):
            subject = key(without_qualifier(title))
            facts = [
                (*ends, *cut(relation, origin == "text"), place, origin in ("text", "cell"))
                for place, (head, relation, tail, _, origin) in statements
                if all(ends := (key(head), key(tail)))
            ]
            yield [(subject,)] if subject else [], facts

    return by_document(view, HashedEdges, _VERSION, (_TITLE, _FACT), read)


def relation_from(written: str, start: int) -> str:
    return " ".join(written.lower().split())[start:]


def _cut(written: str, in_prose: bool) -> tuple[int, int]:
    """Start a rule's relation at its last content word, so that "directed by" is one relation."""
    relation = relation_from(written, 0)
    starts = [word.start for word in split_words(relation) if word.term] if in_prose else []
    start = starts[-1] if starts else 0
    return opaque_key(relation[start:]), start
