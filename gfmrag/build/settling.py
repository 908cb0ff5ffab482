"""Settle the mentions of stored analyses, batch by batch, and number them through the corpus."""

from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, fields, replace

import numpy as np

from gfmrag.build.analysis import Analysis
from gfmrag.build.linking import KnownNames, link_mentions
from gfmrag.graph import dual
from gfmrag.graph.dual import Mark, SpanKind
from gfmrag.graph.ragged import Array, offsets, ranges

THREADS = 4
_CONTEXT_WORDS = 3


@dataclass(frozen=True, slots=True)
class Part:
    """Documents with their mentions settled and stop words dropped, but names still as keys.

    `terms` are the distinct keys of each batch, and `term_places` each token's place among them.
    """

    documents: Array
    spans: Array
    span_sizes: Array
    terms: Array
    term_places: Array
    words: Array
    mentions: Array
    mention_keys: Array
    mention_tokens: Array
    equivalences: Array
    facts: Array
    fact_spans: Array
    link_counts: Array
    link_keys: Array


def settle_all(
    batches: Iterable[Sequence[bytes]],
    known: KnownNames,
    without_micro: Collection[str],
    pool: ThreadPoolExecutor,
) -> tuple[Part, dict[int, str]]:
    settling: list[Future[Part]] = []
    relations: dict[int, str] = {}
    documents = spans = tokens = places = 0
    for batch in map(Analysis.from_bytes, batches):
        reduced = _reduced(batch, without_micro)
        settling.append(pool.submit(_settle, reduced, known, documents, spans, tokens))
        documents += len(batch.documents)
        spans += len(batch.spans)
        tokens += int(np.count_nonzero(batch.words["term"]))
        relations |= batch.relations
        wait(settling[-1 - THREADS : -THREADS])  # so that few batches are in memory
    parts = [each.result() for each in settling]
    for part in parts:
        part.term_places[:] += places
        places += len(part.terms)
    columns = (np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Part))
    return Part(*columns), relations


def _reduced(batch: Analysis, kinds: Collection[str]) -> Analysis:
    """Leave table rows, or all but a picture's title, as mere words with no names or facts."""
    if not kinds:
        return batch
    kind, first = batch.spans["kind"], batch.spans["first"]
    in_picture = batch.documents["picture"][(kind == SpanKind.TITLE).cumsum() - 1]
    is_row = kind == SpanKind.ROW

    def among(table_spans: Array, picture_spans: Array, words: Array) -> Array:
        spans = table_spans & ("table" in kinds) | picture_spans & ("image" in kinds)
        return np.asarray(spans[np.searchsorted(first, words, "right") - 1])

    words = batch.words.copy()
    plain = among(is_row, in_picture & (kind != SpanKind.TITLE), np.arange(len(words)))
    words["key"][plain] = 0  # so that no known name is spotted in them
    return replace(
        batch,
        words=words,
        mentions=batch.mentions[~plain[batch.mentions["first"]]],
        micro_facts=batch.micro_facts[~among(is_row, ~is_row, batch.micro_facts["tail_first"])],
    )


def _settle(batch: Analysis, known: KnownNames, documents: int, spans: int, tokens: int) -> Part:
    """Number a batch's documents, spans and tokens on from those before it."""
    words, span_first = batch.words, batch.spans["first"]
    content = words["term"] != 0
    token_at = offsets(content)
    is_title = batch.spans["kind"] == SpanKind.TITLE
    span_document = is_title.cumsum() - 1

    def span_of(word: Array) -> Array:
        return np.searchsorted(span_first, word, "right") - 1

    out_spans = np.zeros(len(span_first), dual.SPAN)
    out_spans["document"] = span_document + documents
    for field in ("kind", "start", "end"):
        out_spans[field] = batch.spans[field]

    linked = link_mentions(batch, known)
    span = span_of(linked["first"])
    mentions = np.zeros(len(linked), dual.MENTION)
    mentions["span"] = span + spans
    for field in ("marks", "start", "end"):
        mentions[field] = linked[field]
    label_first, label_stop = linked["label_first"], linked["label_stop"]
    labelled = label_stop > label_first
    mentions["label_start"][labelled] = words["start"][label_first[labelled]]
    mentions["label_end"][labelled] = words["end"][label_stop[labelled] - 1]
    own = token_at[linked["first"]]
    before = np.maximum(own - _CONTEXT_WORDS, token_at[span_first[span]])
    base = token_at[span_first[is_title]][span_document[span]]
    mentions["context_first"] = np.where(labelled, token_at[label_first], before) - base
    mentions["context_stop"] = np.where(labelled, token_at[label_stop], own) - base

    terms, term_places = np.unique(words["term"][content], return_inverse=True)
    facts = batch.micro_facts
    named = linked.compress(linked["marks"] & (Mark.NAME | Mark.LOCAL) == Mark.NAME)
    first, stop = (
        np.searchsorted(named["first"], np.stack([facts["head" + end], facts["tail" + end]], 1))
        for end in ("_first", "_stop")
    )
    return Part(
        batch.documents.copy(),
        out_spans,
        np.diff(token_at[np.append(span_first, len(words))]),
        terms,
        term_places.astype(np.int32),
        words["row"][content],
        mentions,
        linked["key"].copy(),
        np.stack([own, token_at[linked["stop"]]], 1).astype(np.int32) + tokens,
        batch.equivalences.copy(),
        np.stack([facts["head"], facts["relation"], facts["tail"]], 1),
        span_of(facts["tail_first"]) + spans,
        (stop - first).sum(1),
        named["key"][ranges(first.ravel(), stop.ravel())[0]],
    )
