"""Title and describe units with no model, by their distinctive terms."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from textwrap import shorten

import numpy as np

from gfmrag.graph.entities import by_appearance
from gfmrag.graph.ragged import Array, Ragged
from gfmrag.records import Document, Table
from gfmrag.retrieve.topics.clusters import Units
from gfmrag.store.derived import basis_of
from gfmrag.store.view import View
from gfmrag.text.words import split_words

_VERSION = "2"
_DOCUMENTS, _TOKENS, _CHARACTERS = 60, 100, 1_000
"""Terms are counted in this many documents, as far as about this many characters go."""
_SPELT_FROM = 3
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

    return view.derived.get(TermLabels, f"{_VERSION}.{basis_of(units.unit_of)}", make)


def _label(view: View, members: Array) -> tuple[str, str]:
    spread, document = members[:: -(-len(members) // _DOCUMENTS)], cache(view.document)
    terms = [*islice(_distinctive(view, spread, document), _IN_TITLE + _IN_DESCRIPTION)]
    titles: dict[str, None] = {}
    for number in spread.tolist():
        if title := shorten(document(number).title, 50, placeholder=""):
            titles[title] = None
        if len(titles) == _EXAMPLES:
            break
    examples = "; ".join(titles)
    parts = [", ".join(terms[_IN_TITLE:]), examples and f"such as {examples}"]
    return ", ".join(terms[:_IN_TITLE]) or "untitled", "; ".join(filter(None, parts))


def _distinctive(view: View, numbers: Array, document: Callable[[int], Document]) -> Iterator[str]:
    """Rank by p log(1 + p / q), where p of these documents and q of the index hold a term.

    The graph has the documents' terms, so their text is read only to spell the best.
    """
    keywords, read = view.graph.keywords, dict[int, dict[int, str]]()
    tokens, owner = view.graph.tokens.take(numbers)
    is_early = np.arange(len(owner)) - owner.searchsorted(owner) < _TOKENS
    first, slot = by_appearance(tokens["term"][is_early])
    terms = tokens["term"][is_early][first]
    holders = Ragged.of_pairs(slot, owner[is_early], len(terms))
    p = np.diff(holders.starts) / len(numbers)
    q = np.maximum(keywords.frequency[terms], 1) / len(view.graph.rows)
    for at in np.argsort(-p * np.log1p(p / q), kind="stable").tolist():
        key, held = int(keywords.terms[terms[at]]), numbers[holders[at]].tolist()
        for number in sorted(held, key=lambda number: number not in read)[:_SPELT_FROM]:
            if number not in read:
                read[number] = _terms(document(number))
        for spelling, _ in Counter(own[key] for own in read.values() if key in own).most_common(1):
            yield spelling


def _terms(document: Document) -> dict[int, str]:
    text = document.content[:_CHARACTERS]
    for mark in (Table.NAME_MARK, Table.HEADER_MARK, Table.ROW_MARK):
        text = text.replace(f"\n{mark}", "\n")
    words = split_words(text)
    # In a script without spaces, a term is a character and the next one.
    ends = {word.start: word.end for word in words}
    spelt = {w.term: text[w.start : ends.get(w.end, w.end)] for w in words if w.term}
    return {term: word for term, word in spelt.items() if len(word) > 1 and word[0].isalpha()}
