"""Tell the pages that are mostly graphics, which are kept as one picture."""

from collections.abc import Callable, Sequence

import numpy as np
from PIL.Image import Image

from gfmrag.readers.blocks import Grid, Heading, Paragraph
from gfmrag.readers.pdf.calls import Flags
from gfmrag.readers.pdf.overlap import areas, coverage, rows_of
from gfmrag.readers.pdf.page import BACKGROUND, Box, Page, Placed
from gfmrag.readers.pdf.shapes import FREE, LINE
from gfmrag.readers.source import opening, tidy

_MOSTLY, _SCANNED = 0.35, 0.15
"""Graphics cover this share of a page, or their ink of a scan. Margins take much of the rest."""
_PROSE_CHARACTERS, _MOST_PROSE, _MOST_TEXT = 120, 300, 1_200
_NAME_CHARACTERS = 200
_ICON = 36
_SIDE, _STRIPS, _LINE_PIXELS = 640, 10, 20


def is_mostly_graphics(
    page: Page, placed: Sequence[Placed], figures: Sequence[Box], draw: Callable[[int], Image]
) -> bool:
    """`draw` gives the page with so many pixels on its longer side, and is called only in doubt."""
    texts = [block.text for block, *_ in placed if isinstance(block, Paragraph | Heading)]
    prose = sum(len(text) for text in texts if len(text) > _PROSE_CHARACTERS)
    grids = [block.table for block, *_ in placed if isinstance(block, Grid)]
    tables = sum(len(table.text) for table in grids)
    letters, area = sum(map(len, texts)) + tables, page.box.area
    if prose + tables > _MOST_PROSE or letters > _MOST_TEXT:
        return False
    if len(figures) == 1 and figures[0].area > 0.15 * area:  # that one picture shows it
        return False
    shapes = page.shapes
    is_painted = shapes.is_filled & (shapes.colours.min(1) < 200) & (shapes.kinds != LINE)
    is_painted |= shapes.kinds == FREE
    drawn = np.vstack((shapes.boxes[is_painted], rows_of([*figures, *page.pictures])))
    in_front = coverage(drawn[areas(drawn) < BACKGROUND * area], page.box)
    # A table's shading covers as much. Cards side by side have large icons, or make a single row.
    has_icons = ((shapes.kinds == FREE) & (shapes.sides.min(1) > _ICON)).sum() >= 3
    if (
        in_front >= _MOSTLY
        and not page.is_scan
        and (has_icons or all(len(t.rows) < 2 for t in grids))
    ):
        return len(figures) > 1 or prose == 0
    if not page.is_scan and coverage(drawn, page.box) < _MOSTLY:
        return False
    if 2 * tables > letters or (not page.is_scan and not letters and len(drawn) < 2):
        return False
    if letters > _MOST_TEXT / 2 or prose > _MOST_PROSE / 2:
        return False
    graphics, text = _ink(draw(_SIDE))
    return graphics > (_SCANNED if page.is_scan else _MOSTLY) and graphics > 2 * text


def name_of(placed: Sequence[Placed]) -> str:
    """Return a page's headings, and then its first words."""
    headings = [block.text for block, *_ in placed if isinstance(block, Heading)]
    words = [block.text for block, *_ in placed if isinstance(block, Paragraph)]
    return opening(tidy(" ".join([*headings, *words])), _NAME_CHARACTERS)


def _ink(image: Image) -> tuple[float, float]:
    """Return the shares of a page that graphics and lines of text cover, whichever way it lies."""
    grey = np.asarray(image.convert("L"), np.int16)
    paper = max(float(np.percentile(grey[::4, ::4], 80)), 190)
    is_ink = (grey < paper - 30) | (np.asarray(image.convert("HSV"))[..., 1] > 90)
    return min(_bands(is_ink), _bands(is_ink.T))


def _bands(is_ink: Flags) -> tuple[float, float]:
    """In a narrow strip, text is short bands of ink with paper between, and graphics tall ones."""
    height, width = is_ink.shape[0], is_ink.shape[1] // _STRIPS
    if not width:
        return 0, 0
    strips = is_ink[:, : width * _STRIPS].reshape(height, _STRIPS, width)
    # A table's upright rules are the same from one row of pixels to the next.
    is_busy = (strips != np.roll(strips, 1, 0)).any(2) | (strips.mean(2) > 0.2)
    edges = np.flatnonzero(np.diff(is_busy.T, prepend=False, append=False))
    bands = edges[1::2] - edges[::2]
    tall, short = bands[bands > _LINE_PIXELS], bands[(bands > 3) & (bands <= _LINE_PIXELS)]
    return tall.sum() / is_busy.size, short.sum() / is_busy.size
