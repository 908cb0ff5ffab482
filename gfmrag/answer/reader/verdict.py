"""Settle a comparison from what each side's quotation gives."""

from collections.abc import Sequence

import regex

from gfmrag.answer.reader.sides import Comparison
from gfmrag.text.dates import find_date
from gfmrag.text.words import terms_of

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
_HEDGES = terms_of("about around approximately some roughly nearly")


def verdict(comparison: Comparison, values: Sequence[str], texts: Sequence[str]) -> str | None:
    """Return a side's name, or yes or no; or None if the values cannot safely be compared.

    `values` are the few words that answer for each side, and `texts` the quotations.
    """
    if comparison.word == "same":
        one, other = map(terms_of, values)
        if one <= other or other <= one:
            return "yes"
        return None if one & terms_of(texts[1]) or other & terms_of(texts[0]) else "no"
    is_time = comparison.word in _EARLY | _LATE
    first_is_less = _is_earlier(*values) if is_time else _is_less(*values)
    if first_is_less is None or not comparison.word:
        return None
    first_wins = first_is_less == (comparison.word in _EARLY | _LESS)
    if comparison.is_yes_or_no:
        return "yes" if first_wins else "no"
    return comparison.names[not first_wins]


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
    return None if low == high else low < high


def _unit(amount: "regex.Match[str]") -> tuple[frozenset[int], set[str]]:
    around = f"{amount[1]} {amount[3]}"
    return terms_of(around) - _HEDGES, set(regex.findall(r"[\p{Sc}%°−-]", around))
