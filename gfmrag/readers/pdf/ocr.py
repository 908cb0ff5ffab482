"""Read the text in pixels, with RapidOCR's bundled models. Needs the `ocr` extra."""

import os
import threading
from functools import cache
from importlib.util import find_spec
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from gfmrag.models.extras import how_to_install
from gfmrag.readers.pdf.page import Box, Run

if TYPE_CHECKING:
    from PIL.Image import Image

SIDE = 1_600
"""Pictures are scaled down to this many pixels on their longer side."""
_UPRIGHT_DOUBT = 0.25
_LETTER_SHARE = 0.75
"""About how much of a recognised box's height is the size of its type."""
_SURE, _LEAST_LETTERS, _EDGE, _LEAST_SIDE = 0.98, 4, 1, 64
_ONE_AT_A_TIME = threading.Lock()


def available() -> bool:
    return os.environ.get("GFMRAG_OCR") != "off" and find_spec("rapidocr") is not None


def remedy() -> str:
    if find_spec("rapidocr"):
        return "Index again with GFMRAG_OCR unset."
    return f"Index again with the ocr extra, and GFMRAG_OCR unset. {how_to_install('ocr')}"


def recognise(image: "Image") -> list[Run]:
    """Return the lines of text in an RGB picture, with their boxes once it is upright."""
    found = _read(image)
    for degrees in (90, 180, 270) if found.txts and _doubt(found) > _UPRIGHT_DOUBT else ():
        found = min(found, _read(image.rotate(degrees, expand=True)), key=_doubt)
        if _doubt(found) <= _UPRIGHT_DOUBT:
            break
    if not found.txts:
        return []
    corners = np.asarray(found.boxes, float)
    # Scans are never quite straight, and a slope would put a row's cells on different lines.
    across = corners[:, 1] - corners[:, 0]
    corners[:, :, 1] -= across[:, 1].sum() / max(across[:, 0].sum(), 1) * corners[:, :, 0]
    boxes = [Box(*each.min(0), *each.max(0)) for each in corners]
    size = _LETTER_SHARE * float(np.median([box.height for box in boxes]))
    return [Run(text, boxes[at], size, False, at) for at, text in enumerate(found.txts) if text]


def sure_lines(image: "Image") -> list[tuple[str, float]]:
    """Return the lines of an RGB picture that are read with little doubt, the tallest first.

    One that touches the picture's side is likely to be cut off.
    """
    with _ONE_AT_A_TIME:
        found = _engine(_LEAST_SIDE)(np.asarray(image)[:, :, ::-1])
    lines = zip(found.txts, found.scores, found.boxes, strict=True) if _has_text(found) else ()
    return [
        (text, float(score))
        for text, score, box in sorted(lines, key=lambda each: -np.ptp(each[2][:, 1]))
        if score >= _SURE and sum(map(str.isalpha, text)) >= _LEAST_LETTERS
        if box[:, 0].min() > _EDGE and box[:, 0].max() < image.width - 1 - _EDGE
    ]


def _has_text(found: Any) -> bool:
    return bool(getattr(found, "txts", None))


def _read(image: "Image") -> Any:
    found = _engine()(np.asarray(image)[:, :, ::-1])
    return found if _has_text(found) else SimpleNamespace(txts=())


def _doubt(found: Any) -> float:
    """Lines that stand on end, or that are read with little confidence, speak for a turn."""
    if not found.txts:
        return 1.0
    sizes = np.ptp(np.asarray(found.boxes), axis=1)
    sure = np.asarray(found.scores) * (sizes[:, 0] >= sizes[:, 1])
    return 1 - float(np.average(sure, weights=sizes.max(1)))


@cache
def _engine(least_side: int = 736) -> Any:
    """A picture is scaled up until its shorter side has `least_side` pixels."""
    from rapidocr import RapidOCR

    # Its classifier turns single lines upside down by mistake, so whole pages are turned instead.
    options = {"log_level": "critical", "use_cls": False}
    params = {f"Global.{name}": value for name, value in options.items()}
    return RapidOCR(params=params | {"Det.limit_side_len": least_side})
