"""Read the numbers by which a model cites its evidence."""

from collections.abc import Sequence

import regex

CITATION = regex.compile(r"[\[【]\^?([\d\s,;–-]{1,40})[\]】]")
_NUMBERS = regex.compile(r"(\d{1,4})(?:\s*[-–]\s*(\d{1,2}))?")


def read_citations(text: str, ids: Sequence[str], notes: list[str]) -> tuple[str, ...]:
    numbers = [
        number
        for inside in CITATION.findall(text)
        for first, last in _NUMBERS.findall(inside)
        for number in range(int(first), int(last or first) + 1)
    ]
    for number in numbers:
        if not 0 < number <= len(ids):
            notes.append(f"The answer cites [{number}], which is not among the evidence.")
    return tuple(dict.fromkeys(ids[number - 1] for number in numbers if 0 < number <= len(ids)))
