"""Find names, values and the words that join them, by rule.

A run is (first, stop): a slice of the list of words that was passed in.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

import regex

from gfmrag.text.sentences import ABBREVIATION
from gfmrag.text.words import MAX_NAME_WORDS, Word

Run = tuple[int, int]

_PARTICLES = frozenset(
    "of the de la le von van da del della der den di du dos al el bin ibn zu y".split()  # noqa: SIM905
)
MONTHS = """january february march april may june july august september october november
    december""".split()  # noqa: SIM905
_MONTHS = frozenset(MONTHS)
_INSIDE_NAME = regex.compile(r"\s*|[-‐–'’.]|\s?['’][sS]?\s|\s?&\s?")
_AFTER_INITIAL = regex.compile(r"\s?\.\s")
_INITIAL = regex.compile(ABBREVIATION)
_INSIDE_VALUE = regex.compile(r"[\s.,:/-]|\s?,\s")
_QUOTED = regex.compile(
    r"""["“«„《「『]([^"“”«»„《》「」『』\n]{2,90})["”»“》」』]"""
    r"|([\p{Katakana}ー・]{3,})|(\p{Han}{1,5}(?:[·・•]\p{Han}{1,5})+)"
)
_QUALIFIER = regex.compile(r"\s*[(（][^()（）]*[)）]\s*$")


def _adjoins(text: str, left: Word, right: Word) -> bool:
    gap = text[left.end : right.start]
    if gap == " " or _INSIDE_NAME.fullmatch(gap):
        return True
    return bool(_AFTER_INITIAL.fullmatch(gap) and _INITIAL.fullmatch(text, left.start, left.end))


def capitalised_runs(text: str, words: Sequence[Word]) -> Iterator[Run]:
    """Yield runs such as "Ludwig van Beethoven", "J. R. Hale" and "Apollo 11"."""
    first = 0
    while first < len(words):
        stop = first + 1
        if words[first].capital and words[first].term:
            for at in range(first + 1, min(len(words), first + MAX_NAME_WORDS)):
                word = words[at]
                if not _adjoins(text, words[at - 1], word):
                    break
                if word.capital or (at == stop and word.folded.isdigit() and len(word.folded) < 4):
                    stop = at + 1
                elif word.folded not in _PARTICLES:
                    break
            if any(w.folded not in _MONTHS and not w.folded.isdigit() for w in words[first:stop]):
                yield first, stop
        first = stop


def marked_runs(text: str, words: Sequence[Word]) -> Iterator[Run]:
    """Yield names that are marked otherwise than by capitals: by quotes, katakana or name dots."""
    if not words:
        return
    for match in _QUOTED.finditer(text, max(words[0].start - 2, 0), words[-1].end + 2):
        start, end = match.span(match.lastindex or 0)
        inside = [at for at, word in enumerate(words) if start <= word.start < end]
        if 0 < len(inside) <= MAX_NAME_WORDS and not words[inside[0]].lower:
            yield inside[0], inside[-1] + 1


def value_runs(text: str, words: Sequence[Word]) -> Iterator[Run]:
    """Yield dates and numbers, such as "20 March 851" and "47,850"."""
    first = 0
    while first < len(words):
        stop = first
        while (
            stop < len(words)
            and (words[stop].folded[:1].isdigit() or words[stop].folded in _MONTHS)
            and (
                stop == first
                or _INSIDE_VALUE.fullmatch(text, words[stop - 1].end, words[stop].start)
            )
        ):
            stop += 1
        if any(word.folded[:1].isdigit() for word in words[first:stop]):
            yield first, stop
        first = max(stop, first + 1)


def phrase_runs(text: str, words: Sequence[Word]) -> Iterator[Run]:
    """Yield the runs of words between stop words and punctuation, such as "red iron lantern"."""
    breaks = 0
    marks = []
    for at, word in enumerate(words):
        breaks += not word.term or (at > 0 and not _adjoins(text, words[at - 1], word))
        marks.append(breaks if word.term else None)
    for mark, group in groupby(range(len(words)), marks.__getitem__):
        members = list(group)
        if mark is not None and len(members) <= MAX_NAME_WORDS:
            yield members[0], members[-1] + 1


def is_value(words: Sequence[Word]) -> bool:
    """Tell a date or a number, perhaps with a unit, from a name."""
    return not any(
        len(word.folded) > 0 and word.folded[0].isalpha() and word.folded not in _MONTHS
        for word in words
        if not (word.lower and words[0].folded[:1].isdigit())
    )


def abbreviates(short: Word, words: Sequence[Word]) -> bool:
    """Tell whether `short` is made of the initials of `words`, as NBA is."""
    return len(short.folded) > 1 and short.folded in (
        "".join(word.folded[:1] for word in words if word.capital),
        "".join(word.folded[:1] for word in words),
    )


def without_qualifier(title: str) -> str:
    """Drop a closing bracket, as in "Mask (film)"."""
    return _QUALIFIER.sub("", title) or title
