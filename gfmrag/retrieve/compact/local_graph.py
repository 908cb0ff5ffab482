"""The graph of a few hundred nodes that is built for each question."""

from dataclasses import dataclass

import numpy as np

from gfmrag.graph.dual import DualGraph, Mark
from gfmrag.graph.ragged import Array, Ragged, distinct, find, group_max, top_by_group
from gfmrag.retrieve.evidence import Evidence
from gfmrag.retrieve.false_hops import FalseHops
from gfmrag.retrieve.flat import coverage
from gfmrag.retrieve.prepared import PreparedQuery
from gfmrag.settings import SearchSettings

_UNCERTAIN = Mark.DOUBTFUL | Mark.NESTED | Mark.VALUE


@dataclass(frozen=True, slots=True)
class Bridges:
    """Each way in which a mention leads to another candidate that is about its entity or names it.

    Attributes:
        mention: position in the evidence.
        source, target: positions among the candidates.
        joint: the question's coverage by the mention's span, in context, and the target together.
        gain: what the target covers and the source does not.
    """

    mention: Array
    source: Array
    target: Array
    about: Array
    joint: Array
    gain: Array


@dataclass(frozen=True, slots=True)
class LocalGraph:
    """Nodes are numbered: documents, then spans, then entities.

    Every link joins two nodes in both directions. A document *contains* its spans, a span
    *mentions* entities, and a document *is about* entities.

    Attributes:
        documents, entities: graph ids, in rising order.
        spans, mentions: positions in the evidence, in rising order.
        about: (2, links) positions in `documents` and `entities`.
    """

    documents: Array
    spans: Array
    entities: Array
    mentions: Array
    about: Array
    bridges: Bridges
    evidence: Evidence
    false_hops: FalseHops

    @property
    def first_entity(self) -> int:
        return len(self.documents) + len(self.spans)

    @property
    def size(self) -> int:
        return self.first_entity + len(self.entities)

    def links(self) -> tuple[Array, Array]:
        """Return the two ends of each link: *contains*, then *mentions*, then *is about*."""
        evidence = self.evidence
        span_nodes = len(self.documents) + np.arange(len(self.spans))
        stating = span_nodes[self.spans.searchsorted(evidence.mention_span[self.mentions])]
        mentioned = self.entities.searchsorted(evidence.mentions["entity"][self.mentions])
        return (
            np.concatenate([evidence.span_owner[self.spans], stating, self.about[0]]),
            np.concatenate(
                [span_nodes, *(e + self.first_entity for e in (mentioned, self.about[1]))]
            ),
        )


def build_local_graph(
    documents: Array, query: PreparedQuery, graph: DualGraph, settings: SearchSettings
) -> LocalGraph:
    """Keep the entities that the question names or that join candidates, with their spans."""
    macro, evidence = graph.macro, query.reader.read(documents)
    subjects, subject_owner = macro.subjects.take(documents)
    marks, entity = evidence.mentions["marks"], evidence.mentions["entity"].astype(np.int64)
    named = np.flatnonzero(marks & (Mark.NAME | Mark.SUBJECT) == Mark.NAME)
    owner = evidence.span_owner[evidence.mention_span]
    own = np.sort(subjects.astype(np.int64) * len(documents) + subject_owner)
    named = named[find(own, entity[named] * len(documents) + owner[named]) < 0]
    # One mention of an entity per span is enough.
    repeats = evidence.mention_span[named] * len(macro.keys) + entity[named]
    certainty = evidence.fit[named] - (marks[named] & _UNCERTAIN > 0)
    named = np.sort(named[top_by_group(repeats, certainty, 1)])

    asked = np.sort(np.array([name.entity for name in query.question.names], np.int64))
    bridges = _bridges(named, own, documents, evidence, query, graph, settings)
    worth = group_max(bridges.mention, 0.01 + bridges.joint + bridges.about / 4, len(entity))
    worth[named] += (find(asked, entity[named]) >= 0) * np.float32(0.5)
    span_worth = group_max(evidence.mention_span, worth, len(evidence.spans))
    spans = np.flatnonzero(span_worth)
    ranking = (span_worth + evidence.cover + evidence.singles)[spans]
    spans = np.sort(
        spans[top_by_group(evidence.span_owner[spans], ranking, settings.spans_per_document)]
    )
    mentions = np.flatnonzero((worth > 0) & (find(spans, evidence.mention_span) >= 0))

    # An entity that only one document still holds joins nothing.
    holders = distinct(np.concatenate([own, entity[mentions] * len(documents) + owner[mentions]]))
    held = holders // len(documents)
    entities = distinct(
        np.concatenate([held[1:][np.diff(held) == 0], held[find(asked, held) >= 0]])
    )
    mentions = mentions[find(entities, entity[mentions]) >= 0]
    position = find(entities, subjects)
    return LocalGraph(
        documents=documents,
        spans=distinct(evidence.mention_span[mentions]),
        entities=entities,
        mentions=mentions,
        about=np.stack([subject_owner, position])[:, position >= 0],
        bridges=bridges,
        evidence=evidence,
        false_hops=FalseHops(evidence, documents, graph),
    )


def _bridges(
    named: Array,
    own: Array,
    documents: Array,
    evidence: Evidence,
    query: PreparedQuery,
    graph: DualGraph,
    settings: SearchSettings,
) -> Bridges:
    """`own` holds each candidate's subjects as entity * len(documents) + position."""
    entity = evidence.mentions["entity"][named].astype(np.int64)
    source = evidence.span_owner[evidence.mention_span[named]]
    rare = graph.macro.spread[entity] <= settings.hub
    naming = distinct(entity[rare] * len(documents) + source[rare])
    holders = np.concatenate([own, naming])
    names = distinct(np.concatenate([entity, own // len(documents)]))
    by_name = Ragged.group(
        names.searchsorted(holders // len(documents)), np.arange(len(holders)), len(names)
    )
    holder, of = by_name.take(names.searchsorted(entity))
    apart = holders[holder] % len(documents) != source[of]
    holder, of = holder[apart], of[apart]
    target = holders[holder] % len(documents)

    held, weights = query.flat.held[documents], query.question.weights
    stated = evidence.held_in_context[evidence.mention_span[named[of]]]
    return Bridges(
        mention=named[of],
        source=source[of],
        target=target,
        about=holder < len(own),
        joint=coverage(stated | held[target], weights),
        gain=coverage(held[target] & ~held[source[of]], weights),
    )
