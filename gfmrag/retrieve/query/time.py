"""What a question says of time: a period, or that it asks for the present or an earlier state."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import regex

from gfmrag.graph.ragged import Array
from gfmrag.text.dates import find_date

_LATEST = regex.compile(
    r"(?i)\b(?:latest|newest|current(?:ly)?|now|nowadays|today|these days|most recent(?:ly)?"
    r"|still|at present|at the moment|up.to.date|in the end|final(?:ly)?)\b"
)
_EARLIER = regex.compile(
    r"(?i)\b(?:original(?:ly)?|initial(?:ly)?|earli(?:er|est)|previous(?:ly)?|former(?:ly)?"
    r"|(?<!how )old(?:er|est)?|used to|superseded|replaced|(?<=\bat )first"
    r"|first(?= (?:version|plan|decision|choice|\w+ed)\b|\W*$)"
    r"|before(?= (?:we|that|this|it|the (?:change|move|switch))\b|\W*$))\b"
)
_YEAR = regex.compile(
    r"(?i)(?<!(?<![qh])\d|[#$£€]|\b(?:port|room|number|error|code) )(?:19|20)\d\d(?!\d)"
    r"|(?<=\bfy ?'?)\d\d(?!\d)"
)
_DAYS_BEFORE, _DAYS_AFTER = 5, 12
"""People write of a thing a little after it, more than before."""


@dataclass(frozen=True, slots=True)
class Time:
    """`period` is the first and the last day that the question names, as ordinals."""

    period: tuple[int, int] | None
    latest: bool
    earlier: bool

    def closeness(self, days: Array) -> Array:
        """Return 1 for a day in the period, falling to 0 outside it."""
        if not self.period:
            return np.zeros(len(days))
        early, late = (self.period[0] - days) / _DAYS_BEFORE, (days - self.period[1]) / _DAYS_AFTER
        return np.asarray(np.exp(-np.maximum(early, late).clip(0, 50)))


def read_time(text: str) -> Time:
    earlier = bool(_EARLIER.search(text))
    return Time(_period(text), bool(_LATEST.search(text)) and not earlier, earlier)


def named_years(text: str) -> list[int]:
    return [int(f"20{year}"[-4:]) for year in _YEAR.findall(text)]


def _period(text: str) -> tuple[int, int] | None:
    if found := find_date(text):
        first = date.fromisoformat(f"{found}-01"[:10]).toordinal()
        return first, first + 30 * (len(found) == len("YYYY-MM"))
    if not (years := named_years(text)):
        return None
    return date(min(years), 1, 1).toordinal(), date(max(years), 12, 31).toordinal()
