"""Multiple-choice questions: lettered choices, reading a letter, and judging two replies."""

from collections.abc import Sequence
from string import ascii_uppercase as LETTERS

import regex

from gfmrag.models.calls import Task
from gfmrag.models.chat import Picture, Prompt
from gfmrag.models.replies import without_reasoning

# "A" before a word in lower case is the article, unless that word is "is" or the like.
_LETTER = r"(?!A (?!is\b|and\b|or\b|because\b)\p{Ll})([A-Z])(?![\w'])"
_MARKED = regex.compile(rf"(?i:decision|answer)(?: is\b|\W*:)\W*(?:{_LETTER}|([a-z])\W*$)", regex.M)
_ALONE = regex.compile(r"^\W*([A-Za-z])\W*$|^\W*([A-Z])[.):]", regex.M)
_LONE = regex.compile(rf"(?<![\w'°]){_LETTER}")
_JUDGE = """\
Two students answered this question differently. Work out which choice is right; it need not be \
one of theirs. End with a line of the form "Final Decision: X", where X is its letter.

Question: {}
{}

First student: {}
Second student: {}"""


def lettered(choices: Sequence[str]) -> str:
    return "\n".join(f"({letter}) {text}" for letter, text in zip(LETTERS, choices, strict=False))


def letter_of(index: int) -> str | None:
    return LETTERS[index] if 0 <= index < len(LETTERS) else None


def read_letter(reply: str, choices: int, last: bool = False) -> int:
    """Return the index of the choice that a reply names, or -1.

    A letter marked as the answer comes before one on a line of its own, and that before any other.
    """
    for pattern in (_MARKED, _ALONE, _LONE):
        letters = (
            LETTERS.index(found[found.lastindex or 0].upper()) for found in pattern.finditer(reply)
        )
        if indexes := [index for index in letters if index < choices]:
            return indexes[-1 if last or pattern is _MARKED else 0]
    return -1


def judge_task(
    question: str,
    choices: Sequence[str],
    replies: Sequence[str],
    pictures: Sequence[Picture],
    max_tokens: int,
) -> Task[str]:
    text = _JUDGE.format(question, lettered(choices), *replies)
    return Task(Prompt((*pictures, text), max_tokens), without_reasoning, may_be_cut=True)
