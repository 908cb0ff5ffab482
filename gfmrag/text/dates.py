"""Find a date in a text. Forms that can be read in two ways, such as 01/02/2024, are not dates."""

from contextlib import suppress
from datetime import date

import regex

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_YEAR = r"(?P<year>(?:1[5-9]|2[01])\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_FORMS = (
    rf"{_YEAR}(?P<gap>[-/._])(?P<month>\d\d)(?P=gap)(?P<day>\d\d)",
    rf"{_YEAR}年(?P<month>\d\d?)月(?P<day>\d\d?)",
    rf"(?P<day>\d\d)\.(?P<month>\d\d)\.{_YEAR}",
    rf"{_DAY}(?: of)?[ /-]{_MONTH},?[ /-]{_YEAR}",
    rf"{_MONTH} (?:{_DAY},? )?{_YEAR}",
)
_DATE = regex.compile(rf"(?i)(?<![\p{{Latin}}\d])(?:{'|'.join(_FORMS)})(?!\d)")


def find_date(text: str) -> str:
    """Return the first date as YYYY-MM-DD, or as YYYY-MM if it names no day; or else ""."""
    for found in _DATE.finditer(text):
        written = found["month"].lower()
        with suppress(ValueError):
            month = int(written) if written.isdecimal() else _MONTHS.index(written[:3]) + 1
            day = date(int(found["year"]), month, int(found["day"] or 1))
            return day.isoformat()[: 10 if found["day"] else 7]
    return ""
