"""A page's characters as columns of numbers, so that a page costs little Python."""

import ctypes
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pypdfium2.raw as raw
import regex

from gfmrag.readers.pdf.calls import Flags, Floats, Integers, handle, returned, turned, written

_BOLD = regex.compile(r"(?i)bold|black|heavy|demi|-medi|cmbx")
_BOLD_FLAG = 1 << 18
_SPACES = [0, *(code for code in range(0x3001) if chr(code).isspace())]
_OBLIQUE = 0.12
"""Text is oblique if it is this share of a quarter turn off the nearest one."""


@dataclass(slots=True)
class Glyphs:
    """One row for each character that is no space, in the order of the file.

    Attributes:
        words: a number that changes at each space.
        boxes: (glyphs, 4) on the page as the file has it.
        upright: (glyphs, 4) the same, each turned by its `quarters`. So are the `baselines`.
        objects: the address of the text object that draws it.
        colours: (glyphs, 4) red, green, blue and opacity, from 0 to 255.
        fonts: its font's name.
    """

    codes: Integers
    words: Integers
    boxes: Floats
    upright: Floats
    baselines: Floats
    sizes: Floats
    quarters: Integers
    objects: Integers
    colours: Integers
    fonts: Any
    is_bold: Flags
    is_oblique: Flags
    is_inkless: Flags

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Glyphs":
        return Glyphs(*(getattr(self, each.name)[rows] for each in fields(self)))

    def text(self) -> str:
        spaces = np.flatnonzero(np.diff(self.words)) + 1
        return spelt(np.insert(self.codes, spaces, ord(" ")))


def spelt(codes: Integers) -> str:
    return codes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


def read_glyphs(text: Any) -> Glyphs:
    codes = _codes(text)
    is_space = np.isin(codes, _SPACES)
    places, page = np.flatnonzero(~is_space), handle(text)
    # Most characters are small letters between others, and most calls are spared by skipping them.
    is_small = (codes >= ord("a")) & (codes <= ord("z"))
    is_inner = np.zeros(len(codes), bool)
    is_inner[1:-1] = is_small[:-2] & is_small[1:-1] & is_small[2:]
    owners = _owners(page, places, is_inner := is_inner[places])
    # The characters of one object share all but their boxes.
    is_first = np.diff(owners, prepend=-1) != 0
    boxes = _boxes(page, places, ~is_inner | is_first | np.roll(is_first, -1))
    own, objects = np.cumsum(is_first) - 1, owners[is_first].tolist()
    count, firsts = len(objects), places[is_first].tolist()
    matrices = np.nan_to_num(written("FPDFText_GetMatrix", (count, 6), "f4", page, firsts))
    a, b, c, d, x, y = matrices.astype(float).T
    stated = written("FPDFTextObj_GetFontSize", (count, 1), "f4", objects)[:, 0]
    turns = -np.arctan2(b, a) / (np.pi / 2)
    quarters = turns.round().astype(np.int64) % 4
    modes = returned("FPDFTextObj_GetTextRenderMode", objects)
    colours = written("FPDFPageObj_GetFillColor", (count, 4), "u4", objects).astype(np.int64)
    names, is_bold = _fonts(objects)
    upright = boxes.copy()
    for quarter in set(quarters.tolist()) - {0}:
        upright[quarters[own] == quarter] = turned(boxes[quarters[own] == quarter], quarter)
    heights = upright[:, 3] - upright[:, 1]
    sizes = (np.abs(stated) * np.hypot(c, d))[own]
    is_misstated = (sizes <= 3) & ((sizes < 0.4 * heights) | (sizes > 2 * heights))
    baselines = np.choose(quarters, (-y, -x, y, x))[own]
    # On a slope, and in vertical writing, an object's origin is not on every character's line.
    is_astray = np.abs(baselines - upright[:, 3]) > np.maximum(heights, sizes)
    return Glyphs(
        codes[places],
        is_space.astype(np.int64).cumsum()[places],
        boxes,
        upright,
        np.where(is_astray, upright[:, 3] - 0.2 * heights, baselines),
        np.where(is_misstated, heights, sizes).round(1),
        quarters[own],
        owners,
        colours[own],
        names[own],
        is_bold[own],
        (np.abs(turns - turns.round()) > _OBLIQUE)[own],
        ((modes == raw.FPDF_TEXTRENDERMODE_INVISIBLE) | ((modes == 0) & (colours[:, 3] == 0)))[own],
    )


def _owners(page: Iterable[int], places: Integers, is_inner: Flags) -> Integers:
    """Return each character's object. Between two characters of one object there is no other."""
    asked = np.flatnonzero(~is_inner)
    found = returned("FPDFText_GetTextObject", page, places[asked].tolist())
    last, differs = np.cumsum(~is_inner) - 1, np.diff(found, append=0) != 0
    owners: Integers = found[last]
    if differs.sum() < 0.8 * len(asked):  # else each letter is an object, and that says nothing
        rows = is_inner & differs[last]
        owners[rows] = returned("FPDFText_GetTextObject", page, places[rows].tolist())
    return owners


def _boxes(page: Iterable[int], places: Integers, is_asked: Flags) -> Floats:
    """The other characters are spaced evenly between those that are asked about."""
    asked = np.flatnonzero(is_asked)
    found = written("FPDFText_GetLooseCharBox", (len(asked), 4), "f4", page, places[asked].tolist())
    if not len(asked):
        return np.zeros((0, 4))
    found = np.nan_to_num(found).astype(float) * (1, -1, 1, -1)
    return np.column_stack([np.interp(np.arange(len(places)), asked, side) for side in found.T])


def _codes(text: Any) -> Integers:
    count = max(raw.FPDFText_CountChars(text), 0)
    buffer = (ctypes.c_ushort * (2 * count + 1))()
    if raw.FPDFText_GetText(text, 0, count, buffer) == count + 1:
        return np.frombuffer(bytes(buffer), np.uint16, count).astype(np.int64)
    # The text as a whole lacks control characters, so its places are not theirs.
    codes = returned("FPDFText_GetUnicode", handle(text), range(count))
    return np.where(codes > 0x10FFFF, 0xFFFD, codes)


def _fonts(objects: list[int]) -> tuple[Any, Flags]:
    """Return the name of each object's font, and whether it is bold."""
    fonts, own = np.unique(returned("FPDFTextObj_GetFont", objects), return_inverse=True)
    names, bold = [], []
    for address in fonts.tolist():
        font, name = ctypes.cast(address, raw.FPDF_FONT), ctypes.create_string_buffer(256)
        raw.FPDFFont_GetBaseFontName(font, name, len(name))
        names.append(name.value.decode("latin-1"))
        flags = max(raw.FPDFFont_GetFlags(font), 0)
        bold.append(bool(_BOLD.search(names[-1]) or flags & _BOLD_FLAG))
    return np.array(names, object)[own], np.array(bold, bool)[own]
