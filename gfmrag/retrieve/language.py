"""Tell whether a question is in English, which is all that the default reader knows."""

from collections.abc import Sequence

from gfmrag.models.word_table import word_table
from gfmrag.records import Hit
from gfmrag.text.words import Word, split_words

_SHORT = 3
_SHORT_ROWS, _COMMON_ROWS = 2_130, 12_000
"""The word table starts with the commonest words. Past the first limit come "de" and "la"."""
_FEW_WORDS = 2
_STOP_WORDS = 0.12
"""At least this share of English prose is stop words."""


def is_asked_in_english(question: str, hits: Sequence[Hit]) -> bool:
    """Names tell nothing. A rare word counts as English if the hits are, and have it."""
    table, words = word_table(), split_words(question)
    plain = [w for w in words if w.folded.isalpha() and (not w.capital or w is words[0])]
    if 2 * sum(word.folded.isascii() for word in plain) < len(plain):
        return False
    plain = [word for word in plain if len(word.folded) > 1]

    def is_common(word: Word) -> bool:
        limit = _SHORT_ROWS if len(word.folded) <= _SHORT else _COMMON_ROWS
        is_unaccented = question[word.start : word.end].isascii()
        return is_unaccented and (not word.term or 0 < table.row(word) < limit)

    if 3 * sum(map(is_common, plain)) >= 2 * len(plain):
        return True
    prose = split_words(" ".join(hit.text for hit in hits if hit.kind == "text"))
    if sum(not word.term and len(word.folded) > 1 for word in prose) < _STOP_WORDS * len(prose):
        return False
    held = {word.term for hit in hits for word in split_words(f"{hit.title} {hit.text}")}
    known = sum(is_common(word) or word.term in held for word in plain)
    return len(plain) <= _FEW_WORDS or 2 * known >= len(plain)
