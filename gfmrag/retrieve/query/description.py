"""Find the words of a question that describe what can be seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby

import numpy as np
import regex

from gfmrag.graph.ragged import Array
from gfmrag.models.pictures.labels import labels
from gfmrag.models.word_table import word_table
from gfmrag.text.words import Word, split_words, terms_of

COLOURS = (
    *("red", "orange", "yellow", "green", "blue", "purple"),
    *("pink", "brown", "black", "white", "grey"),
)
_MEDIA = "picture|photo|photograph|image|pic|snapshot"
_GRAPHICS = "figure|chart|graph|plot|diagram|slide|screenshot|map|drawing|illustration|logo"
_REQUEST = regex.compile(
    r"(?i)\W*(?:please |(?:can|could) (?:you|i) )*"
    r"(?:(?:show|find|give|get|see|display|open|search for|i need|i want|(?:i['’]m )?looking for"
    r"|(?:where|which)(?:['’]s| is| are)?|(?:is|are) there|do (?:we|i|you) have|what)"
    r"(?: me| us)? )?"
    r"(?:(?:a|an|the|any|some|all|all the|my|our|that) )?"
    rf"(?:(?:{_MEDIA})s?\b(?: (?:that|which))?"
    r"(?: (?:of|with|showing|shows?|has|have|where|in which|contains?)\b|:)"
    rf"|(?=(?:\w+ ){{0,3}}(?:{_MEDIA}|{_GRAPHICS})s?\W*$)"
    rf"|(?=(?:\w+ )?(?:{_GRAPHICS})s? (?:of|with|showing|shows?|that|about|has)\b))\s*"
)
_SHOW = regex.compile(r"(?i)\W*(?:show|find) me ")
_LOOKS = f"""{" ".join(COLOURS)} gray striped stripes wooden
    hair beard wings tail sky water grass wall cover symbol animal person people boy girl
    food"""
_CUES = f"""{_MEDIA} {_GRAPHICS} colour color shape depicted visible wearing holding look
    background foreground"""
_ASKING = frozenset("what which who whom whose when where why how".split())  # noqa: SIM905
_HELPING = frozenset("do does did can could should would will".split())  # noqa: SIM905
_OPENING = _HELPING | frozenset("is are was were has have".split())  # noqa: SIM905
_ARTICLES = frozenset("a an the two three four some".split())  # noqa: SIM905
_BREAK = regex.compile(r"[,;:?()|]|\s[-–—]\s")
_GOES_ON = regex.compile(
    rf"(?:{'|'.join(COLOURS)}) (?!(?:and|or|on|in|of|with|is|are|was)\b)\w+"
    r"|\w+ (?:on|in) (?:a|the|its) \w+$"
)
_LIKE = 0.62
"""A word this close to a label is a word for something that can be seen."""
_ADJECTIVES = 2


@dataclass(frozen=True, slots=True)
class Description:
    """Words of a question that a picture may fit.

    Attributes:
        words: their positions among the question's. With none, `text` is the whole question.
        share: how much of the question they are.
        is_request: whether the question asks for a picture in so many words.
        is_bare: whether it asks nothing, and so is what someone would type to find one.
        first: the first word after those that make the request.
    """

    text: str
    words: range
    share: float
    is_request: bool = False
    is_bare: bool = False
    first: int = 0


def names_medium(word: Word) -> bool:
    return word.term in terms_of(f"{_MEDIA} {_GRAPHICS} shows")


def asks_for_picture(text: str) -> bool:
    return bool(_REQUEST.match(text))


def find_description(text: str, words: Sequence[Word], english: float) -> Description | None:
    """Return None for an English question in which nothing has to do with looks."""
    request = _REQUEST.match(text)
    opening = request or _SHOW.match(text)
    first = sum(word.start < opening.end() for word in words) if opening else 0
    own = range(first, len(words))
    if not (content := [at for at in own if words[at].term]):
        return None
    said = [word.folded for word in words]
    asks = not request and bool("?" in text or {said[0]} & (_ASKING | _OPENING))
    has_case = any(word.lower for word in words)
    is_name = [has_case and at > 0 and word.capital for at, word in enumerate(words)]
    is_seen = _are_visual(words) & ~np.array(is_name)
    is_cued = any(w.term in _cues() and not name for w, name in zip(words, is_name, strict=True))
    if asks and not (is_seen.any() or is_cued or english < 1):
        return None
    phrases = _phrases(text, words, own, is_name, is_seen) if asks or any(is_name[first:]) else []
    if not (
        best := max(phrases, key=lambda run: is_seen[run].sum(), default=None if asks else own)
    ):
        return Description(text, range(0), 0)
    weights = np.array([bool(word.term) for word in words]) * (1 + np.array(is_name))
    share = float(weights[best].sum() / weights[content].sum())
    spelt = text[words[best[0]].start : words[best[-1]].end]
    return Description(spelt, best, share, bool(request), not (asks or request), first)


def _phrases(
    text: str, words: Sequence[Word], own: range, is_name: Sequence[bool], is_seen: Array
) -> list[range]:
    """Cut a question at its names, question words and marks. Of each piece, keep what lies from
    the first visual word's article to the last visual word, or to the noun that belongs to it."""
    pieces, number = [], 0
    for at in own:
        is_cut = is_name[at] or words[at].folded in _ASKING | _HELPING
        number += is_cut or bool(at and _BREAK.search(text, words[at - 1].end, words[at].start))
        pieces.append(-1 if is_cut else number)
    phrases = []
    for piece, members in groupby(own, lambda at: pieces[at - own.start]):
        places = list(members)
        if piece >= 0 and (seen := [at for at in places if is_seen[at]]):
            before = range(max(seen[0] - 1 - _ADJECTIVES, places[0]), seen[0])
            start = next((at for at in reversed(before) if words[at].folded in _ARTICLES), seen[0])
            rest = " ".join(word.folded for word in words[seen[-1] : places[-1] + 1])
            tail = _GOES_ON.match(rest)
            phrases.append(range(start, seen[-1] + (len(tail[0].split()) if tail else 1)))
    return phrases


def _are_visual(words: Sequence[Word]) -> Array:
    table, (terms, vectors) = word_table(), _lexicon()
    close = (table.vectors[[table.row(word) for word in words]] @ vectors.T).max(1) >= _LIKE
    is_thing = [
        bool(w.term) and (w.folded in _LOOKS.split() or not w.folded.endswith("ed")) for w in words
    ]
    return np.asarray(is_thing & (close | [word.term in terms for word in words]))


@cache
def _lexicon() -> tuple[frozenset[int], Array]:
    """A label's last word is what it is: a hot air balloon is a balloon."""
    heads = (label.name.split(" of ")[0].split()[-1] for label in labels() if label.is_shown)
    table, words = word_table(), split_words(" ".join([*heads, _LOOKS]))
    return frozenset(w.term for w in words), table.vectors[[table.row(w) for w in words]]


@cache
def _cues() -> frozenset[int]:
    return terms_of(_CUES)
