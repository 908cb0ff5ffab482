"""Find the facts with which the cached vectors of a graph's relations are to go."""

from collections.abc import Callable
from functools import cache

from gfmrag.graph.entities import EntityGraph
from gfmrag.models.owners import UNSTATED, Owners, stating
from gfmrag.store.view import View
from gfmrag.text.words import split_words


def edge_owners(graph: EntityGraph, view: View) -> Callable[[int], Owners]:
    """Give each of the graph's `edge_names` to a relation, as it is written, that ends in it.

    The facts are read only if some vector is new.
    """

    @cache
    def written() -> dict[str, str]:
        whole = {" ".join(f.relation.lower().split()): f.relation for f in view.all_facts()}
        return {r[word.start :]: whole[r] for r in whole for word in split_words(r)} | whole

    def owners(edge: int) -> Owners:
        relation = written().get(graph.relations[edge % len(graph.relations)])
        return stating(relation) if relation else UNSTATED

    return owners
