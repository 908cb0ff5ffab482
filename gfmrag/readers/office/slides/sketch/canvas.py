"""Paint a slide's background, pictures, shapes, lines and charts."""

import io
import textwrap
from cmath import phase, rect
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from math import radians

from PIL import Image, ImageDraw

from gfmrag.models.pictures.extra import picture_formats
from gfmrag.readers.office.drawing.charts import chart_title, first_plot
from gfmrag.readers.office.elements import Element, attribute, descendant, find, integer, is_on
from gfmrag.readers.office.package import Part
from gfmrag.readers.office.slides.colours import GREY, Colour, fill_of, themed
from gfmrag.readers.office.slides.shapes import Sheet, placeholder
from gfmrag.readers.office.slides.sketch.plots import draw_plot
from gfmrag.readers.office.slides.sketch.scene import Area, Item
from gfmrag.settings import MAX_PIXELS

_SIDE, _MAX_PICTURES = 960, 40
_BOX = (-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j)
_ARROW = (-1 - 0.5j, -0.5j, -1j, 1, 1j, 0.5j, -1 + 0.5j)
_OUTLINES: dict[str, Sequence[complex]] = {
    **dict.fromkeys(("diamond", "flowChartDecision"), (-1j, 1, 1j, -1)),
    **dict.fromkeys(("chevron", "homePlate"), (-1 - 1j, 0.6 - 1j, 1, 0.6 + 1j, -1 + 1j)),
    **{
        f"{way}Arrow": [p * 1j**n for p in _ARROW]
        for n, way in enumerate(("right", "down", "left", "up"))
    },
    "triangle": (-1j, 1 + 1j, -1 + 1j),
    "ellipse": [rect(1, radians(angle)) for angle in range(0, 360, 9)],
}
"""Points are x + yj, from -1 to 1 each way. Any other shape is drawn as a box."""


class Canvas:
    def __init__(self, sheet: Sheet, width: int, height: int) -> None:
        width, height = (max(_SIDE * side // max(width, height), 1) for side in (width, height))
        self._sheet, self._image = sheet, Image.new("RGB", (width, height), "white")
        self._pen, whole = ImageDraw.Draw(self._image), (0, 0, width, height)
        self._pasted = count()
        for part in reversed(sheet.parts):
            ground = find(part.root, "cSld/bg")
            if colour := self._fill(find(ground, "bgPr"), find(ground, "bgRef")):
                self._image.paste(colour, whole)
            self._picture(part, ground, whole)

    def jpeg(self, items: Sequence[Item]) -> bytes:
        for shape, kind, area, text in items:
            x, y, w, h = (n * side for n, side in zip(area, self._image.size * 2, strict=True))
            if kind == "chart":
                self._chart(self._sheet.part.referred(descendant(shape, "chart")), (x, y, w, h))
            self._outline(shape, kind == "cxnSp", (x, y, w, h))
            self._picture(self._sheet.part, shape, (x, y, w, h))
            self._write(text, (x, y, w, h), 32 if "title" in placeholder(shape).lower() else 20)
        self._image.save(buffer := io.BytesIO(), "JPEG", quality=85)
        return buffer.getvalue()

    def _fill(self, properties: Element, style: Element = None) -> Colour | None:
        return fill_of(properties, style, self._sheet.parts[-1], self._sheet.theme)

    def _outline(self, shape: Element, is_line: bool, on: Area) -> None:
        own, form = find(shape, "spPr"), attribute(find(shape, "spPr/prstGeom"), "prst")
        line = (-1 - 1j, *(-1j, 1j) * form.startswith("bent"), 1 + 1j)
        turn, centre = find(own, "xfrm"), complex(on[0] + on[2] / 2, on[1] + on[3] / 2)
        w, h = (
            n / (-2 if is_on(attribute(turn, f"flip{way}")) else 2)
            for n, way in ((on[2], "H"), (on[3], "V"))
        )
        spin = rect(1, radians(integer(attribute(turn, "rot")) / 60_000))
        unit = line if is_line else _OUTLINES.get(form, _BOX)
        points = [centre + spin * complex(p.real * w, p.imag * h) for p in unit]
        edge = self._fill(find(own, "ln"), find(shape, "style/lnRef"))
        if is_line and attribute(find(own, "ln/tailEnd"), "type", "none") != "none":
            tip, back = points[-1], phase(points[-2] - points[-1])
            points += (tip + rect(14, back - 0.4), tip, tip + rect(14, back + 0.4))
        if is_line:
            self._pen.line([(p.real, p.imag) for p in points], edge or GREY, 3)
        elif (fill := self._fill(own, find(shape, "style/fillRef"))) or edge:
            self._pen.polygon([(p.real, p.imag) for p in points], fill, edge)

    def _picture(self, part: Part, owner: Element, on: Area) -> None:
        blip = find(descendant(owner, "blipFill"), "blip")
        target = None if blip is None else part.referred(blip, "embed")
        if target and next(self._pasted) < _MAX_PICTURES:
            data, (x, y, w, h) = io.BytesIO(part.archive.read(target.name)), map(round, on)
            with (
                suppress(OSError, ValueError),
                Image.open(data, formats=picture_formats()) as image,
            ):
                if image.width * image.height <= MAX_PIXELS:
                    image.draft("RGB", (w or 1, h or 1))
                    self._image.paste(shown := image.convert("RGBA").resize((w, h)), (x, y), shown)

    def _chart(self, part: Part | None, on: Area) -> None:
        if not part or not (plot := first_plot(part.root)):
            raise ValueError("Only charts of bars, lines and slices can be drawn.")
        master, theme = self._sheet.parts[-1], self._sheet.theme
        accents = (themed(f"accent{at % 6 + 1}", master, theme) for at in range(len(plot.paints)))
        colours = [self._fill(own) or c for own, c in zip(plot.paints, accents, strict=True)]
        self._write(chart_title(part.root), (*on[:3], 36), 20)
        draw_plot(self._pen, plot, on, colours, self._ink(on))

    def _write(self, text: str, on: Area, largest: int) -> None:
        for size in range(largest, 9, -2) if text else ():
            room = max(int(on[2] / (0.52 * size)), 8)
            lines = [line for each in text.split("\n") for line in textwrap.wrap(each, room)]
            if 1.25 * size * len(lines) <= on[3] or size == 10:
                centre, ink = (on[0] + on[2] / 2, on[1] + on[3] / 2), self._ink(on)
                return self._pen.text(centre, "\n".join(lines), ink, anchor="mm", font_size=size)

    def _ink(self, on: Area) -> Colour:
        x, y = int(on[0] + on[2] / 2), int(on[1] + on[3] / 2)
        is_light = self._image.crop((x, y, x + 1, y + 1)).convert("L").tobytes()[0] > 140
        return (0, 0, 0) if is_light else (255, 255, 255)
