"""Find the characters that a reader of the page does not see, or is not meant to read."""

import ctypes
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2.raw as raw

from gfmrag.readers.inline import HIDDEN, STRUCK
from gfmrag.readers.pdf.calls import Flags, Integers, inside, returned, turned
from gfmrag.readers.pdf.drawing import Drawing
from gfmrag.readers.pdf.glyphs import Glyphs
from gfmrag.readers.pdf.page import RULE, Box

WATERMARKS = "watermarks"
_LEAST_SIZE = 1.5
_LIKE = 12
"""Colours that differ by no more than this, of 255, look the same."""
_PALE, _FAINT = 135, 75
_SIDE = 900
_MAX_BOXES = 1_000
"""Each character is compared with no more pictures, shapes or lines than this."""
_MAX_PAIRS = 2_000_000
_OUTLINES = 200


def unseen(
    page: Any, box: Box, glyphs: Glyphs, drawing: Drawing, strikes: Sequence[Box]
) -> dict[str, Flags]:
    """Return, under the words for each kind, the characters to leave out."""
    is_off = ~inside(glyphs.boxes, (box.left - 2, box.top - 2, box.right + 2, box.bottom + 2))
    is_tiny = (glyphs.sizes < _LEAST_SIZE) & (np.ptp(glyphs.upright[:, 1::2], axis=1) < _LEAST_SIZE)
    hidden = is_off | is_tiny | (glyphs.is_inkless & ~_scanned(glyphs, drawing))
    hidden |= _blank(page, glyphs, _doubtful(glyphs, drawing) & ~hidden & ~glyphs.is_inkless)
    struck = _struck(glyphs, drawing.rules)
    for strike in strikes[:_MAX_BOXES]:
        struck |= inside(glyphs.boxes, strike)
    return {HIDDEN: hidden, STRUCK: struck & ~hidden, WATERMARKS: _watermark(glyphs, box) & ~hidden}


def erase_overwritten(glyphs: Glyphs, hidden: Flags) -> bool:
    """Take hidden objects that have text over them off the page, and tell if there were any.

    PDFium drops a character that repeats the one beneath it, so the page must be read again.
    """
    places = np.flatnonzero(hidden[:-1] != hidden[1:])
    a, b = glyphs.boxes[places], glyphs.boxes[places + 1]
    is_level = np.abs(a[:, 3] - b[:, 3]) < 1
    if not (is_level & (b[:, 0] < a[:, 2] - 1)).any():
        return False
    objects = np.setdiff1d(glyphs.objects[hidden], glyphs.objects[~hidden]).tolist()
    return bool(returned("FPDFPageObj_SetIsActive", objects, repeat(False)).any())


def _scanned(glyphs: Glyphs, drawing: Drawing) -> Flags:
    """OCR lays inkless text over a picture that has little other text on it, or over outlines."""
    found = np.full(len(glyphs), glyphs.is_inkless.all() and len(drawing.strokes) > _OUTLINES)
    for picture in drawing.pictures[:_MAX_BOXES] if glyphs.is_inkless.any() else ():
        on = inside(glyphs.boxes, picture)
        found |= on & (2 * (on & glyphs.is_inkless).sum() > on.sum())
    return np.ones_like(found) if found.sum() > 0.8 * len(glyphs) else found


def _doubtful(glyphs: Glyphs, drawing: Drawing) -> Flags:
    """It has the colour of its ground, is painted over, or is in a layer that may be off."""
    is_first = np.diff(glyphs.words, prepend=-1) != 0
    is_first[1:] |= np.diff(glyphs.colours @ (1 << 24, 1 << 16, 1 << 8, 1)) != 0
    is_first[1:] |= np.diff(glyphs.upright[:, 0]) < 0.05 * glyphs.sizes[1:]
    words = glyphs[is_first]
    ground, covered = np.full((len(words), 3), 255), np.zeros(len(words), bool)
    if fills := drawing.fills[-min(_MAX_BOXES, _MAX_PAIRS // len(words) + 1) :]:
        boxes, colours, addresses = map(np.array, zip(*fills, strict=True))
        x, y = ((words.boxes[:, :2] + words.boxes[:, 2:]) / 2).T[:, :, None]
        is_on = (boxes[:, 0] < x) & (x < boxes[:, 2]) & (boxes[:, 1] < y) & (y < boxes[:, 3])
        own = np.flatnonzero(is_on.any(1))
        topmost = len(fills) - 1 - is_on[own, ::-1].argmax(1)
        painted = np.concatenate(drawing.objects)
        order = painted.argsort()
        turns = order[
            painted[order].searchsorted([words.objects[own], addresses[topmost]]) % len(order)
        ]
        ground[own] = colours[topmost, :3]
        covered[own] = (turns[0] < turns[1]) & (colours[topmost, 3] == 255)
    is_like = np.abs(words.colours[:, :3] - ground).max(1) <= _LIKE
    found: Flags = is_like | covered | (words.colours[:, 3] <= _LIKE) | _layered(words)
    return _spread(found, is_first)


def _layered(glyphs: Glyphs) -> Flags:
    """Only each line's first object is asked, since a page may have one for every letter."""
    is_first = np.diff(glyphs.baselines, prepend=np.inf) != 0
    objects = glyphs.objects[is_first]
    found = np.zeros(len(objects), bool)
    name, size = (ctypes.c_ushort * 3)(), ctypes.c_ulong()
    for at in np.flatnonzero(returned("FPDFPageObj_CountMarks", objects.tolist()) > 0):
        mark = raw.FPDFPageObj_GetMark(ctypes.cast(int(objects[at]), raw.FPDF_PAGEOBJECT), 0)
        raw.FPDFPageObjMark_GetName(mark, name, ctypes.sizeof(name), size)
        found[at] = size.value == ctypes.sizeof(name) and name[:2] == [*b"OC"]
    return _spread(found, is_first)


def _spread(flags: Flags, is_first: Flags) -> Flags:
    """Give each character the flag of the group that it is in."""
    spread: Flags = flags[np.cumsum(is_first) - 1]
    return spread


def _blank(page: Any, glyphs: Glyphs, doubtful: Flags) -> Flags:
    """Draw the page with the doubtful words and without, and find those that change nothing."""
    found = np.zeros(len(glyphs), bool)
    if not doubtful.any():
        return found
    objects, drawn = np.unique(glyphs.objects[doubtful]).tolist(), []
    for is_active in (False, True):
        returned("FPDFPageObj_SetIsActive", objects, repeat(is_active))
        drawn.append(page.render(scale=_SIDE / max(page.get_size()), may_draw_forms=False))
    pixels, convert = [each.to_numpy() for each in drawn], drawn[0].get_posconv(page).to_bitmap
    places = np.flatnonzero(doubtful)
    starts = np.flatnonzero(np.diff(glyphs.words[places]) | (np.diff(places) > 1)) + 1
    for word in np.split(places, starts):
        without, with_it = (each[_band(convert, glyphs, word)].astype(int) for each in pixels)
        found[word] = with_it.size and np.abs(with_it - without).max() <= _LIKE
    return found


def _band(convert: Callable[..., Any], glyphs: Glyphs, word: Integers) -> tuple[slice, slice]:
    """Return the pixels that a word's own letters fill, clear of its neighbours."""
    size, baseline = glyphs.sizes[word[0]], glyphs.baselines[word[0]]
    left, right = glyphs.upright[word, 0].min(), glyphs.upright[word, 2].max()
    edge = min(0.25 * size, 0.3 * (right - left))
    band = Box(left + edge, baseline - 0.6 * size, right - edge, baseline)
    box = band.turned(-int(glyphs.quarters[word[0]]))
    if glyphs.is_oblique[word[0]]:
        box = Box(*glyphs.boxes[word[0]])
    xs, ys = zip(convert(box.left, -box.top), convert(box.right, -box.bottom), strict=True)
    return slice(max(min(ys), 0), max(ys) + 1), slice(max(min(xs), 0), max(xs) + 1)


def _struck(glyphs: Glyphs, rules: Sequence[Box]) -> Flags:
    """A line runs through the middle of the small letters, and ends where they do."""
    found = np.zeros(len(glyphs), bool)
    for quarter in np.unique(glyphs.quarters).tolist() if rules else ():
        lines = turned(np.array(rules), quarter)
        lines = lines[(lines[:, 3] - lines[:, 1] <= RULE) & (lines[:, 2] - lines[:, 0] > RULE)]
        own = np.flatnonzero((glyphs.quarters == quarter) & ~glyphs.is_oblique & ~glyphs.is_inkless)
        waists = glyphs.baselines[own] - 0.3 * glyphs.sizes[own]
        own, waists = own[waists.argsort()], np.sort(waists)
        heights = lines[:, 1::2].mean(1)
        ends = waists.searchsorted(heights[:, None] + (-RULE, RULE))
        for at in np.flatnonzero(ends[:, 1] > ends[:, 0])[:_MAX_BOXES]:
            (left, _, right, _), span = lines[at], slice(*ends[at])
            near = own[span][np.abs(waists[span] - heights[at]) < 0.16 * glyphs.sizes[own[span]]]
            x = glyphs.upright[near][:, ::2].mean(1)
            if len(hit := near[(left < x) & (x < right)]):
                slack = max(
                    glyphs.upright[hit, 0].min() - left, right - glyphs.upright[hit, 2].max()
                )
                found[hit] |= slack < 0.8 * glyphs.sizes[hit[0]]
    return found


def _watermark(glyphs: Glyphs, page: Box) -> Flags:
    """Large type that slants or is pale, over the text or in the middle of the page."""
    darkness = (255 - glyphs.colours[:, :3].mean(1)) * glyphs.colours[:, 3] / 255
    is_pale = (darkness < _PALE) & (darkness > _LIKE)
    is_odd = (glyphs.is_oblique | is_pale) & (glyphs.sizes >= 18) & ~glyphs.is_inkless
    if not is_odd.any() or is_odd.all():
        alone: Flags = is_odd & glyphs.is_oblique & is_pale
        return alone
    body = np.median(glyphs.sizes[~is_odd])
    found: Flags = is_odd & glyphs.is_oblique & (is_pale | (glyphs.sizes > 1.5 * body))
    level = is_odd & ~glyphs.is_oblique & (glyphs.sizes > 2.5 * body)
    for baseline in np.unique(glyphs.baselines[level])[:_MAX_BOXES]:
        own = level & (glyphs.baselines == baseline)
        box = Box(*glyphs.boxes[own, :2].min(0), *glyphs.boxes[own, 2:].max(0))
        core = box._replace(top=box.top + box.height / 4, bottom=box.bottom - box.height / 4)
        is_grey = np.ptp(glyphs.colours[own, :3], axis=1).max() <= _LIKE
        is_central = abs(box.middle - page.middle) < page.height / 8 and (
            abs(box.centre - page.centre) < page.width / 8
        )
        is_faint = darkness[own].max() < _FAINT
        if inside(glyphs.boxes[~is_odd], core).sum() > 3 or (is_grey and is_faint and is_central):
            found |= own
    return found
