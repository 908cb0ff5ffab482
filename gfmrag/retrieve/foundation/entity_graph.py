"""Make the foundation network's graph from an index's facts, and find names in such a graph."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from gfmrag.graph.dual import DualGraph, Mark
from gfmrag.graph.entities import EQUIVALENT, EntityGraph
from gfmrag.graph.ragged import Array, Ragged, distinct, find
from gfmrag.records import Origin
from gfmrag.retrieve.prepared import PreparedQuery
from gfmrag.store.view import View
from gfmrag.text.names import without_qualifier
from gfmrag.text.words import key_of, split_words

MENTIONS = "mentions"
_VERSION = "1"
"""Raise this whenever the graph that an index gives changes."""

_KeyedTriple = tuple[int, str, int]


@dataclass(frozen=True, slots=True)
class LinkedGraph:
    """An entity graph, tied to an index.

    Attributes:
        keys, by_key: the sorted distinct keys of the names, and the entities that have each.
        numbers: each of the graph's documents' number in the index, or -1.
    """

    graph: EntityGraph
    keys: Array
    by_key: Ragged
    numbers: Array

    @classmethod
    def of(cls, graph: EntityGraph, view: View) -> "LinkedGraph":
        own = np.array([key_of(name) for name in graph.names.all()], np.uint64)
        keys, places = np.unique(own, return_inverse=True)
        known = {id_: number for number, id_ in enumerate(view.ids())}
        numbers = np.array([known.get(id_, -1) for id_ in graph.documents.all()], np.int64)
        return cls(graph, keys, Ragged.group(places, np.arange(len(own)), len(keys)), numbers)

    def with_keys(self, keys: Array) -> Array:
        places = find(self.keys, keys)
        return self.by_key.take(places[places >= 0])[0]

    def named(self, names: Iterable[str]) -> list[int]:
        """Return the entity that is spelt just so, or failing that, those with the name's key."""
        entities: list[int] = []
        for name in names:
            alike = self.with_keys(np.array([key_of(name)], np.uint64)).tolist()
            entities += [entity for entity in alike if self.graph.names[entity] == name] or alike
        return entities


def question_entities(
    query: PreparedQuery, linked: LinkedGraph, dual: DualGraph
) -> tuple[Array, bool]:
    """Return a question's seeds, and whether it names them: else they are its best hit's subject.

    The macro entities that activation reached are seeds too.
    """
    if query.named is None:
        names = [name.entity for name in query.question.names if not name.nested]
        own = linked.with_keys(dual.macro.keys[names])
    else:
        own = np.array(linked.named(query.named), np.int64)
    entities = np.append(own, linked.with_keys(dual.macro.keys[list(query.activation.entities)]))
    if len(entities):
        return entities, True
    subjects = dual.macro.subjects[query.flat.best(1)[0]]
    return linked.with_keys(dual.macro.keys[subjects]), False


def index_graph(view: View) -> LinkedGraph:
    return view.derived.get(LinkedGraph, _VERSION, lambda: LinkedGraph.of(_graph(view), view))


def _graph(view: View) -> EntityGraph:
    """Take the facts between names, and every fact from a model or an import.

    The rules' dates, figures and mere phrases are left out: they would double the graph, and join
    documents by chance.
    """
    dual, key, ids = view.graph, cache(key_of), view.ids()
    named = set(dual.macro.keys[dual.macro.named].tolist())
    spellings: dict[int, str] = {}
    triples: list[_KeyedTriple] = []
    held: dict[str, set[int]] = {id_: set() for id_ in ids}
    for id_, title in zip(ids, map(without_qualifier, view.titles()), strict=True):
        if subject := key(title):
            spellings.setdefault(subject, title)
            held[id_].add(subject)
    for fact in view.all_facts():
        ends = key(fact.head), key(fact.tail)
        by_rule = fact.origin in ("text", "cell")
        if all(ends) and (named.issuperset(ends) or not by_rule):
            for end, name in zip(ends, (fact.head, fact.tail), strict=True):
                spellings.setdefault(end, " ".join(name.split()))
            triples.append((ends[0], _relation(fact.relation, fact.origin), ends[1]))
            held[fact.document].update(ends)
    for document, subject, other in _mentioned_subjects(dual):
        if subject in spellings and other in spellings and other not in held[ids[document]]:
            triples.append((subject, MENTIONS, other))
            held[ids[document]].update((subject, other))
    tails, heads = dual.macro.equivalents.take(np.arange(len(dual.macro.keys)))
    pairs = zip(dual.macro.keys[heads].tolist(), dual.macro.keys[tails].tolist(), strict=True)
    triples += [(h, EQUIVALENT, t) for h, t in pairs if h in spellings and t in spellings]
    return EntityGraph.of(
        ((spellings[head], relation, spellings[tail]) for head, relation, tail in triples),
        {id_: [spellings[each] for each in keys] for id_, keys in held.items()},
        (ids[number] for number in np.flatnonzero(dual.documents["picture"])),
        spellings.values(),
    )


@lru_cache(maxsize=2**16)
def _relation(written: str, origin: Origin) -> str:
    """Start a rule's relation at its last content word, so that "directed by" is one relation."""
    relation = " ".join(written.lower().split())
    starts = [word.start for word in split_words(relation) if word.term and origin == "text"]
    return relation[starts[-1] if starts else 0 :]


def _mentioned_subjects(dual: DualGraph) -> Iterator[tuple[int, int, int]]:
    """Yield (document, its subject's key, the key of another's subject that it mentions)."""
    (mentions, owners), keys = dual.mentions.take(np.arange(len(dual.rows))), dual.macro.keys
    is_plain = mentions["marks"] & (Mark.NAME | Mark.DOUBTFUL | Mark.NESTED) == Mark.NAME
    at = np.flatnonzero(is_plain & (mentions["entity"] >= 0))
    at = at[dual.macro.described_in.sizes(mentions["entity"][at]) > 0]
    pairs = distinct(owners[at] << 32 | mentions["entity"][at])
    documents, others = pairs >> 32, pairs & 0xFFFFFFFF
    subjects = dual.documents["subject"][documents]
    kept = subjects >= 0
    columns = documents[kept], keys[subjects[kept]], keys[others[kept]]
    return zip(*(column.tolist() for column in columns), strict=True)
