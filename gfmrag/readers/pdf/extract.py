"""Ask PDFium what is on a page."""

import ctypes
import math
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pypdfium2.raw as raw
import regex

from gfmrag.readers.pdf.page import Box, Page, Run

_CELL_GAP = 0.9
"""A gap wider than this many times the size of the type ends a run."""
_WORD = regex.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")
_BOLD = regex.compile(rb"(?i)bold|black|heavy|demi|-medi|cmbx")
_BOLD_FLAG = 1 << 18
_MAX_OBJECTS = 20_000
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
# PDFium marks a hyphen at the end of a line. Symbol fonts keep their bullets in the private area.
_PLAIN = _LIGATURES | {2: "\xad", 0xFFFE: "\xad"} | dict.fromkeys(range(0xF000, 0xF100), "•")


def extract(page: Any, number: int) -> Page:
    text = page.get_textpage()
    try:
        by_angle = _runs(text.raw)
    finally:
        text.close()
    sizes = Counter({angle: sum(len(run.text) for run in runs) for angle, runs in by_angle.items()})
    quarters = max(sizes, key=sizes.__getitem__, default=-page.get_rotation() // 90 % 4)
    runs = by_angle.pop(quarters, [])
    asides = [" ".join(run.text for run in others) for others in by_angle.values()]
    found = Page(number, _box(*page.get_bbox()).turned(quarters), runs, asides, quarters=quarters)
    for kind, box in _objects(page):
        (found.pictures if kind == raw.FPDF_PAGEOBJ_IMAGE else found.strokes).append(
            box.turned(quarters)
        )
    return found


def _box(left: float, bottom: float, right: float, top: float) -> Box:
    return Box(left, -top, right, -bottom)


def _runs(text: Any) -> dict[int, list[Run]]:
    """Return the runs by how many quarter turns make them upright."""
    codes = (raw.FPDFText_GetUnicode(text, at) for at in range(raw.FPDFText_CountChars(text)))
    letters = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)
    rectangle, matrix = raw.FS_RECTF(), raw.FS_MATRIX()
    name, flags = ctypes.create_string_buffer(128), ctypes.c_int()
    by_angle: dict[int, list[Run]] = {}
    for word in _WORD.finditer(letters):
        first, ends = word.start(), []
        for at in (first, word.end() - 1):
            raw.FPDFText_GetLooseCharBox(text, at, rectangle)
            ends.append(_box(rectangle.left, rectangle.bottom, rectangle.right, rectangle.top))
        raw.FPDFText_GetMatrix(text, first, matrix)
        raw.FPDFText_GetFontInfo(text, first, name, len(name), flags)
        quarters = round(-math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4
        box = Box.around(ends).turned(quarters)
        size = abs(raw.FPDFText_GetFontSize(text, first)) * math.hypot(matrix.c, matrix.d)
        if not 0.4 * box.height <= size <= 2 * box.height:  # some fonts misstate one or the other
            size = size if size > 3 else box.height
        bold = bool(_BOLD.search(name.value) or flags.value & _BOLD_FLAG)
        spelt = (
            word[0].translate(_PLAIN).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        )
        run, runs = Run(spelt, box, round(size, 1), bold), by_angle.setdefault(quarters, [])
        if runs and _continues(runs[-1], run):
            runs[-1] = runs[-1].joined(run)
        else:
            runs.append(run)
    return by_angle


def _continues(run: Run, word: Run) -> bool:
    size = max(run.size, word.size)
    level = abs(run.box.middle - word.box.middle) < 0.5 * size
    return level and -run.box.across(word.box) < _CELL_GAP * size


def _objects(page: Any) -> Iterator[tuple[int, Box]]:
    """Yield the pictures and the drawings. A form with a picture in it counts as one."""
    corners = [ctypes.c_float() for _ in range(4)]
    for at in range(min(raw.FPDFPage_CountObjects(page.raw), _MAX_OBJECTS)):
        found = raw.FPDFPage_GetObject(page.raw, at)
        if (kind := raw.FPDFPageObj_GetType(found)) == raw.FPDF_PAGEOBJ_TEXT:
            continue
        if kind == raw.FPDF_PAGEOBJ_FORM and _has_picture(found):
            kind = raw.FPDF_PAGEOBJ_IMAGE
        if raw.FPDFPageObj_GetBounds(found, *corners):
            yield kind, _box(*(corner.value for corner in corners))


def _has_picture(form: Any, depth: int = 3) -> bool:
    for at in range(min(raw.FPDFFormObj_CountObjects(form), _MAX_OBJECTS)):
        kind = raw.FPDFPageObj_GetType(inner := raw.FPDFFormObj_GetObject(form, at))
        nested = kind == raw.FPDF_PAGEOBJ_FORM and depth and _has_picture(inner, depth - 1)
        if nested or kind == raw.FPDF_PAGEOBJ_IMAGE:
            return True
    return False
