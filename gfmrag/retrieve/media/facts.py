"""From the pictures and clips that were found to their facts, and one hop on."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from gfmrag.browse.neighbours import ends, facts_of, holders
from gfmrag.graph.dual import DualGraph
from gfmrag.graph.ragged import Array, find
from gfmrag.records import FoundFact
from gfmrag.store.view import View

_HUB_SHARE = 0.01
_LEAST_HUB = 10
"""In a small graph, even the best-connected concept leads somewhere in particular."""


def linked_facts(view: View, matches: Sequence[tuple[int, float]], most: int) -> list[FoundFact]:
    """Return each match's facts and then their neighbours, nearest match first."""
    found: dict[tuple[str, ...], FoundFact] = {}

    def take(facts: Iterable[FoundFact], count: int) -> None:
        for fact in islice((each for each in facts if _identity(each) not in found), count):
            found[_identity(fact)] = fact

    degrees, matched = _degrees(view.graph), {number for number, _ in matches}
    hub = max(np.quantile(degrees, 1 - _HUB_SHARE) if len(degrees) else 0, _LEAST_HUB)
    for number, score in matches:
        first = len(found)
        take(facts_of(view, number, score), most - most // 3)
        parents: dict[int, int] = {}
        for at, fact in islice(enumerate(found.values()), first, None):
            parents = dict.fromkeys(ends(fact), at) | parents
        entities = find(view.graph.macro.keys, np.array(list(parents), np.uint64)).tolist()
        rarest_first = sorted(
            (degrees[entity], entity, key)
            for key, entity in zip(parents, entities, strict=True)
            if entity >= 0 and degrees[entity] <= hub
        )
        neighbours = (
            replace(fact, parent=parents[key])
            for _, entity, key in rarest_first
            for other in holders(view.graph, entity, most)
            if other not in matched
            for fact in facts_of(view, other, score)
            if key in ends(fact)
        )
        take(neighbours, most // 3)
        if len(found) >= most:
            break
    return list(found.values())[:most]


def keep(facts: Sequence[FoundFact], wanted: Sequence[bool]) -> list[FoundFact]:
    """Drop facts, and point each `parent` at its new place, if it still has one."""
    kept = [at for at, is_wanted in enumerate(wanted) if is_wanted]
    places: dict[int | None, int] = {old: new for new, old in enumerate(kept)}
    return [replace(facts[at], parent=places.get(facts[at].parent)) for at in kept]


def _identity(fact: FoundFact) -> tuple[str, ...]:
    return fact.head, fact.relation, fact.tail, fact.document


def _degrees(graph: DualGraph) -> Array:
    """Count the documents that name each entity, or if more, the micro facts that lead to it."""
    shown = np.bincount(graph.micro_facts()["tail"], minlength=len(graph.macro.keys))
    return np.asarray(np.maximum(graph.macro.spread, shown))
