"""What Word's styles make of a paragraph and its runs."""

from dataclasses import dataclass, field
from typing import Any

from gfmrag.readers.office.elements import (
    Element,
    attribute,
    descendants,
    find,
    find_all,
    integer,
    is_on,
    name_of,
    value,
)
from gfmrag.readers.office.flow import SCRIPTS, Look, is_white

_MAX_ANCESTORS = 20
_TOGGLES = ("vanish", "strike")
_BEHIND = ("shd", "highlight", "textOutline", "textFill", "glow", "shadow")
_SPECK = 2
"""Type of so many half points cannot be read."""
_OF_PARAGRAPHS = {"outline": "outlineLvl", "list": "numPr/numId", "level": "numPr/ilvl"}


@dataclass(frozen=True, slots=True)
class Style:
    """`ids` and `names` are its own and then its ancestors', whose properties it includes."""

    ids: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    run: dict[str, Any] = field(default_factory=dict)
    paragraph: dict[str, int] = field(default_factory=dict)


class Styles:
    def __init__(self, root: Element) -> None:
        elements = find_all(root, "style")
        self._own = {attribute(each, "styleId"): _own(each) for each in elements}
        self._defaults = _of_run(find(root, "docDefaults/rPrDefault/rPr"))
        self.shading = {
            attribute(each, "styleId")
            for each in elements
            if find(each, "tblStylePr") is not None
            or any(map(is_shading, descendants(each, "shd")))
        }
        self._resolved: dict[str, Style] = {}
        usual = (
            e
            for e in elements
            if attribute(e, "type") == "paragraph" and is_on(attribute(e, "default"))
        )
        self._usual = attribute(next(usual, None), "styleId")

    def named(self, key: str) -> Style:
        if key not in self._resolved:
            style, at = Style(), key
            while at in self._own and at not in style.ids and len(style.ids) < _MAX_ANCESTORS:
                own, at = self._own[at]
                run, paragraph = own.run | style.run, own.paragraph | style.paragraph
                style = Style(style.ids + own.ids, style.names + own.names, run, paragraph)
            self._resolved[key] = style
        return self._resolved[key]

    def of_paragraph(self, properties: Element) -> Style:
        style = self.named(value(properties, "pStyle", self._usual))
        return Style(style.ids, style.names, style.run, style.paragraph | _of_paragraph(properties))

    def look(self, properties: Element, paragraph: Style) -> Look:
        own = _of_run(properties)
        character = self.named(own.get("rStyle", "")).run if "rStyle" in own else {}
        # Set by both a paragraph's style and a run's, these are off.
        both = {name: False for name in _TOGGLES if paragraph.run.get(name) and character.get(name)}
        run: dict[str, Any] = self._defaults | paragraph.run | character | both | own
        return Look(
            SCRIPTS.get(run.get("vertAlign", ""), ""),
            run.get("font", ""),
            run.get("position", 0) / 2,
            run.get("vanish", False) or 0 < run.get("sz", 0) <= _SPECK,
            run.get("strike", False) or run.get("dstrike", False),
            run.get("color", False),
            any(run.get(name) for name in _BEHIND),
        )


def _own(element: Element) -> tuple[Style, str]:
    """Return what a style says itself, and the style that it is based on."""
    run, paragraph = _of_run(find(element, "rPr")), _of_paragraph(find(element, "pPr"))
    name = value(element, "name")[:100].lower()
    return Style((attribute(element, "styleId"),), (name,), run, paragraph), value(
        element, "basedOn"
    )


def _of_paragraph(properties: Element) -> dict[str, int]:
    given = {name: value(properties, path) for name, path in _OF_PARAGRAPHS.items()}
    if (shading := find(properties, "shd")) is not None:
        given["shaded"] = str(int(is_shading(shading)))
    return {name: integer(text) for name, text in given.items() if text}


def is_shading(shading: Element) -> bool:
    fill = attribute(shading, "fill", "auto")
    return attribute(shading, "val", "nil") not in ("clear", "nil") or not (
        fill == "auto" or is_white(fill)
    )


def _of_run(properties: Element) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for each in () if properties is None else properties:
        name = name_of(each)
        if name in (*_TOGGLES, "dstrike"):
            found[name] = is_on(attribute(each, "val", "1"))
        elif name in ("vertAlign", "rStyle"):
            found[name] = attribute(each, "val")
        elif name == "color":
            found[name] = is_white(attribute(each, "val"))
        elif name in _BEHIND:
            found[name] = name != "shd" or is_shading(each)
        elif name in ("position", "sz"):
            found[name] = integer(attribute(each, "val"))
        elif name == "rFonts":
            fonts = (attribute(each, kind) for kind in ("asciiTheme", "ascii", "hAnsi"))
            found |= {"font": font[:100]} if (font := next(filter(None, fonts), "")) else {}
    return found
