"""Ask PDFium what is on a page."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from gfmrag.readers.inline import HIDDEN
from gfmrag.readers.pdf import bidi
from gfmrag.readers.pdf.annotations import read_annotations
from gfmrag.readers.pdf.calls import inside, turned
from gfmrag.readers.pdf.drawing import read_drawing
from gfmrag.readers.pdf.fields import with_values
from gfmrag.readers.pdf.glyphs import Glyphs, read_glyphs, spelt
from gfmrag.readers.pdf.page import Box, Page, Run
from gfmrag.readers.pdf.pieces import cut_into_pieces
from gfmrag.readers.pdf.runs import runs_of
from gfmrag.readers.pdf.shapes import Shapes, shapes_of
from gfmrag.readers.pdf.tags import tagged_headings
from gfmrag.readers.pdf.visibility import erase_overwritten, unseen
from gfmrag.records import Link

_LINK_CHARACTERS = 200
_MAX_LABELS = 60


def extract(drawn: Any, number: int, omit: Callable[[str], None], may_erase: bool = True) -> Page:
    """`omit` is told of each kind of thing that is left out."""
    left, bottom, right, top = drawn.get_bbox()
    box = Box(left, -top, right, -bottom)
    drawing, annotations = read_drawing(drawn, box), read_annotations(drawn)
    with closing(drawn.get_textpage()) as text:
        glyphs = read_glyphs(text.raw)
    page = Page(number, box, [], quarters=-drawn.get_rotation() // 90 % 4)
    is_cut = np.zeros(len(glyphs), bool)
    if len(glyphs):
        letters = spelt(glyphs.codes)
        if is_mixed := bidi.has_right_to_left(letters):
            glyphs, page.is_mirrored = bidi.in_visual_order(glyphs), bidi.is_right_to_left(letters)
        left_out = unseen(drawn, box, glyphs, drawing, annotations.strikes)
        if may_erase and erase_overwritten(glyphs, left_out[HIDDEN]):
            omit(HIDDEN)
            return extract(drawn, number, omit, may_erase=False)
        for kind, flags in left_out.items():
            annotations.omitted += [kind] * bool(flags.any())
            is_cut |= flags
    if not is_cut.all():
        glyphs = glyphs[~is_cut] if is_cut.any() else glyphs
        is_after_cut = np.append(False, is_cut[:-1])[~is_cut]
        pieces = cut_into_pieces(glyphs, is_after_cut, drawing.rules, tagged_headings(drawn))
        page.quarters = int(np.bincount(glyphs.quarters).argmax())
        by_angle = {}
        for quarter in np.unique(glyphs.quarters).tolist():
            rules = [rule.turned(quarter) for rule in drawing.rules]
            runs = runs_of([piece for piece in pieces if piece.quarters == quarter], rules)
            by_angle[quarter] = list(_logical(runs, page.is_mirrored)) if is_mixed else runs
        _place(page, by_angle)
        page.links = list(_links(page, glyphs, annotations.links))
    for kind in annotations.omitted:
        omit(kind)
    page.box = page.from_file(box)
    page.pictures, page.strokes, page.rules = (
        list(map(page.from_file, boxes))
        for boxes in (drawing.pictures, drawing.strokes, drawing.rules)
    )
    page.shapes = _upright(shapes_of(drawing.paths), page)
    if annotations.values:
        values = [value._replace(box=page.from_file(value.box)) for value in annotations.values]
        page.runs = with_values(page.runs, values)
    return page


def _upright(shapes: Shapes, page: Page) -> Shapes:
    boxes = turned(shapes.boxes, page.quarters)
    if page.is_mirrored:
        boxes = boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1)
    return replace(shapes, boxes=boxes)


def _logical(runs: Sequence[Run], is_mirrored: bool) -> Iterator[Run]:
    for run in runs:
        box = run.box.mirrored() if is_mirrored else run.box
        yield run._replace(text=bidi.in_logical_order(run.text, is_mirrored), box=box)


def _place(page: Page, by_angle: dict[int, list[Run]]) -> None:
    page.runs = by_angle.pop(page.quarters)
    for quarter, runs in by_angle.items():
        if labels := _column_labels(page, runs, page.quarters - quarter):
            page.runs += labels
        else:
            page.asides[page.quarters - quarter] = runs


def _column_labels(page: Page, runs: Sequence[Run], quarters: int) -> list[Run]:
    """Return text that stands on end as upright, if each run heads one column of a table."""
    if not quarters % 2 or not 2 <= len(runs) <= _MAX_LABELS or page.is_mirrored:
        return []
    boxes = [run.box.turned(quarters) for run in runs]
    foot, size = max(box.bottom for box in boxes), runs[0].size
    row = [run.box for run in page.runs if -2 < run.box.top - foot < 2.5 * size]
    heads = [next((cell for cell in row if cell.across(box) > -size / 2), None) for box in boxes]
    if None in heads or len(set(heads)) < len(heads):
        return []
    pairs = zip(runs, boxes, strict=True)
    return [run._replace(box=box._replace(top=foot - size, bottom=foot)) for run, box in pairs]


def _links(
    page: Page, glyphs: Glyphs, links: Sequence[tuple[Box, str]]
) -> Iterator[tuple[Box, Link]]:
    for box, target in links:
        words = glyphs[np.flatnonzero(inside(glyphs.boxes, box))[:_LINK_CHARACTERS]].text()
        text = "".join(filter(str.isprintable, bidi.in_logical_order(words, page.is_mirrored)))
        yield page.from_file(box), Link(text.rstrip(".,;"), target)
