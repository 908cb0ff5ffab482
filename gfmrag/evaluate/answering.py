"""How often `ask` is right, how far it can be trusted, and how often it rightly declines."""

from collections.abc import Callable, Sequence
from statistics import fmean

from gfmrag.answer.citations import CITATION
from gfmrag.errors import InputError
from gfmrag.evaluate.answers import answer_scores, has_answer
from gfmrag.evaluate.intervals import percent_interval
from gfmrag.records import Answer, AnswerScores, Progress, Question

_LEAST_PART = 40
"""A quotation this long that lies within the known answer is right too."""


def measure_answers(
    questions: Sequence[Question], ask: Callable[[Question], Answer], progress: Progress
) -> AnswerScores:
    """Score the questions that have answers, or are known to have none."""
    labelled = [(each, each.answers) for each in questions if each.answers is not None]
    if not labelled:
        raise InputError('No question has an "answer". Give each its own, or null if it has none.')
    right, trusted, declined = list[float](), list[float](), list[float]()
    short = []
    for done, (question, gold) in enumerate(labelled, 1):
        answer = ask(question)
        said = answer.answer if answer.quotation else CITATION.sub("", answer.answer)
        is_right = answer.answered and any(_agrees(said, each) for each in gold)
        if answer.answered:
            trusted.append(is_right)
        if not gold:
            declined.append(not answer.answered)
        else:
            right.append(is_right)
            if _is_short(answer):
                words = answer.short_answer or said * answer.answered
                short.append([answer_scores(words, [each]) for each in gold])
        progress("Answering", done, len(labelled))
    em, f1 = ([max(each[name] for each in own) for own in short] for name in ("em", "f1"))
    every = {"right": right, "trusted": trusted, "declined": declined, "em": em, "f1": f1}
    return AnswerScores(
        len(right),
        len(declined),
        len(short),
        intervals={name: percent_interval(own) for name, own in every.items() if own},
        **{name: _percent(own) for name, own in every.items()},
    )


def _agrees(said: str, gold: str) -> bool:
    return has_answer(said, gold) or (len(said) >= _LEAST_PART and has_answer(gold, said))


def _is_short(answer: Answer) -> bool:
    """A model's answer, a cell and a short answer can match exactly. A whole sentence cannot."""
    is_cell = answer.quotation and any(p.steps[-1].origin == "cell" for p in answer.paths[:1])
    return is_cell or bool(answer.short_answer) or answer.confidence is None


def _percent(values: Sequence[float]) -> float | None:
    return 100 * fmean(values) if values else None
