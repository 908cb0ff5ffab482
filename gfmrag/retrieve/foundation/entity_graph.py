"""Make the foundation network's graph from an index's facts, and find names in such a graph."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gfmrag.graph.dual import DualGraph, Mark
from gfmrag.graph.entities import EQUIVALENT, EntityGraph, Strings, by_appearance, first_triples
from gfmrag.graph.ragged import Array, Ragged, distinct, find, openings
from gfmrag.retrieve.foundation.hashed import HashedEdges, hashed_edges, relation_from
from gfmrag.retrieve.prepared import PreparedQuery
from gfmrag.store.view import View
from gfmrag.text.names import without_qualifier
from gfmrag.text.words import key_of, opaque_key

MENTIONS = "mentions"
_VERSION = "1"
"""Raise this whenever the graph that an index gives changes."""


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
        known = {id_: number for number, id_ in enumerate(view.ids())}
        numbers = np.array([known.get(id_, -1) for id_ in graph.documents.all()], np.int64)
        return cls.keyed(graph, own, numbers)

    @classmethod
    def keyed(cls, graph: EntityGraph, own: Array, numbers: Array) -> "LinkedGraph":
        """`own` is the key of each entity's name."""
        keys, places = np.unique(own, return_inverse=True)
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
    return view.derived.get(LinkedGraph, _VERSION, lambda: _derive(view))


def _derive(view: View) -> LinkedGraph:
    """Take the facts between names, and every fact from a model or an import.

    The rules' dates, figures and mere phrases are left out: they would double the graph, and join
    documents by chance. A name is spelt as its first title is, or else as in its first fact.
    """
    dual, hashed = view.graph, hashed_edges(view)
    facts, stating = _facts(hashed, dual)
    titled, ends = hashed.titles.owners(), np.stack([facts["head"], facts["tail"]], 1).ravel()
    written = np.append(hashed.titles.values["name"], ends)
    first, name_of = by_appearance(written)
    keys, writers = written[first], np.append(titled, stating.repeat(2))

    entities = find(dual.macro.keys, keys)
    names = np.full(len(dual.macro.keys) + 1, -1)
    names[entities[entities >= 0]] = np.flatnonzero(entities >= 0)
    mentioning, mentions = _mentioned_subjects(dual, names, distinct(writers << 32 | name_of))
    equivalents = names[np.stack(dual.macro.equivalents.take(np.arange(len(names) - 1))[::-1], 1)]
    equivalents = equivalents[(equivalents >= 0).all(1)]

    pairs = np.concatenate([name_of[len(titled) :].reshape(-1, 2), mentions, equivalents])
    relations, kinds = _relations(view, facts, stating, len(mentions), len(equivalents))
    appearing = np.append(pairs, np.arange(len(keys)))
    order, numbers = by_appearance(appearing)
    order, numbers = appearing[order], numbers[pairs.size :]
    triples = np.stack([numbers[pairs[:, 0]], kinds, numbers[pairs[:, 1]]], 1)

    spellings = _spellings(view, first, titled, facts, stating)
    holders, held = np.append(writers, mentioning.repeat(2)), numbers[np.append(name_of, mentions)]
    graph = EntityGraph.numbered(
        Strings.of(map(spellings.__getitem__, order.tolist())),
        relations,
        triples[first_triples(triples)],
        Strings.of(view.ids()),
        Ragged.of_pairs(holders, held, len(dual.rows)),
        dual.documents["picture"].copy(),
    )
    return LinkedGraph.keyed(graph, keys[order], np.arange(len(dual.rows)))


def _facts(hashed: HashedEdges, dual: DualGraph) -> tuple[Array, Array]:
    """Return the facts that become edges, and their documents."""
    facts, named = hashed.facts.values, dual.macro.keys[dual.macro.named]
    joins_names = (find(named, facts["head"]) >= 0) & (find(named, facts["tail"]) >= 0)
    kept = np.flatnonzero(joins_names | ~facts["by_rule"])
    return facts.take(kept), hashed.facts.owners()[kept]


def _mentioned_subjects(dual: DualGraph, names: Array, held: Array) -> tuple[Array, Array]:
    """Return documents, each with its subject and another's subject that it merely mentions.

    Args:
        names: the name of each macro entity or -1, and then -1.
        held: sorted, document << 32 | name, for the names in documents' titles and facts.
    """
    mentions, owners = dual.mentions.take(np.arange(len(dual.rows)))
    is_plain = mentions["marks"] & (Mark.NAME | Mark.DOUBTFUL | Mark.NESTED) == Mark.NAME
    at = np.flatnonzero(is_plain & (mentions["entity"] >= 0))
    at = at[dual.macro.described_in.sizes(mentions["entity"][at]) > 0]
    found = distinct(owners[at] << 32 | mentions["entity"][at])
    documents = found >> 32
    pairs = names[np.stack([dual.documents["subject"][documents], found & 0xFFFFFFFF], 1)]
    kept = (pairs >= 0).all(1) & (find(held, documents << 32 | pairs[:, 1]) < 0)
    documents, pairs = documents[kept], pairs[kept]
    # A document holds its own subject from its first such edge on.
    kept = openings(documents) | (pairs[:, 0] != pairs[:, 1])
    return documents[kept], pairs[kept]


def _relations(
    view: View, facts: Array, stating: Array, mentions: int, equivalents: int
) -> tuple[Strings, Array]:
    """Return the relations, and the number of that of each fact, mention and equivalence."""
    added = {opaque_key(relation): relation for relation in (MENTIONS, EQUIVALENT)}
    more = np.array([*added], np.uint64).repeat([mentions, equivalents])
    first, kinds = by_appearance(keys := np.append(facts["relation"], more))
    stated = first[first < len(facts)]
    written = view.wording(stating[stated], facts["place"][stated] + 1)
    relations = [*map(relation_from, written, facts["start"][stated].tolist())]
    relations += [added[key] for key in keys[first[len(stated) :]].tolist()]
    return Strings.of(relations), kinds


def _spellings(view: View, first: Array, titled: Array, facts: Array, stating: Array) -> list[str]:
    """`first` holds rising positions among the titles and then the facts' heads and tails."""
    titles = view.titles(titled[first[first < len(titled)]])
    fact, is_tail = np.divmod(first[len(titles) :] - len(titled), 2)
    ends = view.wording(stating[fact], facts["place"][fact] + 2 * is_tail)
    return [*map(without_qualifier, titles), *(" ".join(end.split()) for end in ends)]
