"""Mend typos in a question, by the words that the index holds."""

from dataclasses import dataclass

import numpy as np
import regex

from gfmrag.graph.ragged import Array, distinct, find
from gfmrag.models.word_table import WordTable
from gfmrag.retrieve.query.codes import respelt_codes
from gfmrag.retrieve.query.intent import englishness
from gfmrag.store.view import View
from gfmrag.text.words import ROOT_LETTERS, STOP_WORDS, Word, split_words, stem_terms

_SHORTEST, _LONGEST = 4, 24
_MOST_TYPOS, _MOST_DOCUMENTS, _LONGEST_ENDING = 4, 8, 3
_COMMON = 2_000
"""A term that more documents hold is no evidence for a spelling."""


@dataclass(frozen=True, slots=True)
class Spelling:
    """A question as it was probably meant, with each word that changed and its new form."""

    text: str
    typos: dict[str, str]

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(f'Read "{typed}" as "{meant}".' for typed, meant in self.typos.items())


def corrected(text: str, view: View, table: WordTable) -> Spelling:
    """Change a word by one letter, and only if it is not in the index even without accents, is not
    ordinary English, and is no abbreviation."""
    codes = respelt_codes(text, view)
    for typed, written in codes.items():
        text = regex.sub(rf"(?<![\w-]){regex.escape(typed)}(?!\w)", written, text)
    keywords, every = view.graph.keywords, split_words(text)
    words = [word for word in every if word.term]
    keys = np.array([word.term for word in words], np.uint64)
    terms = find(keywords.terms, keys)
    typos = [
        word
        for word, term, (first, stop) in zip(words, terms, keywords.kin(keys), strict=True)
        if term < 0
        and word.folded.isalpha()
        and (ROOT_LETTERS + 1 if stop > first else _SHORTEST) <= len(word.folded) <= _LONGEST
        and not _is_ordinary(word, table)
        and (text.isupper() or not text[word.start : word.end].isupper())
    ]
    changes = {}
    for word in reversed(typos[:_MOST_TYPOS]):
        english = englishness([each for each in every if each != word], table) > 0.5
        if meant := likeliest(word, terms[terms >= 0], english, view):
            changes[text[word.start : word.end]] = meant
            text = text[: word.start] + meant + text[word.end :]
    return Spelling(text, codes | dict(reversed(changes.items())))


def _is_ordinary(word: Word, table: WordTable) -> bool:
    """The table lacks many plurals."""
    return any(
        table.row(word._replace(folded=each))
        for each in (word.folded, word.folded.removesuffix("s"))
    )


def likeliest(word: Word, others: Array, english: bool, view: View) -> str | None:
    """Prefer the word that shares a document with most of the question's other words.

    Outside English, no word list says what is spelt rightly, so it must share one with some.
    """
    keywords, spellings = view.graph.keywords, one_edit_from(word.folded)
    keys = np.array(stem_terms(spellings), np.uint64)
    terms = find(keywords.terms, keys)
    telling = others[keywords.frequency[others] <= _COMMON]
    held, owner = keywords.postings.take(telling)
    documents, position = np.unique(held["document"], return_inverse=True)
    weights = keywords.idf[telling]
    support = np.append(np.bincount(position, weights[owner]) / max(weights.sum(), 1e-9), [0])
    found = []
    for term in distinct(terms[terms >= 0]).tolist():
        holders = keywords.holders(term)
        together = support[find(documents, holders)]
        if len(holders) and (english or together.any()):
            score = together.max() + np.log(len(holders)) / 50
            found.append((score, term, int(holders[together.argmax()])))
    score, term, document = max(found, default=(0, -1, -1))
    stop_words = [spelling for spelling in spellings if spelling in STOP_WORDS]
    if stop_words and english and score < 1 and (word.lower or not word.start):
        return stop_words[0]
    if term < 0:
        return None
    # Many spellings have this stem. The documents have the real ones.
    variants = [each for each, own in zip(spellings, terms, strict=True) if own == term]
    holders = keywords.holders(term)[:_MOST_DOCUMENTS].tolist()
    inflected = None
    for number in dict.fromkeys([document, *holders]):
        text = view.document(number).content
        for each in (each for each in split_words(text) if each.term == keywords.terms[term]):
            meant = text[each.start : each.end].lower()
            meant = meant.capitalize() if word.capital else meant
            if each.folded in variants:
                return meant
            is_name = word.capital and word.start and each.lower
            if not is_name and _is_inflected(each.folded, word.folded, variants):
                inflected = inflected or meant
    return inflected


def _is_inflected(written: str, typed: str, variants: list[str]) -> bool:
    """Tell whether a word starts as the typed one does, and is a variant but for a short ending.

    A shared stem is not enough: it would make "riden" a typo for "widening".
    """
    return written[0] == typed[0] and any(
        each.startswith(written[:-_LONGEST_ENDING]) and written.startswith(each[:-_LONGEST_ENDING])
        for each in variants
    )


def one_edit_from(word: str) -> list[str]:
    """Return what two letters exchanged, or one dropped, added or changed, would give."""
    block = ord(word[-1]) // 128 * 128  # an alphabet lies in one such block of Unicode
    letters = [c for c in map(chr, range(block, block + 128)) if c.isalpha() and not c.isupper()]
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    spellings = [a + b[1] + b[0] + b[2:] for a, b in cuts if len(b) > 1]
    spellings += [a + b[1:] for a, b in cuts if b]
    spellings += [a + c + b[skip:] for skip in (0, 1) for a, b in cuts for c in letters]
    return [spelling for spelling in dict.fromkeys(spellings) if spelling != word]
