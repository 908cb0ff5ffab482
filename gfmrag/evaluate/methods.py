"""The ways of searching that can be scored, and the questions that each can take."""

from collections.abc import Sequence
from pathlib import Path

from gfmrag.errors import InputError, UsageError
from gfmrag.records import Question

METHODS = ("search", "facts", "plan", "media")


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
