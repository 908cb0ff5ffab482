"""What the graph has around one entity."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gfmrag.browse.files import check_at_least
from gfmrag.errors import NotFoundError
from gfmrag.graph.dual import DualGraph
from gfmrag.graph.ragged import find
from gfmrag.records import FoundFact, Hit
from gfmrag.store.view import View
from gfmrag.text.words import key_of


@dataclass(frozen=True, slots=True)
class Entity:
    """The facts that join a name to its neighbours, and its documents. There may be `more`."""

    name: str
    facts: tuple[FoundFact, ...]
    documents: tuple[Hit, ...]
    more: bool


@dataclass(frozen=True, slots=True)
class Name:
    """A name, and how many `documents` hold it."""

    name: str
    documents: int


def holders(graph: DualGraph, entity: int, most: int) -> list[int]:
    """Return the documents that may state facts of an entity, first those that are about it."""
    macro, micro = graph.macro, graph.micro
    within = np.union1d(micro.outgoing[entity]["document"], micro.incoming[entity]["document"])
    groups = macro.described_in[entity], macro.mentioned_in[entity], within
    return list(dict.fromkeys(n for group in groups for n in group[:most].tolist()))[:most]


def facts_of(view: View, number: int, score: float) -> Iterator[FoundFact]:
    """Yield a document's facts, each once, without its aliases."""
    document = view.document(number)
    stated = (fact for fact in view.facts(document.id) if fact.origin != "alias")
    facts = {(fact.head, fact.relation, fact.tail): fact for fact in stated}
    return (FoundFact.of(fact, document, score) for fact in facts.values())


def ends(fact: FoundFact) -> tuple[int, int]:
    return key_of(fact.head), key_of(fact.tail)


def entity_named(view: View, name: str, k: int, offset: int) -> Entity:
    """Leave out the first `offset` facts, and as many documents."""
    check_at_least(k=(k, 1), offset=(offset, 0))
    key, most = key_of(name), offset + k
    (entity,) = find(view.graph.macro.keys, np.array([key], np.uint64)).tolist()
    if entity < 0 or not key:
        raise NotFoundError(f"The index has no entity {name!r}. Give a name from a path or a fact.")
    numbers = holders(view.graph, entity, most + 1)
    facts: list[FoundFact] = []
    for number in numbers:
        if len(facts) <= most:
            facts += (fact for fact in facts_of(view, number, 1.0) if key in ends(fact))
    documents = tuple(Hit.of(view.document(number), 1.0) for number in numbers[offset:most])
    return Entity(name, tuple(facts[offset:most]), documents, max(len(facts), len(numbers)) > most)


def names_in(view: View, id_: str) -> list[Name]:
    """Those that lead on to other documents come first, and of these the rarest, which say most.

    The document's own title leads only to the rest of its file, so it follows them.
    """
    macro, spelt = view.graph.macro, dict[int, str]()
    for fact in view.facts(id_):
        for name in (fact.head, fact.tail):
            spelt.setdefault(key_of(name), name)
    entities = find(macro.keys, np.array([*spelt], np.uint64)).tolist()
    names = [
        Name(name, len(np.union1d(macro.mentioned_in[entity], macro.described_in[entity])))
        for name, entity in zip(spelt.values(), entities, strict=True)
        if entity >= 0 and macro.named[entity] and len(name) > 1
    ]
    title = view.document_with(id_).title
    return sorted(names, key=lambda n: (n.documents < 2, title.startswith(n.name), n.documents))
