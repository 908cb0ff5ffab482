"""An index's distinct facts as arrays, with the facts that touch each entity."""

from dataclasses import dataclass

import numpy as np

from gfmrag.graph.dual import DualGraph
from gfmrag.graph.entities import Strings
from gfmrag.graph.ragged import Array, Ragged, distinct, find
from gfmrag.records import Progress, Triple, no_progress
from gfmrag.store.view import View
from gfmrag.text.words import name_key, opaque_key, split_words

_VERSION = "1"
"""Raise this whenever the graph that an index gives changes."""


@dataclass(frozen=True, slots=True)
class FactGraph:
    """Facts are numbered by their first document's id, and then by their place in it.

    An *element* is a head, relation or tail as it is written. An *entity* is all the spellings of
    a name. A *way* is a fact in one direction: 2f leads from f's head to its tail, 2f + 1 back.

    Attributes:
        triples: (facts, 3) elements.
        documents: the first document that states each fact.
        keys: the entities' sorted name keys.
        targets: the entity to which each way leads.
        ways: those that start at each entity, at another name for it, or in a passage about it.
        joins: whether chains pass through an entity. The rules' dates and figures join by chance.
        holders: the elements that have each term of the keyword index.
    """

    elements: Strings
    triples: Array
    documents: Array
    keys: Array
    targets: Array
    ways: Ragged
    joins: Array
    holders: Ragged

    def triple(self, fact: int) -> Triple:
        head, relation, tail = (self.elements[each] for each in self.triples[fact])
        return head, relation, tail

    def relations(self, ways: Array) -> Array:
        relations: Array = self.triples[ways // 2, 1]
        return relations

    def kinds(self, ways: Array) -> Array:
        """Return a number for each way's relation and direction."""
        kinds: Array = 2 * self.relations(ways) + ways % 2
        return kinds

    def ends(self, ways: Array) -> Array:
        """Return the element to which each way leads."""
        ends: Array = self.triples[ways // 2, 2 - 2 * (ways % 2)]
        return ends


def fact_graph(view: View, progress: Progress = no_progress) -> FactGraph:
    return view.derived.get(FactGraph, _VERSION, lambda: _derive(view, progress))


def _derive(view: View, progress: Progress) -> FactGraph:
    numbers, dual = {id_: number for number, id_ in enumerate(view.ids())}, view.graph
    elements: dict[str, int] = {}
    stated: dict[tuple[int, ...], tuple[int, bool]] = {}
    given: set[int] = set()
    for fact in view.all_facts():
        if fact.origin != "alias":
            parts = fact.head, fact.relation, fact.tail
            triple = tuple(elements.setdefault(part, len(elements)) for part in parts)
            stated.setdefault(triple, (numbers[fact.document], fact.origin == "text"))
            given.update(triple if fact.origin in ("model", "imported") else ())
    triples = np.array(list(stated), np.int64).reshape(-1, 3)
    documents, in_prose = np.array(list(stated.values()), np.int64).reshape(-1, 2).T

    element_keys, holders = _read_elements(list(elements), dual, progress)
    end_keys = element_keys[triples[:, [0, 2]]]
    start_keys, ways = _starts(end_keys, documents, np.flatnonzero(in_prose), dual)
    keys = distinct(start_keys)
    joining = np.append(dual.macro.keys[dual.macro.named], element_keys[list(given)])
    return FactGraph(
        Strings.of(elements),
        triples,
        documents,
        keys,
        find(keys, end_keys[:, ::-1].ravel()),
        Ragged.of_pairs(find(keys, start_keys), ways, len(keys)),
        np.isin(keys, joining),
        holders,
    )


def _read_elements(texts: list[str], dual: DualGraph, progress: Progress) -> tuple[Array, Ragged]:
    """Return each element's name key, and `FactGraph.holders`."""
    keys: list[int] = []
    held: list[tuple[int, int]] = []
    for element, text in enumerate(texts):
        words = split_words(text)
        keys.append(name_key(words) or opaque_key(text))
        held += [(word.term, element) for word in words if word.term]
        progress("Linking facts", element + 1, len(texts))
    term_keys, owners = np.array(held, np.uint64).reshape(-1, 2).T
    terms, size = find(dual.keywords.terms, term_keys), len(dual.keywords.terms)
    holders = Ragged.of_pairs(terms[terms >= 0], owners[terms >= 0].astype(np.int64), size)
    return np.array(keys, np.uint64), holders


def _starts(ends: Array, documents: Array, in_prose: Array, dual: DualGraph) -> tuple[Array, Array]:
    """Return (name key, way) pairs, given the (facts, 2) keys of the heads and tails.

    A sentence that does not name its passage's subject is still about it, as in "Ana Roe started
    it in 1871". So its facts can be reached from that subject.
    """
    macro, own = dual.macro, ends.ravel()
    entities = find(macro.keys, own)
    known = np.flatnonzero(entities >= 0)
    one, other = macro.equivalents.take(np.arange(len(macro.keys)))
    alike = Ragged.of_pairs(np.append(one, other), np.append(other, one), len(macro.keys))
    aliases, way = alike.take(entities[known])

    subjects, owner = macro.subjects.take(documents[in_prose])
    facts = in_prose[owner]
    is_apart = ~np.isin(facts, facts[(ends[facts] == macro.keys[subjects, None]).any(1)])
    subjects, facts = subjects[is_apart], facts[is_apart]
    return (
        np.concatenate([own, macro.keys[np.concatenate([aliases, subjects, subjects])]]),
        np.concatenate([np.arange(len(own)), known[way], 2 * facts, 2 * facts + 1]),
    )
