"""Split text in any script into words, and give words and names stable 64-bit keys.

Keys are hashes, so a document can be analysed without knowing the rest of the corpus.
"""

import threading
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import regex
import Stemmer

# These scripts put no spaces between words. Each character counts as a word, and is searched for
# together with the next one.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]"
_WORD = regex.compile(
    r"(?<=\w\s?)['’][sS]\b"  # a possessive ending, which is dropped
    r"|(\d++(?=[⁰¹²³⁴-⁹¼-¾⅐-⅞])"  # or 10⁶ would be 106
    rf"|\d{{1,3}}(?:,\d{{3}})+\b|{_LETTER}+(?:(?<=\p{{L}})(?:\+\+|\#)(?!\w))?)"  # 1,200 or C++
    rf"|({_UNSPACED}\p{{M}}*)",
    regex.V1,
)
_LATIN_MARKS = regex.compile(r"(?<=\p{Latin})\p{M}+")
_STEMMERS = [
    (regex.compile(rf"\p{{{script}}}"), Stemmer.Stemmer(language))
    for script, language in [
        ("Latin", "english"),
        ("Cyrillic", "russian"),
        ("Greek", "greek"),
        ("Arabic", "arabic"),
        ("Devanagari", "hindi"),
    ]
]
_STEMMING = threading.Lock()  # a stemmer holds state while it works
_HUMP = regex.compile(r"\p{Ll}{2}\d*\p{Lu}|\p{Lu}{2}\d*\p{Ll}{2}|\p{Lu}\d+\p{Lu}\p{Ll}")
_PART = regex.compile(r"\p{Lu}+(?!\p{Ll})\d*|\p{Lu}?\p{Ll}+\d*")
_DIGITS = regex.compile(r"\d+")
_INFLECTED = regex.compile(r"[\p{Cyrillic}\p{Greek}]{4}")
"""Names in these scripts change their endings, so they are known by their stems."""
_HANGUL = regex.compile(r"\p{Hangul}")
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
ORDINALS = {word: number for number, word in enumerate(_ORDINALS.split(), 1)}
_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
UNDER_TWENTY = {word: number for number, word in enumerate(_UNITS.split())}
TENS = {word: 10 * number for number, word in enumerate(_TENS.split(), 2)}
ROOT_LETTERS = 5
ROOT_SHIFT = 32
"""A term's high bits are the key of its root, so sorting puts kindred terms side by side."""

STOP_WORDS = frozenset(
    """a an the and or but if then than as at by for from in into of on to with is are was were be
    been being do does did has have had it its he his him she her they their them this that these
    those there such no not will would what which who whom whose when where why how also""".split()  # noqa: SIM905
)
_ARTICLE = "the"
NAME_BASE = 0x9E3779B97F4A7C15
"""A name's key is its words' keys read as digits in this base, modulo 2**64."""
MAX_NAME_WORDS = 14


class Word(NamedTuple):
    """A word and its place. `term` is the key of its stem, or 0 for a stop word."""

    start: int
    end: int
    folded: str
    key: int
    term: int
    capital: bool
    lower: bool


def opaque_key(text: str) -> int:
    """Return a key for a text just as it is."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())


def _term(stem: str, root: str) -> int:
    return opaque_key(root) >> ROOT_SHIFT << ROOT_SHIFT | opaque_key(stem) >> ROOT_SHIFT


def _root(stem: str) -> str:
    """Return what a word shares with its kin, in any language: its number, or its first letters."""
    if stem in ORDINALS:
        return str(ORDINALS[stem])
    if not stem.isalpha() and (digits := _DIGITS.findall(stem)):
        return str(max(digits, key=len))
    return stem[: 2 if _HANGUL.match(stem) else ROOT_LETTERS]


def stem_terms(folded: Sequence[str]) -> list[int]:
    """Return the terms of some folded words, which are all in one script."""
    return [_term(stem, _root(stem)) for stem in _stems(folded)]


def _stems(folded: Sequence[str]) -> list[str]:
    stemmer = next((stemmer for script, stemmer in _STEMMERS if script.match(folded[0])), None)
    with _STEMMING:
        return list(stemmer.stemWords(folded) if stemmer else folded)


@lru_cache(maxsize=2**18)
def _describe(surface: str) -> tuple[str, int, int, bool, bool]:
    marked = unicodedata.normalize("NFKD", surface).casefold().replace(",", "")
    bare = _LATIN_MARKS.sub("", marked)
    folded = unicodedata.normalize("NFC", bare)
    (stem,) = _stems([folded])
    # Accents may be all that tells short words apart, as in Vietnamese. They still share a root.
    accented = bare != marked and len(folded) <= ROOT_LETTERS
    is_stop = folded in STOP_WORDS and not (accented or (len(surface) > 2 and surface.isupper()))
    term = 0 if is_stop else _term(marked if accented else stem, _root(stem))
    capital = surface != surface.lower() and not surface[0].isdigit()
    key = opaque_key(stem if _INFLECTED.match(folded) else folded)
    return folded, key, term, capital, surface.islower()


@lru_cache(maxsize=2**18)
def _pair_term(first: str, second: str) -> int:
    return _term(first + second, first)


def split_words(text: str, start: int = 0, end: int | None = None) -> list[Word]:
    """Return the words of text[start:end], without possessive endings."""
    words: list[Word] = []
    unspaced_until = -1
    for match in _WORD.finditer(text, start, end):
        if match.lastindex is None:
            continue
        word = Word._make(match.span() + _describe(match[0]))
        if match.lastindex == 2:
            if word.start == unspaced_until:
                words[-1] = words[-1]._replace(term=_pair_term(words[-1].folded, word.folded))
            unspaced_until = word.end
        words.append(word)
    return words


def identifier_parts(text: str, word: Word) -> list[Word]:
    """Return the words that a word such as getHTTPReply runs together, or none."""
    if word.lower or not _HUMP.search(text, word.start, word.end):
        return []
    parts = _PART.finditer(text, word.start, word.end)
    return [Word._make(part.span() + _describe(part[0])) for part in parts if len(part[0]) > 1]


def terms_of(text: str) -> frozenset[int]:
    """Return the terms that a text holds. Stop words have none."""
    return frozenset(word.term for word in split_words(text) if word.term)


def name_words(words: Sequence[Word]) -> Sequence[Word]:
    """Return those that count towards a name's key."""
    return words[len(words) > 1 and words[0].folded == _ARTICLE :]


def name_key(words: Sequence[Word]) -> int:
    """Identify a name whatever its case, punctuation, Latin accents or leading "the"."""
    key = 0
    for word in name_words(words):
        key = (key * NAME_BASE + word.key) % 2**64
    return key


def key_of(name: str) -> int:
    """Return the key of a name as it is written, or 0 if it has no words."""
    return name_key(split_words(name))


def name_keys(words: Sequence[Word]) -> dict[tuple[int, int], int]:
    """Return the key of every run words[first:stop] that is short enough to be a name."""
    keys = {}
    for first in range(len(words)):
        key = 0
        for stop, word in enumerate(words[first : first + MAX_NAME_WORDS], first + 1):
            keys[first, stop] = key = (key * NAME_BASE + word.key) % 2**64
    return keys
