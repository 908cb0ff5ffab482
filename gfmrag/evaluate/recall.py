"""Recall of gold documents."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from gfmrag.errors import InputError
from gfmrag.graph.ragged import Array
from gfmrag.records import Hit, Progress, Question, Recall
from gfmrag.retrieve.query.history import in_context
from gfmrag.retrieve.searcher import Request, Scorer, Searcher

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
    rerank: bool = False,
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
    rows = question_recalls(labelled, scorer, searcher, progress, rerank)
    name = scorer if isinstance(scorer, str) else scorer.name
    return Recall(
        name, len(labelled), mean_recall(rows), len(questions) - len(labelled), len(missing)
    )


def question_recalls(
    questions: Sequence[Question],
    scorer: Scorer,
    searcher: Searcher,
    progress: Progress,
    rerank: bool = False,
) -> Array:
    """Return each question's recall at each of `CUTOFFS`, from 0 to 1."""
    rows = []
    requests = [Request(in_context(question.text, question.history)[0]) for question in questions]
    found = searcher.retrieve(requests, max(CUTOFFS), scorer, rerank)
    for question, hits in zip(questions, (each.result.hits for each in found), strict=True):
        rows.append([recall_at(hits, question.supporting, k) for k in CUTOFFS])
        progress("Searching", len(rows), len(questions))
    return np.array(rows)


def mean_recall(rows: Array) -> dict[int, float]:
    return {k: 100 * fmean(column) for k, column in zip(CUTOFFS, rows.T, strict=True)}
