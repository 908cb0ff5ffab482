"""The outlines that a page draws, each told apart as a line, a box, a dot or a free form."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from itertools import repeat
from typing import NamedTuple

import numpy as np
import pypdfium2.raw as raw

from gfmrag.readers.pdf.calls import Flags, Floats, Integers, returned, written

LINE, BOX, DOT, FREE = range(4)
"""A line runs level or upright, and may turn corners. A box may have round corners."""
_THIN, _SMALL = 2.0, 12.0
_MAX_SEGMENTS, _MAX_PAGE_SEGMENTS, _MAX_CLIPPED = 600, 40_000, 30
_STEPS = 16
"""An outline with more corners than this is a histogram or a plan, not a box."""


class Path(NamedTuple):
    """One of PDFium's objects. `matrix` takes the form that it is in onto the page."""

    address: int
    matrix: Floats
    box: tuple[float, float, float, float]
    is_filled: bool
    is_outlined: bool
    fill: list[int]


@dataclass(frozen=True, slots=True)
class Shapes:
    """One row a shape.

    Attributes:
        boxes: (shapes, 4) left, top, right and bottom.
        colours: (shapes, 3) of its fill, or if it has none, of its outline.
    """

    boxes: Floats = field(default_factory=lambda: np.zeros((0, 4)))
    kinds: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    colours: Integers = field(default_factory=lambda: np.zeros((0, 3), np.int64))
    is_filled: Flags = field(default_factory=lambda: np.zeros(0, bool))
    is_outlined: Flags = field(default_factory=lambda: np.zeros(0, bool))

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: Flags | Integers) -> "Shapes":
        return Shapes(*(getattr(self, column.name)[rows] for column in fields(self)))

    @property
    def codes(self) -> Integers:
        """Each colour as one number, which is 0 for black."""
        found: Integers = self.colours @ (1 << 16, 1 << 8, 1)
        return found

    @property
    def sides(self) -> Floats:
        """(shapes, 2) widths and heights."""
        return self.boxes[:, 2:] - self.boxes[:, :2]


def shapes_of(paths: Sequence[Path]) -> Shapes:
    """A path may hold many shapes, such as all the bars of a series. White ground is no shape."""
    paths = [p for p in paths if p.is_outlined or (p.is_filled and min(p.fill[:3]) < 250)]
    if not paths:
        return Shapes()
    addresses, _, boxes, is_filled, is_outlined, fills = zip(*paths, strict=True)
    pens = written("FPDFPageObj_GetStrokeColor", (len(paths), 4), "u4", addresses)
    colours = np.where(np.array(is_filled)[:, None], fills, pens)[:, :3].astype(np.int64)
    bounds = np.array(boxes)
    sides = bounds[:, 2:] - bounds[:, :2]
    kinds = _kinds(sides, np.full(len(paths), BOX))
    whole = Shapes(bounds, kinds, colours, np.array(is_filled), np.array(is_outlined))
    traced = np.flatnonzero(kinds == BOX)
    counts = returned("FPDFPath_CountSegments", [addresses[at] for at in traced])
    counts = counts.clip(0, _MAX_SEGMENTS)
    is_read = (counts > 1) & (counts.cumsum() <= _MAX_PAGE_SEGMENTS)
    traced, counts = traced[is_read], counts[is_read]
    if not len(traced):
        return whole
    owners, parts, forms = _outlines([paths[at] for at in traced], counts)
    is_cut = counts[owners] == _MAX_SEGMENTS
    parts[is_cut] = bounds[traced[owners[is_cut]]]
    rest = np.setdiff1d(np.arange(len(paths)), traced)
    found = whole[np.append(rest, traced[owners])]
    found.boxes[len(rest) :] = parts
    found.kinds[len(rest) :] = _kinds(parts[:, 2:] - parts[:, :2], forms)
    lengths = found.sides.max(1) * (found.kinds == FREE)
    sources = np.append(rest, traced[owners])
    for at in np.argsort(-lengths)[: min(_MAX_CLIPPED, np.count_nonzero(lengths))]:
        found.boxes[at] = _clipped(found.boxes[at], paths[sources[at]])
    return found[(found.sides.max(1) > 0) & (found.sides.min(1) >= 0)]


def _clipped(box: Floats, path: Path) -> Floats:
    """A plotted line often runs on, unseen, beyond its axes."""
    clip = int(returned("FPDFPageObj_GetClipPath", [path.address])[0])
    for at in range(min(int(returned("FPDFClipPath_CountPaths", [clip])[0]), _STEPS)):
        count = int(returned("FPDFClipPath_CountPathSegments", [clip], [at])[0])
        if 0 < count <= _STEPS:
            found = returned("FPDFClipPath_GetPathSegment", repeat(clip), repeat(at), range(count))
            points = written("FPDFPathSegment_GetPoint", (count, 2), "f4", found.tolist())
            points = (points @ path.matrix[:2, :2] + path.matrix[2, :2]) * (1, -1)
            box = np.append(np.fmax(box[:2], points.min(0)), np.fmin(box[2:], points.max(0)))
    return box


def _kinds(sides: Floats, forms: Integers) -> Integers:
    return np.where(sides.min(1) <= _THIN, LINE, np.where(sides.max(1) < _SMALL, DOT, forms))


def _outlines(paths: Sequence[Path], counts: Integers) -> tuple[Integers, Floats, Integers]:
    """Return the path, the box and the kind of each outline in the paths' first segments."""
    owners = np.repeat(np.arange(len(paths)), counts)
    places = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
    addresses = np.array([path.address for path in paths])
    segments = returned("FPDFPath_GetPathSegment", addresses[owners].tolist(), places.tolist())
    types = returned("FPDFPathSegment_GetType", segments.tolist())
    points = written("FPDFPathSegment_GetPoint", (len(owners), 2), "f4", segments.tolist())
    own = written("FPDFPageObj_GetMatrix", (len(paths), 6), "f4", addresses.tolist())
    outer = np.array([path.matrix[:, :2] for path in paths])
    for matrix in (own.reshape(-1, 3, 2)[owners], outer[owners]):
        points = np.einsum("ni,nij->nj", points.astype(float), matrix[:, :2]) + matrix[:, 2]
    points = np.nan_to_num(points * (1, -1), posinf=0, neginf=0)

    is_first = (types == raw.FPDF_SEGMENT_MOVETO) | (places == 0)
    firsts = np.flatnonzero(is_first)
    steps = np.abs(np.diff(points, axis=0, prepend=points[:1])) * ~is_first[:, None]
    lengths, is_curve = np.hypot(*steps.T), types == raw.FPDF_SEGMENT_BEZIERTO
    is_slanted = ~is_curve & (steps.min(1) > 0.01 * lengths)
    total, curved, slanted, corners = np.add.reduceat(
        [lengths, lengths * is_curve, lengths * is_slanted, ~is_curve & (lengths > 1)], firsts, 1
    )
    boxes = np.hstack((np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)))
    is_free = (slanted > 0.2 * total) | (curved > 0.55 * total) | (corners > _STEPS)
    is_filled = np.array([path.is_filled for path in paths])[owners[firsts]]
    is_open = ~is_filled & (total < 1.2 * (boxes[:, 2:] - boxes[:, :2]).sum(1))
    return owners[firsts], boxes, np.where(is_free, FREE, np.where(is_open, LINE, BOX))
