"""A segment's contents by term and by entity.

Nothing here depends on other segments. Postings hold counts, and BM25 is worked out from them at
search time.
"""

from dataclasses import dataclass

import numpy as np

from gfmrag.graph.dual import Mark, SpanKind
from gfmrag.graph.ragged import Array, Ragged, openings, ranges
from gfmrag.graph.segments.contents import ENTITY, Contents, records_of
from gfmrag.text.words import NAME_BASE

COUNT = np.dtype([("document", "<i4"), ("count", "<u2")])
SUCCESSION = np.dtype([("entity", "<i4"), ("marks", "<u2")])


@dataclass(frozen=True, slots=True)
class Tally:
    """How many documents have each of some things, and each document's things."""

    totals: Array
    by_document: Ragged

    @classmethod
    def of(cls, documents: Array, things: Array, shape: tuple[int, int]) -> "Tally":
        own = Ragged.of_pairs(documents, things, shape[0])
        return cls(np.bincount(own.values, minlength=shape[1]).astype(np.int32), own)

    def among(self, shown: Array, hidden: Array) -> Array:
        """Count only the shown documents, at the cost of reading those or the hidden."""
        if not len(hidden):
            return self.totals
        is_adding = len(shown) < len(hidden)
        counts = np.zeros_like(self.totals) if is_adding else self.totals.copy()
        things = self.by_document.part(shown if is_adding else hidden).values
        np.add.at(counts, things, np.int32(1 if is_adding else -1))
        return counts


@dataclass(frozen=True, slots=True)
class Spellings:
    """The different terms in which each entity is mentioned. The first has no entity and no terms.

    Attributes:
        ranks: a hash of the terms. Of the spellings that a graph has, it uses the highest.
    """

    entities: Array
    ranks: Array
    terms: Ragged
    by_term: Ragged
    tally: Tally


@dataclass(frozen=True, slots=True)
class Inverted:
    """Attributes:
    lengths: how many of each document's tokens BM25 counts.
    counted, uncounted: terms that have postings, and those of triples and headings.
    named, mentioned, nodes: entities that are names of the corpus, that are `mentioned_in`
        documents, and that are the ends of facts.
    outgoing, incoming: each entity's facts, by their position in the contents.
    subject, subjects: each document's entity of its title, or -1; and all that it is about.
    successions: each document's links to the files that it replaces or is replaced by.
    """

    lengths: Array
    postings: Ragged
    counted: Tally
    uncounted: Tally
    supplied: Tally
    named: Tally
    mentioned: Tally
    nodes: Tally
    relations: Tally
    spellings: Spellings
    mentioned_in: Ragged
    outgoing: Ragged
    incoming: Ragged
    subject: Array
    subjects: Ragged
    successions: Ragged

    @classmethod
    def of(cls, contents: Contents) -> "Inverted":
        size, mentions, facts = len(contents), contents.mentions.values, contents.facts.values
        owner, entity, marks = contents.mentions.owners(), mentions["entity"], mentions["marks"]
        shape = size, len(contents.entities)
        is_name = marks & Mark.NAME > 0
        is_shared = is_name & (marks & Mark.LOCAL == 0)
        named = (
            np.append(owner[is_shared], contents.equivalences.owners()),
            np.append(entity[is_shared], contents.equivalences.values["tail"]),
        )
        stating, numbers = contents.facts.owners(), np.arange(len(facts), dtype=np.int32)
        is_subject = marks & Mark.SUBJECT > 0
        is_later = marks & (Mark.NEWER | Mark.OLDER) > 0
        return cls(
            *_keywords(contents),
            supplied=Tally.of(
                contents.supplied.owners(), contents.supplied.values["entity"], shape
            ),
            named=Tally.of(*named, shape),
            mentioned=Tally.of(owner[is_name], entity[is_name], shape),
            nodes=Tally.of(np.tile(stating, 2), np.append(facts["head"], facts["tail"]), shape),
            relations=Tally.of(stating, facts["relation"], (size, len(contents.relations))),
            spellings=_spellings(contents, owner),
            mentioned_in=Ragged.of_pairs(entity[is_name], owner[is_name], shape[1]),
            outgoing=Ragged.of_pairs(facts["head"], numbers, shape[1]),
            incoming=Ragged.of_pairs(facts["tail"], numbers, shape[1]),
            subject=_main_subjects(mentions, owner, size),
            subjects=Ragged.of_runs(
                owner[is_subject], records_of(ENTITY, entity[is_subject]), size
            ),
            successions=Ragged.of_runs(
                owner[is_later], records_of(SUCCESSION, entity[is_later], marks[is_later]), size
            ),
        )


def _keywords(contents: Contents) -> tuple[Array, Ragged, Tally, Tally]:
    spans, shape = contents.spans.values, (len(contents), len(contents.terms))
    span_owner, terms = contents.spans.owners(), contents.tokens.values["term"]
    # A passage's triples only repeat its words, but a picture's have words of their own.
    counts = (spans["kind"] != SpanKind.TRIPLE) | contents.documents["picture"][span_owner]
    lengths = np.bincount(span_owner, spans["tokens"] * counts, shape[0]).astype(np.float32)
    owner = np.repeat(span_owner.astype(np.int32), spans["tokens"])
    is_counted = np.repeat(counts, spans["tokens"])
    uncounted = Tally.of(
        np.append(owner[~is_counted], contents.heading.owners()),
        np.append(terms[~is_counted], contents.heading.values["term"]),
        shape,
    )
    pairs = terms[is_counted].astype(np.int64) << 32 | owner[is_counted]
    pairs.sort()
    first = np.flatnonzero(openings(pairs))
    repeats = np.diff(first, append=len(pairs)).clip(max=2**16 - 1)
    pairs = pairs[first]
    terms, owner = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
    postings = Ragged.of_runs(terms, records_of(COUNT, owner, repeats), shape[1])
    return lengths, postings, Tally.of(owner, terms, shape), uncounted


def _spellings(contents: Contents, owner: Array) -> Spellings:
    mentions, terms = contents.mentions.values, contents.tokens.values["term"]
    first, stop = (contents.tokens.starts[owner] + mentions[end] for end in ("first", "stop"))
    sums = np.zeros(len(terms) + 1, np.uint64)
    np.cumsum(contents.terms[terms], out=sums[1:])
    ranks = ((sums[stop] - sums[first]) * np.uint64(NAME_BASE) >> 33).astype(np.int64)
    spelt, numbers = np.unique(mentions["entity"].astype(np.int64) << 32 | ranks, False, True)
    example = np.zeros(len(spelt), np.int64)
    example[numbers] = np.arange(len(numbers))
    tokens, of = ranges(first[example], stop[example])
    size = len(spelt) + 1
    return Spellings(
        np.append([-1], spelt >> 32).astype(np.int32),
        np.append([0], spelt).astype(np.int32),
        Ragged.of_pairs(of + 1, terms[tokens], size),
        Ragged.of_pairs(terms[tokens], of + 1, len(contents.terms)),
        Tally.of(owner, numbers + 1, (len(contents), size)),
    )


def _main_subjects(mentions: Array, owner: Array, size: int) -> Array:
    """Of a title with and without its qualifier, the shorter is the subject."""
    at = np.flatnonzero(mentions["marks"] & (Mark.SUBJECT | Mark.ADDRESS) == Mark.SUBJECT)
    at = at[np.lexsort((mentions["end"][at], mentions["span"][at], owner[at]))]
    at = at[openings(owner[at])]
    subject = np.full(size, -1, np.int32)
    subject[owner[at]] = mentions["entity"][at]
    return subject
