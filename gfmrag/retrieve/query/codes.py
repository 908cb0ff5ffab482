"""Find a part number or other code that was typed with its hyphens in other places."""

from functools import reduce

import numpy as np
import regex

from gfmrag.graph.ragged import Array, find
from gfmrag.store.view import View
from gfmrag.text.words import split_words

_CODE = regex.compile(r"(?<![\w\p{Pd}])[A-Za-z\d]++(?:[\p{Pd}./_][A-Za-z\d]+)*+(?!\w)")
_PIECE = regex.compile(r"[A-Za-z]+|\d+(?:[./]\d+)*")
"""A point or a slash between digits is part of the number: 1.5mm is not 15mm."""
_GAP = r"(?:[\p{Pd}_ ]|(?<!\d)[./]|[./](?!\d))?"
_DIGIT, _LETTER = regex.compile(r"\d"), regex.compile("[A-Za-z]")
_RANGE = regex.compile(r"[\d.]+\p{Pd}[\d.]+[a-z]+")
_SHORTEST, _LONGEST, _MOST_PIECES = 4, 30, 6
_MOST_CODES, _MOST_DOCUMENTS = 4, 30


def respelt_codes(text: str, view: View) -> dict[str, str]:
    """Return, for each code that has an unknown word, how the documents write it."""
    found = {}
    codes = filter(_is_code, _CODE.findall(text))
    for code in list(dict.fromkeys(codes))[:_MOST_CODES]:
        pieces = _PIECE.findall(code)
        if len(pieces) <= _MOST_PIECES and not len(_holders(code, view)):
            written = regex.compile(
                rf"(?i)(?<!\w\p{{Pd}}?|\d[./]){_GAP.join(map(regex.escape, pieces))}"
                r"(?!\p{Pd}?\w|[./]\d)"
            )
            numbers = (n for way in _ways(pieces) for n in _holders(way, view)[:_MOST_DOCUMENTS])
            matches = (written.search(view.document(int(n)).content) for n in numbers)
            if (match := next(filter(None, matches), None)) and match[0].lower() != code.lower():
                found[code] = match[0]
    return found


def _is_code(text: str) -> bool:
    """It has letters and digits, and is no range such as 5-10kg."""
    is_mixed = _SHORTEST <= len(text) <= _LONGEST and _DIGIT.search(text) and _LETTER.search(text)
    return bool(is_mixed and not _RANGE.fullmatch(text))


def _ways(pieces: list[str]) -> list[str]:
    """Return the pieces with each choice of gaps between them."""
    ways = pieces[:1]
    for piece in pieces[1:]:
        ways = [way + gap + piece for way in ways for gap in ("-", "")]
    return ways


def _holders(code: str, view: View) -> Array:
    """Return the documents that have all the words of a code."""
    keywords = view.graph.keywords
    terms = find(keywords.terms, np.array([w.term for w in split_words(code) if w.term], np.uint64))
    if not len(terms) or terms.min() < 0:
        return np.zeros(0, np.int64)
    return reduce(np.intersect1d, map(keywords.holders, terms))
