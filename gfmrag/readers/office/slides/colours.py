"""What lies behind the text of a slide."""

from collections.abc import Sequence

from gfmrag.readers.office.drawing.text import colour_of
from gfmrag.readers.office.elements import Element, attribute, find, find_all, name_of
from gfmrag.readers.office.package import Part

_FIRST_FILL = "1001"
"""The first of a theme's backgrounds."""


def background(parts: Sequence[Part], theme: Element) -> frozenset[str]:
    """Return the names of a slide's colour, if it has just one. Its master is the last part."""
    own = next((bg for part in parts for bg in find_all(part.root, "cSld/bg")), None)
    colour = "BG1" if own is None else colour_of(find(own, "bgPr"))
    if attribute(find(own, "bgRef"), "idx") == _FIRST_FILL:
        fill = find(theme, "themeElements/fmtScheme/bgFillStyleLst/*")
        named = find(own, "bgRef/*")
        if find(fill, "schemeClr") is not None and named is not None and not len(named):
            colour = attribute(named, "val").upper()
    if not colour or any(find(p.root, "clrMapOvr/overrideClrMapping") is not None for p in parts):
        return frozenset()
    slot = attribute(find(parts[-1].root, "clrMap"), colour.lower())
    scheme = find_all(theme, "themeElements/clrScheme/*")
    value = next((find(each, "*") for each in scheme if name_of(each) == slot), None)
    return frozenset(
        {colour, (attribute(value, "lastClr") or attribute(value, "val")).upper()} - {""}
    )


def is_painted(shape: Element) -> bool:
    if name_of(shape) != "sp":
        return name_of(shape) != "cxnSp"
    fills = [name for each in find_all(shape, "spPr/*") if (name := name_of(each)).endswith("Fill")]
    return fills != ["noFill"] if fills else find(shape, "style") is not None
