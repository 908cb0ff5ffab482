"""Recall of gold documents."""

from collections.abc import Sequence
from statistics import fmean

from gfmrag.errors import InputError
from gfmrag.records import Hit, Progress, Question, Recall
from gfmrag.retrieve.searcher import Scorer, Searcher

CUTOFFS = (1, 2, 5, 10)


def recall_at(hits: Sequence[Hit], gold: Sequence[str], k: int) -> float:
    """Return the share of `gold`, each an id or a source, that the first k hits include."""
    found = {name for hit in hits[:k] for name in (hit.id, hit.source)}
    return fmean(name in found for name in gold)


def measure_recall(
    questions: Sequence[Question],
    scorer: Scorer,
    searcher: Searcher,
    progress: Progress,
) -> Recall:
    """Score the questions that have gold documents. Gold that the index lacks counts as missed."""
    labelled = [question for question in questions if question.supporting]
    if not labelled:
        raise InputError(
            'No question has "supporting_facts". List there the ids or the sources of the '
            "documents that each question needs."
        )
    gold = {name for question in labelled for name in question.supporting}
    missing = sorted(name for name in gold if not searcher.view.holds(name))
    if len(missing) == len(gold):
        raise InputError(
            f"The index has none of the questions' gold documents, such as {missing[0]!r}. "
            "Give the index of the corpus that the questions are about."
        )
    results = []
    name = scorer if isinstance(scorer, str) else scorer.name
    found = searcher.search([question.text for question in labelled], max(CUTOFFS), scorer)
    for question, result in zip(labelled, found, strict=True):
        results.append([recall_at(result.hits, question.supporting, k) for k in CUTOFFS])
        progress(f"Searching ({name})", len(results), len(labelled))
    at = {k: 100 * fmean(row[n] for row in results) for n, k in enumerate(CUTOFFS)}
    return Recall(name, len(labelled), at, len(questions) - len(labelled), len(missing))
