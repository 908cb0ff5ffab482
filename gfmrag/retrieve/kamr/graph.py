"""An index's distinct facts as arrays, with the facts that touch each entity."""

from dataclasses import dataclass

import numpy as np

from gfmrag.graph.dual import DualGraph
from gfmrag.graph.entities import Strings, by_appearance, first_triples
from gfmrag.graph.ragged import Array, Ragged, distinct, find
from gfmrag.records import Progress, Triple, no_progress
from gfmrag.retrieve.kamr.hashed import hashed_facts
from gfmrag.store.view import View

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
    dual, hashed = view.graph, hashed_facts(view, progress)
    written, facts, terms = hashed.elements, hashed.facts, hashed.terms
    first, element_of = by_appearance(written.values["text"])
    element_keys = written.values["name"][first]
    elements = view.wording(written.owners()[first], written.values["place"][first])

    documents = facts.owners()
    triples = element_of[written.starts[documents, None] + facts.values["triple"]]
    given = triples[facts.values["is_given"]].ravel()
    stated = first_triples(triples)
    triples, documents = triples[stated], documents[stated]
    in_prose = np.flatnonzero(facts.values["in_prose"][stated])

    held = find(dual.keywords.terms, terms.values["term"])
    holders = element_of[written.starts[terms.owners()] + terms.values["element"]]

    end_keys = element_keys[triples[:, [0, 2]]]
    start_keys, ways = _starts(end_keys, documents, in_prose, dual)
    keys, starts = np.unique(start_keys, return_inverse=True)
    joining = np.append(dual.macro.keys[dual.macro.named], element_keys[given])
    return FactGraph(
        Strings.of(elements),
        triples,
        documents,
        keys,
        starts[: end_keys.size].reshape(-1, 2)[:, ::-1].ravel(),
        Ragged.of_pairs(starts, ways, len(keys)),
        find(distinct(joining), keys) >= 0,
        Ragged.of_pairs(held[held >= 0], holders[held >= 0], len(dual.keywords.terms)),
    )


def _starts(ends: Array, documents: Array, in_prose: Array, dual: DualGraph) -> tuple[Array, Array]:
    """Return name keys and their ways. The (facts, 2) keys of the heads and tails come first.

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
