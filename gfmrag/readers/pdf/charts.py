"""Find the charts and diagrams that a page draws, and take their labels out of its text."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gfmrag.readers.pdf.body import cells_in, prose_in
from gfmrag.readers.pdf.calls import Flags, Floats, inside
from gfmrag.readers.pdf.labels import in_order, runs_on, title_among
from gfmrag.readers.pdf.overlap import areas, around, gaps, holds, rows_of, shared
from gfmrag.readers.pdf.page import BACKGROUND, Box, Page
from gfmrag.readers.pdf.plots import is_figure, signs_in
from gfmrag.readers.pdf.shapes import BOX, DOT, FREE, LINE
from gfmrag.text.labels import caption_label

_GAP, _FAR = 10.0, 60.0
"""Shapes so near to a drawing belong to it. Its own bars and its legend may be further off."""
_LEAST_SIDE, _LEAST_SHARE, _LEAST_BARE_SHARE = 30, 0.012, 0.04
_MARGIN, _SWATCH = 4.0, 30.0
_KEY_CHARACTERS = 50
_MAX_TRIES, _MAX_STEPS, _LABEL_STEPS, _MAX_RUNS = 40, 80, 4, 1_500


class Chart(NamedTuple):
    """A chart or a diagram. Its `box` has its title and its labels in it."""

    box: Box
    title: str = ""
    labels: str = ""


def take_charts(page: Page, body: float) -> list[Chart]:
    """`body` is the size of ordinary type. The page loses whatever the charts are made of."""
    placed = list(runs_on(page))
    if len(page.shapes) < 2 or len(placed) > _MAX_RUNS:
        return []
    search = _Search(page, body)
    charts = _merged(search.charts())
    if charts:
        gone = {id(run) for (run, _), is_gone in zip(placed, search.gone, strict=True) if is_gone}
        page.runs = [run for run in page.runs if id(run) not in gone]
        asides = {q: [r for r in runs if id(r) not in gone] for q, runs in page.asides.items()}
        page.asides = {quarters: runs for quarters, runs in asides.items() if runs}
        boxes = rows_of(chart.box for chart in charts)
        for drawn in (page.strokes, page.rules):
            drawn[:] = [drawn[at] for at in np.flatnonzero(~holds(boxes, rows_of(drawn)).any(0))]
    return charts


def _merged(charts: Iterable[Chart]) -> list[Chart]:
    """Panels that share a title or a legend reach over each other, and are one figure."""
    found: list[Chart] = []
    for chart in charts:
        parts = [*(c for c in found if gaps(rows_of([c.box]), chart.box) < -2 * _MARGIN), chart]
        first, *rest = sorted(parts, key=lambda each: each.box.left)
        texts = (first.labels, *(text for each in rest for text in (each.title, each.labels)))
        box = Box.around(each.box for each in parts)
        found = [each for each in found if each not in parts]
        found.append(Chart(box, first.title, "\n".join(filter(None, texts))))
    return found


class _Search:
    """Grows a region round each shape that is a sign of a figure, as far as prose and tables."""

    def __init__(self, page: Page, body: float) -> None:
        self._page, self._body = page, body
        self._runs = [run._replace(box=box) for run, box in runs_on(page)]
        self._text = rows_of(run.box for run in self._runs)
        self._sizes = np.array([run.size for run in self._runs])
        self.gone = np.zeros(len(self._runs), bool)
        shapes, edge = page.shapes, page.box
        # Banners and other decoration run off the page.
        is_clear = (shapes.boxes[:, :2] - edge[:2] > 1) & (edge[2:] - shapes.boxes[:, 2:] > 1)
        self._shapes = shapes[is_clear.all(1) & (areas(shapes.boxes) < BACKGROUND * edge.area)]

    def charts(self) -> Iterator[Chart]:
        signs = signs_in(self._shapes, self._runs)
        labels = ((run.box, caption_label(run.text)) for run in self._page.runs)
        captions = [box for box, label in labels if label and label.kind == "image"]
        if not (signs.any() or captions):
            return
        self._find_body(signs)
        self._signs = signs & self._is_loose
        drawings = list(self._drawings())
        self._drawn = rows_of(around(self._shapes.boxes[own]) for own in drawings)
        for own in drawings:
            if chart := self._chart(own & self._is_loose, captions):
                yield chart
        for caption in captions:
            near = np.where(self._is_loose, gaps(self._shapes.boxes, caption), np.inf)
            is_near = len(near) and near.min() < _FAR
            if is_near and (chart := self._chart(self._grown(int(near.argmin())), [caption])):
                yield chart

    def _drawings(self) -> Iterator[Flags]:
        waiting = self._signs.copy()
        for _ in range(_MAX_TRIES):
            if not waiting.any():
                break
            own = self._grown(int(np.where(waiting, self._shapes.sides.sum(1), -1).argmax()))
            waiting &= ~own
            yield own

    def _find_body(self, signs: Flags) -> None:
        upright, shapes = len(self._page.runs), self._shapes
        turned = [prose_in(runs) for runs in self._page.asides.values()]
        self._is_body = np.concatenate([prose_in(self._page.runs), *turned])
        is_key = self._keys(signs)
        self._is_body &= ~is_key
        rest = np.flatnonzero(~(self._is_body | is_key)[:upright])
        rules = np.vstack((rows_of(self._page.rules), shapes.boxes[shapes.kinds == LINE]))
        self._is_body[rest] = cells_in([self._runs[at] for at in rest], rules)
        self._walls = self._text[self._is_body]
        self._is_loose = np.ones(len(shapes), bool)
        large = np.flatnonzero(np.isin(shapes.kinds, (BOX, FREE)) & shapes.is_filled)[:_MAX_RUNS]
        written = shared(shapes.boxes[large], self._walls).sum(1)
        self._is_loose[large] = written <= 0.08 * areas(shapes.boxes[large])

    def _keys(self, signs: Flags) -> Flags:
        """A legend's lines follow swatches in several plotted colours. Bullets have one."""
        shapes, codes = self._shapes, self._shapes.codes
        is_swatch = shapes.is_filled & (shapes.sides.max(1) < _SWATCH) & ~signs
        swatches = np.flatnonzero(is_swatch & np.isin(codes, codes[signs]))[:_MAX_RUNS]
        before = np.add(self._text[:, (0, 1, 0, 3)], (-_SWATCH / 2, 0, 0, 0))
        is_keyed = holds(before, shapes.boxes[swatches])
        is_keyed[[len(run.text) > _KEY_CHARACTERS or run.text[-1] == "." for run in self._runs]] = 0
        is_legend = len(set(codes[swatches[is_keyed.any(0)]])) > 1
        return np.array(is_keyed.any(1) & is_legend, bool)

    def _grown(self, seed: int) -> Flags:
        boxes = self._shapes.boxes
        is_far = self._signs & np.isin(self._shapes.kinds, (BOX, FREE))
        reach = np.where(is_far & is_far[seed], _FAR, _GAP)
        own: Flags = np.arange(len(boxes)) == seed
        is_open = self._is_loose & ~own
        for _ in range(_MAX_STEPS):
            box = around(boxes[own])
            apart = gaps(boxes, box)
            near = np.flatnonzero(is_open & (apart <= _GAP))
            if not len(near) and not self._is_framed(own, box):
                near = np.flatnonzero(is_open & (apart <= reach))
            if not len(near):
                break
            is_open[near] = False
            own[near[self._may_join(box, boxes[near])]] = True
        return own

    def _is_framed(self, own: Flags, box: Box) -> bool:
        """It has a frame, a panel or an axis all along it, so that its neighbour is another."""
        shapes = self._shapes
        is_long = shapes.sides[:, 0] > 0.8 * box.width
        is_tall = shapes.sides[:, 1] > 0.8 * box.height
        is_plain = own & ~self._signs & (shapes.kinds != FREE)
        return bool((is_plain & is_long).any() and (is_plain & is_tall).any())

    def _may_join(self, box: Box, boxes: Floats) -> Flags:
        """Tell which boxes could be added to a region without its reaching over more body text."""
        unions = np.hstack((np.minimum(boxes[:, :2], box[:2]), np.maximum(boxes[:, 2:], box[2:])))
        walls = self._walls[~inside(self._walls, box)]
        walls = walls[gaps(walls, around(unions)) < 0] if len(unions) else walls
        found = np.ones(len(boxes), bool)
        outer = np.flatnonzero((unions != box).any(1))
        for part in np.array_split(outer, len(outer) // _MAX_RUNS + 1):
            added = shared(unions[part], walls) - shared(rows_of([box]), walls)
            found[part] = ~(added > 0.2 * areas(walls)).any(1)
        return found

    def _labelled(self, own: Flags) -> tuple[Box, Flags]:
        """Widen a drawing by the short texts round it, and by a legend in its colours."""
        box, text = around(self._shapes.boxes[own]), self._text
        is_free = ~self._is_body & ~self.gone
        is_free &= ~(self._headings(box) & (text[:, 1] > box.bottom))
        swatches = self._swatches(own)
        is_keyed = holds(np.add(text, (-_SWATCH, 0, _SWATCH, 0)), swatches)
        reach = _FAR * is_keyed.any(1) + 1.7 * self._sizes.clip(0, 14)
        is_centred = np.abs(text[:, ::2].mean(1) - box.centre) < 0.2 * box.width
        reach += 1.3 * self._sizes * (is_centred & (text[:, 3] < box.top))  # for a title
        for other in self._drawn[(gaps(self._drawn, box) > 0) & (areas(self._drawn) > _FAR**2)]:
            is_free &= gaps(text, box) <= gaps(text, Box(*other))
        for _ in range(_LABEL_STEPS):
            near = np.flatnonzero(is_free & (gaps(text, box) <= reach))
            is_beside = (text[near, 2] > box.left) & (text[near, 0] < box.right)
            is_beside |= (text[near, 3] > box.top) & (text[near, 1] < box.bottom)
            near = near[is_beside & self._may_join(box, text[near])]
            near = near[~self._head_body(box, text[near]) | is_keyed[near].any(1)]
            box = around(np.vstack((box, text[near], swatches[is_keyed[near].any(0)])))
            reach = np.minimum(reach, 1.2 * self._sizes)
        return box, is_free & inside(text, box)

    def _head_body(self, box: Box, texts: Floats) -> Flags:
        """Tell which texts under a drawing are much nearer to the prose or the table below."""
        walls = self._walls[self._walls[:, 1] > box.bottom]
        found = [2 * gaps(walls, Box(*t)).min(initial=np.inf) < t[1] - box.bottom for t in texts]
        return np.array(found, bool)

    def _swatches(self, own: Flags) -> Floats:
        """Find the small shapes near a drawing that have a colour which is plotted in it."""
        shapes, codes = self._shapes, self._shapes.codes
        is_like = np.isin(codes, codes[own & self._signs]) & (codes > 0) & ~own
        is_like &= gaps(shapes.boxes, around(shapes.boxes[own])) < 2 * _FAR
        found: Floats = shapes.boxes[is_like & (shapes.sides.max(1) < _SWATCH)][:_MAX_RUNS]
        return found

    def _chart(self, own: Flags, captions: list[Box]) -> Chart | None:
        shapes, page = self._shapes[own], self._page
        if len(shapes) < 2:
            return None
        drawn = around(shapes.boxes)
        if min(drawn.width, drawn.height) < _LEAST_SIDE / 2:
            return None
        box, is_label = self._labelled(own)
        labels = [self._runs[at] for at in np.flatnonzero(is_label)]
        least = _LEAST_SHARE if labels else _LEAST_BARE_SHARE
        if box.area < least * page.box.area or min(box.width, box.height) < _LEAST_SIDE:
            return None
        written = shared(rows_of([drawn]), self._text)[0] / drawn.area
        if written[self._is_body].sum() > 0.06 or written.sum() > 0.35:
            return None
        is_captioned = (gaps(rows_of(captions), box) < _FAR / 2).any()
        is_captioned &= np.isin(shapes.kinds, (BOX, FREE, DOT)).sum() >= 2
        signs = self._signs[own]
        if not (is_captioned or is_figure(shapes, signs, labels)):
            return None
        title = title_among(labels, around(shapes.boxes[signs]) if signs.any() else drawn)
        rest = [run for run in labels if run not in title]
        self.gone |= is_label & ~self._headings(drawn)
        self._is_loose &= ~own & ~inside(self._shapes.boxes, box)
        self._walls = np.vstack((self._walls, drawn))
        padded = Box(*np.add(box, (-_MARGIN, -_MARGIN, _MARGIN, _MARGIN)).tolist())
        return Chart(padded, " ".join(run.text for run in title), in_order(rest))

    def _headings(self, drawn: Box) -> Flags:
        """A heading that is not centred on a drawing may also head what follows."""
        found = [
            bool(run.marks or run.tag)
            or (
                not drawn.top < run.box.middle < drawn.bottom
                and (run.size > 1.15 * self._body or (run.bold and run.size > 0.95 * self._body))
                and abs(run.box.centre - drawn.centre) > 0.1 * drawn.width
            )
            for run in self._runs
        ]
        return np.array(found, bool)
