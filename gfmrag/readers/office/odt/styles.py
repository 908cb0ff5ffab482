"""What OpenDocument's styles make of a run, a paragraph and a list."""

from dataclasses import dataclass, field, replace

import regex

from gfmrag.readers.office.counters import MAX_LEVELS, Level, bullet
from gfmrag.readers.office.elements import (
    Element,
    attribute,
    descendants,
    find,
    find_all,
    integer,
    name_of,
)
from gfmrag.readers.office.flow import Look

_MAX_ANCESTORS = 20
_KINDS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman", "": "none"}
_KINDS["01, 02, 03, ..."] = "decimalZero"
_OF_TEXT: tuple[str, ...] = ("text-position", "display", "font-name", "font-family")
_OF_TEXT += ("text-line-through-style", "text-line-through-type")
_OF_STYLE = ("list-style-name", "default-outline-level", "master-page-name")
OUTLINE = "Outline"


@dataclass(frozen=True, slots=True)
class Style:
    """`names` are its own and then its ancestors', whose properties it includes."""

    names: tuple[str, ...] = ()
    properties: dict[str, str] = field(default_factory=dict)


class Styles:
    """The named styles, and the automatic ones of one part: the body's, or the headers'."""

    def __init__(self, named: Element, part: Element) -> None:
        defined = [*find_all(named, "styles/*"), *find_all(part, "automatic-styles/*")]
        faces = descendants(find(part, "font-face-decls"), "font-face")
        self._fonts = {attribute(f, "name"): attribute(f, "font-family") for f in faces}
        self._own = {
            (attribute(each, "family"), attribute(each, "name")): _own(each)
            for each in defined
            if name_of(each) == "style"
        }
        self.lists = {
            OUTLINE if name_of(each) == "outline-style" else attribute(each, "name"): _levels(each)
            for each in defined
            if name_of(each) in ("list-style", "outline-style")
        }

    def of(self, element: Element, family: str) -> Style:
        style, key = Style(), attribute(element, "style-name")
        while (family, key) in self._own and len(style.names) < _MAX_ANCESTORS:
            own, key = self._own[family, key]
            style = Style(style.names + own.names, own.properties | style.properties)
        return style if style.names else Style((key.lower(),))

    def look(self, style: Style, look: Look) -> Look:
        """Return the look of what has a style, inside something with another look."""
        own = style.properties
        if position := own.get("text-position"):
            look = replace(look, script=_script(position.split()[0] if position.strip() else ""))
        if line := own.get("text-line-through-style") or own.get("text-line-through-type"):
            look = replace(look, is_struck=line != "none")
        if display := own.get("display"):
            look = replace(look, is_hidden=display == "none")
        if font := own.get("font-name") or own.get("font-family"):
            look = replace(look, font=(self._fonts.get(font) or font)[:100].strip("'\""))
        return look


def _script(position: str) -> str:
    if position in ("super", "sub"):
        return position
    share = regex.match(r"(-?)[1-9]\d", position)  # a shift of under a tenth only aligns letters
    return "" if not share else "sub" if share[1] else "super"


def _own(element: Element) -> tuple[Style, str]:
    text = find(element, "text-properties")
    found = {name: attribute(text, name, "\0") for name in _OF_TEXT}
    found |= {name: attribute(element, name, "\0") for name in _OF_STYLE}
    name = attribute(element, "name")[:100].replace("_20_", " ").lower()
    style = Style((name,), {key: each for key, each in found.items() if each != "\0"})
    return style, attribute(element, "parent-style-name")


def numbering_kind(element: Element, usual: str = "1") -> str:
    return _KINDS.get(attribute(element, "num-format", usual), "decimal")


def _levels(style: Element) -> dict[int, Level]:
    return {
        (at := min(max(integer(attribute(each, "level")), 1), MAX_LEVELS)) - 1: _level(each, at)
        for each in style
    }


def _level(element: Element, number: int) -> Level:
    if name_of(element).endswith(("bullet", "image")):
        font = attribute(find(element, "text-properties"), "font-name")
        return bullet(attribute(element, "bullet-char"), font)
    kind, shown = numbering_kind(element, ""), max(integer(attribute(element, "display-levels")), 1)
    numbers = ".".join(f"%{n}" for n in range(max(number - shown, 0) + 1, number + 1))
    pattern = (
        attribute(element, "num-prefix")
        + numbers * (kind != "none")
        + attribute(element, "num-suffix")
    )
    if stated := attribute(element, "num-list-format"):
        pattern = regex.sub(r"(%\d+)%", r"\1", stated)
    start = integer(attribute(element, "start-value"), 1)
    return Level(pattern, kind, start, is_legal=attribute(element, "is-legal") == "true")
