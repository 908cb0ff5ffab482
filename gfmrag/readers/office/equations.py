"""Office's equations (OMML), written on one line."""

import unicodedata
from collections.abc import Callable

import regex

from gfmrag.readers.inline import fraction, grouped
from gfmrag.readers.office.elements import Element, find, find_all, name_of, switch, value

_PLAIN_LETTERS = regex.compile(r"[\U0001D400-\U0001D7FFℎ]")
_ONE_FACTOR = regex.compile(r"[\d.,]+|\p{L}+|[\[(][^\[\]()]*[\])]")
_ONE_BASE = regex.compile(r"[^-+−/^]+|[\[({|].*[\])}|]|.")


def equation(element: Element) -> str:
    return " ".join(_PLAIN_LETTERS.sub(_plain, _line(element)).split())


def _plain(found: regex.Match[str]) -> str:
    return unicodedata.normalize("NFKC", found[0])


def _line(element: Element) -> str:
    parts, is_open, last = [""], False, ""
    for child in () if element is None else element:
        name = name_of(child)
        if name.endswith("Pr") or name in ("del", "moveFrom") or _is_unseen(child):
            continue
        text = (child.text or "") if name == "t" else _WRITERS.get(name, _line)(child)
        if text:
            # Without a space, 1 and 3/4 would be 13/4, and x^2 and 3 would be x^23.
            meets = parts[-1][-1:].isalnum() and text[0].isalnum()
            is_apart = meets and (
                is_open or name in ("f", "func", "oMath") or _joins(parts[-1], text, name)
            )
            is_factor = last == "f" and text[0] in "√∛∜([π∑∫"
            parts.append(" " * (is_apart or is_factor) + text)
            is_open, last = name not in ("r", "t", "ins"), name
    return "".join(parts)


def _joins(before: str, text: str, name: str) -> bool:
    """Word keeps all but the last digit of a base outside it, if only that was selected."""
    return name not in ("r", "t", "ins", "sSup", "sSub") and (before[-1] + text[0]).isdecimal()


def _is_unseen(element: Element) -> bool:
    is_phantom = value(element, "phantPr/show") in ("0", "off", "false")
    return is_phantom or switch(element, "rPr/vanish") or switch(element, "rPr/strike")


def _part(element: Element, name: str) -> str:
    return _line(find(element, name)).strip()


def _limits(element: Element, low: str = "sub", high: str = "sup") -> str:
    limits = (("_", _part(element, low)), ("^", _part(element, high)))
    return "".join(sign + grouped(text) for sign, text in limits if text)


def _base(element: Element) -> str:
    base = _part(element, "e")
    return base if not base or _ONE_BASE.fullmatch(base) else f"({base})"


def _fraction(element: Element) -> str:
    above, below = _part(element, "num"), _part(element, "den")
    if value(element, "fPr/type") == "noBar":
        return f"{above}; {below}"
    return fraction(above, below)


def _root(element: Element) -> str:
    degree, under = _part(element, "deg"), _part(element, "e")
    under = under if _ONE_FACTOR.fullmatch(under) else f"({under})"
    sign = {"": "√", "2": "√", "3": "∛", "4": "∜"}.get(degree)
    return sign + under if sign else f"{under}^(1/{grouped(degree)})"


def _delimited(element: Element) -> str:
    inside = value(element, "dPr/sepChr", "|").join(map(_line, find_all(element, "e")))
    return value(element, "dPr/begChr", "(") + inside + value(element, "dPr/endChr", ")")


def _function(element: Element) -> str:
    argument = _part(element, "e")
    return _part(element, "fName") + " " * (not argument.startswith("(")) + argument


def _matrix(element: Element) -> str:
    return "; ".join(", ".join(map(_line, find_all(row, "e"))) for row in find_all(element, "mr"))


_WRITERS: dict[str, Callable[[Element], str]] = {
    **dict.fromkeys(("sSup", "sSub", "sSubSup"), lambda e: _base(e) + _limits(e)),
    "f": _fraction,
    "rad": _root,
    "d": _delimited,
    "func": _function,
    "m": _matrix,
    "sPre": lambda e: f" {_limits(e)} {_part(e, 'e')}",
    "nary": lambda e: f"{value(e, 'naryPr/chr', '∫')}{_limits(e)} {_part(e, 'e')}",
    "limLow": lambda e: _base(e) + _limits(e, low="lim"),
    "limUpp": lambda e: _base(e) + _limits(e, high="lim"),
    "acc": lambda e: _base(e) + value(e, "accPr/chr", "\u0302"),
    "bar": lambda e: _base(e) + ("\u0305" if value(e, "barPr/pos") == "top" else "\u0332"),
    "eqArr": lambda e: "; ".join(_line(row).replace("&", "") for row in find_all(e, "e")),
}
