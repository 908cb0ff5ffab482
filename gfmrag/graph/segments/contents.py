"""What each of a segment's documents holds. All its other arrays follow from this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gfmrag.graph.ragged import Array, Ragged, distinct, end_to_end, find

SPACES = ("terms", "entities", "relations")
_SPACE_OF = {"term": 0, "entity": 1, "head": 1, "tail": 1, "relation": 2}
"""A field of one of these names, in any record, numbers the keys of that space."""

PLACE = np.dtype(
    [
        ("file", "<u8"),
        ("section", "<u8"),
        ("number", "<i4"),
        ("day", "<i4"),
        ("follows", "?"),
        ("replaced", "?"),
    ]
)
FACT = np.dtype([(name, "<i4") for name in ("head", "relation", "tail", "span")])
LINK = np.dtype([("fact", "<i4"), ("entity", "<i4")])
EQUIVALENCE = np.dtype([("head", "<i4"), ("tail", "<i4")])
TERM = np.dtype([("term", "<i4")])
ENTITY = np.dtype([("entity", "<i4")])
_COLUMNS = ("rows", "stated", "documents", "places")
LISTS = ("spans", "tokens", "mentions", "facts", "links", "equivalences", "heading", "supplied")


@dataclass(frozen=True, slots=True)
class Contents:
    """Documents in the order of their ids. Each `Ragged` has a row for each.

    Attributes:
        rows: their rows in the database.
        stated: how many facts of all kinds the database has for each.
        documents, places: each one's `dual.DOCUMENT` but for its subject, and its `PLACE`.
        terms, entities, relations: the sorted keys that the records number.
        variants: the equivalences that a linker found, and no document states.
        links: the names inside the ends of each fact.
        heading: the first terms of its own heading.
        supplied: the entities that it would have if it were alone in the index. Any other that it
            mentions is there only while some document supplies it.
    """

    rows: Array
    stated: Array
    documents: Array
    places: Array
    terms: Array
    entities: Array
    relations: Array
    relation_vectors: Array
    variants: Array
    spans: Ragged
    tokens: Ragged
    mentions: Ragged
    facts: Ragged
    links: Ragged
    equivalences: Ragged
    heading: Ragged
    supplied: Ragged

    @classmethod
    def end_to_end(cls, parts: Sequence["Contents"]) -> "Contents":
        """The parts' records are renumbered in place."""
        keys = [distinct(np.concatenate([getattr(p, space) for p in parts])) for space in SPACES]
        vectors = np.zeros((len(keys[2]), parts[0].relation_vectors.shape[1]), np.float32)
        for part in parts:
            numbers = [all_.searchsorted(own) for all_, own in zip(keys, part.keys, strict=True)]
            vectors[numbers[2]] = part.relation_vectors
            for records in (part.variants, *(each.values for each in part.lists())):
                renumber(numbers, records)
        joined: dict[str, Any] = {
            **dict(zip(SPACES, keys, strict=True)),
            **{
                n: end_to_end([getattr(part, n) for part in parts]) for n in (*_COLUMNS, "variants")
            },
            **{name: Ragged.end_to_end([getattr(part, name) for part in parts]) for name in LISTS},
        }
        return cls(**joined, relation_vectors=vectors)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def keys(self) -> tuple[Array, Array, Array]:
        return self.terms, self.entities, self.relations

    def lists(self) -> Iterator[Ragged]:
        return (getattr(self, name) for name in LISTS)

    def ordered(self, documents: Array) -> "Contents":
        """Copy some documents' records, in the order given."""
        columns = {name: getattr(self, name).take(documents) for name in _COLUMNS}
        return replace(self, **columns, **{n: getattr(self, n).part(documents) for n in LISTS})

    def part(self, documents: Array) -> "Contents":
        """Copy some documents, with no key that only the others have."""
        own = self.ordered(documents)
        used = [np.zeros(len(keys), bool) for keys in self.keys]
        for records in (each.values for each in own.lists()):
            for name in _SPACE_OF.keys() & (records.dtype.names or ()):
                used[_SPACE_OF[name]][records[name]] = True
        variants = self.variants[used[1][self.variants["head"]] & used[1][self.variants["tail"]]]
        kept = [np.flatnonzero(each) for each in used]
        numbers = [np.empty(len(each), np.int32) for each in used]
        for new, old in zip(numbers, kept, strict=True):
            new[old] = np.arange(len(old))
        for records in (variants, *(each.values for each in own.lists())):
            renumber(numbers, records)
        keys = {space: getattr(self, space)[at] for space, at in zip(SPACES, kept, strict=True)}
        vectors = self.relation_vectors[kept[2]]
        return replace(own, **keys, relation_vectors=vectors, variants=variants)

    def with_variants(self, heads: Array, tails: Array) -> "Contents":
        """Take pairs of keys."""
        variants = records_of(EQUIVALENCE, find(self.entities, heads), find(self.entities, tails))
        return replace(self, variants=variants[(variants["head"] >= 0) & (variants["tail"] >= 0)])


def renumber(numbers: Sequence[Array], records: Array) -> Array:
    """Give records, in place, the new `numbers` of each of the `SPACES`."""
    for name in _SPACE_OF.keys() & (records.dtype.names or ()):
        records[name] = numbers[_SPACE_OF[name]].take(records[name])
    return records


def records_of(kind: np.dtype[np.void], *columns: Array) -> Array:
    records = np.empty(len(columns[0]), kind)
    for name, column in zip(kind.names or (), columns, strict=True):
        records[name] = column
    return records
