"""What some titles or texts have in common, as a phrase that a person would say."""

from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from gfmrag.browse.contents.titles import words_of
from gfmrag.text.words import STOP_WORDS

_PHRASE_WORDS = 6
_PHRASE_SHARE = 0.6
_GAP = r"[\s,:;|\p{Pd}]"
_BREAK = regex.compile(r"[()\[\]|:;]")
_DEFINITION = regex.compile(
    r"\b(?:is|was) an? (?:[\w-]+ ){0,6}?(?P<noun>\p{Ll}{3,})"
    r"(?= ?[,.;(]| (?:in|of|on|for|from|by|at|and|who|that|which|with|known|held|\p{Ll}{3,}ed)\b)"
)
_NO_NOUN = regex.compile(r"\w+(?:ed|ing|ly)|former|best|written|type|part|member|kind|list")
_DEFINED_SHARE, _CLASS_SHARE, _CLASSES = 0.3, 0.2, 3


def shared_phrase(titles: Sequence[str]) -> str:
    """Return the run of words that most titles have, and of those the longest, if enough do."""
    counts = Counter(
        phrase
        for own in titles
        for phrase in dict.fromkeys(p for part in _BREAK.split(own) for p in _phrases(part))
    )
    best = max(counts, key=lambda phrase: (counts[phrase], len(phrase)), default=())
    if counts[best] < max(2, _PHRASE_SHARE * len(titles)):
        return ""
    pattern = regex.compile(rf"(?i)(?<![^\W_]){_pattern(best)}(?![^\W_])")
    return next((found[0] for own in titles if (found := pattern.search(own))), "")


def without(phrase: str, title: str) -> str:
    """Take a phrase off either end of a title, if what is left still reads well."""
    words = _pattern(words_of(phrase))
    rest = regex.sub(rf"(?i)^{words}(?:{_GAP}+|$)|{_GAP}+{words}$", "", title, count=1)
    ends = words_of(rest)[:1] + words_of(rest)[-1:]
    return title if STOP_WORDS.intersection(ends) else rest


def classes(openings: Sequence[str]) -> str:
    """Such as "Towns and rivers", where English texts open as "Orin is a town in ..." does."""
    defined = [found for text in openings if (found := _DEFINITION.search(text))]
    terms: dict[str, list[str]] = {}
    for found in (each for each in defined if not _NO_NOUN.fullmatch(each["noun"])):
        terms.setdefault(found["noun"], []).append(" ".join(found[0].split()[2:][-2:]))
    common = [own for own in sorted(terms.values(), key=len, reverse=True) if own[1:]][:_CLASSES]
    is_covered = common and sum(map(len, common)) >= _CLASS_SHARE * len(defined)
    if not is_covered or len(defined) < _DEFINED_SHARE * len(openings):
        return ""
    *first, last = (_plural(_usual(own)) for own in common)
    listed = " and ".join(filter(None, [", ".join(first), last]))
    return listed[0].upper() + listed[1:]


def _usual(terms: Sequence[str]) -> str:
    """Keep the word before a noun if it is nearly always there, as in "football club"."""
    ((term, count),) = Counter(terms).most_common(1)
    return term if count > _PHRASE_SHARE * len(terms) else term.split()[-1]


def _phrases(text: str) -> Iterator[tuple[str, ...]]:
    words = [word.lower() for word in words_of(text)]
    is_telling = [len(word) > 1 and not word.isdecimal() for word in words]
    edges = [at for at, word in enumerate(words) if word not in STOP_WORDS]
    for at, first in enumerate(edges):
        for last in edges[at : at + _PHRASE_WORDS]:
            if any(is_telling[first : last + 1]):
                yield tuple(words[first : last + 1])


def _pattern(words: Sequence[str]) -> str:
    return r"[\W_]+".join(map(regex.escape, words))


def _plural(noun: str) -> str:
    endings = (r"ies$", "ies"), (r"(?<![aeiou])y$", "ies"), (r"(?<=s|x|ch|sh)$", "es")
    for ending, plural in (*endings, (r"(?<!hu)man$", "men")):
        if regex.search(ending, noun):
            return str(regex.sub(ending, plural, noun, count=1))
    return f"{noun}s"
