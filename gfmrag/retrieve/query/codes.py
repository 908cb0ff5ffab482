"""Find a part number or other code that was typed with its hyphens in other places."""

from functools import reduce

import numpy as np
import regex

from gfmrag.graph.ragged import Array, find
from gfmrag.store.view import View
from gfmrag.text.words import split_words

_CODE = regex.compile(
    r"(?<![\w-])(?=[\w./-]*\d)(?=[\w./-]*[A-Za-z])[A-Za-z\d]+(?:[-./][A-Za-z\d]+)*+(?!\w)"
)
_PIECE = regex.compile(r"[A-Za-z]+|\d+")
_SHORTEST, _LONGEST, _MOST_PIECES = 4, 30, 6
_MOST_CODES, _MOST_DOCUMENTS = 4, 30


def respelt_codes(text: str, view: View) -> dict[str, str]:
    """Return, for each code that has an unknown word, how the documents write it."""
    found = {}
    codes = (each for each in _CODE.findall(text) if _SHORTEST <= len(each) <= _LONGEST)
    for code in list(dict.fromkeys(codes))[:_MOST_CODES]:
        pieces = _PIECE.findall(code)
        if len(pieces) <= _MOST_PIECES and not len(_holders(code, view)):
            gaps = "[-./_ ]?".join(pieces)
            written = regex.compile(rf"(?i)(?<![\w-]){gaps}(?![\w]|-\w)")
            numbers = (n for way in _ways(pieces) for n in _holders(way, view)[:_MOST_DOCUMENTS])
            matches = (written.search(view.document(int(n)).content) for n in numbers)
            if (match := next(filter(None, matches), None)) and match[0].lower() != code.lower():
                found[code] = match[0]
    return found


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
    return reduce(np.intersect1d, (keywords.postings[term]["document"] for term in terms))
