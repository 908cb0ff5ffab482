"""Find the sentences or rows of each hit that bear most on the question."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from gfmrag.graph.dual import SpanKind
from gfmrag.graph.ragged import top
from gfmrag.models.word_table import word_table
from gfmrag.records import SearchResult
from gfmrag.retrieve.evidence import EvidenceReader
from gfmrag.retrieve.query.parsing import ParsedQuestion, parse_question
from gfmrag.retrieve.query.spelling import corrected
from gfmrag.store.view import View

_MOST = 2
_NEARLY_AS_GOOD = 0.75

R = TypeVar("R", bound=SearchResult)


def with_excerpts(result: R, view: View, question: ParsedQuestion | None = None) -> R:
    """What a path quotes comes first, since a later hop may share no word with the question."""
    numbers = {hit.id: n for hit in result.hits if (n := view.number(hit.id)) is not None}
    if not numbers:
        return result
    graph, table = view.graph, word_table()
    question = question or parse_question(
        corrected(result.question, view, table).text, graph, table
    )
    evidence = EvidenceReader(question, graph, table).read(np.array([*numbers.values()]))
    worth = evidence.soft**2 @ question.soft_weights + evidence.singles
    is_quotable = np.isin(evidence.spans["kind"], (SpanKind.SENTENCE, SpanKind.ROW))
    quotes = {(step.document, step.quote) for path in result.paths[:1] for step in path.steps}
    excerpts = {}
    for owner, (id_, number) in enumerate(numbers.items()):
        document, spans = (
            view.document(number),
            np.flatnonzero(is_quotable & (evidence.span_owner == owner)),
        )
        texts = [document.text[a:b] for a, b in evidence.spans[["start", "end"]][spans].tolist()]
        scores = worth[spans] + [2 * ((id_, text) in quotes) for text in texts]
        best = top(scores, _MOST)
        kept = [*best[:1], *(at for at in best[1:] if scores[at] > _NEARLY_AS_GOOD * scores.max())]
        excerpts[id_] = tuple(document.row_in_words(texts[at]) or texts[at] for at in sorted(kept))
    hits = (replace(hit, excerpts=excerpts.get(hit.id, ())) for hit in result.hits)
    return replace(result, hits=tuple(hits))
