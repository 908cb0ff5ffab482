"""Activate the micro graph: match the question's patterns, and boost the nodes that it names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from gfmrag.graph.dual import MICRO_FACT, DualGraph, span_ids
from gfmrag.graph.matching import Candidates, Match, Pattern, match_pattern
from gfmrag.graph.ragged import Array, distinct, end_to_end, find, top
from gfmrag.models.word_table import WordTable
from gfmrag.records import Triple
from gfmrag.retrieve.query.patterns import is_wildcard
from gfmrag.settings import ActivationSettings
from gfmrag.text.words import name_key, split_words

_FACTS_PER_NODE = 500
_Edges = dict[tuple[int, int], list[tuple[int, ...]]]
"""Facts, as the fields of a `MICRO_FACT`, by (relation, far node)."""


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
        self._edges: dict[tuple[int, bool], _Edges] = {}

    def activate(self, patterns: Sequence[Sequence[Triple]], anchors: Sequence[str]) -> Activation:
        """With no usable anchor, the patterns' heads are boosted."""
        activation = Activation()
        if not self._micro.size:
            return activation
        matches = [match for triples in patterns for match in self._match(triples)]
        self._light(sorted(matches)[: self._settings.matches], activation)
        heads = [head for triples in patterns for head, _, _ in triples]
        for anchor in self._usable(anchors) or self._usable(heads):
            self._boost(anchor, activation)
        return activation

    def _usable(self, anchors: Iterable[str]) -> list[str]:
        least = self._settings.min_anchor_characters
        return [a for a in dict.fromkeys(anchors) if len(a) >= least and not is_wildcard(a)]

    def _match(self, triples: Sequence[Triple]) -> list[Match]:
        names = list(dict.fromkeys(name for head, _, tail in triples for name in (head, tail)))
        limit = self._settings.node_candidates
        nodes = [None if is_wildcard(name) else dict(self._nodes(name)[:limit]) for name in names]
        if all(not candidates for candidates in nodes):
            return []
        self._read_edges([node for own in nodes for node in own or ()], backward=False)
        edges = [(names.index(h), self._relation(r), names.index(t)) for h, r, t in triples]
        return match_pattern(Pattern(nodes, edges), self._neighbours, self._settings)

    def _light(self, matches: Sequence[Match], activation: Activation) -> None:
        """A matched edge stands for every fact with that relation between those nodes."""
        lit = [
            (fact, 1 / (1 + match.cost))
            for match in matches
            for head, relation, tail in match.edges
            for backward in (False, True)
            for fact in self._neighbours(head, backward).get((relation, tail), [])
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
        nearest = self._nodes(anchor)[: self._settings.boost_nodes]
        if not nearest:
            return
        nodes, distances = (np.array(column) for column in zip(*nearest, strict=True))
        both = (
            each.take(nodes, _FACTS_PER_NODE)
            for each in (self._micro.outgoing, self._micro.incoming)
        )
        facts, owners = map(end_to_end, zip(*both, strict=True))
        order = np.argsort(owners, kind="stable")[:_FACTS_PER_NODE]
        documents, first = np.unique(facts["document"][order], return_index=True)
        weight = self._settings.boost_weight * anchor_weight(anchor)
        scores = weight / (1 + distances[owners[order][first]])
        for document, score in zip(documents.tolist(), scores.tolist(), strict=True):
            activation.boosted[document] = activation.boosted.get(document, 0) + score

    def _nodes(self, name: str) -> list[tuple[int, float]]:
        """Return the nearest micro nodes with their distances, nearest first."""
        if name not in self._nearest:
            keywords = self._graph.keywords
            keys = distinct(np.array([w.term for w in split_words(name) if w.term], np.uint64))
            terms = find(keywords.terms, keys)
            idf = np.where(terms >= 0, keywords.idf[terms], np.log1p(2 * len(self._graph.rows)))
            holders, owner = self._micro.nodes_with.take(terms[terms >= 0])
            nodes, position = np.unique(holders, return_inverse=True)
            own, node = self._graph.macro.entity_terms.take(nodes)
            lengths = np.sqrt(np.bincount(node, keywords.idf[own] ** 2)) * np.linalg.norm(idf)
            products = idf[terms >= 0][owner] ** 2 / lengths[position]
            limit = max(self._settings.node_candidates, self._settings.boost_nodes)
            self._nearest[name] = [
                (int(nodes[at]), distance)
                for at, distance in _closest(np.bincount(position, products), limit)
                if distance <= self._settings.max_node_distance
            ]
        return self._nearest[name]

    def _relation(self, name: str) -> Candidates:
        if is_wildcard(name):
            return None
        if name not in self._relations:
            words = split_words(name)
            cosines = np.einsum("ij,j->i", self._micro.relation_vectors, self._table.phrase(words))
            cosines[self._micro.relation_keys == np.uint64(name_key(words))] = 1
            self._relations[name] = dict(_closest(cosines, self._settings.relation_candidates))
        return self._relations[name]

    def _neighbours(self, node: int, backward: bool) -> _Edges:
        if (node, backward) not in self._edges:
            self._read_edges([node], backward)
        return self._edges[node, backward]

    def _read_edges(self, nodes: Iterable[int], backward: bool) -> None:
        due: dict[int, _Edges] = {node: {} for node in nodes if (node, backward) not in self._edges}
        lists = self._micro.incoming if backward else self._micro.outgoing
        for fact in lists.take(np.array(list(due), np.intp), _FACTS_PER_NODE)[0].tolist():
            near, far = (fact[2], fact[0]) if backward else (fact[0], fact[2])
            due[near].setdefault((fact[1], far), []).append(fact)
        self._edges.update({(node, backward): edges for node, edges in due.items()})


def _closest(cosines: Array, limit: int) -> list[tuple[int, float]]:
    """Return (position, Euclidean distance) of the nearest unit vectors with a positive cosine."""
    best = top(cosines, limit)
    best = best[cosines[best] > 0]
    distances = np.sqrt(np.maximum(2 - 2 * cosines[best].round(5), 0))
    return list(zip(best.tolist(), distances.tolist(), strict=True))
