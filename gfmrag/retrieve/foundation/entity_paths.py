"""Decode the foundation network's messages into chains of facts."""

from functools import cache

import numpy as np

from gfmrag.gnn.foundation.passes import Scored
from gfmrag.graph.entities import EQUIVALENT, Adjacency, Seeds
from gfmrag.graph.paths import Trellis, decode, log_flows
from gfmrag.graph.ragged import Array, distinct, find, top, top_by_group
from gfmrag.models.word_table import word_table
from gfmrag.records import Chain, Fact, Origin, Step
from gfmrag.retrieve.foundation.entity_graph import MENTIONS, LinkedGraph
from gfmrag.retrieve.paths.selection import Walk, select_paths
from gfmrag.retrieve.query.parsing import ParsedQuestion
from gfmrag.settings import SearchSettings
from gfmrag.store.view import View
from gfmrag.text.sentences import split_sentences
from gfmrag.text.words import key_of, name_keys, split_words

_HUB = 500
"""A path may start at an entity with more edges than this, but does not pass through one."""
_LEADING_HITS = 4
_RANK_DECAY = 0.85
_FIT_WEIGHT = 6.0
_DOCUMENTS_TRIED = 8


def corridor(adjacency: Adjacency, seeds: Array, targets: Array, hops: int, moved: Array) -> Array:
    """Return the entities on the shortest paths from the seeds to the targets, through `moved`."""
    unreached, barred = hops + 1, -1
    distance = np.full(adjacency.entities, barred, np.int8)
    distance[moved] = np.where(np.diff(adjacency.starts)[moved] > _HUB, barred, unreached)
    distance[seeds] = 0
    frontier = seeds
    for hop in range(1, hops + 1):
        if not (distance[targets] == unreached).any():
            break
        near = adjacency.senders[adjacency.into(frontier)[0]]
        frontier = distinct(near[distance[near] == unreached])
        distance[frontier] = hop
    levels = [targets[(distance[targets] > 0) & (distance[targets] < unreached)]]
    while len(frontier := levels[-1][distance[levels[-1]] > 1]):
        edges, owner = adjacency.into(frontier)
        near = adjacency.senders[edges]
        levels.append(distinct(near[distance[near] == distance[frontier][owner] - 1]))
    return distinct(np.concatenate(levels))


def decode_paths(
    adjacency: Adjacency, scored: Scored, seeds: Seeds, targets: Array, temperature: float
) -> tuple[Trellis, Array, Array]:
    """Run the shared decoder between seeds and targets. Also return its nodes' and edges' numbers.

    Only the corridor is decoded, but a flow is still a share of all its receiver's edges.
    """
    inner = corridor(adjacency, seeds.entities, targets, len(scored.projected), scored.moved)
    small = seeds.entities[np.diff(adjacency.starts)[seeds.entities] <= _HUB]
    receivers = distinct(np.concatenate([inner, small]))
    nodes = distinct(np.concatenate([inner, seeds.entities]))
    edges, owner = adjacency.into(receivers)
    to, senders = receivers[owner], adjacency.senders[edges]
    flows = log_flows(scored.affinity(to, adjacency.kinds[edges], senders), to, temperature)
    sources = find(nodes, senders)
    kept = sources >= 0
    trellis = decode(
        sources[kept],
        find(nodes, to[kept]),
        flows[:, kept],
        find(nodes, seeds.entities),
        seeds.weights + 1e-9,
        len(nodes),
    )
    return trellis, nodes, edges[kept]


class PathFinder:
    """Finds the chains of one question, given its hits by their numbers in the index."""

    def __init__(
        self, linked: LinkedGraph, view: View, question: ParsedQuestion, hits: Array, scores: Array
    ) -> None:
        self._graph = linked.graph
        self._numbers = linked.numbers
        self._view = view
        self._relevance = np.zeros(len(view.graph.rows))
        # Scores fall steeply after the document that the question names, so they are evened out.
        shares = scores[:_LEADING_HITS] / max(scores[0], 1e-9)
        self._relevance[hits[:_LEADING_HITS]] = shares**0.5 * _RANK_DECAY ** np.arange(len(shares))
        self._asked = question.word_vectors[question.relational]
        self._document = cache(view.document)
        self._facts = cache(self._facts_by_ends)
        self._step = cache(self._tell)

    def chains(self, scored: Scored, seeds: Seeds, settings: SearchSettings) -> tuple[Chain, ...]:
        """Targets are each hit's best entities by logit, and the best on the way there by mass."""
        graph, options = self._graph, settings.foundation
        leading = np.flatnonzero((self._numbers >= 0) & (self._relevance[self._numbers] > 0))
        held, owner = graph.held.take(leading)
        fresh = find(seeds.entities, held) < 0
        if not fresh.any() or not len(seeds.entities):
            return ()
        held, owner = held[fresh], owner[fresh]
        wanted = distinct(held[top_by_group(owner, scored.logits[held], options.targets)])
        trellis, nodes, edges = decode_paths(
            graph.adjacency, scored, seeds, wanted, options.flow_temperature
        )
        targets = np.concatenate([find(nodes, wanted), top(trellis.mass, options.mass_targets)])
        walks = []
        for target in dict.fromkeys(targets[targets >= 0].tolist()):
            doubt = np.logaddexp(0, -scored.logits[nodes[target]])
            for seed in np.flatnonzero(np.isfinite(trellis.best[-1, :, target])).tolist():
                told = [self._step(edge) for edge in edges[trellis.edges(seed, target)].tolist()]
                if told and all(told):
                    numbers, steps = zip(*filter(None, told), strict=True)
                    log_flow = trellis.best[-1, seed, target] - doubt - self._misfit(steps[-1])
                    walks.append(Walk(log_flow, frozenset(numbers), steps))
        return tuple(Chain(*each) for each in select_paths(walks, self._relevance, settings.paths))

    def _misfit(self, last: Step) -> float:
        """Logits say which documents matter, not which fact is asked for. Its relation does."""
        relation = word_table().phrase(split_words(last.relation))
        fit = float((self._asked @ relation).max(initial=0)) if last.quote else -0.5
        return _FIT_WEIGHT * (1 - fit)

    def _tell(self, edge: int) -> tuple[int, Step] | None:
        """Return an edge as a step, with the document that states it: a hit, if any does."""
        graph = self._graph
        head, kind, tail = graph.triples[graph.adjacency.triples[edge]].tolist()
        ends, relation = (graph.names[head], graph.names[tail]), graph.relations[kind]
        # A message runs from tail to head along the triple's own kind.
        reverse = bool(graph.adjacency.kinds[edge] == kind)
        holders = np.intersect1d(graph.holders[head], graph.holders[tail], assume_unique=True)
        if not len(holders):
            holders = np.union1d(graph.holders[head], graph.holders[tail])
        numbers = self._numbers[holders][self._numbers[holders] >= 0]
        tried = numbers[top(self._relevance[numbers], _DOCUMENTS_TRIED)].tolist()
        if not tried:
            return None
        keys = key_of(ends[0]), key_of(ends[1])
        stated = ((n, fact) for n in tried for fact in self._facts(n).get(keys, ()))
        number, fact = next(
            ((n, f) for n, f in stated if " ".join(f.relation.lower().split()).endswith(relation)),
            (tried[0], None),
        )
        document = self._document(number)
        origin: Origin
        if fact:
            relation, origin, span = fact.relation, fact.origin, fact.span
        elif relation == EQUIVALENT:
            origin, span = "alias", None
        else:
            span = _sentence_with(ends[1], document.text)
            origin = "imported" if relation != MENTIONS else "text" if span else "alias"
        quote = document.text[slice(*span)] if span and origin != "alias" else None
        first, last = ends[::-1] if reverse else ends
        return number, Step.of((first, relation, last), document, origin, quote, reverse)

    def _facts_by_ends(self, number: int) -> dict[tuple[int, int], list[Fact]]:
        facts: dict[tuple[int, int], list[Fact]] = {}
        key = cache(key_of)
        for fact in self._view.facts(self._document(number).id):
            facts.setdefault((key(fact.head), key(fact.tail)), []).append(fact)
        return facts


def _sentence_with(name: str, text: str) -> tuple[int, int] | None:
    key = key_of(name)
    spans = split_sentences(text)
    return next((s for s in spans if key in name_keys(split_words(text, *s)).values()), None)
