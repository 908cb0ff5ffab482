"""The lists that a Word file defines, and how far each has come."""

from collections import defaultdict
from dataclasses import dataclass, replace

from gfmrag.readers.office.counters import MAX_LEVELS, Count, Level, bullet
from gfmrag.readers.office.elements import (
    Element,
    attribute,
    find,
    find_all,
    integer,
    switch,
    value,
)
from gfmrag.readers.office.word.styles import Style, Styles


@dataclass(slots=True)
class _List:
    """Lists with one `definition` count on from each other, but for the `restarts` not yet used."""

    definition: str
    levels: dict[int, Level]
    styles: dict[str, int]
    restarts: dict[int, int]


class Numbering:
    def __init__(self, root: Element, styles: Styles) -> None:
        self._counts: dict[str, Count] = defaultdict(Count)
        numbers = {integer(attribute(each, "numId")): each for each in find_all(root, "num")}
        keys = {number: value(each, "abstractNumId") for number, each in numbers.items()}
        defined, linked = {}, {}
        for each in find_all(root, "abstractNum"):
            key = attribute(each, "abstractNumId")
            defined[key] = _defined(key, find_all(each, "lvl"))
            if style := value(each, "numStyleLink"):
                linked[key] = keys.get(styles.named(style).paragraph.get("list", 0), key)
        self._lists = {
            number: _overridden(definition, numbers[number])
            for number, key in keys.items()
            if number and (definition := defined.get(linked.get(key, key)))
        }

    def next(self, paragraph: Style) -> str:
        if not (own := self._lists.get(paragraph.paragraph.get("list", 0))):
            return ""
        by_style = next((own.styles[key] for key in paragraph.ids if key in own.styles), 0)
        at = paragraph.paragraph.get("level", by_style)
        return self._counts[own.definition].next(own.levels, at, own.restarts.pop(at, None))


def _defined(key: str, elements: list[Element]) -> _List:
    placed = {integer(attribute(each, "ilvl")): each for each in elements[:MAX_LEVELS]}
    styles = {value(each, "pStyle"): at for at, each in placed.items()}
    return _List(key, {at: _level(each) for at, each in placed.items()}, styles, {})


def _overridden(definition: _List, number: Element) -> _List:
    own = replace(definition, levels=dict(definition.levels), restarts={})
    for override in find_all(number, "lvlOverride")[:MAX_LEVELS]:
        at = integer(attribute(override, "ilvl"))
        if (level := find(override, "lvl")) is not None:
            own.levels[at] = _level(level)
        if (start := value(override, "startOverride")) and at in own.levels:
            own.restarts[at] = integer(start)
            own.levels[at] = replace(own.levels[at], start=integer(start))
    return own


def _level(element: Element) -> Level:
    pattern, kind = value(element, "lvlText"), value(element, "numFmt", "decimal")
    if kind == "bullet":
        return bullet(pattern, attribute(find(element, "rPr/rFonts"), "ascii"))
    start, restart = (
        integer(value(element, "start")),
        integer(value(element, "lvlRestart"), MAX_LEVELS),
    )
    return Level(pattern, kind, start, restart, switch(element, "isLgl"))
