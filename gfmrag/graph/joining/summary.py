"""What depends on all the shown documents together: numbers, counts, aliases and the tree.

It takes a few passes over the keys, and none over the words or the postings.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gfmrag.graph.dual import Tree, inverse_frequency
from gfmrag.graph.joining.numbering import Numbering
from gfmrag.graph.joining.tree import join_tree
from gfmrag.graph.lists import OwnedLists
from gfmrag.graph.ragged import Array, Ragged, end_to_end, offsets
from gfmrag.graph.segments.contents import renumber
from gfmrag.graph.segments.inverted import Inverted, Tally
from gfmrag.graph.segments.segment import Segment, Selection

_BM25_K1, _BM25_B = 1.5, 0.75


@dataclass(frozen=True, slots=True)
class Numbers:
    terms: Numbering
    entities: Numbering
    relations: Numbering

    def of_segment(self, segment: int) -> list[Array]:
        return [self.terms[segment], self.entities[segment], self.relations[segment]]

    def lists(self, selection: Selection, of: Callable[[Segment], Ragged]) -> OwnedLists:
        """Join lists that have a row for each document."""
        stored = [of(segment) for segment in selection.segments]
        numbered = [partial(renumber, self.of_segment(at)) for at in range(len(stored))]
        return OwnedLists(selection.slots, selection.starts, stored, numbered)


@dataclass(frozen=True, slots=True)
class Summary:
    """See `DualGraph` for the rest.

    Attributes:
        damping: per document, what BM25 (Robertson and Zaragoza, 2009) adds to a term's count.
        spellings: per entity, the position of its spelling among those of all the segments.
        totals: the numbers of facts, of micro facts, and of their stated cross-tier links.
    """

    numbers: Numbers
    rows: Array
    documents: Array
    frequency: Array
    idf: Array
    damping: Array
    named: Array
    spread: Array
    is_node: Array
    spellings: Array
    described_in: Ragged
    subjects: Ragged
    equivalents: Ragged
    totals: Array
    relation_vectors: Array
    tree: Tree

    @classmethod
    def of(cls, selection: Selection) -> "Summary":
        segments, tally = selection.segments, partial(_tally, selection)
        counted = tally(lambda own: own.counted)
        held = [a + b for a, b in zip(counted, tally(lambda own: own.uncounted), strict=True)]
        numbers = Numbers(
            Numbering.of([own.contents.terms for own in segments], held),
            Numbering.of([s.contents.entities for s in segments], tally(lambda own: own.supplied)),
            Numbering.of([s.contents.relations for s in segments], tally(lambda o: o.relations)),
        )
        entities, frequency = numbers.entities, numbers.terms.total(counted)
        documents = selection.column([own.contents.documents for own in segments])
        documents["subject"] = selection.column(
            [entities[at][own.inverted.subject] for at, own in enumerate(segments)]
        )
        lengths = selection.column([own.inverted.lengths for own in segments]).astype(np.float64)
        relative = lengths * len(lengths) / max(lengths.sum(), 1)
        equivalents = _equivalents(selection, numbers)
        about, document = _about(selection, numbers, documents["subject"], equivalents)
        described_in = Ragged.of_pairs(about, document, len(entities))
        return cls(
            numbers=numbers,
            rows=selection.rows,
            documents=documents,
            frequency=frequency,
            idf=inverse_frequency(frequency, len(documents)),
            damping=(_BM25_K1 * (1 - _BM25_B + _BM25_B * relative)).astype(np.float32),
            named=entities.total(tally(lambda own: own.named)) > 0,
            spread=entities.total(tally(lambda own: own.mentioned)),
            is_node=entities.total(tally(lambda own: own.nodes)) > 0,
            spellings=_spellings(segments, entities, tally(lambda own: own.spellings.tally)),
            described_in=described_in,
            subjects=Ragged.of_pairs(document, about, len(documents)),
            equivalents=equivalents,
            totals=np.sum([*map(_totals, segments, selection.shown)], 0),
            relation_vectors=_relation_vectors(segments, numbers.relations),
            tree=join_tree(
                selection.column([own.contents.places for own in segments]),
                numbers.lists(selection, lambda own: own.contents.heading),
                numbers.lists(selection, lambda own: own.inverted.successions),
                described_in,
                len(numbers.terms),
            ),
        )


def spelling_starts(segments: Sequence[Segment]) -> Array:
    return offsets(np.array([len(own.inverted.spellings.ranks) for own in segments]))


def _tally(selection: Selection, of: Callable[[Inverted], Tally]) -> list[Array]:
    each = zip(selection.segments, selection.shown, selection.hidden, strict=True)
    return [of(segment.inverted).among(shown, hidden) for segment, shown, hidden in each]


def _totals(segment: Segment, shown: Array) -> list[int]:
    own = segment.contents
    counts = own.stated[shown], own.facts.sizes(shown), own.links.sizes(shown)
    return [int(each.sum()) for each in counts]


def _stated(
    selection: Selection, numbers: Numbers, of: Callable[[Segment], Ragged]
) -> tuple[Array, Array]:
    """Return the shown documents' records in no particular order, and each one's document."""
    records, documents = [], []
    for at, (segment, shown) in enumerate(zip(selection.segments, selection.shown, strict=True)):
        own, owner = of(segment).take(shown)
        records.append(renumber(numbers.of_segment(at), own))
        documents.append(selection.numbers[at][shown][owner])
    return end_to_end(records), np.concatenate(documents)


def _equivalents(selection: Selection, numbers: Numbers) -> Ragged:
    """An alias goes with the last document that states it, and a variant with either name."""
    variants = [
        renumber(numbers.of_segment(at), segment.contents.variants.copy())
        for at, segment in enumerate(selection.segments)
    ]
    stated = _stated(selection, numbers, lambda own: own.contents.equivalences)[0]
    pairs = end_to_end([stated, *variants])
    pairs = pairs.compress((pairs["head"] >= 0) & (pairs["tail"] >= 0))
    return Ragged.of_pairs(pairs["head"], pairs["tail"], len(numbers.entities))


def _about(
    selection: Selection, numbers: Numbers, subject: Array, equivalents: Ragged
) -> tuple[Array, Array]:
    """Return entities, each beside a document that is about it."""
    stated, document = _stated(selection, numbers, lambda own: own.inverted.subjects)
    titled = np.flatnonzero(subject >= 0)
    aliases, owner = equivalents.take(subject[titled])
    about, document = np.append(stated["entity"], aliases), np.append(document, titled[owner])
    return about[about >= 0], document[about >= 0]


def _spellings(segments: Sequence[Segment], entities: Numbering, counts: Sequence[Array]) -> Array:
    best, starts = np.zeros(len(entities) + 1, np.int64), spelling_starts(segments)
    for at, segment in enumerate(segments):
        stored, shown = segment.inverted.spellings, np.flatnonzero(counts[at] > 0)
        ranks = stored.ranks[shown].astype(np.int64) << 32 | shown + starts[at]
        np.maximum.at(best, entities[at].take(stored.entities[shown]), ranks)
    return best[:-1].astype(np.int32)


def _relation_vectors(segments: Sequence[Segment], relations: Numbering) -> Array:
    vectors = np.zeros((len(relations), segments[0].contents.relation_vectors.shape[1]), "f4")
    for at, segment in enumerate(segments):
        shown = np.flatnonzero(relations[at] >= 0)
        vectors[relations[at][shown]] = segment.contents.relation_vectors[shown]
    return vectors
