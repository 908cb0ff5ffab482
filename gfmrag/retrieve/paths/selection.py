"""Choose the walks through a local graph that best explain the hits."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from gfmrag.gnn.compact.network import GraphInput
from gfmrag.graph.paths import decode, log_flows
from gfmrag.graph.ragged import Array, find, top
from gfmrag.retrieve.compact.local_graph import LocalGraph
from gfmrag.retrieve.query.parsing import ParsedQuestion
from gfmrag.settings import SearchSettings

_TARGETS = 4
_NAMED_SEEDS = 5
_DOCUMENT_SEED_WEIGHT = 0.02
_DETOUR = 0.15
"""The relevance below which a document is not worth passing."""
_FLOW_POWER = 0.05
"""The Viterbi probability is raised to this power, so that length alone does not decide."""

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Walk(Generic[T]):
    """A decoded path in any form, with its log probability and the documents that it passes."""

    log_flow: float
    documents: frozenset[int]
    path: T


@dataclass(frozen=True, slots=True)
class LocalPath:
    """A walk that ends at a document. `links[i]` joins `nodes[i]` and `nodes[i + 1]`."""

    score: float
    nodes: list[int]
    links: list[int]


def best_paths(
    local: LocalGraph,
    inputs: GraphInput,
    affinity: Array,
    relevance: Array,
    hits: Array,
    question: ParsedQuestion,
    settings: SearchSettings,
) -> list[LocalPath]:
    """Decode the best path from each seed to each target, and keep those that explain most.

    Seeds are the question's names and, for a question that names nothing, the best hits
    themselves. Targets are the best hits by logit, and the best by mass.
    """
    targets = hits[:_TARGETS]
    names = [n for n in question.names if question.spelling(n.first, n.stop) != "I"][:_NAMED_SEEDS]
    position = find(local.entities, np.array([name.entity for name in names], np.int64))
    weights = np.array([name.share * (name.nameness + name.capital) for name in names])
    seeds = np.concatenate([local.first_entity + position[position >= 0], targets])
    weights = np.concatenate(
        [weights[position >= 0], _DOCUMENT_SEED_WEIGHT * inputs.flat[targets] ** 4]
    )
    flows = log_flows(affinity, inputs.targets, settings.flow_temperature)
    trellis = decode(inputs.sources, inputs.targets, flows, seeds, weights + 1e-9, local.size)
    targets = np.append(targets, hits[top(trellis.mass[hits], 1)])

    owner = np.concatenate(
        [np.arange(len(local.documents)), local.evidence.span_owner[local.spans]]
    )
    ends, owners, walks = inputs.targets.tolist(), owner.tolist(), []
    for target in dict.fromkeys(targets.tolist()):
        for seed in np.flatnonzero(np.isfinite(trellis.best[-1, :, target])).tolist():
            edges = trellis.edges(seed, target)
            nodes = [int(seeds[seed]), *(ends[edge] for edge in edges)]
            passed = frozenset(owners[node] for node in nodes if node < len(owners))
            walks.append(Walk(trellis.best[-1, seed, target], passed, (nodes, edges)))
    chosen = select_paths(
        walks,
        relevance / relevance[hits[0]],
        settings.paths,
        lambda path: not _has_false_hop(path[0], owner, local),
    )
    return [
        LocalPath(score, nodes, inputs.links[edges].tolist()) for score, (nodes, edges) in chosen
    ]


def _has_false_hop(nodes: list[int], owner: Array, local: LocalGraph) -> bool:
    first = local.first_entity
    return any(
        local.false_hops.has(owner[before], local.entities[node - first], owner[after])
        for before, node, after in zip(nodes, nodes[1:], nodes[2:], strict=False)
        if node >= first
    )


def select_paths(
    walks: Iterable[Walk[T]],
    relevance: Array,
    limit: int,
    is_sound: Callable[[T], bool] = lambda _: True,
) -> list[tuple[float, T]]:
    """Return the best walks with their scores, leaving out any that adds no document to a better.

    A walk scores its Viterbi probability, softened, and loses for each relevant document that it
    leaves out and each irrelevant one that it passes. The best document's `relevance` is 1.
    Only a walk that would be returned is checked by `is_sound`.
    """
    worth = relevance - _DETOUR
    most = worth.clip(0).sum()
    scored = []
    for walk in walks:
        unexplained = max(most - worth[sorted(walk.documents)].sum(), 0)
        scored.append((float(np.exp(_FLOW_POWER * walk.log_flow - unexplained)), walk))
    chosen: list[tuple[float, Walk[T]]] = []
    for score, walk in sorted(scored, key=lambda item: -item[0]):
        is_new = not any(walk.documents <= earlier.documents for _, earlier in chosen)
        if len(chosen) < limit and is_new and is_sound(walk.path):
            chosen.append((score, walk))
    return [(score, walk.path) for score, walk in chosen]
