"""The dual-tier graph and the keyword index, as arrays.

Documents are numbered in the order of their ids, and terms and entities in the order of their
keys, so the arrays depend on what the index holds and not on how it came to hold it.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from gfmrag.graph.pixels import Pixels
from gfmrag.graph.ragged import Array, Ragged
from gfmrag.graph.vectors import Vectors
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


DOCUMENT = np.dtype(
    [("table", "?"), ("picture", "?"), ("titled", "?"), ("subject", "<i4")]  # a mention, or -1
)
# Each is -1 where there is none, as for a dataset's documents; but `day`, an ordinal, is then 0.
PLACE = np.dtype([(name, "<i4") for name in ("file", "section", "previous", "next", "day")])
SPAN = np.dtype([("kind", "u1"), ("document", "<i4"), ("start", "<i4"), ("end", "<i4")])
TOKEN = np.dtype([("term", "<i4"), ("word", "<u2")])  # word: a row of the word table
MENTION = np.dtype(
    [
        ("entity", "<i4"),
        ("span", "<i4"),
        ("marks", "<u2"),
        # Characters of the name, and of its column's name if it is in a table.
        ("start", "<i4"),
        ("end", "<i4"),
        ("label_start", "<i4"),
        ("label_end", "<i4"),
        # Tokens, counted from the document's first, that say how it relates: the words before
        # it, or its column's name.
        ("context_first", "<i4"),
        ("context_stop", "<i4"),
    ]
)
MICRO_FACT = np.dtype([("head", "<i4"), ("relation", "<i4"), ("tail", "<i4"), ("span", "<i4")])


def inverse_frequency(holders: Array, documents: int) -> Array:
    """Lucene's idf, which is never negative."""
    return np.asarray(np.log1p((documents - holders + 0.5) / (holders + 0.5)), np.float32)


def posting_type(name: str) -> np.dtype[np.void]:
    return np.dtype([(name, "<i4"), ("weight", "<f4")])


@dataclass(frozen=True, slots=True)
class Layout:
    """Documents, their spans, and the spans' content words."""

    documents: Array
    document_spans: Array
    spans: Array
    span_tokens: Array
    tokens: Array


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
    """Term keys, and for each term its documents with their BM25 weights."""

    terms: Array
    idf: Array
    postings: Ragged

    def kin(self, keys: Array) -> Array:
        """Return (keys, 2): the first and the stop of the terms that have each key's root."""
        low = np.uint64(2**ROOT_SHIFT - 1)
        ends = self.terms.searchsorted(keys & ~low), self.terms.searchsorted(keys | low, "right")
        return np.stack(ends, 1)


@dataclass(frozen=True, slots=True)
class MacroGraph:
    """Entities and the documents that they join.

    A document is about its subject and about every name that is equivalent to its subject.
    """

    keys: Array
    named: Array
    entity_terms: Ragged
    span_mentions: Array
    mentions: Array
    mentioned_in: Ragged
    described_in: Ragged
    subjects: Ragged
    equivalents: Ragged


@dataclass(frozen=True, slots=True)
class MicroGraph:
    """The facts inside tables and pictures. Nodes share the macro graph's entity numbers.

    `node_postings` holds each node's unit-length tf-idf vector, by term. `links` are the
    cross-tier links: for each fact, the named entities in its head and its tail.
    """

    facts: Array
    outgoing: Ragged
    incoming: Ragged
    node_postings: Ragged
    relation_keys: Array
    relation_vectors: Array
    links: Ragged


@dataclass(frozen=True, slots=True)
class DualGraph:
    """All that search reads, apart from the documents' text."""

    rows: Array
    """Each document's row in the database."""
    vectors: Vectors
    layout: Layout
    keywords: Keywords
    macro: MacroGraph
    micro: MicroGraph
    tree: Tree
    pixels: Pixels
