"""Compare a document's metadata with a filter's values, as text, numbers or dates."""

import operator
from collections.abc import Collection, Sequence
from decimal import Decimal

import regex

from gfmrag.text.dates import find_date

_ORDERS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_NUMBER = regex.compile(r"\p{Sc}?([-+]?(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?)(?<=\d) ?[%\p{Sc}]?")
_DATE = regex.compile(r"\d{4}(?:-\d\d){0,2}")


def holds(own: Collection[str], sign: str, values: Sequence[str]) -> bool:
    """A document that lacks the key passes only "!="."""
    if sign in _ORDERS:
        return any(_is_ordered(each, sign, values[0]) for each in own)
    return any(value in own for value in values) == (sign == "=")


def _is_ordered(text: str, sign: str, bound: str) -> bool:
    """Dates are compared as far as both go, so all of May is <= 2024-05."""
    if _DATE.fullmatch(bound) and (date := text if _DATE.fullmatch(text) else find_date(text)):
        size = min(len(date), len(bound))
        return bool(_ORDERS[sign](date[:size], bound[:size]))
    one, other = (_NUMBER.fullmatch(each.strip()) for each in (text, bound))
    return bool(
        one and other and _ORDERS[sign](Decimal(one[1].replace(",", "")), Decimal(other[1]))
    )
