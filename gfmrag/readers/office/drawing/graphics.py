"""The pictures, charts and SmartArt that Word and PowerPoint draw alike."""

from collections import defaultdict
from collections.abc import Iterator

from gfmrag.readers.blocks import Block, Paragraph
from gfmrag.readers.office.drawing.charts import UNREADABLE_CHARTS, chart_blocks
from gfmrag.readers.office.drawing.text import paragraphs
from gfmrag.readers.office.elements import Element, descendants, find, find_all, integer, name_of
from gfmrag.readers.office.flow import LINKED_PICTURES, OBJECTS, figure
from gfmrag.readers.office.package import Part

_UNREAD = dict.fromkeys(("oleObj", "OLEObject", "objectEmbed", "control", "model3d"), OBJECTS)
_UNREAD |= dict.fromkeys(("videoFile", "audioFile", "wavAudioFile"), "embedded sound and video")
_UNREAD["contentPart"] = "handwriting"
GRAPHICS = frozenset(("blip", "imagedata", "chart", "relIds", *_UNREAD))


def graphic(part: Part, element: Element, described: str = "") -> list[Block]:
    """Read an element that is one of the `GRAPHICS`."""
    name, source = name_of(element), part.archive.source
    if name in _UNREAD:
        source.omit(_UNREAD[name])
        return []
    target = part.referred(element, {"blip": "embed", "relIds": "dm"}.get(name, "id"))
    if name in ("blip", "imagedata"):
        if not target and part.relationship(element, "link" if name == "blip" else "id"):
            source.omit(LINKED_PICTURES)
        return figure(part.archive.picture(target.name) if target else None, described)
    if not target:
        source.omit(UNREADABLE_CHARTS if name == "chart" else "SmartArt that has no saved text")
    if not target or not part.archive.take(target.name):
        return []
    return chart_blocks(target) if name == "chart" else _smart_art(target)


def lines(blocks: Iterator[Block]) -> list[Block]:
    """Join the paragraphs of one shape, which are mostly too short to stand alone."""
    own = [block for block in blocks if isinstance(block, Paragraph)]
    links = tuple(link for block in own for link in block.links)
    return [Paragraph("\n".join(block.text for block in own), links=links)] if own else []


def _smart_art(part: Part) -> list[Block]:
    blocks = lines(b for point in _outline(part.root) for b in paragraphs(part, find(point, "t")))
    return [*blocks, *(b for each in descendants(part.root, "blip") for b in graphic(part, each))]


def _outline(model: Element) -> Iterator[Element]:
    """Yield the points as they are drawn: each before those under it."""
    points = {point.get("modelId"): point for point in find_all(model, "ptLst/pt")}
    under: dict[str, list[str]] = defaultdict(list)
    for link in sorted(find_all(model, "cxnLst/cxn"), key=lambda c: integer(c.get("srcOrd", ""))):
        if link.get("type", "parOf") == "parOf":
            own = (link.get("parTransId"), link.get("destId"), link.get("sibTransId"))
            under[link.get("srcId")] += own
    waiting = sorted(points, key=lambda key: points[key].get("type") != "doc")[::-1]
    while waiting:
        key = waiting.pop()
        if (point := points.pop(key, None)) is not None:
            yield point
        waiting += reversed(under.pop(key, []))
