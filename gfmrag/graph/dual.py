"""The dual-tier graph and the keyword index of some documents, as search sees them.

Documents are numbered in the order of their ids, and terms and entities in the order of their
keys, so the graph depends on what the index holds and not on how it came to hold it. What only
removed or excluded documents have has no number, and so cannot be reached.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from gfmrag.graph.lists import OwnedLists, SharedLists
from gfmrag.graph.pixels import Pixels
from gfmrag.graph.ragged import Array, Ragged, distinct, end_to_end, find, ranges
from gfmrag.graph.vectors import JoinedVectors
from gfmrag.text.words import ROOT_SHIFT


class SpanKind(IntEnum):
    """A span is the part of a document that states facts. The first is always the title."""

    TITLE = 0
    SENTENCE = 1
    HEADER = 2
    ROW = 3
    TRIPLE = 4
    """From a model or imported. Its `start` numbers the reading's triples, then those seen, and
    its mentions are placed in its three parts joined by spaces."""
    SEEN = 5
    """A label of a picture, or a line in it. Its `start` numbers the document's `seen`."""


class Mark:
    """Bits that describe a mention."""

    NAME = 1
    """A name, as opposed to a value or a phrase. Only names join documents."""
    SUBJECT = 2
    """What the document is about."""
    CELL = 4
    """A whole table cell."""
    VALUE = 8
    """A date or a number."""
    DOUBTFUL = 16
    """Lower case, or capitalised only because it opens a sentence."""
    NESTED = 32
    """Inside a longer name."""
    GIVEN = 64
    """The end of a triple. It joins documents even if it is doubtful."""
    LOCAL = 128
    """Known only within a file: a table's or a figure's label, or with no span, a neighbour."""
    LINK = 256
    """A link that the author wrote. Its entity is the address that it leads to."""
    ADDRESS = 512
    """With no span: an address at which links find the document."""
    NEWER, OLDER = 1024, 2048
    """A link to the file that replaces this one, or that this one replaces."""
    LABEL = 4096
    """A cell of ordinary words, such as "Total revenue", that opens a row of figures in a file."""


# `kind` is a position in `filters.KINDS`, and `subject` the entity of the title, or -1.
DOCUMENT = np.dtype(
    [("table", "?"), ("picture", "?"), ("titled", "?"), ("kind", "u1"), ("subject", "<i4")]
)
# Each is -1 where there is none, as for a dataset's documents; but `day`, an ordinal, is then 0.
PLACE = np.dtype([(name, "<i4") for name in ("file", "section", "previous", "next", "day")])
SPAN = np.dtype([("kind", "u1"), ("start", "<i4"), ("end", "<i4"), ("tokens", "<i4")])
TOKEN = np.dtype([("term", "<i4"), ("word", "<u2")])  # word: a row of the word table
# Spans, tokens and facts are counted from their document's first.
MENTION = np.dtype(
    [
        ("entity", "<i4"),
        ("span", "<i4"),
        ("marks", "<u2"),
        # Characters of the name, and of its column's name if it is in a table.
        ("start", "<i4"),
        ("end", "<i4"),
        ("label_start", "<i4"),
        ("label_size", "<u2"),
        # Tokens of the name, and those that say how it relates: the words before it, or its
        # column's name.
        ("first", "<i4"),
        ("stop", "<i4"),
        ("context_first", "<i4"),
        ("context_size", "<u2"),
    ]
)
MICRO_FACT = np.dtype(
    [(name, "<i4") for name in ("head", "relation", "tail", "span", "number", "document")]
)
POSTING = np.dtype([("document", "<i4"), ("weight", "<f4")])


def inverse_frequency(holders: Array, documents: int) -> Array:
    """Lucene's idf, which is never negative."""
    return np.asarray(np.log1p((documents - holders + 0.5) / (holders + 0.5)), np.float32)


def span_ids(documents: Array, spans: Array) -> Array:
    """Identify spans, which are counted from their documents' first, throughout a graph."""
    return np.asarray(documents.astype(np.int64) << 32 | spans)


@dataclass(frozen=True, slots=True)
class Layout:
    """Some documents' spans, content words and mentions, end to end.

    Attributes:
        span_starts, token_starts: each document's first span and token, and then the ends.
        span_owner: each span's position among the documents.
        token_span, mention_span: positions among these spans.
    """

    spans: Array
    span_starts: Array
    span_owner: Array
    tokens: Array
    token_starts: Array
    token_span: Array
    mentions: Array
    mention_span: Array


@dataclass(frozen=True, slots=True)
class Tree:
    """Where each document stands in its file, and the documents of each file and section in order.

    Attributes:
        replaced, successors: per file, whether it is out of date, and what replaces it or -1.
        heading_terms, headed_by: the terms of each section's heading, and each term's sections.
    """

    places: Array
    files: Ragged
    sections: Ragged
    replaced: Array
    successors: Array
    heading_terms: Ragged
    headed_by: Ragged


@dataclass(frozen=True, slots=True)
class Keywords:
    """Term keys, and for each term its `POSTING`s. A weight times the term's idf is BM25's.

    Attributes:
        frequency: how many postings each term has.
    """

    terms: Array
    idf: Array
    frequency: Array
    postings: SharedLists

    def holders(self, term: int) -> Array:
        """Return, in rising order, the documents that have a term."""
        holders: Array = self.postings[term]["document"]
        return holders

    def kin(self, keys: Array) -> Array:
        """Return (keys, 2): the first and the stop of the terms that have each key's root."""
        low = np.uint64(2**ROOT_SHIFT - 1)
        ends = self.terms.searchsorted(keys & ~low), self.terms.searchsorted(keys | low, "right")
        return np.stack(ends, 1)


@dataclass(frozen=True, slots=True)
class MacroGraph:
    """Entities and the documents that they join.

    A document is about its subject and about every name that is equivalent to its subject.

    Attributes:
        spread: how many documents each entity is `mentioned_in`.
    """

    keys: Array
    named: Array
    spread: Array
    entity_terms: OwnedLists
    mentioned_in: SharedLists
    described_in: Ragged
    subjects: Ragged
    equivalents: Ragged


@dataclass(frozen=True, slots=True)
class MicroGraph:
    """The facts inside tables and pictures. Nodes share the macro graph's entity numbers.

    Attributes:
        size, links: how many facts there are, and how many `stated_links`.
        outgoing, incoming: each node's facts, by document.
        nodes_with: the nodes whose names have each term.
        stated_links: per document, its facts' numbers with the names inside their ends.
    """

    size: int
    links: int
    outgoing: SharedLists
    incoming: SharedLists
    nodes_with: SharedLists
    relation_keys: Array
    relation_vectors: Array
    stated_links: OwnedLists


@dataclass(frozen=True)
class DualGraph:
    """All that search reads, apart from the documents' text.

    Attributes:
        rows: each document's row in the database.
        documents: each one's `DOCUMENT`.
        facts: how many they state, of all kinds.
    """

    rows: Array
    documents: Array
    facts: int
    spans: OwnedLists
    tokens: OwnedLists
    mentions: OwnedLists
    vectors: JoinedVectors
    keywords: Keywords
    macro: MacroGraph
    micro: MicroGraph
    tree: Tree
    pixels: Pixels

    def numbers(self, rows: Array) -> Array:
        """Return the number of the document in each row of the database, or -1."""
        ordered, numbers = self._by_row
        return np.asarray(numbers[find(ordered, rows)])

    def layout(self, documents: Array) -> Layout:
        spans, tokens = self.spans.part(documents), self.tokens.part(documents)
        mentions, owner = self.mentions.take(documents)
        if mentions["entity"].min(initial=0) < 0:  # names and links that only hidden documents give
            shown = mentions["entity"] >= 0
            mentions, owner = mentions.compress(shown), owner[shown]
        return Layout(
            spans=spans.values,
            span_starts=spans.starts,
            span_owner=spans.owners(),
            tokens=tokens.values,
            token_starts=tokens.starts,
            token_span=np.repeat(np.arange(len(spans.values)), spans.values["tokens"]),
            mentions=mentions,
            mention_span=spans.starts[owner] + mentions["span"],
        )

    def micro_facts(self) -> Array:
        """Return them all, in the order of their documents."""
        facts = self.micro.outgoing.take(np.arange(len(self.macro.keys)))[0]
        return facts.take(np.lexsort((facts["number"], facts["document"])))

    def cross_tier_links(self, facts: Array) -> Ragged:
        """Link micro facts to the names in their heads and tails, and to their equivalents."""
        stated, fact = self._stated_links(facts)
        aliases, end = self.macro.equivalents.take(np.append(facts["head"], facts["tail"]))
        named = self.macro.named[aliases]
        fact = np.append(fact, np.tile(np.arange(len(facts)), 2)[end[named]])
        entity = np.append(stated, aliases[named])
        return Ragged.of_pairs(fact[entity >= 0], entity[entity >= 0], len(facts))

    def count_cross_tier_links(self) -> int:
        """Only the facts that have an end with equivalents need be read."""
        aliased = distinct(self.macro.equivalents.owners())
        heads, tails = (own.take(aliased)[0] for own in (self.micro.outgoing, self.micro.incoming))
        facts = end_to_end([heads, tails.compress(find(aliased, tails["head"]) < 0)])
        added = len(self.cross_tier_links(facts).values) - len(self._stated_links(facts)[0])
        return self.micro.links + added

    def _stated_links(self, facts: Array) -> tuple[Array, Array]:
        documents, position = np.unique(facts["document"], return_inverse=True)
        stated, owner = self.micro.stated_links.take(documents)
        ids, wanted = owner << 32 | stated["fact"], position << 32 | facts["number"]
        at, fact = ranges(ids.searchsorted(wanted), ids.searchsorted(wanted, "right"))
        return stated["entity"][at], fact

    @cached_property
    def _by_row(self) -> tuple[Array, Array]:
        order = np.argsort(self.rows)
        return self.rows[order], np.append(order, [-1])
