"""Read a column's cells as numbers or dates, so that they compare and add as people expect."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

import regex

from gfmrag.text.dates import find_date

Value = int | float | str | None

_LEAST_SHARE = 0.6
"""Of a column's filled cells, this share must be numbers, or dates, for it to be read as such."""
_MOST_DIGITS = 15
_BLANK = regex.compile(r"(?i)[-–—−?.]*|n/?a|null|nan")
_REMARK = regex.compile(r"(?<=\S)\s*(?:\([^()]*\)|\[[^\[\]]*\]|[*†‡]+)$")
_FIGURE = regex.compile(
    r"""[~≈]?(?P<sign>[-−–+])?\ ?(?P<currency>\p{Lu}{0,2}\p{Sc}|(?:USD|EUR|GBP|CHF|JPY)\b)?\ ?
    (?P<sign>[-−–])?(?P<digits>[.,]?[0-9](?:[0-9.,'’\ ]*[0-9])?)(?P<power>[eE][-+]?[0-9]{1,2})?
    (?:st|nd|rd|th|\.)?\ ?(?P<unit>[\p{L}\p{Sc}%°][\p{L}²³/.\ ]{0,19})?""",
    regex.VERBOSE,
)
_POINT = regex.compile(r"(?:[1-9]\d{0,2}(?:(?:,\d\d)*,\d{3}|[ '’]\d{3})+|[1-9]\d*|0)?(?:\.\d+)?")
_COMMA = regex.compile(r"(?:[1-9]\d{0,2}(?:[. '’]\d{3})+|[1-9]\d*|0)?(?:,\d+)?")
_CODE = regex.compile(r"\d+\p{Lu}")
_POWERS = {"thousand": 3, "million": 6, "billion": 9, "bn": 9, "trillion": 12}
_MONEY_POWERS = {"k": 3, "m": 6, "mn": 6, "b": 9}
"""Without a currency, "3 m" is a length."""
_DATE_ALONE = regex.compile(
    r"(?:\p{L}+day,? )?(?P<date>(?:(?:\d{1,4}(?:st|nd|rd|th|日)?|\p{L}{3,9}|of)[-/.,年月 ]*){2,4}?)"
    r"(?:[T ](?P<time>\d\d:\d\d(?::\d\d)?))?"
)
_IN_FIGURES = regex.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})")
_LONGEST_VALUE = 60


@dataclass(frozen=True, slots=True)
class Typed:
    """A column's values. A cell that is blank, or not of the column's kind, is None.

    Attributes:
        unit: the currency or unit that its numbers were written with.
        is_guess: its dates, such as 01/02/2024, were read month first with nothing to confirm it.
    """

    kind: Literal["number", "date", "text"]
    values: tuple[Value, ...]
    unit: str = ""
    is_guess: bool = False


def typed(cells: Sequence[str]) -> Typed:
    """Choose one reading for the whole column: "1.200" beside "3,50" is twelve hundred."""
    texts = ["" if is_blank(cell) else " ".join(cell.split()) for cell in cells]
    counts = Counter(filter(None, texts))
    least = max(_LEAST_SHARE * counts.total(), 1)

    day_first, is_guess = _date_order(list(counts))
    dates = {text: day for text in counts if (day := read_date(text, day_first))}
    if sum(counts[text] for text in dates) >= least:
        return Typed("date", tuple(map(dates.get, texts)), is_guess=is_guess)

    figures = _figures(list(counts), decimal_comma=False)
    if len(figures) < len(counts):
        figures = max(figures, _figures(list(counts), decimal_comma=True), key=len)
    units = {unit for _, unit in figures.values() if unit}
    is_one_unit = len({unit.casefold().removesuffix("s") for unit in units}) <= 1
    if is_one_unit and sum(counts[text] for text in figures) >= least:
        values = (figures[text][0] if text in figures else None for text in texts)
        return Typed("number", tuple(values), max(units, default=""))
    return Typed("text", tuple(cell.strip() or None for cell in cells))


def is_blank(cell: str) -> bool:
    return bool(_BLANK.fullmatch(cell.strip()))


def read_figure(text: str, decimal_comma: bool = False) -> tuple[int | float, str] | None:
    """Return the number and its unit: "$3.5m" is (3500000, "$"), and "(12%)" is (-12, "%").

    Codes are not numbers: those with a leading zero, and those too long to hold exactly.
    """
    if len(text) > _LONGEST_VALUE:
        return None
    is_owed = text.startswith("(") and text.endswith(")")
    found = _FIGURE.fullmatch(text[1:-1] if is_owed else _REMARK.sub("", text))
    if not found or not (_COMMA if decimal_comma else _POINT).fullmatch(found["digits"]):
        return None
    whole, _, fraction = found["digits"].partition("," if decimal_comma else ".")
    whole = "".join(filter(str.isdecimal, whole))
    if len(whole) > _MOST_DIGITS:
        return None
    currency, unit = found["currency"] or "", found["unit"] or ""
    word, _, rest = unit.partition(" ")
    if not currency and (_CODE.fullmatch(text) or find_date(f"{word} 2000")):
        return None  # seat 12A, or 1 July
    power = (_POWERS | _MONEY_POWERS if currency else _POWERS).get(word.casefold(), 0)
    number = Decimal(f"{whole}.{fraction}0{found['power'] or ''}").scaleb(power)
    number = -number if is_owed or found["sign"] not in (None, "+") else number
    is_whole = number == int(number) and abs(number) < 10**_MOST_DIGITS
    unit = f"{currency} {rest if power else unit}".strip()
    return int(number) if is_whole else float(number), unit


def read_date(text: str, day_first: bool = False) -> str:
    """Return YYYY-MM-DD or YYYY-MM, with any time of day, if that is all that the text is."""
    found = len(text) <= _LONGEST_VALUE and _DATE_ALONE.fullmatch(_REMARK.sub("", text))
    if not found:
        return ""
    if parts := _IN_FIGURES.fullmatch(found["date"]):
        month, day = (parts[3], parts[1]) if day_first else (parts[1], parts[3])
        try:
            written = date(int(parts[4]), int(month), int(day)).isoformat()
        except ValueError:
            return ""
    else:
        written = find_date(found["date"])
        if sum(word.isalpha() and word != "of" for word in found["date"].split()) > 1:
            return ""  # such as "Sold March 2020"
    return f"{written} {found['time']}" if written and found["time"] else written


def _figures(texts: Sequence[str], decimal_comma: bool) -> dict[str, tuple[int | float, str]]:
    return {text: figure for text in texts if (figure := read_figure(text, decimal_comma))}


def _date_order(texts: Sequence[str]) -> tuple[bool, bool]:
    """Tell whether dates in figures have the day first, and whether that is only a guess."""
    dates = [found for text in texts if (found := _IN_FIGURES.match(text))]
    if any(int(each[1]) > 12 or each[2] == "." for each in dates):
        return True, False
    return False, bool(dates) and all(int(each[3]) <= 12 for each in dates)
