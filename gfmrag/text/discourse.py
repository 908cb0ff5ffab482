"""What a sentence leans on: an earlier one, or who is speaking."""

from collections.abc import Callable, Sequence

import regex

LIST_ITEM = regex.compile(r"(?:[-*•]|\d+[.)])(?:\s|$)")
FIRST_PERSON = regex.compile(r"\b(?:I|[Mm][ey]|mine|[Ww]e|[Oo]ur|us)\b")
SECOND_PERSON = regex.compile(r"\b[Yy]our?s?\b")
_OPENING = r"\W*(?:[^,.]{0,30}, )?(?:\w+ )?"
_PERSONAL = regex.compile(rf"{_OPENING}(?:he|his|she|her)\b", regex.IGNORECASE)
_IMPERSONAL = regex.compile(
    rf"{_OPENING}(?:it|its|they|their|this|these|those|both)\b|\W*that\b", regex.IGNORECASE
)
_TIME = r"[\[(]?[\d:./ ,-]{3,22}(?:[AaPp][Mm])?[\])]?"
_TURN = regex.compile(
    rf"^(?:{_TIME}[ –-]*)?\**(?!(?i:note|warning|caution|important|tip|example|step|nb)s?\b)"
    r"(\p{Lu}[\p{L}.'’-]*+(?: \p{Lu}[\p{L}.'’-]*+){0,2})"
    rf"(?: {_TIME}| \([^()\n]{{1,30}}\))?\**[:：]\** +(\S.*)",
    regex.MULTILINE,
)


def is_personal(sentence: str) -> bool:
    """Tell whether it opens with "he" or "she"."""
    return bool(_PERSONAL.match(sentence))


def leans_back(sentence: str) -> bool:
    """Tell whether it opens with a word that stands for something said before."""
    return is_personal(sentence) or bool(_IMPERSONAL.match(sentence))


def is_lead_in(sentence: str) -> bool:
    return sentence.rstrip("* ").endswith((":", "："))


def speakers(
    title: str, text: str, spans: Sequence[tuple[int, int]], before: Callable[[], str]
) -> list[tuple[str, int]]:
    """Return each sentence's speaker, or "", and the number of its turn.

    A conversation has lines such as "Ada: I agree". `before` gives the text that this one goes on
    from, in case it starts inside a turn, which is then number 0.
    """
    if not (spans and _is_spoken(text)):
        return [("", 0)] * len(spans)
    turns = list(_TURN.finditer(text, 0, spans[-1][1]))
    earlier = list(_TURN.finditer(before()))
    spoken = [turn[1] for turn in (*earlier, *turns) if _is_spoken(turn[2])]
    if len(spoken) < 2 and not any(name in title for name in spoken):
        return [("", 0)] * len(spans)
    names = [earlier[-1][1] if earlier else "", *(turn[1] for turn in turns)]
    numbers = [sum(turn.start() < end for turn in turns) for _, end in spans]
    return [(names[number], number) for number in numbers]


def _is_spoken(text: str) -> bool:
    return bool(FIRST_PERSON.search(text) or SECOND_PERSON.search(text) or "?" in text)


def turns(text: str) -> list[tuple[int, str]]:
    """Return where each turn of a conversation starts, with its speaker; none for other text."""
    found = list(_TURN.finditer(text))
    spoken = [turn[1] for turn in found if _is_spoken(turn[2])]
    names = set(spoken) if len(spoken) > 1 else ()
    return [(turn.start(), turn[1]) for turn in found if turn[1] in names]
