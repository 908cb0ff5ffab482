"""The automatic numbers of clauses, headings and lists."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import regex

from gfmrag.readers.inline import in_font, list_number

MAX_LEVELS = 10
_MAX_LABEL = 100
_FIELD = regex.compile(r"%(10|[1-9])")
_TICKS = frozenset("☐☑☒✓✔✗✘")
_SERIES = {
    "cardinalText": "One Two Three Four Five Six Seven Eight Nine Ten Eleven Twelve Thirteen "
    "Fourteen Fifteen Sixteen Seventeen Eighteen Nineteen Twenty",
    "ordinalText": "First Second Third Fourth Fifth Sixth Seventh Eighth Ninth Tenth Eleventh "
    "Twelfth Thirteenth Fourteenth Fifteenth Sixteenth Seventeenth Eighteenth Nineteenth Twentieth",
    "russianLower": " ".join("абвгдежзиклмнопрстуфхцчшщыэюя"),
    "russianUpper": " ".join("АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЫЭЮЯ"),
    "decimalEnclosedCircle": " ".join(map(chr, range(ord("①"), ord("⑳") + 1))),
    "ideographTraditional": " ".join("甲乙丙丁戊己庚辛壬癸"),
    "chicago": "* † ‡ § ** †† ‡‡ §§",
}
_HAN = ("", *"一二三四五六七八九")


@dataclass(frozen=True, slots=True)
class Level:
    """One level of a list, as Word describes it.

    Attributes:
        pattern: in which %2 stands for the number at the second level.
        restart: it starts again after an item at one of the first so many levels.
        is_legal: whether all the numbers in its label are written in digits.
    """

    pattern: str = ""
    kind: str = "decimal"
    start: int = 1
    restart: int = MAX_LEVELS
    is_legal: bool = False


def bullet(character: str, font: str = "") -> Level:
    """A bullet says nothing, unless it is a tick or a box."""
    shown = in_font(character[:1], font)
    return Level(shown * (shown in _TICKS), "bullet")


@dataclass(slots=True)
class Count:
    """How far one list has come at each of its levels, which are counted from 0."""

    numbers: dict[int, int] = field(default_factory=dict)

    def next(self, levels: Mapping[int, Level], at: int, start: int | None = None) -> str:
        """Count an item, or give it the number `start`, and return its label."""
        if not (level := levels.get(at)):
            return ""
        for other, each in levels.items():
            if other < at:
                self.numbers.setdefault(other, each.start)
            elif other > at and at < each.restart:
                self.numbers.pop(other, None)
        self.numbers[at] = self.numbers.get(at, level.start - 1) + 1 if start is None else start

        def number(found: regex.Match[str]) -> str:
            own = levels.get(other := int(found[1]) - 1, Level())
            kind = "decimal" if level.is_legal and own.kind != "decimalZero" else own.kind
            return numeral(self.numbers.get(other, own.start), kind)

        return _FIELD.sub(number, level.pattern[:_MAX_LABEL])[:_MAX_LABEL].strip()


def numeral(number: int, kind: str) -> str:
    if kind in ("none", "bullet"):
        return ""
    if kind == "ordinal":
        endings = {} if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
        return f"{number}{endings.get(number % 10, 'th')}"
    if "Counting" in kind and not kind.startswith(("korean", "hindi", "thai")) and 0 < number < 100:
        tens, ones = divmod(number, 10)
        return _HAN[tens] * (tens > 1) + "十" * (tens > 0) + _HAN[ones]
    series = _SERIES.get(kind, "").split()
    return series[number - 1] if 0 < number <= len(series) else list_number(number, kind)
