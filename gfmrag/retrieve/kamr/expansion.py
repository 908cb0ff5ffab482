"""Expansion by score: the places go to the facts on the likeliest chains, whatever their anchor.

A chain's score is the chance that a walk takes it, which starts at an anchor and at each entity
either stops or picks a fact by its fit to the question. So a hub's many facts share one chance,
and most of it goes to those beyond which the question goes on.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import log

import numpy as np

from gfmrag.graph.ragged import Array, top
from gfmrag.retrieve.kamr.matching import Branches, Matcher
from gfmrag.settings import FactOptions

_PAIR_TEMPERATURE, _ANCHOR_TEMPERATURE, _STEP_TEMPERATURE = 0.1, 0.2, 0.125
_LEAD_TEMPERATURE = 0.1
_STOP = 0.4
"""A step with this fit is as likely as stopping."""
_REVERSE = 0.6
"""The weight of a step from tail to head."""
_UNNAMED = 0.03
"""The most that anchors which start at no name weigh together, where a sure name's weigh 1."""
_REUSE = 0.5
"""What a part of the question counts for once a step has accounted for it."""
_FADING, _FARTHEST = 0.07, 6
"""What a part loses for each word between it and the used ones, and the most words counted."""
_LEAST_FIT, _FIT_WEIGHT = 0.15, 10
"""For the path: the fit that makes a step worth taking, and its weight."""


@dataclass(frozen=True, slots=True, eq=False)
class Hop:
    """The last step of a chain, which takes one of the graph's ways.

    Attributes:
        fit: how well the step fits a part of the question that no earlier step accounts for.
        unused: per part, 1 until a step accounts for it, and then less; 0 for the first name.
        lift: the factor by which looking ahead changed the score.
    """

    way: int
    score: float
    parent: "Hop | None" = None
    fit: float = 0.0
    unused: Array = field(default_factory=lambda: np.zeros(0))
    lift: float = 1.0

    @property
    def fact(self) -> int:
        return self.way // 2

    @property
    def is_reverse(self) -> bool:
        return self.way % 2 == 1

    def chain(self) -> list["Hop"]:
        return [*self.parent.chain(), self] if self.parent else [self]


def expand_by_score(matcher: Matcher, k: int, options: FactOptions) -> list[Hop]:
    """Return chains, of which `best_by_fact` gives the k best facts.

    Scores only fall along a chain, so one that is behind the kth best fact is not followed.
    """
    graph, most = matcher.graph, max(k, options.anchors, options.shortlist)
    hops = anchor_hops(matcher, most)
    anchors = {hop.fact for hop in best_by_fact(hops)[: options.anchors]}
    frontier = [hop for hop in hops if hop.fact in anchors]
    for _ in range(options.rounds):
        least = next((hop.score for hop in best_by_fact(hops)[k - 1 :]), 0.0)
        frontier = [h for h in frontier if h.score > least and graph.joins[graph.targets[h.way]]]
        frontier = sorted(frontier, key=lambda hop: -hop.score)[: 2 * most]
        branches = matcher.branches(sorted({int(graph.targets[hop.way]) for hop in frontier}))
        frontier = [
            reached
            for hop in frontier
            for reached in next_hops(matcher, hop, branches[graph.targets[hop.way]], least)
        ]
        hops += frontier
    return hops


def anchor_hops(matcher: Matcher, count: int) -> list[Hop]:
    """Weigh `count` facts, each in both directions, by their best pair and their fit.

    Each name shares a total of its own among its facts, so that no name crowds out another.
    """
    facts = matcher.shortlist(count)
    ways = (2 * facts[:, None] + [0, 1]).ravel()
    starts = matcher.starts(ways)
    is_own, unused = starts > 0, np.where(starts > 0, 0.0, 1.0)
    fits = matcher.fits(ways) * _attention(matcher, unused)
    pairs = np.repeat(matcher.pair_scores(facts), 2).astype(float)
    weights = _weights(ways, pairs / _PAIR_TEMPERATURE + _best(fits) / _ANCHOR_TEMPERATURE)
    named = _best(starts**2 * weights[:, None] / (weights @ is_own).clip(1e-30))
    chances = np.where(is_own.any(1), named, _UNNAMED * weights / weights.sum())
    chances /= chances.sum()
    return [
        _hop(matcher, ways[at], chances[at], None, fits[at], unused[at])
        for at in top(chances, len(ways))
    ]


def next_hops(matcher: Matcher, hop: Hop, branches: Branches, least: float) -> Iterator[Hop]:
    """Yield the chains that are one fact longer, and score at least `least`.

    score = hop.score * w / (1 + sum of w over the entity's new facts), w = exp((fit - stop) / T)
    """
    is_new = (branches.ways[:, None] // 2 != [each.fact for each in hop.chain()]).all(1)
    ways = branches.ways[is_new]
    fits = branches.fits[is_new] * _attention(matcher, hop.unused[None])
    weights = _weights(ways, (_best(fits) - _STOP) / _STEP_TEMPERATURE)
    total = 1 + weights.sum() + branches.left_out * weights.min(initial=1)
    lifts = np.ones(len(ways))
    if branches.leads.any():
        leads = _best(branches.leads[is_new] * (hop.unused == 1))
        lifts = _lifts(weights, leads, matcher.graph.kinds(ways))
    scores = hop.score * weights * lifts / total
    for at in np.flatnonzero(scores >= least):
        reached = _hop(matcher, ways[at], scores[at], hop, fits[at], hop.unused)
        yield replace(reached, lift=float(lifts[at]))


def best_by_fact(hops: Iterable[Hop]) -> list[Hop]:
    """Return each fact's best hop, best first. Earlier facts win ties."""
    best: dict[int, Hop] = {}
    for hop in sorted(hops, key=lambda hop: (-hop.score, hop.way)):
        best.setdefault(hop.fact, hop)
    return list(best.values())


def fullest_chain(hops: Iterable[Hop], chosen: Sequence[Hop]) -> Hop:
    """Return the end of the chain through chosen facts that accounts for most of the question.

    One that starts at a name goes before any other. One that ends gains nothing by what lay ahead.
    """
    facts = {hop.fact for hop in chosen}

    def worth(hop: Hop) -> tuple[bool, float]:
        gain = sum(each.fit - _LEAST_FIT for each in hop.chain())
        return not hop.unused.all(), log(max(hop.score / hop.lift, 1e-300)) + _FIT_WEIGHT * gain

    return max((hop for hop in hops if all(h.fact in facts for h in hop.chain())), key=worth)


def _lifts(weights: Array, leads: Array, kinds: Array) -> Array:
    """Among ways of one kind, move weight to those that lead on to the rest of the question.

    Their sum stays the same, so a hub takes no more from other chains than it did.
    """
    kind = np.unique(kinds, return_inverse=True)[1]
    pulls = np.exp(leads / _LEAD_TEMPERATURE)
    lifts: Array = pulls * (np.bincount(kind, weights) / np.bincount(kind, weights * pulls))[kind]
    return lifts


def _attention(matcher: Matcher, unused: Array) -> Array:
    """Weigh the question's parts, (chains, parts). Those beside a used part count most."""
    is_used = unused < 1
    gaps = np.full(unused.shape, _FARTHEST)
    for part in np.flatnonzero(is_used.any(0)):
        gaps[is_used[:, part]] = np.minimum(gaps[is_used[:, part]], matcher.gaps[part].clip(0))
    attention: Array = unused * (1 - _FADING * gaps * is_used.any(1, keepdims=True))
    return attention


def _best(rows: Array) -> Array:
    best: Array = rows.max(1, initial=0)
    return best


def _weights(ways: Array, logits: Array) -> Array:
    weights: Array = np.exp(logits) * np.where(ways % 2, _REVERSE, 1)
    return weights


def _hop(
    matcher: Matcher, way: int, score: float, parent: Hop | None, fits: Array, unused: Array
) -> Hop:
    fit = float(fits[unused == 1].max(initial=0))
    if len(fits):
        unused = np.where(matcher.gaps[fits.argmax()] < 0, unused * _REUSE, unused)
    return Hop(int(way), float(score), parent, fit, unused)
