"""Find the sentences or rows of each hit that bear most on the question."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from gfmrag.graph.dual import SpanKind
from gfmrag.graph.ragged import Array, find, top
from gfmrag.models.word_table import word_table
from gfmrag.records import Document, SearchResult
from gfmrag.retrieve.evidence import Evidence, EvidenceReader
from gfmrag.retrieve.query.parsing import ParsedQuestion, parse_question
from gfmrag.retrieve.query.spelling import corrected
from gfmrag.store.view import View

_MOST = 2
_QUOTABLE = (SpanKind.SENTENCE, SpanKind.ROW)
_NEARLY_AS_GOOD = 0.75

R = TypeVar("R", bound=SearchResult)


def with_excerpts(result: R, view: View, question: ParsedQuestion | None = None) -> R:
    """Read the hits, and give each its excerpts."""
    numbers = {hit.id: n for hit in result.hits if (n := view.number(hit.id)) is not None}
    if not numbers:
        return result
    graph, table = view.graph, word_table()
    question = question or parse_question(
        corrected(result.question, view, table).text, graph, table
    )
    documents = np.array([*numbers.values()])
    evidence = EvidenceReader(question, graph, table).read(np.sort(documents))
    return excerpted(result, documents, evidence, question, view.document)


def excerpted(
    result: R,
    documents: Array,
    evidence: Evidence,
    question: ParsedQuestion,
    fetch: Callable[[int], Document],
) -> R:
    """What a path quotes comes first, since a later hop may share no word with the question.

    `documents` are the hits' numbers. The `evidence` is of those or more, in rising order.
    """
    quotes = {(step.document, step.quote) for path in result.paths[:1] for step in path.steps}
    excerpts = {}
    owners = find(evidence.documents, documents).tolist()
    for document, owner in zip(map(fetch, documents.tolist()), owners, strict=True):
        first, stop = evidence.span_starts[owner : owner + 2].tolist()
        spans = enumerate(evidence.spans[first:stop].tolist(), first)
        texts = {at: document.text[a:b] for at, (kind, a, b, _) in spans if kind in _QUOTABLE}
        own = np.array([*texts], np.intp)
        # Not `@`, which may round equal rows differently, and so would break ties by chance.
        worth = (evidence.soft[own] ** 2 * question.soft_weights).sum(1) + evidence.singles[own]
        scores = worth + [2 * ((document.id, text) in quotes) for text in texts.values()]
        best = top(scores, _MOST)
        kept = [*best[:1], *(at for at in best[1:] if scores[at] > _NEARLY_AS_GOOD * scores.max())]
        chosen = (texts[own[at]] for at in sorted(kept))
        excerpts[document.id] = tuple(document.row_in_words(text) or text for text in chosen)
    hits = (replace(hit, excerpts=excerpts.get(hit.id, ())) for hit in result.hits)
    return replace(result, hits=tuple(hits))
