"""Read a column's cells as numbers, dates or times, to compare and add as people expect."""

from collections import Counter
from collections.abc import Mapping, Sequence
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
_BLANK = regex.compile(r"(?i)(?:\p{Sc} *(?=-))?[-–—−?.]*|n/?a|null|nan")
_PLACEHOLDER = regex.compile(r"(?i)tb[acd]|unknown|pending|none|missing|not \w+|#[\w/]+[!?]?")
_OWED = regex.compile(
    r"""(?P<before>\p{Lu}{0,3}\p{Sc}|USD|EUR|GBP|CHF|JPY)?\ ?
    \((?P<amount>[^()]+)\)(?P<after>\ ?[\p{Sc}%])?
    |(?P<amount>(?=.*(?:[.,]\d|\p{Sc}))[^-−]*[\d\p{Sc}])[-−](?P<after>\ ?\p{Sc})?""",
    regex.VERBOSE,
)
"""A minus follows only what is plainly an amount: "2019-" is a span of years."""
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
    r"(?:[T ](?P<time>\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?))?"
)
IN_FIGURES = regex.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b")
_SHORT_YEAR = regex.compile(
    r"""(?:\d\d?/\d\d?/|\d\d([-.])\d\d\1|\d\d?[-/\ ]\p{L}{3,9}[-/\ ]|\p{L}{3,9}\ \d\d?,\ )
    (?P<year>\d\d)(?=$|\ )""",
    regex.VERBOSE,
)
"""1.2.10 is a version, and 3-1-10 a team's record."""
_FIRST_OF_LAST_CENTURY = 50
_TIME = regex.compile(r"(?i)(\d{1,4})((?::[0-5]\d){1,2}(?:\.\d+)?)(?: ?([ap])\.?m\.?)?")
_QUANTITY = regex.compile(
    r"""(?ix)\W*(?:\p{L}{0,3}\p{Sc}\ ?|(?:about|approx\.?|c\.|over|under|usd|eur|gbp)\ ?)?\d
    |(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|q(?=\d))\p{L}*\W*\d
    |(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?
    |(?:sept?|nov|dec)(?:ember)?|oct(?:ober)?|\p{L}{3,6}day)$"""
)
_YEAR_FIRST = regex.compile(r"[12]\d{3}(?:$|[-–/](?:\d\d|$)|[- ]?[QHW]\d)")
_DIGITS = regex.compile(r"\d+")
_LONGEST_VALUE = 60


@dataclass(frozen=True, slots=True)
class Typed:
    """A column's values. A cell that is blank, or not of the column's kind, is None.

    Attributes:
        unit: the currency or unit that its numbers were written with.
        is_guess: its dates, such as 01/02/2024, were read month first with nothing to confirm it.
        day_first: how its dates in figures were read, or None if it has none.
        doubt: a cell that could be read in another way, and how it was read.
    """

    kind: Literal["number", "date", "time", "text"]
    values: tuple[Value, ...]
    unit: str = ""
    is_guess: bool = False
    day_first: bool | None = None
    decimal_comma: bool = False
    doubt: str = ""

    @property
    def width(self) -> int:
        return max((len(str(value)) for value in self.values if value is not None), default=0)

    @property
    def sorts_truly(self) -> bool:
        """Names and codes of one width sort as text. "500 g", "1 July" and "Week 9" do not."""
        texts = {str(value) for value in self.values if value} if self.kind == "text" else set()
        if all(map(_YEAR_FIRST.match, texts)):
            return True
        shapes = {_DIGITS.sub("0", text) for text in texts}
        if len(shapes) == 1 and min(shapes).count("0") == 1:
            return len(set(map(len, texts))) == 1
        return sum(bool(_QUANTITY.match(text)) for text in texts) < max(len(texts) / 3, 2)


def typed(cells: Sequence[str], has_decimal_commas: bool = False) -> Typed:
    """Choose one reading for the whole column: "1.200" beside "3,50" is twelve hundred.

    `has_decimal_commas` says that the table has such figures in some column.
    """
    texts = ["" if is_blank(cell) else " ".join(cell.split()) for cell in cells]
    counts = Counter(text for text in texts if text and not _PLACEHOLDER.fullmatch(text))

    def is_most(read: Mapping[str, object]) -> bool:
        return sum(counts[text] for text in read) >= max(_LEAST_SHARE * counts.total(), 1)

    day_first, is_guess = _date_order(list(counts))
    if is_most(
        dates := {text: day for text in counts if (day := read_date(text, bool(day_first)))}
    ):
        short = (f"{text} was read as {dates[text]}" for text in dates if _SHORT_YEAR.match(text))
        days = tuple(map(dates.get, texts))
        return Typed("date", days, is_guess=is_guess, day_first=day_first, doubt=next(short, ""))

    times = {text: time for text in counts if (time := read_time(text))}
    if is_most(times) and len({time.count(":") for time in times.values()}) == 1:
        digits = max(time.index(":") for time in times.values())
        return Typed("time", tuple(read_time(text, digits) or None for text in texts))

    figures, decimal_comma, doubt = _best_figures(list(counts), has_decimal_commas)
    units = {unit for _, unit in figures.values() if unit}
    if len({unit.casefold().removesuffix("s") for unit in units}) <= 1 and is_most(figures):
        values = tuple(figures[text][0] if text in figures else None for text in texts)
        unit = max(units, default="")
        return Typed("number", values, unit, decimal_comma=decimal_comma, doubt=doubt)
    return Typed("text", tuple(cell.strip() or None for cell in cells))


def is_blank(cell: str) -> bool:
    return bool(_BLANK.fullmatch(cell.strip()))


def read_figure(text: str, decimal_comma: bool = False) -> tuple[int | float, str] | None:
    """Return the number and its unit: "$3.5m" is (3500000, "$"), and "(12%)" is (-12, "%").

    Codes are not numbers: those with a leading zero, and those too long to hold exactly.
    """
    if len(text) > _LONGEST_VALUE:
        return None
    owed = _OWED.fullmatch(text)
    bare = "".join(filter(None, owed.group("before", "amount", "after"))) if owed else text
    found = _FIGURE.fullmatch(_REMARK.sub("", bare))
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
    if word.upper() in ("CR", "DR"):
        return None  # which of them is negative depends on whose account it is
    power = (_POWERS | _MONEY_POWERS if currency else _POWERS).get(word.casefold(), 0)
    number = Decimal(f"{whole}.{fraction}0{found['power'] or ''}").scaleb(power)
    number = -number if owed or found["sign"] not in (None, "+") else number
    is_whole = number == int(number) and abs(number) < 10**_MOST_DIGITS
    unit = f"{currency} {rest if power else unit}".strip()
    return int(number) if is_whole else float(number), unit


def read_date(text: str, day_first: bool = False) -> str:
    """Return YYYY-MM-DD or YYYY-MM, with any time of day, if that is all that the text is."""
    if short := _SHORT_YEAR.match(text):
        century = 19 if int(short["year"]) >= _FIRST_OF_LAST_CENTURY else 20
        text = f"{text[: short.start('year')]}{century}{text[short.start('year') :]}"
    found = len(text) <= _LONGEST_VALUE and _DATE_ALONE.fullmatch(_REMARK.sub("", text))
    if not found:
        return ""
    if (parts := IN_FIGURES.fullmatch(found["date"])) and len(parts[4]) == 4:
        month, day = (parts[3], parts[1]) if day_first else (parts[1], parts[3])
        try:
            written = date(int(parts[4]), int(month), int(day)).isoformat()
        except ValueError:
            return ""
    else:
        written = find_date(found["date"])
        if sum(word.isalpha() and word != "of" for word in found["date"].split()) > 1:
            return ""  # such as "Sold March 2020"
    return f"{written} {read_time(found['time'] or '')}".strip() if written else ""


def read_time(text: str, digits: int = 2) -> str:
    """Return a duration or a time of day so that it sorts: "9:30" is 09:30, and "1:05 pm" 13:05."""
    if not (found := _TIME.fullmatch(text)):
        return ""
    first = int(found[1]) % 12 + 12 * (found[3] in "pP") if found[3] else int(found[1])
    return f"{first:0{digits}}{found[2]}"


def _best_figures(
    texts: Sequence[str], has_decimal_commas: bool
) -> tuple[dict[str, tuple[int | float, str]], bool, str]:
    """Return the figures, whether their commas are decimal, and any doubt about that."""
    point, comma = _figures(texts, decimal_comma=False), _figures(texts, decimal_comma=True)
    differing = [text for text in point if text in comma and point[text] != comma[text]]
    if len(point) != len(comma) or not differing:
        return max(point, comma, key=len), len(comma) > len(point), ""
    if "." not in (first := differing[0]):
        return point, False, f"{first} was read as {point[first][0]}" * has_decimal_commas
    # Whoever writes 1.2 as 1.200 also writes 350 as 350.000.
    whole = [abs(comma[text][0]) for text in comma if comma[text] == point.get(text)]
    is_padded = any(comma[text][0] % 10 == 0 for text in differing)
    is_grouped = has_decimal_commas or (is_padded and 0 < max(whole, default=0) < 1000)
    figures = comma if is_grouped else point
    reading = "thousands" if is_grouped else "a decimal fraction"
    return figures, is_grouped, f"the point in {first} was read as marking {reading}"


def _figures(texts: Sequence[str], decimal_comma: bool) -> dict[str, tuple[int | float, str]]:
    return {text: figure for text in texts if (figure := read_figure(text, decimal_comma))}


def _date_order(texts: Sequence[str]) -> tuple[bool | None, bool]:
    """Tell whether dates in figures, if any, have the day first, and whether that is a guess."""
    if not (dates := [found for text in texts if (found := IN_FIGURES.match(text))]):
        return None, False
    if any(int(each[1]) > 12 or each[2] == "." for each in dates):
        return True, False
    return False, all(int(each[3]) <= 12 for each in dates)
