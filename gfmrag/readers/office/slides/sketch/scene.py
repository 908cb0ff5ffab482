"""The shapes of a slide in the order of painting, and whether they are mostly graphics."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gfmrag.readers.office.elements import Element, attribute, find, is_on, name_of
from gfmrag.readers.office.slides.colours import is_painted
from gfmrag.readers.office.slides.layout import Frame, inner_space
from gfmrag.readers.office.slides.shapes import Sheet, placeholder

Area = tuple[float, float, float, float]
"""Left, top, width and height."""
_MOST_TEXT, _MOST_PROSE, _LABEL = 700, 250, 100


class Item(NamedTuple):
    """Its `kind` is "chart", "tbl", "pic", "cxnSp", "sp" or "text", and the slide is 1 by 1."""

    shape: Element
    kind: str
    area: Area
    text: str


def items_of(sheet: Sheet, group: Element, space: Frame, on: Area = (0, 0, 1, 1)) -> Iterator[Item]:
    """A group's shapes are measured in a `space` of its own, which lies `on` part of the slide."""
    sx, sy = on[2] / (space.width or 1), on[3] / (space.height or 1)
    for shape, x, y, width, height in sheet.frames(group):
        own = on[0] + (x - space.x) * sx, on[1] + (y - space.y) * sy, width * sx, height * sy
        is_on_slide = all(-own[at + 2] <= own[at] <= 1 and 0 <= own[at + 2] < 3 for at in (0, 1))
        if not is_on_slide or is_on(attribute(find(shape, "*/cNvPr"), "hidden")):
            continue
        if name_of(shape) == "grpSp":
            yield from items_of(sheet, shape, inner_space(shape), own)
            continue
        kind = name_of(next(shape.iter("{*}chart", "{*}tbl"), shape))
        is_text = kind == "sp" and (placeholder(shape) or not is_painted(shape))
        yield Item(shape, "text" if is_text else kind, own, sheet.shown_text(shape))


def is_mostly_graphics(items: Sequence[Item]) -> bool:
    """It has a large chart, several pictures, or shapes that hold labels and not prose."""
    charts, tables, pictures = (
        [i.area[2] * i.area[3] for i in items if i.kind == kind] for kind in ("chart", "tbl", "pic")
    )
    lengths = [len(item.text) for item in items]
    if sum(lengths) > _MOST_TEXT or sum(tables) > 0.25:
        return sum(charts) > 0.35
    shapes = (item for item in items if item.kind == "sp" and len(item.text) <= _LABEL)
    nodes = sum(bool(i.text) or 0.08 < min(i.area[2:]) <= max(i.area[2:]) < 0.6 for i in shapes)
    is_linked = any(item.kind == "cxnSp" for item in items)
    is_diagram = nodes + is_linked >= 3 and sum(n for n in lengths if n > _LABEL) < _MOST_PROSE
    is_collage = sum(area > 0.02 for area in pictures) > 1 and sum(pictures) > 0.25
    return sum(charts) > 0.15 or is_collage or is_diagram
