"""Write as plain text what formatting alone says, so that no figure changes."""

from itertools import groupby
from operator import itemgetter

import regex

HIDDEN, STRUCK = "hidden text", "struck-out text"

_UNMARKED = regex.compile(r"(?i)\s*(?:st|nd|rd|th|e|er|re|ème|o|a|tm|[®™©°*†‡]*)\s*")
_ONE_TERM = regex.compile(r"[-−–+]?(?:\p{L}+|\p{N}+)[+−-]?|[-−+]|[\[(][^\[\]()]*[\])]")
_SYMBOL = {
    0x20: " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾"
    "αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼",
    0xA0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…||↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑",
}
_SYMBOLS = {first + n: each for first, row in _SYMBOL.items() for n, each in enumerate(row)}
_WINGDINGS = {0x6F: "☐", 0xA8: "☐", 0x78: "☒", 0xFD: "☒", 0xFE: "☑", 0xFC: "✓", 0xFB: "✗"}
_WINGDINGS |= {0xDF: "←", 0xE0: "→", 0xE8: "→"}
_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl"}
_ROMAN |= {10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}
_MAX_NUMERAL = 1_000
_PRIVATE = 0xF000
"""Symbol fonts keep their characters at their own codes, or this much higher."""


def superscript(text: str, before: str = "") -> str:
    """Write 10⁶ as 10^6. The endings of ordinals and marks such as ® need no sign."""
    is_variable = text.strip() in ("e", "o", "a") and not before[-1:].isdecimal()
    return text if _UNMARKED.fullmatch(text) and not is_variable else _marked("^", text)


def subscript(text: str, before: str) -> str:
    """Write H₂O as H2O, as people type it, but 101₂ as 101_2."""
    return _marked("_", text) if before[-1:].isdecimal() and text.strip() else text


def fraction(numerator: str, denominator: str, before: str = "") -> str:
    """Write ¾ as 3/4, and after a digit with a space, as in 1 3/4."""
    return " " * before[-1:].isdecimal() + f"{grouped(numerator)}/{grouped(denominator)}"


def grouped(text: str) -> str:
    return text.strip() if _ONE_TERM.fullmatch(text.strip()) else f"({text.strip()})"


class Runs:
    """Gathers a paragraph from runs of text, each plain or with the style "super" or "sub"."""

    def __init__(self) -> None:
        self._runs: list[tuple[str, str]] = []

    def add(self, text: str, style: str = "") -> None:
        if text:
            self._runs.append((text, style))

    def skip(self) -> None:
        """Note that something was left out here, so that its neighbours do not make one figure."""
        self._runs.append(("", "skipped"))

    def mark(self) -> int:
        return len(self._runs)

    @property
    def last(self) -> str:
        return self._runs[-1][0][-1:] if self._runs else ""

    @property
    def text(self) -> str:
        return self.since(0)

    def since(self, mark: int) -> str:
        parts, is_apart = [""], False
        for text, style in _with_fractions(self._runs[mark:]):
            before = parts[-1][-1:]
            if style in ("super", "sub") and text.strip():
                text = (superscript if style == "super" else subscript)(text, before)
            elif (is_apart or style == "fraction") and before.isalnum() and text[:1].isdecimal():
                text = f" {text}"
            parts += [text] * bool(text)
            is_apart = style != ""
        return "".join(parts)


def _with_fractions(runs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Join the runs of one style. A raised number, a slash and a lowered one are a fraction."""
    joined: list[tuple[str, str]] = []
    for style, group in groupby(runs, itemgetter(1)):
        joined.append(("".join(text for text, _ in group), style))
        match joined[-3:]:
            case [(top, "super"), ("/" | "⁄", ""), (bottom, "sub")] if (top + bottom).isdecimal():
                joined[-3:] = [(f"{top}/{bottom}", "fraction")]
    return joined


def list_number(number: int, kind: str) -> str:
    """Write an item's number in one of Word's formats, such as "lowerRoman"."""
    written = f"{number:02}" if kind == "decimalZero" else str(number)
    if kind.endswith("Letter") and 0 < number < _MAX_NUMERAL:
        written = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif kind.endswith("Roman") and 0 < number < _MAX_NUMERAL:
        written = ""
        for value, letters in _ROMAN.items():
            count, number = divmod(number, value)
            written += letters * count
    return written.upper() if kind.startswith("upper") else written


def in_font(text: str, font: str) -> str:
    """Return the characters that a symbol font draws. In Symbol, "m" is "µ"."""
    name = font.lower()
    if regex.fullmatch(r"(?:\w{6}\+)?symbol(?:mt|ps\w*)?(?:[,-].*)?", name):
        return "".join(each if each.isspace() else _SYMBOLS.get(_code(each), each) for each in text)
    if regex.search("wingdings|webdings", name):
        known = _WINGDINGS if regex.search(r"wingdings(?![ -]?[23])", name) else {}
        return "".join(known.get(_code(each), each if each.isspace() else "•") for each in text)
    return text


def _code(character: str) -> int:
    return ord(character) - _PRIVATE * (_PRIVATE <= ord(character) < _PRIVATE + 256)


def _marked(sign: str, text: str) -> str:
    return sign + grouped(text) + " " * text[-1:].isspace()
