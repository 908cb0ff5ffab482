"""Split a comparison into a question about each of its sides."""

import regex

from gfmrag.answer.reader.asked import Asked
from gfmrag.text.names import Run, capitalised_runs, value_runs

_ALONE = frozenset(("or", "vs", "versus"))
"""These join two sides with nothing else to show it, if they stand close to both."""
_JOINS = _ALONE | {"and", "than", "with", "to"}
_COMPARES = regex.compile(r"\b(?:compar\w+|both|same|differ\w*)\b", regex.IGNORECASE)
_GAP = 3


def sides_of(asked: Asked) -> list[str]:
    """Return the question twice, each time without one of two things compared; or nothing."""
    text, words = asked.parsed.text, asked.parsed.words
    runs = [(name.first, name.stop) for name in asked.names]
    unknown = [*capitalised_runs(text, words), *value_runs(text, words)]
    for first, stop in unknown:
        first += first == 0  # the first word has a capital anyway
        if first < stop and not any(first < b and a < stop for a, b in runs):
            runs.append((first, stop))

    for at, slot in enumerate(asked.parsed.slots.tolist()):
        if slot >= 0 and asked.is_name[slot] and at and not any(a <= at < b for a, b in runs):
            runs.append((at, at + 1))

    def without(first: int, stop: int) -> str:
        return " ".join((text[: words[first].start] + text[words[stop - 1].end :]).split())

    for at in reversed(range(len(words))):
        if (join := words[at].folded) not in _JOINS or any(a <= at < b for a, b in runs):
            continue
        left = max((run for run in runs if run[1] <= at), default=None)
        right = min((run for run in runs if run[0] > at), default=None)
        if left and right and right[0] - at <= _GAP and _is_comparison(text, join, left, at):
            if join != "than":
                return [without(at, right[1]), without(left[0], at + 1)]
            first = without(at, right[1])
            one, other = (asked.parsed.spelling(*run) for run in (left, right))
            return [first, first.replace(one, other, 1)]
    return []


def _is_comparison(text: str, join: str, left: Run, at: int) -> bool:
    if join == "than":
        return True
    return at - left[1] <= _GAP and bool(join in _ALONE or _COMPARES.search(text))
