"""Cut a page's characters into pieces that each have one size and one baseline."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import regex

from gfmrag.readers.inline import in_font
from gfmrag.readers.pdf.calls import Flags, Integers, returned
from gfmrag.readers.pdf.glyphs import Glyphs, spelt
from gfmrag.readers.pdf.page import BREAK, RULE, Box

CELL_GAP = 0.9
"""A gap wider than this many times the size of the type ends a run."""
_HYPHENS = (2, 0xFFFE)
"""What PDFium puts for a hyphen at the end of a line."""
_PLAIN = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_PLAIN |= dict.fromkeys(_HYPHENS, BREAK)
_PRIVATE = 0xF000
_SYMBOLIC = regex.compile(r"(?i)symbol|dings")
_BULLETS = frozenset(b"\x6e\x71\x75\x76\x9f\xa7\xa8\xb7\xd8\xfc")


class Piece(NamedTuple):
    """It `is_spaced` if a space stands before it, and `is_walled` if a line does."""

    text: str
    box: Box
    size: float
    baseline: float
    bold: bool
    quarters: int
    is_spaced: bool
    is_walled: bool
    is_after_cut: bool
    is_inkless: bool
    tag: int


def cut_into_pieces(
    glyphs: Glyphs, is_after_cut: Flags, rules: Sequence[Box], tags: Mapping[int, int]
) -> list[Piece]:
    """`is_after_cut` marks what follows text that was left out. `tags` go by marked content."""
    boxes, sizes = glyphs.upright, glyphs.sizes
    is_spaced = np.diff(glyphs.words, prepend=-1) != 0
    gaps = np.append([0], np.maximum(boxes[1:, 0] - boxes[:-1, 2], boxes[:-1, 0] - boxes[1:, 2]))
    is_walled = _walled(
        glyphs, is_spaced & (gaps > 0.35 * sizes) & (gaps < CELL_GAP * sizes), rules
    )
    # Slanted text, such as a chart's labels, has a new baseline at every letter.
    is_slanted = np.append(False, glyphs.is_oblique[1:] & glyphs.is_oblique[:-1])
    steps = np.hypot(*np.diff(boxes[:, :2] + boxes[:, 2:], axis=0, prepend=0).T) / 2
    is_walled |= is_slanted & (steps > 1.4 * sizes)
    is_first = is_after_cut | is_walled | (gaps >= CELL_GAP * sizes)
    is_first[0] = True
    is_first[1:] |= (
        ((np.abs(np.diff(glyphs.baselines)) > 0.05 * sizes[1:]) & ~is_slanted[1:])
        | (np.abs(np.diff(sizes)) > 0.05 * sizes[1:])
        | (np.diff(glyphs.quarters) != 0)
        | np.isin(glyphs.codes[:-1], _HYPHENS)
    )
    firsts = np.flatnonzero(is_first)
    parted = np.flatnonzero(is_first | is_spaced)
    codes = np.insert(_drawn(glyphs, is_first), parted, np.where(is_first[parted], 10, 32))
    text = spelt(codes).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    corners = np.minimum.reduceat(boxes[:, :2], firsts), np.maximum.reduceat(boxes[:, 2:], firsts)
    contents = returned("FPDFPageObj_GetMarkedContentID", glyphs.objects[firsts].tolist())
    columns = (
        (text if text.isascii() else text.translate(_PLAIN)).split("\n")[1:],
        map(Box._make, np.hstack(corners).tolist()),
        sizes[firsts].tolist(),
        glyphs.baselines[firsts].tolist(),
        np.logical_and.reduceat(glyphs.is_bold, firsts).tolist(),
        *(
            column[firsts].tolist()
            for column in (glyphs.quarters, is_spaced, is_walled, is_after_cut, glyphs.is_inkless)
        ),
        [tags.get(content, 0) for content in contents.tolist()],
    )
    return list(map(Piece._make, zip(*columns, strict=True)))


def _walled(glyphs: Glyphs, candidates: Flags, rules: Sequence[Box]) -> Flags:
    """Find the narrow gaps that a table's upright line runs through."""
    found = np.zeros(len(glyphs), bool)
    walls = np.array([rule for rule in rules if rule.width <= RULE < rule.height]).reshape(-1, 4)
    x = walls[:, ::2].mean(1)
    for at in np.flatnonzero(candidates & (glyphs.quarters == 0)) if len(walls) else ():
        before, box = glyphs.boxes[at - 1 : at + 1]
        y = (box[1] + box[3]) / 2
        found[at] = ((before[2] < x) & (x < box[0]) & (walls[:, 1] < y) & (y < walls[:, 3])).any()
    return found


def _drawn(glyphs: Glyphs, is_first: Flags) -> Integers:
    """Return the characters that symbol fonts draw, where the file gives only their codes."""
    codes = glyphs.codes.copy()
    is_private = codes >> 8 == _PRIVATE >> 8
    is_symbolic = np.zeros(len(codes), bool)
    for font in filter(_SYMBOLIC.search, set(glyphs.fonts)):
        # PDFium has already put most into Unicode, and Symbol has no Latin letters.
        is_symbolic |= (glyphs.fonts == font) & ((codes < 0x7F) | ("dings" in font.lower()))
    for at in np.flatnonzero(is_private | (is_symbolic & (codes > 32) & (codes < 256))):
        letter, font = chr(codes[at]), glyphs.fonts[at]
        drawn = (
            in_font(letter, font)
            if is_private[at] or letter.isalpha() or "ding" in font
            else letter
        )
        if is_private[at] and drawn == letter:  # the font has no telling name
            is_bullet = is_first[at] and codes[at] - _PRIVATE in _BULLETS
            drawn = "•" if is_bullet else in_font(letter, "Symbol")
        codes[at] = ord("•" if is_private[at] and drawn == letter else drawn)
    return codes
