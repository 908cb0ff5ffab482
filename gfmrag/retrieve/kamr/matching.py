"""Compare one question with facts: their pairs for anchors, and their elements for expansion."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gfmrag.graph.ragged import Array, distinct, find, top
from gfmrag.retrieve.flat import coverage
from gfmrag.retrieve.kamr.graph import FactGraph
from gfmrag.retrieve.kamr.parts import find_names, find_phrases
from gfmrag.retrieve.kamr.vectors import FactVectors, entity_text, relation_text
from gfmrag.retrieve.prepared import PreparedQuery

_CROWD = 64
_ALIKE = 8
"""From this many ways with one start, relation and direction, their leads tell them apart."""


@dataclass(frozen=True, slots=True)
class Branches:
    """The ways out of an entity.

    Attributes:
        fits: (ways, parts) how well each way's relation or far end fits each part of the question.
        leads: (ways, parts) how much better the facts beyond each way fit each part than do those
            beyond the ways like it; 0 where few are like it.
        left_out: how many more ways a hub has.
    """

    ways: Array
    fits: Array
    leads: Array
    left_out: int = 0


class Matcher:
    """A question's *parts* are its phrases and the entities that it names.

    Attributes:
        named, sureness: those entities, and how surely each is meant, from 0 to 1.
        gaps: (parts, parts) words between two parts, or below 0 if they overlap. Names come last.
    """

    def __init__(self, query: PreparedQuery, graph: FactGraph, vectors: FactVectors) -> None:
        self.graph, self._vectors, question = graph, vectors, query.question
        self._held = np.zeros(len(graph.elements), np.int64)
        for slot in np.flatnonzero(question.terms >= 0):
            self._held[graph.holders[question.terms[slot]]] |= 1 << slot
        self._weights, self._documents = question.weights, query.flat.hybrid()

        names = find_names(question, graph, self._held)
        phrases = find_phrases(question, names)
        self.named = np.array([name.entity for name in names], np.int64)
        self.sureness = np.array([name.sureness for name in names], np.float32)
        spans = [*phrases, *(name.span for name in names)]
        first, stop = np.array(spans, np.int64).reshape(-1, 2).T
        self.gaps = np.maximum(first[:, None] - stop, first - stop[:, None])
        texts = [question.text, *phrases.values()]
        asked = vectors.questions([text.replace("_", " ") for text in texts])
        self._question, self._phrases = asked[0], asked[1:]

    def shortlist(self, size: int) -> Array:
        """Return the facts that are worth embedding, by names, keywords and their documents."""
        graph = self.graph
        promise = self._documents[graph.documents]
        held = np.bitwise_or.reduce(self._held[graph.triples], 1)
        worded = np.flatnonzero(held)
        promise[worded] += coverage(held[worded], self._weights)
        ways, name = graph.ways.take(self.named)
        # A hub's facts must leave room for those of the other names.
        room = np.minimum(size / graph.ways.sizes(self.named).clip(1) / max(len(self.named), 1), 1)
        np.add.at(promise, ways // 2, (self.sureness * room)[name])
        return np.sort(top(promise, size))

    def pair_scores(self, facts: Array) -> Array:
        """Return each fact's best similarity to the question, over its three pairs."""
        vectors = self._vectors.pairs([*map(self.graph.triple, facts.tolist())])
        scores: Array = self._similar(vectors).reshape(-1, 3).max(1)
        return scores

    def element_scores(self, ways: Array) -> Array:
        """Return each way's best similarity to the question, over its relation and its far end."""
        scores: Array = np.maximum(*map(self._similar, self._elements(ways)))
        return scores

    def fits(self, ways: Array) -> Array:
        """Return `Branches.fits`."""
        relations, ends = (np.einsum("ij,kj->ik", v, self._phrases) for v in self._elements(ways))
        reaches = self.graph.targets[ways, None] == self.named
        return np.hstack([np.maximum(relations, ends), reaches * self.sureness])

    def starts(self, ways: Array) -> Array:
        """Return (ways, parts): the sureness of each name at which a way starts."""
        at_name = np.zeros((len(ways), len(self.gaps)), np.float32)
        for name, entity in enumerate(self.named.tolist()):
            is_own = find(self.graph.ways[entity], ways) >= 0
            at_name[is_own, len(self._phrases) + name] = self.sureness[name]
        return at_name

    def branches(self, entities: Sequence[int]) -> dict[int, Branches]:
        """Embed all that these entities need at once."""
        chosen, leads = [], []
        for entity in entities:
            every = self.graph.ways[entity]
            own = self._leads(every)
            chosen.append(self.ways_from(entity, own.max(1, initial=0)))
            leads.append(own[find(every, chosen[-1])])
        fits = self.fits(np.concatenate([np.zeros(0, np.int64), *chosen]))
        cuts = np.split(fits, np.cumsum([len(ways) for ways in chosen], dtype=np.int64))
        return {
            entity: Branches(ways, fit, lead, len(self.graph.ways[entity]) - len(ways))
            for entity, ways, fit, lead in zip(entities, chosen, cuts, leads, strict=False)
        }

    def ways_from(self, entity: int, lead: Array | float = 0) -> Array:
        """Of a hub's ways, take those whose keywords, relation and `lead` best fit the question."""
        graph, ways = self.graph, self.graph.ways[entity]
        if len(ways) <= _CROWD:
            return ways
        relations = graph.relations(ways)
        promise = coverage(self._held[relations] | self._held[graph.ends(ways)], self._weights)
        promise = promise + self._documents[graph.documents[ways // 2]] / 4 + lead
        kinds, fits = self._relation_fits(relations, promise)
        promise += np.append(fits.max(1, initial=0), [0])[find(kinds, relations)]
        order = np.lexsort((-promise, relations))
        rank = np.arange(len(order)) - np.searchsorted(relations[order], relations[order])
        promise[order] /= np.sqrt(1 + rank)  # so that one relation does not take every place
        return np.sort(ways[top(promise, _CROWD)])

    def _leads(self, ways: Array) -> Array:
        """Return `Branches.leads` for all of an entity's ways. Only relations are embedded."""
        graph, leads = self.graph, np.zeros((len(ways), len(self.gaps)), np.float32)
        if len(ways) < _ALIKE:
            return leads
        _, group, sizes = np.unique(graph.kinds(ways), return_inverse=True, return_counts=True)
        alike = np.flatnonzero((sizes[group] >= _ALIKE) & graph.joins[graph.targets[ways]])
        beyond, owner = graph.ways.take(graph.targets[ways[alike]], _CROWD)
        is_other = beyond // 2 != ways[alike[owner]] // 2
        beyond, owner = beyond[is_other], alike[owner[is_other]]
        if not len(beyond):
            return leads
        relations, phrases = graph.relations(beyond), len(self._phrases)
        kinds, fits = self._relation_fits(relations, coverage(self._held[relations], self._weights))
        for kind, fit in zip(kinds, fits, strict=True):
            own = owner[relations == kind]
            leads[own, :phrases] = np.maximum(leads[own, :phrases], fit)
        reaching, name = np.nonzero(graph.targets[beyond, None] == self.named)
        leads[owner[reaching], phrases + name] = self.sureness[name]
        for each in distinct(group[alike]):
            leads[group == each] -= leads[group == each].mean(0)
        return leads

    def _relation_fits(self, relations: Array, promise: Array) -> tuple[Array, Array]:
        """Return the most promising distinct relations, sorted, and their fits to the phrases."""
        ranked = relations[top(promise, len(relations))]
        kinds = np.sort(ranked[np.sort(np.unique(ranked, return_index=True)[1])[:_CROWD]])
        return kinds, self._embedded(kinds, relation_text) @ self._phrases.T

    def _similar(self, vectors: Array) -> Array:
        similar: Array = np.einsum("ij,j->i", vectors, self._question)
        return similar

    def _elements(self, ways: Array) -> tuple[Array, Array]:
        return (
            self._embedded(self.graph.relations(ways), relation_text),
            self._embedded(self.graph.ends(ways), entity_text),
        )

    def _embedded(self, elements: Array, wording: Callable[[str], str]) -> Array:
        each = distinct(elements)
        written = [self.graph.elements[element] for element in each.tolist()]
        return self._vectors.elements(written, wording)[find(each, elements)]
