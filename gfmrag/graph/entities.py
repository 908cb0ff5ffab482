"""The graph of named entities and typed edges on which the foundation network runs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gfmrag.graph.ragged import Array, Ragged, distinct, members, offsets, openings
from gfmrag.records import Triple

EQUIVALENT = "equivalent"


def by_appearance(keys: Array) -> tuple[Array, Array]:
    """Number distinct keys by first appearance. Return where each first is, and each key's number.

    [7, 3, 7, 5] gives [0, 1, 3] and [0, 1, 0, 2].
    """
    order = keys.argsort()
    opens = openings(keys[order])
    first = np.minimum.reduceat(order, np.flatnonzero(opens))
    is_first, numbers = np.zeros(len(keys), bool), np.empty(len(keys), np.int64)
    is_first[first] = True
    numbers[order] = (is_first.cumsum() - 1)[first][opens.cumsum() - 1]
    return np.flatnonzero(is_first), numbers


def first_triples(triples: Array) -> Array:
    """Return, in rising order, where each distinct row of (triples, 3) numbers first is."""
    heads, relations, tails = triples.astype(np.int64).T
    return by_appearance(by_appearance(heads << 32 | relations)[1] << 32 | tails)[0]


@dataclass(frozen=True, slots=True)
class Strings:
    """Texts end to end in UTF-8, so that they can be mapped from disk like any array."""

    packed: Ragged

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Strings":
        encoded = [text.encode() for text in texts]
        sizes = np.fromiter(map(len, encoded), np.int64, len(encoded))
        return cls(Ragged(offsets(sizes), np.frombuffer(b"".join(encoded), np.uint8)))

    def __len__(self) -> int:
        return len(self.packed.starts) - 1

    def __getitem__(self, number: int) -> str:
        return self.packed[number].tobytes().decode()

    def all(self) -> list[str]:
        packed, starts = self.packed.values.tobytes(), self.packed.starts.tolist()
        return [packed[start:stop].decode() for start, stop in pairwise(starts)]


@dataclass(frozen=True, slots=True)
class Adjacency:
    """Edges by receiver. With R relations, a triple (h, r, t) gives (h, r, t) and (t, r + R, h).

    On an edge (a, kind, b) it is a that receives from b. Entity a's edges are those from
    starts[a] to starts[a + 1], and `triples` says which triple each comes from.
    """

    starts: Array
    kinds: Array
    senders: Array
    triples: Array

    @classmethod
    def of(cls, triples: Array, entities: int, relations: int) -> "Adjacency":
        heads, kinds, tails = triples.T
        receivers = np.concatenate([heads, tails])
        order = np.argsort(receivers, kind="stable")
        return cls(
            offsets(np.bincount(receivers, minlength=entities)),
            np.concatenate([kinds, kinds + relations])[order],
            np.concatenate([tails, heads])[order],
            order % max(len(triples), 1),
        )

    @property
    def entities(self) -> int:
        return len(self.starts) - 1

    def receivers(self) -> Array:
        return np.repeat(np.arange(self.entities), np.diff(self.starts))

    def into(self, entities: Array) -> tuple[Array, Array]:
        """Return the edges that these entities receive on, and each one's index into them."""
        return members(self.starts, entities)


@dataclass(frozen=True, slots=True)
class EntityGraph:
    """Entities, the triples between them, and the documents that hold them.

    Attributes:
        triples: (triples, 3) numbers of head, relation and tail.
        held: each document's entities.
        is_picture: per document. Pictures are the image branch, and the rest the text branch.
    """

    names: Strings
    relations: Strings
    triples: Array
    adjacency: Adjacency
    documents: Strings
    held: Ragged
    holders: Ragged
    is_picture: Array

    @classmethod
    def of(
        cls,
        triples: Iterable[Triple],
        holdings: Mapping[str, Iterable[str]] | None = None,
        pictures: Iterable[str] = (),
        more_names: Iterable[str] = (),
    ) -> "EntityGraph":
        """Number names and relations by first appearance. A document holds only known names."""
        names: dict[str, int] = {}
        relations: dict[str, int] = {}
        numbered = [
            (
                names.setdefault(head, len(names)),
                relations.setdefault(relation, len(relations)),
                names.setdefault(tail, len(names)),
            )
            for head, relation, tail in dict.fromkeys(triples)
        ]
        for name in more_names:
            names.setdefault(name, len(names))
        holdings, depicted = holdings or {}, set(pictures)
        pairs = [
            (document, names[name])
            for document, held in enumerate(holdings.values())
            for name in held
            if name in names
        ]
        documents, entities = np.array(pairs, np.int64).reshape(-1, 2).T
        return cls.numbered(
            Strings.of(names),
            Strings.of(relations),
            np.array(numbered, np.int64).reshape(-1, 3),
            Strings.of(holdings),
            Ragged.of_pairs(documents, entities, len(holdings)),
            np.array([id_ in depicted for id_ in holdings], bool),
        )

    @classmethod
    def numbered(
        cls,
        names: Strings,
        relations: Strings,
        triples: Array,
        documents: Strings,
        held: Ragged,
        is_picture: Array,
    ) -> "EntityGraph":
        adjacency = Adjacency.of(triples, len(names), len(relations))
        holders = Ragged.of_pairs(held.values, held.owners(), len(names))
        return cls(names, relations, triples, adjacency, documents, held, holders, is_picture)

    def edge_names(self) -> list[str]:
        """Return the text that is embedded for each kind of edge."""
        relations = self.relations.all()
        return [*relations, *(f"inverse_{relation}" for relation in relations)]

    def frequencies(self, entities: Array) -> Array:
        """Count the documents that hold each entity: (entities, 2), text branch then image."""
        documents, owner = self.holders.take(entities)
        cells = 2 * owner + self.is_picture[documents]
        return np.bincount(cells, minlength=2 * len(entities)).reshape(-1, 2)

    def seeds(self, entities: Sequence[int] | Array, weighted: bool = True) -> "Seeds":
        """A seed weighs 1 / f, where f texts hold it, or failing any, f pictures; else 0."""
        numbers = distinct(np.asarray(entities, np.int64))
        texts, pictures = self.frequencies(numbers).T
        counts = np.where(texts > 0, texts, pictures)
        weights = (counts > 0) / np.maximum(counts, 1) if weighted else np.ones(len(numbers))
        return Seeds(numbers, weights.astype(np.float32))


@dataclass(frozen=True, slots=True)
class Seeds:
    """The distinct entities at which a question enters the graph, and their weights."""

    entities: Array
    weights: Array
