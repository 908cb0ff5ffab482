"""Read a few documents closely: which of the question's terms each span and mention answers to."""

from dataclasses import dataclass

import numpy as np

from gfmrag.graph.dual import DualGraph, SpanKind, span_ids
from gfmrag.graph.ragged import Array, distinct, group_max, ranges
from gfmrag.models.word_table import WordTable
from gfmrag.retrieve.flat import coverage
from gfmrag.retrieve.query.parsing import ParsedQuestion

KIN = 0.8
"""How close a word with a term's root is taken to be, and so the least that counts as a match."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """Some documents' spans and mentions. Owners are positions in these arrays, not graph ids.

    Attributes:
        held: per span, the question's terms that it has, as bits.
        held_in_context: the same with its document's title and table header added.
        soft: (spans, terms) how close the span's nearest word is to each term.
        terms, term_span: per content word, its id in the keyword index and its span.
        phrases: per span, the weight of the question's adjacent terms that are adjacent in it.
        singles: per span, the weight of the terms beyond title and header that it has, each shared
            out among the document's spans that have it. So it tells which row is meant.
        said: per mention, the question's weight in its name, if the question has the whole name.
        fit: per mention, how close its relation words come to what the question asks.
    """

    span_ids: Array
    spans: Array
    span_owner: Array
    span_starts: Array
    span_sizes: Array
    held: Array
    held_in_context: Array
    cover: Array
    soft: Array
    terms: Array
    term_span: Array
    phrases: Array
    singles: Array
    mentions: Array
    mention_span: Array
    said: Array
    fit: Array

    def title_terms(self) -> tuple[Array, Array]:
        """Return the titles' terms, and each one's owner."""
        at = np.flatnonzero((self.spans["kind"] == SpanKind.TITLE)[self.term_span])
        return self.terms[at], self.span_owner[self.term_span[at]]


class EvidenceReader:
    """Reads documents for one question, comparing each distinct word with it only once."""

    def __init__(self, question: ParsedQuestion, graph: DualGraph, table: WordTable) -> None:
        self._question = question
        self._graph = graph
        self._vectors = table.vectors
        self._seen = np.zeros(len(table.vectors), bool)
        self._nearest = np.zeros(len(table.vectors), np.intp)
        self._closeness = np.zeros(len(table.vectors), np.float32)
        self._fit = np.zeros(len(table.vectors), np.float32)
        # One slot more than there are terms, for the words that match none.
        self._slots = len(question.terms) + 1
        self._slot_of = np.full(len(graph.keywords.terms) + 1, self._slots - 1, np.int8)
        self._kin_of = self._slot_of.copy()
        for slot, (first, stop) in enumerate(question.kin.tolist()):
            self._kin_of[first:stop] = slot
        self._slot_of[question.terms] = np.arange(self._slots - 1)
        said = question.slots[question.slots >= 0]
        self._pair_weight = np.zeros((self._slots, self._slots), np.float32)
        self._pair_weight[said[:-1], said[1:]] = (
            question.weights[said[:-1]] + question.weights[said[1:]]
        ) / 2

    def read(self, documents: Array) -> Evidence:
        layout = self._graph.layout(documents)
        spans, span_owner, span_starts = layout.spans, layout.span_owner, layout.span_starts
        tokens, token_span = layout.tokens, layout.token_span

        words = tokens["word"].astype(np.intp)
        self._compare(words)
        slots = self._slot_of[tokens["term"]].astype(np.int64)
        exact = np.flatnonzero(slots < self._slots - 1)
        held = np.zeros(len(spans), np.int64)
        np.bitwise_or.at(held, token_span[exact], 1 << slots[exact])
        is_frame = (spans["kind"] == SpanKind.TITLE) | (spans["kind"] == SpanKind.HEADER)
        frame = np.bitwise_or.reduceat(held * is_frame, span_starts[:-1])

        cells = token_span * self._slots + self._nearest[words]
        soft = group_max(cells, self._closeness[words], len(spans) * self._slots)
        soft = soft.reshape(-1, self._slots)
        kindred = token_span, self._kin_of[tokens["term"]]
        soft[kindred] = np.maximum(soft[kindred], KIN)
        soft[token_span[exact], slots[exact]] = 1
        matched = soft[:, :-1] >= np.float32(KIN)
        framed = np.logical_or.reduceat(matched & is_frame[:, None], span_starts[:-1])
        shares = ~framed / np.maximum(np.add.reduceat(matched, span_starts[:-1], dtype="f4"), 1)
        pairs = exact[:-1][np.diff(exact) == 1]
        pairs = pairs[token_span[pairs] == token_span[pairs + 1]]
        phrases = np.bincount(
            token_span[pairs], self._pair_weight[slots[pairs], slots[pairs + 1]], len(spans)
        )

        mentions, mention_span = layout.mentions, layout.mention_span
        token_fit = self._fit[words]
        token_fit[exact[self._question.relational[slots[exact]]]] = 1
        base = layout.token_starts[span_owner[mention_span]]
        context, of = ranges(base + mentions["context_first"], base + mentions["context_stop"])
        return Evidence(
            span_ids=span_ids(
                documents[span_owner], np.arange(len(spans)) - span_starts[span_owner]
            ),
            spans=spans,
            span_owner=span_owner,
            span_starts=span_starts,
            span_sizes=spans["tokens"],
            held=held,
            held_in_context=held | frame[span_owner],
            cover=coverage(held, self._question.weights),
            soft=soft[:, :-1],
            terms=tokens["term"].astype(np.intp),
            term_span=token_span,
            phrases=np.minimum(phrases, 1),
            singles=(matched * shares[span_owner]) @ self._question.soft_weights,
            mentions=mentions,
            mention_span=mention_span,
            said=self._said(mentions["entity"]),
            fit=group_max(of, token_fit[context], len(mentions)),
        )

    def _said(self, entities: Array) -> Array:
        terms, owner = self._graph.macro.entity_terms.take(entities)
        slots = self._kin_of[terms]
        weights = np.append(self._question.soft_weights, -np.inf)
        return np.bincount(owner, weights[slots], len(entities)).clip(0, 1)

    def _compare(self, words: Array) -> None:
        fresh = distinct(words[~self._seen[words]])
        if len(fresh) and self._slots > 1:
            similarity = self._vectors.take(fresh, 0) @ self._question.word_vectors.T
            self._nearest[fresh] = similarity.argmax(1)
            by_term = np.ascontiguousarray(similarity.T)
            self._closeness[fresh] = by_term.max(0)
            self._fit[fresh] = by_term[self._question.relational].max(0, initial=0)
            self._seen[fresh] = True
