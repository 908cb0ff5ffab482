"""Settle a comparison from what each side's quotation gives."""

from collections.abc import Sequence

import regex

from gfmrag.answer.reader.sides import Comparison
from gfmrag.text.dates import find_date
from gfmrag.text.words import split_words, terms_of

_EARLY = frozenset(("older", "earlier", "first"))
_LATE = frozenset(("younger", "newer", "later", "recently", "recent"))
_LESS = frozenset(
    (
        "shorter",
        "smaller",
        "narrower",
        "shallower",
        "lighter",
        "slower",
        "cheaper",
        "less",
        "fewer",
        "lower",
    )
)
_YEAR = regex.compile(r"(?<![\d.,])(?:1\d{3}|20\d\d)(?![\d]|[.,]\d)")
_AMOUNT = regex.compile(r"(\D*?)(\d{1,3}(?:,\d{3})+|\d+(?:\.\d+)?)(\D*)")
_INITIALS = regex.compile(r"\b(?:\p{Lu}\.?){2,5}\b")
_BEGINNING = regex.compile(r"(?i)born|birth|\bdob\b|found|built|open|establish|release|first|year")
_SPEED = regex.compile(
    r"(?i)\b(?:speed|mph|kph|knots?|(?:per|an?) (?:hour|minute|second)|\w*bps|\w*hz)\b|\w/[hs]\b"
)
_DURATION = regex.compile(r"(?i)\b(?:time|ms|(?:sec(?:ond)?|min(?:ute)?|hour|day|week|month)s?)\b")
_RANK = regex.compile(
    r"(?i)\b(?:rank(?:ed|ing)?|position|placed?|seed(?:ed)?)\b(?! (?:point|score))"
    r"|\d(?:st|nd|rd|th)\b"
)
_HEDGES = terms_of("about around approximately some roughly nearly")


def verdict(
    comparison: Comparison, values: Sequence[str], texts: Sequence[str], columns: str = ""
) -> str | None:
    """Return a side's name, or yes or no; or None if the values cannot safely be compared.

    `values` are the few words that answer for each side, `texts` the quotations, and `columns`
    the names of their columns, if they are cells.
    """
    if (word := comparison.word) == "same":
        return _sameness(values, texts)
    if word in ("older", "younger") and columns and not _BEGINNING.search(columns):
        return None
    first_is_less = _is_earlier(*values) if word in _EARLY | _LATE else _is_less(*values)
    if first_is_less is None or not word:
        return None
    said = f"{comparison.sides[0].replace(comparison.names[0], '', 1)} {columns} {values[0]}"
    if word in ("faster", "slower") and not _SPEED.search(said):
        if not _DURATION.search(said):
            return None
        first_is_less = not first_is_less
    first_is_less ^= word in ("higher", "lower") and bool(_RANK.search(said))
    first_wins = first_is_less == (word in _EARLY | _LESS)
    if comparison.is_yes_or_no:
        return "yes" if first_wins else "no"
    return comparison.names[not first_wins]


def _sameness(values: Sequence[str], texts: Sequence[str]) -> str | None:
    """A "French painter" is French, but West Virginia is not Virginia, and USA may be anything."""
    one, other = map(terms_of, values)
    if one <= other or other <= one:
        named = {word.term for each in values for word in split_words(each) if not word.lower}
        return None if named & (one ^ other) else "yes"
    is_unclear = one & terms_of(texts[1]) or other & terms_of(texts[0])
    return None if is_unclear or any(map(_INITIALS.search, values)) else "no"


def _is_earlier(one: str, other: str) -> bool | None:
    """Dates are compared as far as both go."""
    dates = [find_date(each) or next(iter(_YEAR.findall(each)), "") for each in (one, other)]
    first, second = (each[: min(map(len, dates))] for each in dates)
    return None if first == second else first < second


def _is_less(one: str, other: str) -> bool | None:
    """Amounts must be in the same unit."""
    first, second = (_AMOUNT.fullmatch(each) for each in (one, other))
    if not (first and second) or _unit(first) != _unit(second):
        return None
    low, high = (float(each[2].replace(",", "")) for each in (first, second))
    return None if low == high else (low < high) != first[1].endswith(("-", "−"))


def _unit(amount: "regex.Match[str]") -> tuple[frozenset[int], set[str]]:
    around = f"{amount[1]} {amount[3]}"
    return terms_of(around) - _HEDGES, set(regex.findall(r"[\p{Sc}%°−-]", around))
