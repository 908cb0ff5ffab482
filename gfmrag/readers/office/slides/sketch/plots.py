"""Draw a chart's bars, lines or slices from its saved values."""

from collections.abc import Sequence

import numpy as np
from PIL.ImageDraw import ImageDraw

from gfmrag.readers.office.drawing.charts import Plot
from gfmrag.readers.office.slides.colours import Colour
from gfmrag.readers.office.slides.sketch.scene import Area

_NAMES = 12


def draw_plot(pen: ImageDraw, plot: Plot, on: Area, colours: Sequence[Colour], ink: Colour) -> None:
    """`colours` are those of the series, or in a pie of the slices."""
    left, top, width, height = on[0] + on[2] / 10, on[1] + 40, 0.7 * on[2], max(on[3] - 70, 1)
    for at, key in enumerate((plot.categories if plot.is_round else plot.names)[:_NAMES]):
        x, y = left + width + 10, top + 22 * at
        pen.rectangle((x, y, x + 12, y + 12), colours[at])
        pen.text((x + 18, y - 3), key[:20], ink, font_size=15)
    values = np.nan_to_num(plot.values)
    if plot.is_round:
        side, turns = min(width, height), np.append([0], np.abs(values[0]).cumsum())
        x, angles = left + (width - side) / 2, 360 * turns / (turns[-1] or 1) - 90
        for at in np.flatnonzero(values[0]).tolist():
            pen.pieslice((x, top, x + side, top + side), angles[at], angles[at + 1], colours[at])
        return
    tips = values.cumsum(0) if plot.is_stacked else values
    low, high, count = min(tips.min(), 0), max(tips.max(), 0), len(plot.categories)

    def point(place: float, value: float) -> tuple[float, float]:
        """Category n lies between the places n and n + 1."""
        x, y = (place / count, (value - low) / (high - low or 1))[:: -1 if plot.is_level else 1]
        return left + x * width, top + (1 - y) * height

    pen.line((point(0, high), point(0, low), point(0, 0), point(count, 0)), ink)
    beside, under = ("ra", "rm") if plot.is_level else ("rm", "ma")
    pen.text(point(0, high), f"{high:,g} ", ink, anchor=beside, font_size=15)
    for at in range(0, count, count // _NAMES + 1):
        pen.text(
            point(at + 0.5, low), f"{plot.categories[at]:.12} ", ink, anchor=under, font_size=15
        )
    thick = 0.7 if plot.is_stacked else 0.7 / len(values)
    for row, known in enumerate(map(np.flatnonzero, ~np.isnan(plot.values))):
        if plot.kind != "bar":
            pen.line([point(at + 0.5, tips[row, at]) for at in known], colours[row], 4)
        for at in known.tolist() if plot.kind == "bar" else ():
            start, tip = at + 0.15 + thick * row * (not plot.is_stacked), tips[row, at]
            (x, y), (u, v) = point(start, tip - values[row, at]), point(start + thick, tip)
            pen.polygon(((x, y), (u, y), (u, v), (x, v)), colours[row])
