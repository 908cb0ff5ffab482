"""Each document's facts as hashes, from which KAMR's graph is put together after a change."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from gfmrag.graph.ragged import Array, Ragged
from gfmrag.records import Progress
from gfmrag.store.by_document import ByDocument, Lists, by_document
from gfmrag.store.tables import Statement
from gfmrag.store.view import View
from gfmrag.text.words import name_key, opaque_key, split_words

_VERSION = "1"
"""Raise this whenever the lists that a document gives change."""
_ELEMENT = np.dtype([("text", "<u8"), ("name", "<u8"), ("place", "<i4")])
_FACT = np.dtype([("triple", "<i4", 3), ("in_prose", "?"), ("is_given", "?")])
_TERM = np.dtype([("term", "<u8"), ("element", "<i4")])

_Keys = tuple[int, int, list[int]]


@dataclass(frozen=True, slots=True)
class HashedFacts(ByDocument):
    """Attributes:
    elements: a hash of each distinct text, its name key, and its first place for `View.wording`.
    facts, terms: these count elements from their document's first.
    """

    elements: Ragged
    facts: Ragged
    terms: Ragged


def hashed_facts(view: View, progress: Progress) -> HashedFacts:
    def read(numbers: Array) -> Iterator[Lists]:
        keys = cache(_keys)
        for done, statements in enumerate(view.statements(numbers), 1):
            yield _lists(statements, keys)
            progress("Linking facts", done, len(numbers))

    return by_document(view, HashedFacts, _VERSION, (_ELEMENT, _FACT, _TERM), read)


def _lists(statements: Sequence[tuple[int, Statement]], keys: Callable[[str], _Keys]) -> Lists:
    numbers: dict[str, int] = {}
    elements, facts, terms = [], [], []
    for first, (head, relation, tail, _, origin) in statements:
        if origin == "alias":
            continue
        for place, text in enumerate((head, relation, tail), first):
            if text not in numbers:
                number = numbers[text] = len(numbers)
                hashed, name, own = keys(text)
                elements.append((hashed, name, place))
                terms += [(term, number) for term in own]
        triple = numbers[head], numbers[relation], numbers[tail]
        facts.append((triple, origin == "text", origin in ("model", "imported")))
    return elements, facts, terms


def _keys(text: str) -> _Keys:
    words, hashed = split_words(text), opaque_key(text)
    return hashed, name_key(words) or hashed, [word.term for word in words if word.term]
