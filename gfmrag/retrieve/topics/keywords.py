"""Title and describe units with no model, by their distinctive terms."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import shorten

import numpy as np

from gfmrag.graph.ragged import Array, find
from gfmrag.records import Document, Table
from gfmrag.retrieve.topics.clusters import VERSION, Units
from gfmrag.store.view import View
from gfmrag.text.words import split_words

_DOCUMENTS, _CHARACTERS = 60, 1_000
_IN_TITLE, _IN_DESCRIPTION, _EXAMPLES = 3, 4, 2


@dataclass(frozen=True, slots=True)
class TermLabels:
    """Arrays of strings, by unit."""

    titles: Array
    descriptions: Array


def term_labels(view: View, units: Units) -> TermLabels:
    def make() -> TermLabels:
        labels = [_label(view, units.members[unit]) for unit in range(len(units))]
        return TermLabels(*np.array(labels, str).reshape(-1, 2).T)

    return view.derived.get(TermLabels, VERSION, make)


def _label(view: View, members: Array) -> tuple[str, str]:
    spread = members[:: -(-len(members) // _DOCUMENTS)]
    documents = [view.document(number) for number in spread.tolist()]
    terms = _distinctive(view, documents)
    titles = dict.fromkeys(shorten(each.title, 50, placeholder="") for each in documents)
    examples = "; ".join([title for title in titles if title][:_EXAMPLES])
    parts = [", ".join(terms[_IN_TITLE:]), examples and f"such as {examples}"]
    return ", ".join(terms[:_IN_TITLE]) or "untitled", "; ".join(filter(None, parts))


def _distinctive(view: View, documents: Sequence[Document]) -> list[str]:
    """Rank by p log(1 + p / q), where p of these documents and q of the index hold a term."""
    spellings: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for document in documents:
        for term, spelling in _terms(document).items():
            spellings[term][spelling] += 1
    keywords, keys = view.graph.keywords, np.array(list(spellings), np.uint64)
    terms = find(keywords.terms, keys)
    keys, terms = keys[terms >= 0], terms[terms >= 0]
    p = np.array([spellings[key].total() for key in keys.tolist()]) / len(documents)
    q = np.maximum(keywords.frequency[terms], 1) / len(view.graph.rows)
    best = np.argsort(-p * np.log1p(p / q), kind="stable")[: _IN_TITLE + _IN_DESCRIPTION]
    return [spellings[key].most_common(1)[0][0] for key in keys[best].tolist()]


def _terms(document: Document) -> dict[int, str]:
    text = document.content[:_CHARACTERS]
    for mark in (Table.NAME_MARK, Table.HEADER_MARK, Table.ROW_MARK):
        text = text.replace(f"\n{mark}", "\n")
    words = split_words(text)
    # In a script without spaces, a term is a character and the next one.
    ends = {word.start: word.end for word in words}
    spelt = {w.term: text[w.start : ends.get(w.end, w.end)] for w in words if w.term}
    return {term: word for term, word in spelt.items() if len(word) > 1 and word[0].isalpha()}
