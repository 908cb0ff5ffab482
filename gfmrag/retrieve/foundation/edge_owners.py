"""Find the facts with which the cached vectors of a graph's relations are to go."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from gfmrag.graph.ragged import Array
from gfmrag.models.owners import UNSTATED, Owners, stating
from gfmrag.retrieve.foundation.entity_graph import LinkedGraph
from gfmrag.store.view import View
from gfmrag.text.words import split_words

_DOCUMENTS_TRIED = 8


def edge_owners(linked: LinkedGraph, view: View) -> Callable[[int], Owners]:
    """Give each of the graph's `edge_names` to a relation, as it is written, that ends in it.

    Facts are read only for a new vector: those of the documents that hold both ends of its first
    triple, and only failing that, all.
    """
    graph = linked.graph

    @cache
    def first_triples() -> Array:
        return np.asarray(graph.triples[np.unique(graph.triples[:, 1], return_index=True)[1]])

    @cache
    def written_in(number: int) -> dict[str, str]:
        return _by_ending(fact[1] for _, fact in next(view.statements(np.array([number]))))

    @cache
    def written() -> dict[str, str]:
        return _by_ending(fact.relation for fact in view.all_facts())

    def owners(edge: int) -> Owners:
        head, kind, tail = first_triples()[edge % len(graph.relations)]
        numbers = linked.numbers[np.intersect1d(graph.holders[head], graph.holders[tail], True)]
        near = map(written_in, numbers[numbers >= 0][:_DOCUMENTS_TRIED].tolist())
        name = graph.relations[kind]
        relation = next((own[name] for own in near if name in own), None) or written().get(name)
        return stating(relation) if relation else UNSTATED

    return owners


def _by_ending(relations: Iterable[str]) -> dict[str, str]:
    whole = {" ".join(relation.lower().split()): relation for relation in relations}
    return {r[word.start :]: whole[r] for r in whole for word in split_words(r)} | whole
