"""The ways of searching that can be scored, and the questions that each can take."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from gfmrag.errors import InputError, UsageError
from gfmrag.evaluate.recall import hit_recalls, measure_fact_recall, summed_up, with_gold
from gfmrag.records import Progress, Question, Recall, SearchResult
from gfmrag.store.view import View

R = TypeVar("R", bound=SearchResult)

METHODS = ("search", "facts", "plan", "media")


@dataclass(frozen=True, slots=True)
class Methods(Generic[R]):
    """Each takes a question's text. `search` also takes its history and its media."""

    search: Callable[..., R]
    facts: Callable[[str], R]
    plan: Callable[[str], R]

    def put(self, method: str, question: Question) -> R:
        if method in ("facts", "plan"):
            return (self.facts if method == "facts" else self.plan)(question.text)
        media = question.media if method == "media" else {}
        return self.search(question.text, history=question.history, **media)


def method_recall(
    questions: Sequence[Question],
    method: str,
    methods: Methods[SearchResult],
    open_view: Callable[[], AbstractContextManager[View]],
    progress: Progress,
) -> Recall:
    by_document = [q for q in questions if method != "facts" or (q.supporting and not q.triples)]
    with open_view() as view:
        labelled, missing = with_gold(by_document, view) if by_document else ([], 0)
    if method == "facts":
        recall = measure_fact_recall(questions, lambda text: methods.facts(text).facts, progress)
        return replace(recall, missing_gold=missing)
    rows = hit_recalls(labelled, (methods.put(method, each).hits for each in labelled), progress)
    return summed_up(method, rows, len(questions) - len(labelled), missing)


def check_method(method: str, scorer: object, questions: Sequence[Question]) -> None:
    """Refuse what would otherwise fail, or be ignored, part of the way through."""
    if method not in METHODS:
        raise UsageError(f"There is no method {method!r}. Choose {', '.join(METHODS)}.")
    if method in ("facts", "plan") and scorer != "compact":
        raise UsageError(f"The method {method} takes no scorer. Leave it out.")
    for number, question in enumerate(questions, 1):
        if method in ("facts", "plan") and question.history:
            raise InputError(f"Question {number} has a history, which {method} cannot use.")
        if method != "media" and not question.text.strip():
            raise InputError(f"Question {number} has no words. Give them, or score with --media.")
        for path in question.media.values() if method == "media" else ():
            if not Path(path).is_file():
                raise InputError(f"The file {path} of question {number} is missing.")
    if method == "media" and not any(question.media for question in questions):
        raise InputError('No question has an "image", "audio" or "video". Give each its file.')
