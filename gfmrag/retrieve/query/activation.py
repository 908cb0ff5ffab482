"""Activate the micro graph: match the question's patterns, and boost the nodes that it names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise

import numpy as np

from gfmrag.graph.dual import MICRO_FACT, DualGraph, span_ids
from gfmrag.graph.matching import Candidates, Match, Pattern, match_pattern
from gfmrag.graph.ragged import Array, find, top
from gfmrag.models.word_table import WordTable
from gfmrag.records import Triple
from gfmrag.retrieve.query.neighbourhood import FACTS_PER_NODE, Neighbourhood
from gfmrag.retrieve.query.patterns import is_wildcard
from gfmrag.settings import ActivationSettings
from gfmrag.text.words import name_key, split_words, terms_of


@dataclass(frozen=True, slots=True)
class Activation:
    """Scores by graph id.

    Attributes:
        matched: per document, g = max of 1 / (1 + cost) over its matched facts.
        boosted: per document, n = sum over anchors of max of weight / (1 + distance).
        spans: g for the rows and captions that state the matched facts.
        entities: g for the macro entities that those facts link to, which become seeds.
    """

    matched: dict[int, float] = field(default_factory=dict)
    boosted: dict[int, float] = field(default_factory=dict)
    spans: dict[int, float] = field(default_factory=dict)
    entities: dict[int, float] = field(default_factory=dict)

    def micro_scores(self) -> dict[int, float]:
        """Return m = max(g, n) per document."""
        both = sorted(self.matched.keys() | self.boosted.keys())
        return {d: max(self.matched.get(d, 0), self.boosted.get(d, 0)) for d in both}


def anchor_weight(anchor: str) -> float:
    """Long names are less likely to match by chance."""
    words = len(split_words(anchor))
    return 1.0 if words > 2 else 0.9 if words == 2 else 0.6 if len(anchor) >= 10 else 0.25


class Activator:
    """Activates the graph for one question.

    Nodes are compared as unit tf-idf vectors of their words, which works in any script and needs
    no scan. Relations are compared by their mean word vectors.
    """

    def __init__(self, graph: DualGraph, table: WordTable, settings: ActivationSettings) -> None:
        self._graph = graph
        self._micro = graph.micro
        self._table = table
        self._settings = settings
        self._nearest: dict[str, list[tuple[int, float]]] = {}
        self._relations: dict[str, Candidates] = {}
        self._around = Neighbourhood(graph.micro)

    def activate(self, patterns: Sequence[Sequence[Triple]], anchors: Sequence[str]) -> Activation:
        """With no usable anchor, the patterns' heads are boosted."""
        activation = Activation()
        if not self._micro.size:
            return activation
        heads = [head for triples in patterns for head, _, _ in triples]
        tails = [tail for triples in patterns for _, _, tail in triples]
        anchors = self._usable(anchors) or self._usable(heads)
        self._find_nodes([n for n in dict.fromkeys(heads + tails + anchors) if not is_wildcard(n)])
        self._around.expect(node for own in self._nearest.values() for node, _ in own)
        matches = [match for triples in patterns for match in self._match(triples)]
        self._light(sorted(matches)[: self._settings.matches], activation)
        for anchor in anchors:
            self._boost(anchor, activation)
        return activation

    def _usable(self, anchors: Iterable[str]) -> list[str]:
        least = self._settings.min_anchor_characters
        return [a for a in dict.fromkeys(anchors) if len(a) >= least and not is_wildcard(a)]

    def _match(self, triples: Sequence[Triple]) -> list[Match]:
        names = list(dict.fromkeys(name for head, _, tail in triples for name in (head, tail)))
        limit = self._settings.node_candidates
        nodes = [None if is_wildcard(name) else dict(self._nearest[name][:limit]) for name in names]
        if all(not candidates for candidates in nodes):
            return []
        edges = [(names.index(h), self._relation(r), names.index(t)) for h, r, t in triples]
        return match_pattern(Pattern(nodes, edges), self._around.edges, self._settings)

    def _light(self, matches: Sequence[Match], activation: Activation) -> None:
        """A matched edge stands for every fact with that relation between those nodes."""
        lit = [
            (fact, 1 / (1 + match.cost))
            for match in matches
            for head, relation, tail in match.edges
            for backward in (False, True)
            for fact in self._around.edges(head, backward).get((relation, tail), [])
        ]
        if not lit:
            return
        facts, fits = np.array([f for f, _ in lit], MICRO_FACT), np.array([g for _, g in lit])
        links = self._graph.cross_tier_links(facts)
        for scores, ids, values in (
            (activation.spans, span_ids(facts["document"], facts["span"]), fits),
            (activation.matched, facts["document"], fits),
            (activation.entities, links.values, fits[links.owners()]),
        ):
            for id_, value in zip(ids.tolist(), values.tolist(), strict=True):
                scores.setdefault(id_, value)  # matches come cheapest first

    def _boost(self, anchor: str, activation: Activation) -> None:
        weight = self._settings.boost_weight * anchor_weight(anchor)
        reached = (
            (document, distance)
            for node, distance in self._nearest[anchor][: self._settings.boost_nodes]
            for backward in (False, True)
            for document in self._around.facts(node, backward)["document"].tolist()
        )
        nearest: dict[int, float] = {}
        for document, distance in islice(reached, FACTS_PER_NODE):
            nearest.setdefault(document, distance)
        for document, distance in nearest.items():
            score = weight / (1 + distance)
            activation.boosted[document] = activation.boosted.get(document, 0) + score

    def _find_nodes(self, names: Sequence[str]) -> None:
        """Note each name's nearest micro nodes with their distances, nearest first."""
        keywords, size = self._graph.keywords, len(self._graph.macro.keys)
        keys = [sorted(terms_of(name)) for name in names]
        name_of = np.repeat(np.arange(len(names)), np.array([*map(len, keys)], np.intp))
        terms = find(keywords.terms, np.array([*chain.from_iterable(keys)], np.uint64))
        idf = np.where(terms >= 0, keywords.idf[terms], np.log1p(2 * len(self._graph.rows)))
        known = np.flatnonzero(terms >= 0)
        holders, owner = self._micro.nodes_with.take(terms[known])
        owner = known[owner]
        pairs, position = np.unique(name_of[owner] * size + holders, return_inverse=True)
        name, nodes = np.divmod(pairs, size)
        own, node = self._graph.macro.entity_terms.take(nodes)
        lengths = np.sqrt(np.bincount(node, keywords.idf[own] ** 2))
        lengths *= np.sqrt(np.bincount(name_of, idf**2))[name]
        cosines = np.bincount(position, idf[owner] ** 2 / lengths[position])
        limit = max(self._settings.node_candidates, self._settings.boost_nodes)
        starts = name.searchsorted(np.arange(len(names) + 1)).tolist()
        for each, (first, stop) in zip(names, pairwise(starts), strict=True):
            self._nearest[each] = [
                (int(nodes[first + at]), distance)
                for at, distance in _closest(cosines[first:stop], limit)
                if distance <= self._settings.max_node_distance
            ]

    def _relation(self, name: str) -> Candidates:
        if is_wildcard(name):
            return None
        if name not in self._relations:
            words = split_words(name)
            cosines = np.einsum("ij,j->i", self._micro.relation_vectors, self._table.phrase(words))
            cosines[self._micro.relation_keys == np.uint64(name_key(words))] = 1
            self._relations[name] = dict(_closest(cosines, self._settings.relation_candidates))
        return self._relations[name]


def _closest(cosines: Array, limit: int) -> list[tuple[int, float]]:
    """Return (position, Euclidean distance) of the nearest unit vectors with a positive cosine."""
    best = top(cosines, limit)
    best = best[cosines[best] > 0]
    distances = np.sqrt(np.maximum(2 - 2 * cosines[best].round(5), 0))
    return list(zip(best.tolist(), distances.tolist(), strict=True))
