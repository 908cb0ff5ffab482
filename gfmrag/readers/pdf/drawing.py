"""What a page draws besides its text: pictures, lines and filled shapes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pypdfium2.raw as raw

from gfmrag.readers.pdf.calls import Floats, Integers, handle, returned, written
from gfmrag.readers.pdf.page import RULE, Box
from gfmrag.readers.pdf.shapes import Path

_MAX_SHAPES = 20_000
_MAX_DEPTH = 4
_RECTANGLE_SEGMENTS = 5


@dataclass(slots=True)
class Drawing:
    """Boxes are on the page as the file has it.

    Attributes:
        fills: each filled shape's box, colour and address.
        objects: the addresses of all objects, in the order of painting.
    """

    pictures: list[Box] = field(default_factory=list)
    strokes: list[Box] = field(default_factory=list)
    rules: list[Box] = field(default_factory=list)
    fills: list[tuple[Box, list[int], int]] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    objects: list[Integers] = field(default_factory=list)
    forms: int = 0


def read_drawing(page: Any, box: Box) -> Drawing:
    objects = range(raw.FPDFPage_CountObjects(page.raw))
    drawing = Drawing()
    _add(drawing, returned("FPDFPage_GetObject", handle(page.raw), objects), np.eye(3), box, 0)
    return drawing


def _add(drawing: Drawing, objects: Integers, matrix: Floats, page: Box, depth: int) -> None:
    kinds = returned("FPDFPageObj_GetType", objects.tolist())
    room = max(_MAX_SHAPES - len(drawing.strokes) - len(drawing.pictures) - drawing.forms, 0)
    places = np.flatnonzero(kinds != raw.FPDF_PAGEOBJ_TEXT)[:room]
    shapes = objects[places].tolist()
    modes = written("FPDFPath_GetDrawMode", (len(shapes), 2), "i4", shapes).tolist()
    colours = written("FPDFPageObj_GetFillColor", (len(shapes), 4), "u4", shapes).tolist()
    done = 0
    rows = zip(places.tolist(), shapes, _bounds(shapes, matrix), modes, colours, strict=True)
    for at, shape, box, (is_filled, is_outlined), colour in rows:
        if kinds[at] == raw.FPDF_PAGEOBJ_IMAGE:
            drawing.pictures.append(box)
        elif kinds[at] == raw.FPDF_PAGEOBJ_FORM and depth < _MAX_DEPTH:
            drawing.objects.append(objects[done:at])
            drawing.forms, done, before = drawing.forms + 1, at, len(drawing.pictures)
            _add(drawing, _parts(shape), _matrix(shape) @ matrix, page, depth + 1)
            if drawing.pictures[before:] and box.width * box.height < page.width * page.height / 2:
                drawing.pictures[before:] = [box]  # it is one figure
        else:
            drawing.strokes.append(box)
            is_solid = bool(is_filled) or kinds[at] == raw.FPDF_PAGEOBJ_SHADING
            drawing.paths.append(Path(shape, matrix, box, is_solid, bool(is_outlined), colour))
            if min(box.width, box.height) <= RULE:
                is_seen = is_outlined or min(colour[:3]) < 250
                drawing.rules += [box] * (is_seen and max(box.width, box.height) > RULE)
                continue
            drawing.fills += [(box, colour, shape)] * bool(is_filled)
            if is_outlined and returned("FPDFPath_CountSegments", [shape]) <= _RECTANGLE_SEGMENTS:
                drawing.rules += _edges(box)
    drawing.objects.append(objects[done:])


def _parts(form: int) -> Integers:
    count = int(returned("FPDFFormObj_CountObjects", [form])[0])
    return returned("FPDFFormObj_GetObject", [form] * count, range(count))


def _matrix(form: int) -> Floats:
    values = written("FPDFPageObj_GetMatrix", (1, 6), "f4", [form]).reshape(3, 2)
    return np.column_stack((values, (0, 0, 1))).astype(float)


def _bounds(shapes: list[int], matrix: Floats) -> list[Box]:
    bounds = np.nan_to_num(written("FPDFPageObj_GetBounds", (len(shapes), 4), "f4", shapes))
    corners = bounds[:, [[0, 1], [0, 3], [2, 1], [2, 3]]] @ matrix[:2, :2] + matrix[2, :2]
    corners *= (1, -1)
    return list(map(Box._make, np.hstack((corners.min(1), corners.max(1))).tolist()))


def _edges(box: Box) -> list[Box]:
    left, top, right, bottom = box
    level = [Box(left, y, right, y + 1) for y in (top, bottom - 1)]
    return level + [Box(x, top, x + 1, bottom) for x in (left, right - 1)]
