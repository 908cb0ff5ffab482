"""Word the relation that a sentence states, for facts and for the steps of a path alike."""

from gfmrag.readers.formats import is_code
from gfmrag.records import Document
from gfmrag.text.relations import (
    MENTIONED_WITH,
    MENTIONS,
    joining_words,
    speaks_of_subject,
    words_between,
)

Span = tuple[int, int]


def relation_to(document: Document, sentence: Span, tail: Span, head: str, at: Span | None) -> str:
    """Relate `head` to a name. It stands `at` a place in the sentence, or is the subject.

    An article's sentences are about its title. A file's are only where their words show it.
    """
    text, vague = document.text, MENTIONED_WITH if at else MENTIONS
    before = text[sentence[0] : tail[0]]
    if not document.is_part:
        return joining_words(before) or vague
    if is_code(document.source):
        return vague
    if at and at[1] <= tail[0] and (phrase := words_between(text[at[1] : tail[0]])):
        return phrase
    opening = before.removeprefix("The ").removeprefix("the ")
    is_about = opening.startswith(head.removeprefix("The ")) or (
        not at and speaks_of_subject(before, not document.previous)
    )
    return (is_about and joining_words(before)) or vague
