"""Split a comparison into a question about each of its sides."""

import regex

from gfmrag.answer.reader.asked import Asked
from gfmrag.text.names import Run, capitalised_runs, value_runs
from gfmrag.text.words import split_words

_ALONE = frozenset(("or", "vs", "versus"))
"""These join two sides with nothing else to show it, if they stand close to both."""
_JOINS = _ALONE | {"and", "than", "with", "to"}
_COMPARES = regex.compile(r"\b(?:compar\w+|both|same|differ\w*)\b", regex.IGNORECASE)
_GAP = 3
_OPENERS = {
    word: opener
    for opener, words in {
        "When was": "older younger newer earlier later first",
        "How tall is": "taller",
        "How long is": "longer shorter",
        "How big is": "bigger larger smaller",
        "How wide is": "wider narrower",
        "How deep is": "deeper shallower",
        "How heavy is": "heavier lighter",
        "How fast is": "faster slower",
        "What is the price of": "cheaper dearer",
        "How much is": "more less fewer higher lower greater",
        "What is": "compare compared",
    }.items()
    for word in words.split()
}
"""How to ask, of one thing, for what a word compares."""


def sides_of(asked: Asked) -> list[str]:
    """Return a question about each of two things that are compared, or nothing."""
    text, words, runs = asked.parsed.text, asked.parsed.words, _things(asked)

    def without(first: int, stop: int) -> str:
        return text[: words[first].start] + text[words[stop - 1].end :]

    for at in reversed(range(len(words))):
        if (join := words[at].folded) not in _JOINS or any(a <= at < b for a, b in runs):
            continue
        left = max((run for run in runs if run[1] <= at), default=None)
        right = min((run for run in runs if run[0] > at), default=None)
        if not (left and right and right[0] - at <= _GAP):
            continue
        first = without(at, right[1])
        if join == "than":
            one, other = (asked.parsed.spelling(*run) for run in (left, right))
            return [_plainly(first), _plainly(first.replace(one, other, 1))]
        if at - left[1] <= _GAP and (join in _ALONE or _COMPARES.search(text)):
            return [_plainly(first), _plainly(without(left[0], at + 1))]
    return []


def _things(asked: Asked) -> list[Run]:
    """Return the question's names and values, whether or not the index knows them."""
    text, words, slots = asked.parsed.text, asked.parsed.words, asked.parsed.slots.tolist()
    runs = [(name.first, name.stop) for name in asked.names]
    rare = [(at, at + 1) for at, slot in enumerate(slots) if slot >= 0 and asked.is_name[slot]]
    for first, stop in (*capitalised_runs(text, words), *value_runs(text, words), *rare):
        first += first == 0  # the first word has a capital anyway
        if first < stop and not any(first < b and a < stop for a, b in runs):
            runs.append((first, stop))
    return runs


def _plainly(side: str) -> str:
    """Turn "Is the pier older?" into "When was the pier?"."""
    words = split_words(side)
    compares = next((w for w in words if w.folded in _OPENERS and (w.lower or not w.start)), None)
    if compares:
        start = next((w.start for w in words if w.term and w != compares), 0)
        rest = side[start : compares.start] + side[max(compares.end, start) :]
        side = f"{_OPENERS[compares.folded]} {rest}"
    return regex.sub(r" (?=[?,.])", "", " ".join(side.split()))
