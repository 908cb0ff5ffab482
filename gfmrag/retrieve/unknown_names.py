"""Find the names in a question that no document has. An answer would be about someone else."""

import numpy as np

from gfmrag.graph.ragged import Array, find
from gfmrag.models.word_table import word_table
from gfmrag.records import Table, UnknownName
from gfmrag.retrieve.intent import englishness
from gfmrag.retrieve.spelling import Spelling, likeliest, one_slip_from
from gfmrag.store.view import View
from gfmrag.text.sentences import split_sentences
from gfmrag.text.words import Word, split_words

_DOCUMENTS = 12
"""In this many documents, we look at how a word is written."""
_MOST_NAMES = 4
_SHORTEST, _LONGEST = 3, 24


def unknown_names(question: str, spelling: Spelling, view: View) -> tuple[UnknownName, ...]:
    """A word is a name if the question's capitals say so, or its nearest spelling is one."""
    keywords, table, words = view.graph.keywords, word_table(), split_words(question)
    content = [word for word in words if word.term]
    keys = np.array([word.term for word in content], np.uint64)
    terms = find(keywords.terms, keys)
    absent = [
        word
        for word, term in zip(content, terms, strict=True)
        if term < 0 and word.folded.isalpha() and _SHORTEST <= len(word.folded) <= _LONGEST
    ]
    if not absent:
        return ()
    openings = {start for start, _ in split_sentences(question)}
    has_case = any(word.lower for word in words)
    found: dict[str, str | None] = {}
    for word in absent:
        typed = question[word.start : word.end]
        is_english = englishness([each for each in words if each != word], table) > 0.5
        is_owner = question.startswith(("'s", "’s"), word.end)
        is_marked = has_case and typed.istitle() and (is_owner or word.start not in openings)
        if len(found) == _MOST_NAMES or _is_held_with_accents(word, view):
            continue
        near = slip = spelling.slips.get(typed)
        if not slip and (is_marked or is_owner or typed.isupper()):
            near = _one_letter_away(word, terms[terms >= 0], is_english, view)
        if near and (name := _as_name(near, view)):
            found[typed] = name
        elif is_marked and is_english and (slip or is_owner or not table.row(word)):
            found[typed] = slip
    return tuple(UnknownName(*each) for each in found.items())


def _one_letter_away(word: Word, others: Array, is_english: bool, view: View) -> str | None:
    """Search leaves ordinary words and capitals as they are, but "Maria" is still not "Mario"."""
    near = likeliest(word, others, is_english, view) if len(word.folded) > _SHORTEST else None
    return near if near and split_words(near)[0].folded in one_slip_from(word.folded) else None


def _is_held_with_accents(word: Word, view: View) -> bool:
    """Short words differ in their terms by their accents alone, but share a root."""
    keywords = view.graph.keywords
    ((first, stop),) = keywords.kin(np.array([word.term], np.uint64)).tolist()
    holders = keywords.postings.take(np.arange(first, stop), 1)[0]["document"]
    texts = (view.document(number).content for number in holders[:_DOCUMENTS].tolist())
    return any(each.folded == word.folded for text in texts for each in split_words(text))


def _as_name(near: str, view: View) -> str | None:
    """Return a word as the documents write it, if they treat it as a name."""
    word, graph = split_words(near)[0], view.graph
    (term,) = find(graph.keywords.terms, np.array([word.term], np.uint64))
    if term < 0:
        return None
    written = [
        (each, line)
        for number in graph.keywords.postings[term]["document"][:_DOCUMENTS].tolist()
        for line in view.document(number).content.split("\n")
        if not line.startswith(Table.HEADER_MARK)
        for each in split_words(line)
        if each.term == word.term
    ]
    if not written or any(each.lower for each, _ in written):
        return None
    each, line = written[0]
    (entity,) = find(graph.macro.keys, np.array([word.key], np.uint64))
    is_name = each.capital or (entity >= 0 and graph.macro.named[entity])  # some scripts lack case
    return line[each.start : each.end] if is_name else None
