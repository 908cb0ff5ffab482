"""Cut a format code into its sections, and choose the one for a value."""

import math
import operator
from collections.abc import Callable
from datetime import date, datetime, time
from functools import lru_cache
from typing import NamedTuple

import regex

from gfmrag.readers.number_formats.dates import date_writer, is_date, serial
from gfmrag.readers.number_formats.digits import Token, general, number_writer

_ISO, _WHOLE, _CENTS = "yyyy-mm-dd", "#,##0;(#,##0)", "#,##0.00;(#,##0.00)"
BUILT_IN = {
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00"},
    **{12: "# ?/?", 13: "# ??/??", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM"},
    **{19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: f"{_ISO} h:mm", 45: "mm:ss"},
    **{46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0", 49: "@"},
    **dict.fromkeys((37, 38, 41), _WHOLE),
    **dict.fromkeys((5, 6, 42), _WHOLE.replace("#,", "$#,")),
    **dict.fromkeys((39, 40, 43), _CENTS),
    **dict.fromkeys((7, 8, 44), _CENTS.replace("#,", "$#,")),
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 59)), _ISO),
    **dict.fromkeys(range(32, 36), "h:mm:ss"),
}
"""The codes that a file gives by number alone. Excel writes out any currency but the dollar."""

_STAMPS = (f"{_ISO} h:mm:ss", "YYYY-MM-DD HH:MM:SS")
"""What Python's writers give to every date, with a time or without."""
_MAX_CODE = 255
"""Excel's own limit."""
_TOKEN = regex.compile(
    r'(?is)"[^"]*"?|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|(?<=[0#?.])e[-+]|y+|m+|d+|h+|s+|.'
)
_CONDITION = regex.compile(r"\[([<>=]{1,2})\s*(-?\d+(?:\.\d+)?)\]")
_ELAPSED = regex.compile(r"(?i)\[(?:h+|m+|s+)\]")
_ENGLISH = regex.compile(r"(?i)(?:[\da-f]*09|en\b.*)?")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARISONS |= {"=": operator.eq, "<>": operator.ne}


class _Section(NamedTuple):
    tokens: list[Token]
    condition: tuple[str, float] | None
    write: Callable[[float], str]
    is_date: bool
    is_text: bool


def displayed(value: object, format_code: str, since_1904: bool = False) -> str:
    """Write a value as Excel does in English, without the spaces that align it.

    A date whose format is ambiguous, or depends on the locale, is written as YYYY-MM-DD.
    """
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value).upper()
    if isinstance(value, (date, time)):
        if not _sections(format_code)[0].is_date:
            has_time = isinstance(value, datetime) and value.time() != time()
            format_code = "hh:mm:ss" if isinstance(value, time) else _ISO + " hh:mm:ss" * has_time
        value, since_1904 = serial(value), False
    if not isinstance(value, (int, float)):
        return _text(str(value), _sections(format_code))
    if format_code == "General" or not math.isfinite(value):
        return general(value)
    if format_code in _STAMPS and value % 1 == 0:
        format_code = _ISO
    section, is_signed = _choose(value, _sections(format_code))
    if not section:
        return general(value)
    if section.is_date:
        is_elapsed = any(token.code.startswith("[") for token in section.tokens)
        if not is_elapsed and value >= 0:
            return section.write(value + 1462 * since_1904)
        if not is_elapsed and any(token.code[:1] in ("y", "d") for token in section.tokens):
            return general(value)
    text = section.write(abs(value))
    return f"-{text}" if value < 0 and is_signed and text != section.write(0) else text


def _text(text: str, sections: list[_Section]) -> str:
    tokens = sections[-1].tokens
    marks = sum(token.code == "@" for token in tokens)
    if marks > 1 or not (marks or len(sections) == 4):
        return text
    return "".join(text if token.code == "@" else token.text for token in tokens).strip()


def _choose(value: float, sections: list[_Section]) -> tuple[_Section | None, bool]:
    """Also tell whether a minus is to be added: a section for negatives alone has its own."""
    if value > 0 and not (sections[0].condition or sections[0].is_text):
        return sections[0], True
    numeric = [each for each in sections[:3] if not each.is_text]
    usual = [(">=" if len(numeric) < 3 else ">", 0.0), ("<", 0.0)]
    for at, section in enumerate(numeric):
        is_last = at == len(numeric) - 1
        if is_last and not section.condition:
            is_for_negatives = at == 1 and numeric[0].condition in (None, (">=", 0), (">", 0))
            return section, not is_for_negatives
        sign, bound = section.condition or usual[at]
        if _COMPARISONS[sign](value, bound):
            return section, not (sign in ("<", "<=", "=") and bound <= 0)
    return None, True


@lru_cache(maxsize=1_024)
def _sections(code: str) -> list[_Section]:
    parts: list[list[str]] = [[]]
    for piece in _TOKEN.findall(code if 0 < len(code) <= _MAX_CODE else "General"):
        if piece == ";":
            parts.append([])
        else:
            parts[-1].append(piece)
    return [*map(_section, parts[:4])]


def _section(pieces: list[str]) -> _Section:
    tokens, condition, is_local = [], None, False
    for piece in pieces:
        if (found := _CONDITION.fullmatch(piece)) and found[1] in _COMPARISONS:
            condition = found[1], float(found[2])
        elif piece.startswith("[$"):
            symbol, _, locale = piece[2:-1].partition("-")
            tokens.append(Token("", symbol))
            is_local = not _ENGLISH.fullmatch(locale)
        elif piece[0] in '"\\':
            tokens.append(Token("", piece.strip('"') if piece[0] == '"' else piece[1:]))
        elif piece[0] in "_*":
            tokens.append(Token("", " " * (piece[0] == "_")))
        elif piece[0] != "[" or _ELAPSED.fullmatch(piece):
            tokens.append(Token(piece.lower(), piece))
    if condition and not tokens:
        tokens = [Token("general", "")]
    dated = is_date(tokens)
    write = date_writer(tokens, is_local) if dated else number_writer(tokens)
    is_text = any(token.code == "@" for token in tokens)
    return _Section(tokens, condition, lambda v: " ".join(write(v).split()), dated, is_text)
