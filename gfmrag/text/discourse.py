"""What a sentence leans on: an earlier one, or who is speaking."""

from collections.abc import Callable, Sequence

import regex

LIST_ITEM = regex.compile(r"(?:[-*•]|\d+[.)])(?:\s|$)")
FIRST_PERSON = regex.compile(r"\b(?:I|[Mm][ey]|mine|[Ww]e|[Oo]ur|us)\b")
SECOND_PERSON = regex.compile(r"\b[Yy]our?s?\b")
_LEANS_BACK = regex.compile(
    r"\W*(?:[^,.]{0,30}, )?(?:\w+ )?(?:it|its|he|his|she|her|they|their|this|these|those|both)\b"
    r"|\W*that\b",
    regex.IGNORECASE,
)
_TIME = r"[\[(]?[\d:./ ,-]{3,22}(?:[AaPp][Mm])?[\])]?"
_SPEAKER = regex.compile(
    rf"^(?:{_TIME}[ –-]*)?\**(\p{{Lu}}[\p{{L}}.'’-]*+(?: \p{{Lu}}[\p{{L}}.'’-]*+){{0,2}})"
    rf"(?: {_TIME}| \([^()\n]{{1,30}}\))?\**[:：]\** +(?=\S)",
    regex.MULTILINE,
)


def leans_back(sentence: str) -> bool:
    """Tell whether it opens with a word that stands for something said before."""
    return bool(_LEANS_BACK.match(sentence))


def is_lead_in(sentence: str) -> bool:
    return sentence.rstrip("* ").endswith((":", "："))


def speakers(
    title: str, text: str, spans: Sequence[tuple[int, int]], before: Callable[[], str]
) -> list[tuple[str, int]]:
    """Return each sentence's speaker, or "", and the number of its turn.

    A conversation has lines such as "Ada: I agree". `before` gives the text that this one goes on
    from, in case it starts inside a turn.
    """
    turns = list(_SPEAKER.finditer(text, 0, spans[-1][1] if spans else 0))
    is_named = len(turns) > 1 or any(turn[1] in title for turn in turns)
    if not (is_named and (FIRST_PERSON.search(text) or SECOND_PERSON.search(text))):
        return [("", 0)] * len(spans)
    names = [turn[1] for turn in turns]
    earlier = _SPEAKER.findall(before())[-1:] if turns[0].start() > spans[0][0] else []
    numbers = [sum(turn.start() < end for turn in turns) for _, end in spans]
    return [(names[number - 1] if number else "".join(earlier), number) for number in numbers]
