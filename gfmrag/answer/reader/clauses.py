"""Look up a clause that a question asks for by its number alone."""

from collections.abc import Sequence

import regex

from gfmrag.records import Hit, Quotation
from gfmrag.text.words import terms_of

_KIND = r"(?:\b(?:clause|section|article|paragraph|item|rule|step|point)|§)\s*"
_NAMED = regex.compile(rf"(?i){_KIND}(\d+(?:\.\d+)*)")
_NO_AMOUNT = r"(?:[.):]|(?![ \t]+(?-i:\p{Ll})))"
"""A line such as "2.1 million people" starts no clause."""
_BODY = rf"[ \t].+(?:\n(?!{_KIND}\d|\d+(?:\.\d+)*{_NO_AMOUNT}\s).+)*"
_ASKING = terms_of(
    "say said state provide require cover read show quote give tell me about text wording content "
    "please written our my document agreement contract"
)


def named_clause(question: str, hits: Sequence[Hit]) -> Quotation | None:
    """Return the one paragraph that opens with the number, in a file that the question may name.

    The model cannot do this: a clause shares no word with "What does clause 2.1 say?".
    """
    if len(numbers := _NAMED.findall(question)) != 1:
        return None
    rest = terms_of(_NAMED.sub(" ", question)) - _ASKING
    number = regex.escape(numbers[0])
    opening = regex.compile(rf"(?im)^(?:{_KIND}{number}[.):]?|{number}{_NO_AMOUNT}){_BODY}")
    found = [
        Quotation(text, hit.title, hit.id)
        for hit in hits
        if hit.kind == "text" and rest <= terms_of(f"{hit.source} {hit.title}")
        for text in opening.findall(hit.text)
    ]
    return found[0] if len(found) == 1 else None
