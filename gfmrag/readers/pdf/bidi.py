"""Arabic and Hebrew. Files store them in any order, so they are read from where they stand."""

import unicodedata

import numpy as np
import regex

from gfmrag.readers.pdf.calls import Flags
from gfmrag.readers.pdf.glyphs import Glyphs

_SCRIPTS = r"\p{Bidi_Class=R}\p{Bidi_Class=AL}"
_RIGHT = regex.compile(rf"[{_SCRIPTS}]")
_LEFT = regex.compile(r"\p{Bidi_Class=L}")
_STRONG = regex.compile(rf"[{_SCRIPTS}\p{{Bidi_Class=L}}]")
_NUMBER = r"\p{Sc}?\d+(?:[.,:/٫٬-]\d+)*%?"
_LEFTWARD = regex.compile(
    rf"(?:\d+)?\p{{Bidi_Class=L}}(?:[^{_SCRIPTS}]*[\p{{Bidi_Class=L}}\d])?|{_NUMBER}"
)
_RIGHTWARD = regex.compile(rf"\p{{Mn}}*[{_SCRIPTS}](?:\P{{Bidi_Class=L}}*[{_SCRIPTS}])?")
_SHAPED = regex.compile(r"[\ufb1d-\ufdff\ufe70-\ufefc]+")
_OPENING = regex.compile(r"(?<!\S)[)\]](?:(?=\w)|(?<![(\[].{0,200}) )")
_CLOSING = regex.compile(r"(?<=\S)[(\[](?!\w)")
_MIRRORED = str.maketrans("()[]", ")(][")


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and bool(_RIGHT.search(text))


def is_right_to_left(text: str) -> bool:
    return len(_RIGHT.findall(text)) > len(_LEFT.findall(text))


def in_visual_order(glyphs: Glyphs) -> Glyphs:
    """Sort from left to right each line that has such letters, and find its spaces again."""
    steps = np.abs(np.diff(glyphs.baselines)) > 0.7 * glyphs.sizes[1:]
    lines = np.split(np.arange(len(glyphs)), np.flatnonzero(steps) + 1)
    order, spaces = [], []
    for rows in lines:
        letters = [chr(code) for code in glyphs.codes[rows]]
        is_mark = np.array([unicodedata.category(each) == "Mn" for each in letters])
        if not has_right_to_left("".join(letters)) or is_mark.all():
            order.append(rows)
            spaces.append(np.diff(glyphs.words[rows], prepend=-1) != 0)
            continue
        x = glyphs.upright[rows][:, ::2].mean(1)
        for at in np.flatnonzero(is_mark):  # a vowel sign goes with the letter that it is on
            x[at] = x[~is_mark][np.abs(x[~is_mark] - x[at]).argmin()]
        moved = np.lexsort((~is_mark, x))
        order.append(rows := rows[moved])
        spaces.append(_spaces(glyphs[rows], is_mark[moved]))
    found = glyphs[np.concatenate(order)]
    found.words = np.cumsum(np.concatenate(spaces))
    return found


def _spaces(line: Glyphs, is_mark: Flags) -> Flags:
    """Tell which characters have a space before them. A letter's marks come before it."""
    places = np.flatnonzero(~is_mark)
    letters = line[places]
    reach = np.maximum.accumulate(letters.upright[:-1, 2])
    gaps = (letters.upright[1:, 0] - reach) / letters.sizes[1:].clip(1)
    is_latin = (letters.codes[1:] | letters.codes[:-1] < 128) & (letters.codes[1:] >= ord("a"))
    found: Flags = np.arange(len(line)) == 0
    was_apart = (np.diff(letters.words) != 0) & (gaps > (0.1 if is_mark.any() else 0.02))
    found[places[:-1] + 1] = was_apart | ((gaps > 0.2) & ~is_latin)
    return found


def in_logical_order(visual: str, on_such_a_page: bool) -> str:
    """Undo Unicode's bidirectional algorithm, for one level of embedding."""
    if not has_right_to_left(visual):
        return visual
    words = visual.split()
    share = sum(map(has_right_to_left, words)) / len(words)
    strong = _STRONG.findall(visual)
    ends = has_right_to_left(strong[0]) + has_right_to_left(strong[-1])
    if ends == 2 or share > (0.75, 0.5)[ends] - 0.25 * on_such_a_page:
        text = _reversed(visual)
    else:
        text = _RIGHTWARD.sub(lambda found: _reversed(found[0]), visual)
    for bracket in (_OPENING, _CLOSING):  # some files store the shape, and others the meaning
        text = bracket.sub(lambda found: found[0].strip().translate(_MIRRORED), text)
    return _SHAPED.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)


def _reversed(visual: str) -> str:
    return _LEFTWARD.sub(lambda found: found[0][::-1], visual)[::-1]
