"""Read a few documents closely: which of the question's terms each span and mention answers to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gfmrag.graph.dual import DualGraph, SpanKind, span_ids
from gfmrag.graph.ragged import Array, distinct, group_max, ranges, run_max
from gfmrag.models.word_table import WordTable
from gfmrag.retrieve.flat import coverage
from gfmrag.retrieve.query.parsing import ParsedQuestion

KIN = 0.8
"""How close a word with a term's root is taken to be, and so the least that counts as a match."""


@dataclass(frozen=True)
class Evidence:
    """Some documents' spans and mentions. Owners are positions in these arrays, not graph ids.

    What only some steps of a search need is worked out when it is first asked for.

    Attributes:
        held: per span, the question's terms that it has, as bits.
        soft: (spans, terms) how close the span's nearest word is to each term.
        terms, term_span: per content word, its id in the keyword index and its span.
        singles: per span, the weight of the terms beyond title and header that it has, each shared
            out among the document's spans that have it. So it tells which row is meant.
        fit: per mention, how close its relation words come to what the question asks.
    """

    documents: Array
    spans: Array
    span_owner: Array
    span_starts: Array
    span_sizes: Array
    held: Array
    cover: Array
    soft: Array
    terms: Array
    term_span: Array
    singles: Array
    mentions: Array
    mention_span: Array
    fit: Array
    _reader: "EvidenceReader"

    @cached_property
    def span_ids(self) -> Array:
        owner = self.span_owner
        return span_ids(self.documents[owner], np.arange(len(owner)) - self.span_starts[owner])

    @cached_property
    def held_in_context(self) -> Array:
        """`held`, with its document's title and table header added."""
        frame = np.bitwise_or.reduceat(self.held * _is_frame(self.spans), self.span_starts[:-1])
        return np.asarray(self.held | frame[self.span_owner])

    @cached_property
    def soft_by_document(self) -> Array:
        return run_max(self.soft, self.span_starts)

    @cached_property
    def phrases(self) -> Array:
        """Per span, the weight of the question's adjacent terms that are adjacent in it."""
        return self._reader.phrases(self.terms, self.term_span, len(self.spans))

    @cached_property
    def said(self) -> Array:
        """Per mention, the question's weight in its name, if the question has the whole name."""
        return self._reader.said(self.mentions["entity"])

    @cached_property
    def title_terms(self) -> tuple[Array, Array]:
        """The titles' terms, and each one's owner."""
        at = np.flatnonzero((self.spans["kind"] == SpanKind.TITLE)[self.term_span])
        return self.terms[at], self.span_owner[self.term_span[at]]


class EvidenceReader:
    """Reads documents for one question, comparing each distinct word with it only once."""

    def __init__(self, question: ParsedQuestion, graph: DualGraph, table: WordTable) -> None:
        self._question = question
        self._graph = graph
        self._vectors = table.vectors
        self._seen = np.zeros(len(table.vectors), bool)
        self._nearest = np.zeros(len(table.vectors), np.int8)
        self._closeness = np.zeros(len(table.vectors), np.float32)
        self._fit = np.zeros(len(table.vectors), np.float32)
        # One slot more than there are terms, for the words that match none.
        self._slots = len(question.terms) + 1
        self._slot_of = np.full(len(graph.keywords.terms) + 1, self._slots - 1, np.int8)
        self._kin_of = self._slot_of.copy()
        for slot, (first, stop) in enumerate(question.kin.tolist()):
            self._kin_of[first:stop] = slot
        self._slot_of[question.terms] = np.arange(self._slots - 1)

    def read(self, documents: Array) -> Evidence:
        layout = self._graph.layout(documents)
        spans, span_owner, span_starts = layout.spans, layout.span_owner, layout.span_starts
        tokens, token_span = layout.tokens, layout.token_span

        words, terms = tokens["word"].astype(np.intp), tokens["term"].astype(np.intp)
        self._compare(words)
        slots, exact = self._exact(terms)
        held = np.zeros(len(spans), np.int64)
        np.bitwise_or.at(held, token_span[exact], 1 << slots)

        cells, kin = token_span * self._slots, self._kin_of[terms]
        soft = group_max(
            cells + self._nearest[words], self._closeness[words], len(spans) * self._slots
        )
        kindred = np.flatnonzero(kin < self._slots - 1)
        kindred = cells[kindred] + kin[kindred]
        soft[kindred] = np.maximum(soft[kindred], KIN)
        soft[cells[exact] + slots] = 1
        soft = soft.reshape(-1, self._slots)
        matched = soft[:, :-1] >= np.float32(KIN)
        framed = np.logical_or.reduceat(matched & _is_frame(spans)[:, None], span_starts[:-1])
        shares = ~framed / np.maximum(np.add.reduceat(matched, span_starts[:-1], dtype="f4"), 1)

        mentions, mention_span = layout.mentions, layout.mention_span
        token_fit = self._fit[words]
        token_fit[exact[self._question.relational[slots]]] = 1
        first = layout.token_starts[span_owner[mention_span]] + mentions["context_first"]
        context, of = ranges(first, first + mentions["context_size"])
        return Evidence(
            documents=documents,
            spans=spans,
            span_owner=span_owner,
            span_starts=span_starts,
            span_sizes=spans["tokens"],
            held=held,
            cover=coverage(held, self._question.weights),
            soft=soft[:, :-1],
            terms=terms,
            term_span=token_span,
            singles=(matched * shares[span_owner]) @ self._question.soft_weights,
            mentions=mentions,
            mention_span=mention_span,
            fit=group_max(of, token_fit[context], len(mentions)),
            _reader=self,
        )

    def phrases(self, terms: Array, term_span: Array, spans: int) -> Array:
        asked, weights = self._question.slots[self._question.slots >= 0], self._question.weights
        pair_weight = np.zeros((self._slots, self._slots), np.float32)
        pair_weight[asked[:-1], asked[1:]] = (weights[asked[:-1]] + weights[asked[1:]]) / 2
        slots, exact = self._exact(terms)
        span = term_span[exact]
        pairs = np.flatnonzero((exact[1:] == exact[:-1] + 1) & (span[1:] == span[:-1]))
        totals = np.bincount(span[pairs], pair_weight[slots[pairs], slots[pairs + 1]], spans)
        return np.minimum(totals, 1)

    def said(self, entities: Array) -> Array:
        terms, owner = self._graph.macro.entity_terms.take(entities)
        slots = self._kin_of[terms]
        weights = np.append(self._question.soft_weights, [-np.inf])
        return np.bincount(owner, weights[slots], len(entities)).clip(0, 1)

    def _exact(self, terms: Array) -> tuple[Array, Array]:
        """Return the slots of those that are the question's terms, and their positions."""
        slots = self._slot_of[terms]
        exact = np.flatnonzero(slots < self._slots - 1)
        return slots[exact].astype(np.int64), exact

    def _compare(self, words: Array) -> None:
        fresh = distinct(words[~self._seen[words]])
        if len(fresh) and self._slots > 1:
            similarity = self._vectors.cosines(fresh, self._question.word_vectors)
            self._nearest[fresh] = similarity.argmax(1)
            by_term = np.ascontiguousarray(similarity.T)
            self._closeness[fresh] = by_term.max(0)
            self._fit[fresh] = by_term[self._question.relational].max(0, initial=0)
            self._seen[fresh] = True


def _is_frame(spans: Array) -> Array:
    return np.asarray((spans["kind"] == SpanKind.TITLE) | (spans["kind"] == SpanKind.HEADER))
