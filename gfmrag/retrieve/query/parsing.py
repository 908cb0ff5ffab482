"""Read a question against one index: its terms, their weights, and the entities it names."""

from dataclasses import dataclass, replace

import numpy as np

from gfmrag.graph.dual import DualGraph
from gfmrag.graph.ragged import Array, find
from gfmrag.models.word_table import WordTable
from gfmrag.retrieve.query.intent import Intent, englishness, read_intent
from gfmrag.retrieve.query.time import Time, read_time
from gfmrag.text.words import ROOT_LETTERS, Word, identifier_parts, name_keys, split_words

_MAX_TERMS = 62  # one bit each in an int64
_MAX_NAMES = 16
_USUALLY_A_NAME = 0.4


@dataclass(frozen=True, slots=True)
class Name:
    """An entity that words[first:stop] spell.

    Attributes:
        share: how much of the question's weight those words carry.
        nameness: of the documents that hold its rarest word, the share that name the entity.
        nested: whether a longer name in the question contains it.
    """

    entity: int
    first: int
    stop: int
    share: float
    nameness: float
    capital: bool
    nested: bool


@dataclass(frozen=True, slots=True)
class ParsedQuestion:
    """A question's distinct content words, its *terms*, each with a slot in these arrays.

    Attributes:
        slots: each word's slot, or -1.
        terms: ids in the keyword index; -1 for a word that no document has.
        kin: (terms, 2) the range of ids that have its root.
        weights: idf shares that sum to 1 over the terms that the index has.
        soft_weights: the same over all terms, for matching by word vectors.
        relational: which terms lie outside the names, and so say what is asked about them.
        english: how surely it is in English, from 0 to 1.
    """

    text: str
    words: list[Word]
    slots: Array
    terms: Array
    kin: Array
    weights: Array
    soft_weights: Array
    word_vectors: Array
    relational: Array
    names: list[Name]
    english: float
    intent: Intent
    time: Time

    def weighed(self, ratio: Array) -> "ParsedQuestion":
        """Multiply each term's weight, and share the weights out again."""
        weights, soft = (ratio * each for each in (self.weights, self.soft_weights))
        weights, soft = (each / max(each.sum(), 1e-9) for each in (weights, soft))
        return replace(self, weights=weights, soft_weights=soft)

    def spelling(self, first: int, stop: int) -> str:
        """Return words[first:stop] as the question writes them."""
        return self.text[self.words[first].start : self.words[stop - 1].end]


def parse_question(text: str, graph: DualGraph, table: WordTable) -> ParsedQuestion:
    words = split_words(text)
    is_known = find(graph.keywords.terms, np.array([word.term for word in words], np.uint64)) >= 0
    unknown = (word for word, known in zip(words, is_known, strict=True) if not known)
    parts = [part for word in unknown for part in identifier_parts(text, word)]
    content = list({word.term: word for word in (*words, *parts) if word.term}.values())
    keys = np.array([word.term for word in content], np.uint64)
    terms, kin = find(graph.keywords.terms, keys), graph.keywords.kin(keys)
    for slot in np.flatnonzero((terms < 0) & (kin[:, 1] > kin[:, 0])):
        folded = content[slot].folded
        if 1 < len(folded) <= ROOT_LETTERS and folded.isalpha():  # its accents may be left off
            terms[slot] = kin[slot, 0] + graph.keywords.idf[slice(*kin[slot])].argmin()
    idf = np.zeros(len(terms), np.float32)
    idf[terms >= 0] = graph.keywords.idf[terms[terms >= 0]]
    kept = np.sort(np.argsort(-idf, kind="stable")[:_MAX_TERMS])
    content, terms, idf = [content[at] for at in kept], terms[kept], idf[kept]

    slot_of = {word.term: slot for slot, word in enumerate(content)}
    slots = np.array([slot_of.get(word.term, -1) for word in words], np.int64)
    weights = idf / max(idf.sum(), 1e-9)
    soft = np.where(terms >= 0, idf, max(idf.mean() if len(idf) else 0, 1e-3))
    names = _names(words, slots, terms, weights, graph)
    relational = np.ones(len(terms) + 1, bool)
    for name in names:
        if name.capital:
            relational[slots[name.first : name.stop]] = False
    word_vectors = table.vectors[[table.row(word) for word in content]]
    return ParsedQuestion(
        text=text,
        words=words,
        slots=slots,
        terms=terms,
        kin=kin[kept],
        weights=weights,
        soft_weights=(soft / max(soft.sum(), 1e-9)).astype(np.float32),
        word_vectors=word_vectors,
        relational=relational[:-1],
        names=names,
        english=englishness(words, table),
        intent=read_intent(words, word_vectors[relational[:-1]], table),
        time=read_time(text),
    )


def _names(
    words: list[Word], slots: Array, terms: Array, weights: Array, graph: DualGraph
) -> list[Name]:
    """Find the entities that the question names, in any case, most telling first."""
    runs = name_keys(words)
    entities = find(graph.macro.keys, np.array(list(runs.values()), np.uint64))
    spans = list(runs)
    names: dict[int, Name] = {}
    reach = 0
    for at in sorted(np.flatnonzero(entities >= 0), key=lambda i: (spans[i][0], -spans[i][1])):
        (first, stop), entity = spans[at], int(entities[at])
        used = [slot for slot in set(slots[first:stop].tolist()) if slot >= 0 and terms[slot] >= 0]
        if not used or not graph.macro.named[entity]:
            continue
        described = len(graph.macro.described_in[entity])
        rarest = max(int(graph.keywords.frequency[terms[used]].min()), 1)
        nameness = min(max(int(graph.macro.spread[entity]), described) / rarest, 1.0)
        capital = words[first].capital and (first > 0 or stop > 1)
        nested = stop <= reach
        if (capital or len(used) > 1 or nameness > _USUALLY_A_NAME) and (described or not nested):
            share = float(weights[used].sum())
            names.setdefault(entity, Name(entity, first, stop, share, nameness, capital, nested))
            reach = max(reach, stop)
    return sorted(names.values(), key=lambda name: -name.share)[:_MAX_NAMES]
