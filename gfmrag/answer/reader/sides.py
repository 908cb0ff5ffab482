"""Split a comparison into a question about each of its sides."""

from dataclasses import dataclass

import regex

from gfmrag.answer.reader.asked import Asked
from gfmrag.retrieve.paths.step_writer import balanced
from gfmrag.text.names import Run, capitalised_runs, value_runs
from gfmrag.text.words import split_words

_ALONE = frozenset(("or", "vs", "versus"))
"""These join two sides with nothing else to show it, if they stand close to both."""
_JOINS = _ALONE | {"and", "than", "with", "to"}
_COMPARES = regex.compile(r"\b(?:compar\w+|both|same|differ\w*)\b", regex.IGNORECASE)
_GAP = 3
_CHOICE = regex.compile(
    r"(?i)(?:wh(?:ich|at) (?:\w+ ){0,3}?|who )"
    r"((?:is|was|are|were|has|had|have|came|whose|\w+ed)\b[^,]*?)\s*[,:]\s*"
    r"(.+?),? or (.+?)\s*\??\s*"
)
"""What is said, and of which two things, in "Which pier was built first, Orin or Kell?"."""
_HAS_MORE = regex.compile(r"(?:has|had|have) (more|fewer) (.+)")
_OWNED = regex.compile(
    r"(?:(?:has|had) (?:the|an?)|whose) (\w+) (?:(?:who|that) )?(?:(?:is|was) )?(.+)"
)
_SAME = regex.compile(r"\b(?:(?:have|has|share|of) )?the same (\w+)")
_AUXILIARY = regex.compile(r"(?i)^(?:(?:is|was|are|were|do|does|did|which|who|what|both|how) )+")
_OPENERS = {
    word: opener
    for opener, words in {
        "When was": "older younger newer earlier later first recently recent",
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


@dataclass(frozen=True, slots=True)
class Comparison:
    """Two things, a question about each, and the `word` that compares them, if that is known."""

    names: tuple[str, str]
    sides: tuple[str, str]
    word: str
    is_yes_or_no: bool


def sides_of(asked: Asked) -> list[str]:
    """Return a question about each of two things that are compared, or nothing."""
    return list(found.sides) if (found := comparison_in(asked)) else []


def comparison_in(asked: Asked) -> Comparison | None:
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
        first, names = without(at, right[1]), (_name(asked, left), _name(asked, right))
        if join == "than":
            sides = first, first.replace(*names, 1)
        elif at - left[1] > _GAP or not (join in _ALONE or _COMPARES.search(text)):
            continue
        elif join == "or" and (choice := _CHOICE.fullmatch(text)):
            names, is_person = (choice[2], choice[3]), words[0].folded == "who"
            sides = _about(names[0], choice[1], is_person), _about(names[1], choice[1], is_person)
        else:
            sides = first, without(left[0], at + 1)
        is_closed = asked.parsed.intent.yes_or_no and join != "or"
        word = "same" if is_closed and _SAME.search(sides[0]) else _comparing(sides[0], names[0])
        plain = _plainly(sides[0], names[0]), _plainly(sides[1], names[1])
        return Comparison(
            names, plain, word * (join in ("or", "than") or word == "same"), is_closed
        )
    return None


def _name(asked: Asked, run: Run) -> str:
    return balanced(asked.parsed.spelling(*run))


def _about(name: str, said: str, is_person: bool) -> str:
    """Make a name the subject of what a choice says, as in "has more rooms"."""
    if count := _HAS_MORE.fullmatch(said):
        return f"{name} has how many {count[2]} {count[1]}?"
    if owned := _OWNED.fullmatch(said):
        name, said, is_person = (
            f"the {owned[1]} of {name}",
            owned[2],
            owned[1].endswith(("er", "or")),
        )
    said = regex.sub(r"^(?:is|was|are|were) ", "", said)
    return f"{name} {'born ' * (is_person and said in ('older', 'younger'))}{said}?"


def _comparing(side: str, name: str) -> str:
    """Return the last word outside the name that compares."""
    words = split_words(side.replace(name, "", 1))
    return next((w.folded for w in reversed(words) if w.folded in _OPENERS and w.lower), "")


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


def _plainly(side: str, name: str) -> str:
    """Turn "Is the pier older?" into "When was the pier?"."""
    rest = _AUXILIARY.sub("", side)
    if same := _SAME.search(rest):
        side = f"What {same[1]} is {rest[: same.start()]}{rest[same.end() :]}"
    elif word := _comparing(side, name):
        before, _, after = rest.rpartition(word)
        is_count = " has how many " in side
        before = before if is_count else f"{_OPENERS[word]} {before.removesuffix('more ')}"
        side = before + after
    return regex.sub(r" (?=[?,.])", "", " ".join(side.split()))
