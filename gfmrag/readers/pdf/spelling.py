"""A page's words in letters and digits alone, which indexing leaves as they are."""

import unicodedata
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from gfmrag.readers.pdf import bidi
from gfmrag.readers.pdf.calls import inside, turned
from gfmrag.readers.pdf.glyphs import Glyphs, read_glyphs, spelt
from gfmrag.readers.pdf.page import Box

_SPACE = 0.3
"""A gap of this share of the letters' height parts words, even with no space in the file."""


class Word(NamedTuple):
    """`boxes` has one for each of the `letters`. Its own `box` takes in its punctuation too."""

    letters: str
    boxes: list[Box]
    box: Box


@dataclass(frozen=True, slots=True)
class SpeltPage:
    """Words in the file's order, turned and mirrored so that most lines run from left to right."""

    number: int
    words: list[Word]
    _box: Box
    _quarters: int
    """The turn from its words to the page as it is drawn."""
    _is_mirrored: bool

    def as_drawn(self, box: Box) -> Box:
        """Return a box in fractions of the drawn page."""
        box = (box.mirrored() if self._is_mirrored else box).turned(self._quarters)
        page = self._box.turned(self._quarters)
        origins, sizes = (page.left, page.top) * 2, (page.width, page.height) * 2
        sides = zip(box, origins, sizes, strict=True)
        return Box(*(round(min(max((at - start) / size, 0), 1), 5) for at, start, size in sides))


def letters_of(text: str) -> str:
    return "".join(map(_letters, text))


@cache
def _letters(character: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", character).casefold()))


def spell_page(pdf: Any, number: int) -> SpeltPage:
    with closing(pdf[number - 1]) as drawn, closing(drawn.get_textpage()) as text:
        left, bottom, right, top = drawn.get_bbox()
        box, rotation = Box(left, -top, right, -bottom), drawn.get_rotation() // 90
        glyphs = read_glyphs(text.raw)
    if not len(glyphs := glyphs[inside(glyphs.boxes, box)]):
        return SpeltPage(number, [], box, 0, False)
    if bidi.has_right_to_left(characters := spelt(glyphs.codes)):
        glyphs = bidi.in_visual_order(glyphs)
    is_mirrored = bidi.has_right_to_left(characters) and bidi.is_right_to_left(characters)
    quarters = int(np.bincount(glyphs.quarters).argmax())
    words = list(_words(glyphs, quarters, is_mirrored))
    return SpeltPage(number, words, box.turned(quarters), -quarters - rotation, is_mirrored)


def _words(glyphs: Glyphs, quarters: int, is_mirrored: bool) -> Iterator[Word]:
    characters = spelt(glyphs.codes)
    boxes = [Box(*each) for each in turned(glyphs.boxes, quarters).tolist()]
    boxes = [box.mirrored() for box in boxes] if is_mirrored else boxes
    for places in _in_reading_order(glyphs, characters):
        if letters := letters_of("".join(characters[at] for at in places)):
            own = [boxes[at] for at in places for _ in _letters(characters[at])]
            yield Word(letters, own, Box.around(boxes[at] for at in places))


def _in_reading_order(glyphs: Glyphs, characters: str) -> Iterator[list[int]]:
    """Yield the places of each word's characters, but for the dots that lead across a table."""
    left, top, right, bottom = glyphs.upright.T
    heights = np.maximum(bottom - top, glyphs.sizes)[1:]
    is_new_line = np.abs(np.diff(glyphs.baselines)) > 0.7 * heights
    is_dot = np.isin(glyphs.codes, [*map(ord, "._…")])
    is_pair = is_dot[1:] & is_dot[:-1]
    is_leader = np.append(is_pair, False) | np.append(False, is_pair)
    is_small = (glyphs.codes >= ord("a")) & (glyphs.codes <= ord("z"))  # their boxes are guessed
    is_apart = np.abs(left[1:] - right[:-1]) > _SPACE * heights * (
        1 + (is_small[1:] & is_small[:-1])
    )
    is_new = is_new_line | is_apart | (np.diff(glyphs.words) != 0) | is_leader[:-1]
    lines, words = (np.append([0], np.cumsum(each)).tolist() for each in (is_new_line, is_new))
    for _, places in groupby(np.flatnonzero(~is_leader).tolist(), lines.__getitem__):
        line = [list(word) for _, word in groupby(places, words.__getitem__)]
        texts = ["".join(characters[at] for at in word) for word in line]
        if bidi.has_right_to_left(text := "".join(texts)):
            pairs = zip(line, texts, strict=True)
            line = [word[::-1] if bidi.has_right_to_left(own) else word for word, own in pairs]
            line = line[::-1] if bidi.is_right_to_left(text) else line
        yield from line
