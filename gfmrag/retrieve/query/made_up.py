"""Tell what a small model takes from the prompts' examples, and not from the question."""

import regex

from gfmrag.text.words import terms_of

_EXAMPLE_NAMES = terms_of("Kell Roe")
_YEAR = regex.compile(r"\b(?:1[5-9]|20)\d\d\b")


def is_made_up(phrase: str, question: str) -> bool:
    """Tell whether a phrase brings an example's name, or a year to a question with no number."""
    is_dated = any(map(str.isdigit, question))
    is_copied = _EXAMPLE_NAMES & (terms_of(phrase) - terms_of(question))
    return bool(is_copied or (_YEAR.search(phrase) and not is_dated))
