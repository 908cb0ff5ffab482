"""Compare a document's metadata with a filter's values, as text, numbers or dates."""

import operator
from decimal import Decimal

import regex

from gfmrag.text.dates import find_date

_ORDERS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_NUMBER = regex.compile(r"\p{Sc}?([-+]?(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?)(?<=\d) ?[%\p{Sc}]?")
ISO_DATE = regex.compile(r"\d{4}(?:-\d\d){0,2}")
_TIME = regex.compile(r"(?i)(?<=^\d{4}-\d\d-\d\d)[t ]\d\d:.*")
_WHOLE = regex.compile(r"0|-?[1-9]\d*")


def holds(key: str, stated: str, sign: str, values: list[str]) -> bool:
    """Tell whether what metadata state for a key meets a condition, which is "=" or an order."""
    own = [stated.casefold()]
    if key == "date" and (date := find_date(own[0])):  # it may be written as "5 March 2024"
        own.append(date)
    if sign in _ORDERS:
        return any(_is_ordered(each, sign, values[0]) for each in own)
    return any(_is_equal(each, value) for each in own for value in values)


def _is_equal(text: str, value: str) -> bool:
    """2024-05 is any time in that May, and 1200 is $1,200.00. But 1.1 is not 1.10, nor 7 007."""
    if text == value:
        return True
    if ISO_DATE.fullmatch(value) and ISO_DATE.fullmatch(date := _TIME.sub("", text)):
        return date.startswith(value)
    number = _NUMBER.fullmatch(text) if _WHOLE.fullmatch(value) else None
    return bool(number and regex.sub(r",|\.0+$", "", number[1]) == value)


def _is_ordered(text: str, sign: str, bound: str) -> bool:
    """Dates are compared as far as both go, so all of May is <= 2024-05."""
    if ISO_DATE.fullmatch(bound) and (
        date := text if ISO_DATE.fullmatch(text) else find_date(text)
    ):
        size = min(len(date), len(bound))
        return bool(_ORDERS[sign](date[:size], bound[:size]))
    one, other = (_NUMBER.fullmatch(each.strip()) for each in (text, bound))
    return bool(
        one and other and _ORDERS[sign](Decimal(one[1].replace(",", "")), Decimal(other[1]))
    )
