"""How many boxes lie against each other. Each is a row of left, top, right and bottom."""

from collections.abc import Iterable

import numpy as np

from gfmrag.readers.pdf.calls import Flags, Floats
from gfmrag.readers.pdf.page import Box

_CELLS = 48


def rows_of(boxes: Iterable[Box]) -> Floats:
    return np.array(list(boxes), float).reshape(-1, 4)


def around(boxes: Floats) -> Box:
    return Box(*boxes[:, :2].min(0).tolist(), *boxes[:, 2:].max(0).tolist())


def areas(boxes: Floats) -> Floats:
    found: Floats = (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(-1)
    return found


def gaps(boxes: Floats, box: Box) -> Floats:
    """Return how far each is from `box`, across or down; negative where they overlap."""
    found: Floats = np.maximum(boxes[:, :2] - box[2:], box[:2] - boxes[:, 2:]).max(1)
    return found


def shared(some: Floats, others: Floats) -> Floats:
    """Return the area that each pair has in common, shape (some, others)."""
    low = np.maximum(some[:, None, :2], others[None, :, :2])
    high = np.minimum(some[:, None, 2:], others[None, :, 2:])
    found: Floats = (high - low).clip(0).prod(-1)
    return found


def holds(some: Floats, others: Floats) -> Flags:
    """Tell whether each of `some` has the centre of each of `others` in it."""
    x, y = ((others[:, :2] + others[:, 2:]) / 2).T
    left, top, right, bottom = some.T[:, :, None]
    found: Flags = (left < x) & (x < right) & (top < y) & (y < bottom)
    return found


def coverage(boxes: Floats, page: Box) -> float:
    """Return the share of the page that lies under any of the boxes."""
    sides = np.maximum((page.width, page.height), 1)
    cells = ((boxes.reshape(-1, 2, 2) - page[:2]) / sides * _CELLS).round().clip(0, _CELLS)
    left, top, right, bottom = cells.reshape(-1, 4).astype(int).T
    edges = np.zeros((_CELLS + 1, _CELLS + 1), int)
    for y, x, sign in ((top, left, 1), (top, right, -1), (bottom, left, -1), (bottom, right, 1)):
        np.add.at(edges, (y, x), sign)
    return float((edges.cumsum(0).cumsum(1)[:-1, :-1] > 0).mean())
