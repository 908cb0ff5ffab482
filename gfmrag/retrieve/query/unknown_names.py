"""Find the names in a question that no document has. An answer would be about someone else."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice

import numpy as np

from gfmrag.graph.ragged import Array, find
from gfmrag.models.word_table import word_table
from gfmrag.records import Table, UnknownName
from gfmrag.retrieve.query.intent import englishness
from gfmrag.retrieve.query.spelling import Spelling, likeliest, one_edit_from
from gfmrag.store.view import View
from gfmrag.text.sentences import split_sentences
from gfmrag.text.words import Word, name_key, split_words, terms_of

_DOCUMENTS = 12
"""In this many documents, we look at how a word is written."""
_MOST_WORDS = 12
_SHORTEST, _LONGEST = 3, 24
_COMMON_ROWS = 3_000
"""The word table begins with the commonest words of English."""


def unknown_names(question: str, spelling: Spelling, view: View) -> tuple[UnknownName, ...]:
    reader = _NameReader(question, spelling, view)
    return tuple(dict.fromkeys([*reader.absent_words(), *reader.mixed_names()]))


class _NameReader:
    """A word is a name if the question's capitals say so, or if its nearest spelling is one."""

    def __init__(self, question: str, spelling: Spelling, view: View) -> None:
        self._question, self._typos, self._view = question, spelling.typos, view
        self._words = words = split_words(question)
        self._terms = self._found(words)
        self._openings = {start for start, _ in split_sentences(question)}
        self._has_case = any(word.lower for word in words)
        self._is_english = _is_english(words)

    def absent_words(self) -> Iterator[UnknownName]:
        absent = (
            at
            for at, word in enumerate(self._words)
            if word.term and self._terms[at] < 0 and word.folded.isalpha()
            if _SHORTEST <= len(word.folded) <= _LONGEST
        )
        return filter(None, map(self._judged, islice(absent, _MOST_WORDS)))

    def mixed_names(self) -> Iterator[UnknownName]:
        """Yield each name of two known words that are never together, such as two people's."""
        for is_marked, run in groupby(range(len(self._words) * self._is_english), self._is_marked):
            if not is_marked or len(places := list(run)) != 2 or self._terms[places].min() < 0:
                continue
            one, other = pair = [self._words[at] for at in places]
            if self._question[one.end : other.start] != " " or self._is_entity(pair):
                continue
            if not self._stand_together(places) and all(map(self._as_name, pair)):
                yield UnknownName(self._question[one.start : other.end], None)

    def _judged(self, at: int) -> UnknownName | None:
        word, table = self._words[at], word_table()
        typed, is_marked = self._typed(at), self._is_marked(at)
        if self._is_held_with_accents(word):
            return None
        typo = self._typos.get(typed)
        if near := typo or self._one_letter_away(at):
            meant = split_words(near)[0]
            if not self._is_english and _may_be_inflected(word, meant):
                return None
            if name := self._as_name(meant):
                return UnknownName(typed, name)
        in_full_name = self._is_marked(at - 1) or self._is_marked(at + 1)
        is_name = typo or in_full_name or self._is_owner(at) or not table.row(word)
        return UnknownName(typed, typo) if is_marked and self._is_english and is_name else None

    def _one_letter_away(self, at: int) -> str | None:
        """Search leaves ordinary words and capitals as they are, but "Maria" is not "Mario"."""
        word, typed = self._words[at], self._typed(at)
        is_shouted = typed.isupper() and len(typed) > _SHORTEST
        is_sure = self._is_marked(at) or self._is_owner(at) or is_shouted
        if not (is_sure or (typed.istitle() and self._is_marked(at + 1))):
            return None
        near = likeliest(word, self._terms[self._terms >= 0], True, self._view)
        if not near or (meant := split_words(near)[0]).folded not in one_edit_from(word.folded):
            return None
        # A sentence's first word has a capital anyway: "List Halvek's ships" is not about Lisa.
        return near if is_sure or self._is_entity([meant, self._words[at + 1]]) else None

    def _typed(self, at: int) -> str:
        return self._question[self._words[at].start : self._words[at].end]

    def _is_owner(self, at: int) -> bool:
        return self._question.startswith(("'s", "’s"), self._words[at].end)

    def _is_marked(self, at: int) -> bool:
        if not (self._has_case and 0 <= at < len(self._words) and self._typed(at).istitle()):
            return False
        is_inside = self._is_owner(at) or self._words[at].start not in self._openings
        return is_inside and bool(self._words[at].term)

    def _found(self, words: Sequence[Word]) -> Array:
        keys = np.array([word.term for word in words], np.uint64)
        return find(self._view.graph.keywords.terms, keys)

    def _is_entity(self, words: Sequence[Word]) -> bool:
        macro = self._view.graph.macro
        (entity,) = find(macro.keys, np.array([name_key(words)], np.uint64))
        return bool(entity >= 0 and macro.named[entity])

    def _stand_together(self, places: Sequence[int]) -> bool:
        """Tell whether one line or row has both words, with its document's title counted in."""
        one, other = map(self._view.graph.keywords.holders, self._terms[list(places)])
        both = np.intersect1d(one, other)
        wanted = {self._words[at].term for at in places}
        return len(both) > _DOCUMENTS or any(
            wanted <= terms_of(f"{document.title} {line}")
            for document in map(self._view.document, both.tolist())
            for line in document.text.split("\n")
        )

    def _is_held_with_accents(self, word: Word) -> bool:
        """Short words differ in their terms by their accents alone, but share a root."""
        keywords = self._view.graph.keywords
        ((first, stop),) = keywords.kin(np.array([word.term], np.uint64)).tolist()
        holders = keywords.postings.take(np.arange(first, stop), 1)[0]["document"]
        texts = (self._view.document(number).content for number in holders[:_DOCUMENTS].tolist())
        return any(each.folded == word.folded for text in texts for each in split_words(text))

    def _as_name(self, word: Word) -> str | None:
        """Return a word as the documents write it, if they treat it as a name."""
        (term,) = self._found([word])
        holders = self._view.graph.keywords.holders(term)[:_DOCUMENTS].tolist() if term >= 0 else []
        texts = [self._view.document(number).content for number in holders]
        written = [
            (each, line[each.start : each.end])
            for line in "\n".join(texts).split("\n")
            if not line.startswith(Table.HEADER_MARK)
            for each in split_words(line)
            if each.term == word.term
        ]
        if not written or any(each.lower for each, _ in written):
            return None
        first, spelt = written[0]
        return spelt if first.capital or self._is_entity([word]) else None  # a script may lack case


def _is_english(words: Sequence[Word]) -> bool:
    """The word table has many German and French words too, so the short ones must be common."""
    table, plain = word_table(), [word for word in words if not word.capital]
    short = [word for word in plain if word.lower and len(word.folded) <= _SHORTEST]
    rare = sum(bool(word.term) and not 0 < table.row(word) < _COMMON_ROWS for word in short)
    has_own = any(not word.term and len(word.folded) > _SHORTEST for word in words)
    return has_own or (2 * rare <= len(short) and englishness(plain, table) > 0.5)


def _may_be_inflected(typed: Word, meant: Word) -> bool:
    """Outside English, nouns may have capitals, and the stemmer knows few of their endings."""
    shorter, longer = sorted((typed.folded, meant.folded), key=len)
    return longer.startswith(shorter) or meant.folded not in one_edit_from(typed.folded)
