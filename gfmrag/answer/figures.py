"""Compare the numbers of two texts, whether in digits or English words, and their currencies."""

from collections.abc import Iterator
from dataclasses import dataclass

import regex

from gfmrag.text.words import ORDINALS, TENS, UNDER_TWENTY

_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SUFFIXES = {"k": 10**3, "m": 10**6, "bn": 10**9}
_CURRENCIES = {"pound": "£", "gbp": "£", "dollar": "$", "usd": "$", "euro": "€", "eur": "€"}
SPELT = ORDINALS | UNDER_TWENTY | TENS | _SCALES

_SCALE, _CURRENCY = "|".join(_SCALES), "|".join(_CURRENCIES)
_UNDER_100 = (
    rf"(?:{'|'.join(TENS)})(?:[- ](?:{'|'.join(UNDER_TWENTY)})\b)?|{'|'.join(UNDER_TWENTY)}"
)
_FIGURE = regex.compile(
    rf"""(?ix)(?:(?P<currency>\p{{Sc}}|\b(?:gbp|usd|eur))\ ?)?
    (?:(?P<digits>\d{{1,3}}(?:,\d{{3}})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?)
       (?:\ ?(?P<scale>{_SCALE}|k|m|bn)\b)?
      |\b(?P<words>(?:{_UNDER_100}|{_SCALE})\b
       (?:[- ](?:{_SCALE})\b|(?<={_SCALE})(?:\ and)?[- ](?:{_UNDER_100})\b)*))
    (?:\ ?(?P<currency>\p{{Sc}}|(?:{_CURRENCY})s?\b)(?!\ ?\d))?"""
)
_WORD = regex.compile(r"\p{L}+")


@dataclass(frozen=True, slots=True)
class _Figure:
    """One like "2 million" has two `values`, since a table may have the scale in its header."""

    written: str
    values: frozenset[float]
    currency: str
    with_currency: str


def unknown_figures(said: str, known: str) -> list[str]:
    """Return the figures that are said and not known, or are known only in another currency."""
    currencies: dict[float, set[str]] = {}
    for figure in _figures(known):
        for value in figure.values:
            currencies.setdefault(value, set()).update(figure.currency)
    for word in ORDINALS.keys() & _WORD.findall(known.casefold()):
        currencies.setdefault(ORDINALS[word], set())
    unknown = []
    for figure in _figures(said):
        found = [currencies[value] for value in figure.values if value in currencies]
        if not found and figure.written.casefold() != "one":  # as in "one of them"
            unknown.append(figure.written)
        elif figure.currency and any(found) and not any(figure.currency in own for own in found):
            unknown.append(figure.with_currency)
    return list(dict.fromkeys(unknown))


def _figures(text: str) -> Iterator[_Figure]:
    for found in _FIGURE.finditer(text):
        if found["digits"]:
            value = float(found["digits"].replace(",", ""))
            scale = (_SCALES | _SUFFIXES).get((found["scale"] or "").casefold(), 1)
            values = frozenset((value, round(value * scale, 6)))
        else:
            values = frozenset((_spelt(found["words"]),))
        currency = (found["currency"] or "").casefold()
        currency = _CURRENCIES.get(currency.removesuffix("s"), currency)
        yield _Figure(found["digits"] or found["words"], values, currency, found[0])


def _spelt(words: str) -> float:
    total = group = 0
    for word in _WORD.findall(words.casefold()):
        if word not in _SCALES:
            group += SPELT.get(word, 0)
        elif _SCALES[word] < 1000:
            group = (group or 1) * _SCALES[word]
        else:
            total, group = total + (group or 1) * _SCALES[word], 0
    return total + group
