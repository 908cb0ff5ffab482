"""Tell whether a question is in English, which is all that the default reader knows."""

from collections.abc import Sequence

from gfmrag.models.word_table import word_table
from gfmrag.records import Hit
from gfmrag.text.words import Word, split_words, terms_of

_SHORT = 3
_SHORT_ROWS, _COMMON_ROWS = 2_130, 12_000
"""The word table starts with the commonest words. Past the first limit come "de" and "la"."""
_FEW_WORDS = 2
_SENTENCE = 10
_STOP_WORDS = 0.1
"""At least this share of English prose is stop words."""


def is_asked_in_english(question: str, hits: Sequence[Hit]) -> bool:
    """Names tell nothing. A rare word counts as English if English hits have it."""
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
    if hits and not _may_be_english(hits[0]):
        return False
    held = terms_of(" ".join(f"{hit.title} {hit.text}" for hit in hits if _may_be_english(hit)))
    known = sum(is_common(word) or word.term in held for word in plain)
    return len(plain) <= _FEW_WORDS or 2 * known >= len(plain)


def _may_be_english(hit: Hit) -> bool:
    """Only prose shows its language."""
    words = split_words(hit.text)
    stop_words = sum(not word.term and len(word.folded) > 1 for word in words)
    return hit.kind != "text" or len(words) < _SENTENCE or stop_words >= _STOP_WORDS * len(words)
