"""Put a graph together. Its long lists stay in the segments, and are read as they are asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gfmrag.graph.dual import MICRO_FACT, POSTING, DualGraph, Keywords, MacroGraph, MicroGraph
from gfmrag.graph.joining.summary import Summary, spelling_starts
from gfmrag.graph.lists import OwnedLists, SharedLists
from gfmrag.graph.pixels import Pixels
from gfmrag.graph.ragged import Array, Ragged
from gfmrag.graph.segments.contents import records_of, renumber
from gfmrag.graph.segments.inverted import Inverted
from gfmrag.graph.segments.segment import Segment, Selection
from gfmrag.graph.vectors import JoinedVectors, ShownVectors


@dataclass(frozen=True, slots=True)
class _Reader:
    """Turns one segment's values into the graph's items, as `SharedLists.read` does.

    Attributes:
        documents, keys: the graph's numbers for the segment's documents, and for its keys.
    """

    segment: Segment
    summary: Summary
    documents: Array
    keys: list[Array]
    first_spelling: int

    def postings(self, stored: Array) -> tuple[Array, Array]:
        documents, counts = self.documents.take(stored["document"]), stored["count"].astype("f4")
        counts /= counts + self.summary.damping.take(documents)
        return records_of(POSTING, documents, counts), documents

    def holders(self, stored: Array) -> tuple[Array, Array]:
        documents = self.documents.take(stored)
        return documents, documents

    def facts(self, positions: Array) -> tuple[Array, Array]:
        lists = self.segment.contents.facts
        own = renumber(self.keys, lists.values.take(positions))
        owner = lists.starts.searchsorted(positions, "right") - 1
        places = own["span"], positions - lists.starts[owner], self.documents[owner]
        return records_of(MICRO_FACT, own["head"], own["relation"], own["tail"], *places), places[2]

    def nodes(self, spellings: Array) -> tuple[Array, Array]:
        entities = self.keys[1].take(self.segment.inverted.spellings.entities[spellings])
        at = np.flatnonzero(entities >= 0)
        is_used = self.summary.spellings[entities[at]] == spellings[at] + self.first_spelling
        entities[at[~(is_used & self.summary.is_node[entities[at]])]] = -1
        return entities, entities


def join(selection: Selection, summary: Summary) -> DualGraph:
    """`summary` is the selection's."""
    segments, numbers, spelt = (
        selection.segments,
        summary.numbers,
        spelling_starts(selection.segments),
    )
    readers = [
        _Reader(segment, summary, selection.numbers[at], numbers.of_segment(at), int(spelt[at]))
        for at, segment in enumerate(segments)
    ]

    def shared(
        space: str,
        of: Callable[[Inverted], Ragged],
        read: Callable[[_Reader, Array], tuple[Array, Array]],
    ) -> SharedLists:
        return SharedLists(
            getattr(numbers, space).keys,
            [getattr(segment.contents, space) for segment in segments],
            [of(segment.inverted) for segment in segments],
            [partial(read, reader) for reader in readers],
        )

    spellings = [segment.inverted.spellings.terms for segment in segments]
    postings = shared("terms", lambda own: own.postings, _Reader.postings)
    each = [*zip(segments, selection.shown, selection.numbers, strict=True)]
    vectors = [ShownVectors(segment.vectors, shown, own) for segment, shown, own in each]
    facts, micro_facts, links = summary.totals.tolist()
    return DualGraph(
        rows=summary.rows,
        documents=summary.documents,
        facts=facts,
        spans=numbers.lists(selection, lambda own: own.contents.spans),
        tokens=numbers.lists(selection, lambda own: own.contents.tokens),
        mentions=numbers.lists(selection, lambda own: own.contents.mentions),
        vectors=JoinedVectors(vectors, selection.slots, selection.starts),
        keywords=Keywords(numbers.terms.keys, summary.idf, summary.frequency, postings),
        macro=MacroGraph(
            keys=numbers.entities.keys,
            named=summary.named,
            spread=summary.spread,
            entity_terms=OwnedLists(
                summary.spellings, spelt, spellings, [each.keys[0].take for each in readers]
            ),
            mentioned_in=shared("entities", lambda own: own.mentioned_in, _Reader.holders),
            described_in=summary.described_in,
            subjects=summary.subjects,
            equivalents=summary.equivalents,
        ),
        micro=MicroGraph(
            size=micro_facts,
            links=links,
            outgoing=shared("entities", lambda own: own.outgoing, _Reader.facts),
            incoming=shared("entities", lambda own: own.incoming, _Reader.facts),
            nodes_with=shared("terms", lambda own: own.spellings.by_term, _Reader.nodes),
            relation_keys=numbers.relations.keys,
            relation_vectors=summary.relation_vectors,
            stated_links=numbers.lists(selection, lambda own: own.contents.links),
        ),
        tree=summary.tree,
        pixels=Pixels.renumbered([(segment.pixels, own) for segment, _, own in each]),
    )
