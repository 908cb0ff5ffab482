"""Tell a chart or a diagram from a table, a form and decoration, by its shapes and its labels."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gfmrag.readers.pdf.body import NUMBER
from gfmrag.readers.pdf.calls import Flags, Floats, Integers
from gfmrag.readers.pdf.overlap import areas, around, holds, rows_of, shared
from gfmrag.readers.pdf.page import Box, Run
from gfmrag.readers.pdf.shapes import BOX, DOT, FREE, LINE, Shapes

_ICON = 36
"""A filled form that is smaller than this is an icon, a bullet or a letter."""
_LEAST_DOTS, _MANY_SHAPES = 6, 30
_MAX_BOXES, _MAX_LINES = 400, 2_000
_TOUCH, _TICK = 3.0, 9.0


def signs_in(shapes: Shapes, runs: Sequence[Run]) -> Flags:
    """Find the shapes that a figure may be sought around."""
    text = rows_of(run.box for run in runs)
    found: Flags = (
        _curves(shapes) | _bars(shapes, text) | _nodes(shapes, text) | _ticks(shapes, runs)
    )
    dots = shapes.kinds == DOT
    return found | dots if _are_scattered(shapes.boxes[dots]) else found


def is_figure(shapes: Shapes, signs: Flags, labels: Sequence[Run]) -> bool:
    """`signs` are among the `shapes` of one drawing."""
    whole, text = around(shapes.boxes), rows_of(run.box for run in labels)
    is_lettered = not labels and (shapes.kinds == DOT).sum() >= _MANY_SHAPES  # in outlines
    numbers = sum(bool(NUMBER.fullmatch(word)) for run in labels for word in run.text.split())
    curves = signs & _curves(shapes)
    if curves.any() and _spans(around(shapes.boxes[curves]), whole):
        is_labelled = numbers >= 3 or ((len(labels) >= 2 or is_lettered) and curves.sum() >= 2)
        is_line_art = len(shapes) >= _MANY_SHAPES and (curves & shapes.is_outlined).any()
        if is_labelled or is_line_art:
            return True
    if (signs & _bars(shapes, text)).any() and (is_lettered or min(len(labels) - 1, numbers) >= 2):
        return True
    if _ticks(shapes, labels).any():
        return True
    if numbers >= 6 and _are_scattered(shapes.boxes[signs & (shapes.kinds == DOT)]):
        return True
    nodes = shapes.boxes[signs & _nodes(shapes, text)]
    return len(nodes) >= 2 and bool(holds(nodes, text).any(0).mean() >= 0.5)


def _spans(part: Box, whole: Box) -> bool:
    return part.width > 0.5 * whole.width or part.area > 0.15 * whole.area


def _curves(shapes: Shapes) -> Flags:
    found: Flags = (shapes.kinds == FREE) & (~shapes.is_filled | (shapes.sides.max(1) >= _ICON))
    return found


def _are_scattered(dots: Floats) -> bool:
    """Bullets, tick boxes and small cells stand in few columns, and letters in few rows."""
    centres = ((dots[:, :2] + dots[:, 2:]) / 6).round()
    least = min(max(_LEAST_DOTS, len(dots) / 2), _MANY_SHAPES)
    return all(len(np.unique(axis)) >= least for axis in centres.T)


def _ticks(shapes: Shapes, runs: Sequence[Run]) -> Flags:
    """Ticks are short lines in a row, each pointing at a number to its left or below it."""
    found = np.zeros(len(shapes), bool)
    places = np.flatnonzero((shapes.kinds == LINE) & (shapes.sides.max(1) < _TICK))[:_MAX_LINES]
    if len(places) < 3:
        return found
    numbers, boxes = rows_of(r.box for r in runs if NUMBER.fullmatch(r.text)), shapes.boxes[places]
    gaps = boxes[:, 0, None] - numbers[:, 2], numbers[:, 1] - boxes[:, 3, None]
    for axis, gap in enumerate(gaps):
        centres = [each[:, (1 - axis, 3 - axis)].mean(1) for each in (boxes, numbers)]
        is_facing = (np.abs(np.subtract.outer(*centres)) < 2) & (gap > -2) & (gap < _TICK)
        is_tick = is_facing.any(1) & (shapes.sides[places].argmax(1) == axis)
        _, rows, counts = np.unique(boxes[is_tick, axis].round(), False, True, True)
        found[places[is_tick][counts[rows] >= 3]] = True
    return found


def _bars(shapes: Shapes, text: Floats) -> Flags:
    """Bars have one thickness and one base, and differ in length. Marked words fill their box."""
    found = np.zeros(len(shapes), bool)
    places = np.flatnonzero(shapes.is_filled & np.isin(shapes.kinds, (BOX, DOT)))[:_MAX_LINES]
    boxes, codes = shapes.boxes[places], shapes.codes[places]
    for base, tip, side in ((3, 1, 0), (0, 2, 1)):
        groups = defaultdict(list)
        keys = np.column_stack((boxes[:, base], boxes[:, side + 2] - boxes[:, side])).round()
        for at in np.flatnonzero(~_are_cells(boxes, codes, 1 - side)).tolist():
            groups[keys[at, 0], keys[at, 1]].append(at)
        for group in (np.array(each) for each in groups.values() if len(each) >= 2):
            own = boxes[group]
            tips, starts = (len(set(own[:, edge].round().tolist())) for edge in (tip, side))
            if min(tips, starts) < max(2, min(0.6 * len(group), 5)):
                continue
            lengths = np.abs(own[:, tip] - own[:, base])
            written = shared(own, text)
            is_bare = (written.sum(1) < 0.25 * areas(own)) & ((written > 0).sum(1) <= 2)
            if is_bare.mean() <= 0.5 or lengths.max() < 20:
                continue
            # Shading meets more of its colour. Only in a histogram do bars, and they are many.
            is_met = shared(np.add(own[:_MAX_BOXES], (-1, -1, 1, 1)), boxes) > 0
            is_met &= codes[group[:_MAX_BOXES], None] == codes
            is_met &= shared(own[:_MAX_BOXES], boxes) < 0.9 * areas(boxes)
            is_histogram = tips >= 5 and not written.any()
            found[places[group]] |= is_histogram or not is_met.any()
    return found


def _are_cells(boxes: Floats, codes: Integers, axis: int) -> Flags:
    """The shading of a table's cell goes on, in the same colour, in the next cell."""
    common = np.column_stack((boxes[:, (1 - axis, 3 - axis)].round(), codes))
    order = np.lexsort((boxes[:, axis], *common.T))
    is_joined = (np.diff(common[order], axis=0) == 0).all(1)
    is_joined &= np.abs(boxes[order[1:], axis] - boxes[order[:-1], axis + 2]) < 1.5
    found = np.zeros(len(boxes), bool)
    found[order[1:][is_joined]] = found[order[:-1][is_joined]] = True
    return found


def _nodes(shapes: Shapes, text: Floats) -> Flags:
    """Nodes hold words, stand apart from each other, and have a line that leads from a side."""
    found = np.zeros(len(shapes), bool)
    places = np.flatnonzero(np.isin(shapes.kinds, (BOX, FREE)))[:_MAX_BOXES]
    is_link = (shapes.kinds == LINE) | ((shapes.kinds == FREE) & ~shapes.is_filled)
    is_link |= (shapes.kinds == DOT) | ((shapes.kinds == FREE) & (shapes.sides.min(1) < _ICON))
    if len(places) < 2 or not is_link.any():
        return found
    places = places[holds(shapes.boxes[places], text).any(1)]
    boxes = shapes.boxes[places]
    reach = np.array((-_TOUCH, -_TOUCH, _TOUCH, _TOUCH))
    is_same = shared(boxes, boxes) > 0.8 * np.minimum.outer(areas(boxes), areas(boxes))
    is_apart = ~((shared(boxes + reach, boxes) > 0) & ~is_same).any(1)
    places, boxes = places[is_apart], boxes[is_apart]
    is_link[places] = False
    links = shapes.boxes[is_link & (shapes.sides.max(1) > _TOUCH)][:_MAX_LINES] + reach / 10
    is_crossed = shared(boxes - 2 * reach, links[(links[:, 2:] - links[:, :2]).min(1) < 3]) > 0
    is_led = np.zeros(len(boxes), bool)
    for along, across in ((0, 1), (1, 0)):
        low, high = boxes[:, along, None], boxes[:, along + 2, None]
        ends = np.minimum(
            np.abs(links[:, across] - boxes[:, across + 2, None]),
            np.abs(links[:, across + 2] - boxes[:, across, None]),
        )
        is_within = np.zeros_like(ends, bool)
        for edge in (links[:, along], links[:, along + 2]):
            is_within |= (low + _TOUCH < edge) & (edge < high - _TOUCH)
        leaves = links[:, across + 2] - links[:, across] > 2 * _TOUCH
        is_led |= (is_within & (ends < 2 * _TOUCH) & leaves).any(1)
    nodes = places[is_led & ~is_crossed.any(1)]
    found[nodes] = len(np.unique(shapes.boxes[nodes].round(-1), axis=0)) >= 2
    return found
