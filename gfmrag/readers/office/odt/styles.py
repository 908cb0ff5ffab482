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
from gfmrag.readers.office.opendocument import is_fill, restyled, text_properties

_MAX_ANCESTORS = 20
_KINDS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman", "": "none"}
_KINDS["01, 02, 03, ..."] = "decimalZero"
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
        self.is_on_white = _is_white_paper(named, part)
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
        look = restyled(look, style.properties)
        font = self._fonts.get(look.font)
        return replace(look, font=font[:100].strip("'\"")) if font else look


def _own(element: Element) -> tuple[Style, str]:
    found = text_properties(find(element, "text-properties"))
    if _is_filled(find(element, "paragraph-properties"), find(element, "graphic-properties")):
        found["filled"] = "true"
    found |= {name: attribute(element, name, "\0") for name in _OF_STYLE}
    name = attribute(element, "name")[:100].replace("_20_", " ").lower()
    style = Style((name,), {key: each for key, each in found.items() if each != "\0"})
    return style, attribute(element, "parent-style-name")


def _is_filled(*properties: Element) -> bool:
    return any(
        is_fill(attribute(each, "background-color"))
        or attribute(each, "fill", "none") != "none"
        or attribute(find(each, "background-image"), "href")
        for each in properties
    )


def _is_white_paper(*roots: Element) -> bool:
    """Whether no page or section is coloured, and no drawing floats where text could lie on it."""
    areas = ("page-layout", "drawing-page", "section", "header-footer")
    return not any(
        _is_filled(*descendants(root, *(f"{area}-properties" for area in areas)))
        or any(
            attribute(each, "anchor-type", "as-char") != "as-char"
            for part in (find(root, "body"), find(root, "master-styles"))
            for each in descendants(part, "*")
        )
        for root in roots
    )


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
