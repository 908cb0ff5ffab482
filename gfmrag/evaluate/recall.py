"""Recall of gold documents, and of gold triples."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

import numpy as np

from gfmrag.errors import InputError
from gfmrag.evaluate.intervals import percent_interval
from gfmrag.graph.ragged import Array
from gfmrag.records import FoundFact, Hit, Progress, Question, Recall, Triple
from gfmrag.retrieve.query.history import in_context
from gfmrag.retrieve.searcher import Request, Scorer, Searcher
from gfmrag.store.view import View

CUTOFFS = (1, 2, 5, 10)
FACT_CUTOFFS = (5, 10, 20, 50)


def recall_at(hits: Sequence[Hit], gold: Sequence[str], k: int) -> float:
    """Return the share of `gold`, each an id or a source, that the first k hits include."""
    found = {name for hit in hits[:k] for name in (hit.id, hit.source)}
    return fmean(name in found for name in gold)


def fact_recall_at(facts: Sequence[FoundFact], question: Question, k: int) -> float:
    """Return the share of its gold triples among the first k facts, or else of its documents."""
    if question.triples:
        stated = {_plain((fact.head, fact.relation, fact.tail)) for fact in facts[:k]}
        return fmean(_plain(triple) in stated for triple in question.triples)
    found = {name for fact in facts[:k] for name in (fact.document, fact.source)}
    return fmean(name in found for name in question.supporting)


def _plain(triple: Triple) -> tuple[str, ...]:
    return tuple(" ".join(part.casefold().replace("_", " ").split()) for part in triple)


def with_gold(questions: Sequence[Question], view: View) -> tuple[list[Question], int]:
    """Return the questions that have gold documents, and how many of those the index lacks."""
    labelled = [question for question in questions if question.supporting]
    if not labelled:
        raise InputError(
            'No question has "supporting_facts". List there the ids or the sources of the '
            "documents that each question needs."
        )
    gold = {name for question in labelled for name in question.supporting}
    missing = sorted(name for name in gold if not view.holds(name))
    if len(missing) == len(gold):
        raise InputError(
            f"The index has none of the questions' gold documents, such as {missing[0]!r}. "
            "Give the index of the corpus that the questions are about."
        )
    return labelled, len(missing)


def measure_recall(
    questions: Sequence[Question],
    scorer: Scorer,
    searcher: Searcher,
    progress: Progress,
    rerank: bool = False,
) -> Recall:
    """Score the questions that have gold documents. Gold that the index lacks counts as missed."""
    labelled, missing = with_gold(questions, searcher.view)
    rows = question_recalls(labelled, scorer, searcher, progress, rerank)
    name = scorer if isinstance(scorer, str) else scorer.name
    return summed_up(name, rows, len(questions) - len(labelled), missing)


def question_recalls(
    questions: Sequence[Question],
    scorer: Scorer,
    searcher: Searcher,
    progress: Progress,
    rerank: bool = False,
) -> Array:
    """Return each question's recall at each of `CUTOFFS`, from 0 to 1."""
    requests = [Request(in_context(each.text, each.history)[0], paths=False) for each in questions]
    found = searcher.retrieve(requests, max(CUTOFFS), scorer, rerank)
    return hit_recalls(questions, (each.result.hits for each in found), progress)


def hit_recalls(
    questions: Sequence[Question], found: Iterable[Sequence[Hit]], progress: Progress
) -> Array:
    rows = []
    for question, hits in zip(questions, found, strict=True):
        rows.append([recall_at(hits, question.supporting, k) for k in CUTOFFS])
        progress("Searching", len(rows), len(questions))
    return np.array(rows)


def measure_fact_recall(
    questions: Sequence[Question], find: Callable[[str], Sequence[FoundFact]], progress: Progress
) -> Recall:
    if not (labelled := [each for each in questions if each.triples or each.supporting]):
        raise InputError(
            'No question has "supporting_triples" or "supporting_facts". List there the '
            "[head, relation, tail] facts, or the documents, that each question needs."
        )
    rows = []
    for question in labelled:
        facts = find(question.text)
        rows.append([fact_recall_at(facts, question, k) for k in FACT_CUTOFFS])
        progress("Searching", len(rows), len(labelled))
    return summed_up("facts", np.array(rows), len(questions) - len(labelled), 0, FACT_CUTOFFS)


def summed_up(
    name: str, rows: Array, unlabelled: int = 0, missing: int = 0, cutoffs: Sequence[int] = CUTOFFS
) -> Recall:
    """`rows` are (questions, cutoffs), from 0 to 1."""
    columns = dict(zip(cutoffs, rows.T, strict=True))
    return Recall(
        name,
        len(rows),
        {k: 100 * fmean(own) for k, own in columns.items()},
        unlabelled,
        missing,
        {k: percent_interval(own) for k, own in columns.items()},
        {k: tuple(own.tolist()) for k, own in columns.items()},
    )


def complete(recall: Recall) -> Recall:
    """Count only the questions that have all their gold found, as path recall does."""
    is_whole = np.array([*recall.by_question.values()]).T == 1
    return summed_up("complete", is_whole.astype(float), cutoffs=list(recall.at))
