"""Split a question into the entities that it names and the phrases between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from gfmrag.graph.ragged import Array, distinct, find, top
from gfmrag.retrieve.flat import coverage
from gfmrag.retrieve.kamr.graph import FactGraph
from gfmrag.retrieve.query.parsing import ParsedQuestion
from gfmrag.text.words import name_key, name_keys, split_words

Span = tuple[int, int]

_ASKING = {"where": "place", "when": "year"}
_PHRASE_WORDS = 3
_MAX_PHRASES, _MAX_NAMES = 64, 16
_VALUE_WEIGHT = 0.25
_LOOSE_TRIED, _LOOSE_KEPT = 200, 4
_LOOSE_WEIGHT, _LEAST_SAID = 0.9, 0.5


@dataclass(frozen=True, slots=True)
class Named:
    """An entity, the words that name it, and how surely it is meant, from 0 to 1."""

    entity: int
    span: Span
    sureness: float


def find_names(question: ParsedQuestion, graph: FactGraph, held: Array) -> list[Named]:
    """A name is as sure as its words are rare. A part of one counts if no whole one is as rare.

    `held` has a bit for each of the question's terms, per element.
    """
    names = list(_whole_names(question, graph))
    least = max((_share(question, name.span) for name in names), default=0)
    loose = [name for name in _loose_names(question, graph, held) if name.sureness > least]
    names += sorted(loose, key=lambda name: -name.sureness)[:_LOOSE_KEPT]
    names = sorted(names, key=lambda name: -name.sureness)[:_MAX_NAMES]
    return [replace(name, sureness=(name.sureness / names[0].sureness) ** 0.5) for name in names]


def find_phrases(question: ParsedQuestion, names: Sequence[Named]) -> dict[Span, str]:
    """Return the short runs of words outside sure names that begin and end with a content word."""
    inside = {at for name in names if name.sureness > 0.5 for at in range(*name.span)}
    telling = {at for at, w in enumerate(question.words) if w.term or w.folded in _ASKING} - inside
    runs = [
        (first, first + size)
        for size in range(1, _PHRASE_WORDS + 1)
        for first in sorted(telling)
        if first + size - 1 in telling and inside.isdisjoint(range(first, first + size))
    ]
    texts = {run: question.spelling(*run) for run in runs[:_MAX_PHRASES]}
    return {run: _ASKING.get(text.lower(), text) for run, text in texts.items()}


def _whole_names(question: ParsedQuestion, graph: FactGraph) -> Iterator[Named]:
    """Yield the longest runs of words that spell a name, or a value with a digit in it."""
    runs = name_keys(question.words)
    entities = dict(zip(runs, _entities(list(runs.values()), graph), strict=True))
    known = {(name.first, name.stop): name for name in question.names}
    reach = 0
    for first, stop in sorted(runs, key=lambda run: (run[0], -run[1])):
        if (entity := entities[first, stop]) < 0 or stop <= reach:
            continue
        if name := known.get((first, stop)):
            weight = 1 if name.capital else name.nameness**0.5
        elif all(word.folded.isalpha() for word in question.words[first:stop]):
            continue
        else:
            weight = 1 if graph.joins[entity] else _VALUE_WEIGHT
        if sureness := weight * _share(question, (first, stop)):
            reach = stop
            yield Named(entity, (first, stop), sureness)


def _loose_names(question: ParsedQuestion, graph: FactGraph, held: Array) -> Iterator[Named]:
    """Yield entities with some of their words in a run, for less the more words are left out."""
    worded = np.flatnonzero(held)
    elements = worded[top(coverage(held[worded], question.weights), _LOOSE_TRIED)]
    spellings = [split_words(graph.elements[element]) for element in elements.tolist()]
    entities = _entities([*map(name_key, spellings)], graph)
    for entity, words in dict(zip(entities, spellings, strict=True)).items():
        if entity < 0 or not graph.joins[entity]:
            continue
        own = {word.term for word in words if word.term}
        found = [
            Named(entity, span, _LOOSE_WEIGHT * said * _share(question, span))
            for span, said in _runs_of(own, question)
            if said >= _LEAST_SAID
        ]
        if found:
            yield max(found, key=lambda name: name.sureness)


def _runs_of(terms: set[int], question: ParsedQuestion) -> Iterator[tuple[Span, float]]:
    """Yield each run of these terms in the question, and the share of them that it has."""
    content = [(at, word.term) for at, word in enumerate(question.words) if word.term]
    for is_own, run in groupby(content, lambda word: word[1] in terms):
        if is_own:
            places, said = zip(*run, strict=True)
            yield (places[0], places[-1] + 1), len(set(said)) / len(terms)


def _entities(keys: Sequence[int], graph: FactGraph) -> list[int]:
    """Return each key's entity, or -1 if it has no facts."""
    entities = find(graph.keys, np.array(keys, np.uint64))
    return [*map(int, np.where(graph.ways.sizes(entities.clip(0)) > 0, entities, -1))]


def _share(question: ParsedQuestion, span: Span) -> float:
    slots = distinct(question.slots[slice(*span)])
    return float(question.weights[slots[slots >= 0]].sum())
