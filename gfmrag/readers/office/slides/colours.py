"""What lies behind the text of a slide, and the colours of its shapes."""

from collections.abc import Sequence

from PIL import ImageColor

from gfmrag.readers.office.drawing.text import colour_of
from gfmrag.readers.office.elements import Element, attribute, find, find_all, integer, name_of
from gfmrag.readers.office.package import Part

Colour = tuple[int, ...]
GREY = (128, 128, 128)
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


def fill_of(properties: Element, style: Element, master: Part, theme: Element) -> Colour | None:
    """A gradient has its first colour. `style` gives one from the theme, for want of a fill."""
    own = (find(properties, path) for path in ("solidFill/*", "gradFill/gsLst/gs/*"))
    styled = None if attribute(style, "idx") == "0" else find(style, "*")
    colour = next((each for each in (*own, styled) if each is not None), None)
    if colour is None or find(properties, "noFill") is not None:
        return None
    is_themed = name_of(colour) == "schemeClr"
    base = themed(attribute(colour, "val"), master, theme) if is_themed else _rgb(colour)
    kept = integer(attribute(find(colour, "lumMod"), "val"), 100_000) / 1e5
    added = integer(attribute(find(colour, "lumOff"), "val")) / 1e5
    return tuple(min(max(round(part * kept + 255 * added), 0), 255) for part in base)


def themed(name: str, master: Part, theme: Element) -> Colour:
    slot = attribute(find(master.root, "clrMap"), name, name) or "dk1"
    return _rgb(find(theme, f"themeElements/clrScheme/{slot}/*"))


def _rgb(colour: Element) -> Colour:
    name = attribute(colour, "lastClr") or attribute(colour, "val")
    try:
        return ImageColor.getrgb(name if name.lower() in ImageColor.colormap else f"#{name}")[:3]
    except ValueError:
        return GREY
