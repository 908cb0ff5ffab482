"""Gathers what the rules find in one document."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gfmrag.build import analysis
from gfmrag.build.analysis import Analysis
from gfmrag.filters import KINDS
from gfmrag.graph.dual import Mark, SpanKind
from gfmrag.graph.entities import EQUIVALENT
from gfmrag.models.word_table import WordTable
from gfmrag.records import Document, Fact, Kind, Origin
from gfmrag.text import names
from gfmrag.text.words import (
    MAX_NAME_WORDS,
    Word,
    identifier_parts,
    key_of,
    name_key,
    name_keys,
    name_words,
    split_words,
)

Span = tuple[int, int]


class TreePlace(NamedTuple):
    """The keys of a document's file and section, its number, its date as an ordinal, and the first
    terms of its own heading, padded with 0."""

    file: int = 0
    section: int = 0
    number: int = 0
    follows: bool = False
    day: int = 0
    heading: tuple[int, ...] = (0,) * analysis.HEADING_TERMS


@dataclass(slots=True)
class Mention:
    text: str
    words: Sequence[Word]
    first: int
    marks: int
    span: Span
    label: Span = (0, 0)
    own_key: int = 0

    @property
    def key(self) -> int:
        return self.own_key or name_key(self.words)

    @property
    def run(self) -> Span:
        return self.first, self.first + len(self.words)

    @property
    def sure(self) -> bool:
        return self.marks & (Mark.NAME | Mark.DOUBTFUL) == Mark.NAME


class Collector:
    """One document's words, spans, mentions and facts, in reading order."""

    def __init__(self, document: Document, table: WordTable, tree: TreePlace) -> None:
        self.tree, self.is_replaced = tree, False
        self.facts: list[Fact] = []
        self.document = document
        self._table = table
        self.subject: Mention | None = None
        self.rows = 0
        given = document.reading.names if document.reading else ()
        self.given = {name_key(w) for w in map(split_words, given) if not names.is_value(w)}
        self._words: list[tuple[int, int, int, int, int, bool, bool]] = []
        self.spans: list[tuple[int, int, int, int]] = []
        self.mentions: list[Mention] = []
        self._equivalences: list[tuple[int, int]] = []
        self._aliases: list[Sequence[Word]] = []
        self._micro: list[tuple[int, ...]] = []
        self._relations: dict[int, str] = {}

    @property
    def word_count(self) -> int:
        return len(self._words)

    def finish(self) -> Analysis:
        mentions = [(m.key, m.marks, *m.run, *m.span, *m.label) for m in self.mentions]
        kind = self.document.kind
        own = kind == "table", kind == "image", KINDS.index(kind), *self.tree, self.is_replaced
        subjects = (m.words for m in self.mentions if m.marks & Mark.SUBJECT and not m.own_key)
        spelt = {name_key(words): name_words(words) for words in (*subjects, *self._aliases)}
        cues = [(key, w.key, len(words) == 1) for key, words in spelt.items() for w in words]
        arrays = (
            np.array([(*own, len(set(self.facts)))], analysis.DOCUMENT),
            np.array(self._words, analysis.WORD),
            np.array(self.spans, analysis.SPAN),
            np.array(mentions, analysis.MENTION),
            np.array(self._equivalences, analysis.EQUIVALENCE),
            np.array(self._micro, analysis.MICRO_FACT),
            np.array(cues, analysis.NAME_WORD),
        )
        return Analysis(*arrays, self._relations, np.array([[*map(len, arrays)]]))

    def state_micro(self, head: Mention, relation: str, tail: Mention) -> None:
        key = key_of(relation)
        self._relations.setdefault(key, relation.lower())
        self._micro.append((head.key, key, tail.key, *head.run, *tail.run))

    def state(
        self,
        head: Mention,
        relation: str,
        tail: str,
        modality: Kind,
        origin: Origin,
        span: Span | None,
        cell: Span | None = None,
    ) -> None:
        document = self.document.id
        if span and self.document.by_model(span):
            origin = "model"
        self.facts.append(Fact(head.text, relation, tail, document, modality, origin, span, cell))

    def equate(self, head: Mention, other: str, span: Span | None) -> None:
        """Record that `other` is a name for `head`. The reverse need not hold."""
        words = split_words(other)
        pair = (head.key, name_key(words))
        if pair[0] != pair[1] and any(w.term for w in words) and pair not in self._equivalences:
            self._equivalences.append(pair)
            self._aliases.append(words)
            self.state(head, EQUIVALENT, other, "text", "alias", span)

    def also_known(self, head: Mention, other: str) -> None:
        """Let a guessed form of a name lead to it, without stating that as a fact."""
        self._equivalences.append((head.key, key_of(other)))
        self._aliases.append(split_words(other))

    def is_ordinary(self, word: Word) -> bool:
        return self._table.row(word) > 0

    def open_span(self, kind: SpanKind, span: Span) -> None:
        self.spans.append((kind, *span, len(self._words)))

    def read_words(self, text: str, span: Span) -> tuple[list[Word], int]:
        words, first, row = split_words(text, *span), len(self._words), self._table.row
        self._words += [
            (w.key, w.term, row(w), w.start, w.end, w.lower, w is words[0]) for w in words
        ]
        self._add_unseen(part for word in words for part in identifier_parts(text, word))
        return words, first

    def imply(self, text: str, unless: Sequence[Word]) -> None:
        """Give the open span words that it does not show."""
        words = split_words(text)
        words += [part for word in words for part in identifier_parts(text, word)]
        shown = {0, *(word.term for word in unless)}
        self._add_unseen({word.term: word for word in words if word.term not in shown}.values())

    def _add_unseen(self, words: Iterable[Word]) -> None:
        self._words += [(0, w.term, self._table.row(w), 0, 0, True, True) for w in words if w.term]

    def words_at(self, span: Span) -> tuple[int, list[Word]]:
        """Return the number of the first word in a span of the text, and its words."""
        body = min(self.spans[min(1, len(self.spans) - 1)][3], len(self._words) - 1)
        own = (
            n for n, w in enumerate(self._words[body:], body) if span[0] <= w[3] < span[1] and w[0]
        )
        if (first := next(own, None)) is None:
            return body, []
        return first, split_words(self.document.text, *span)[: len(self._words) - first]

    def find_names(self, text: str, words: list[Word], first: int) -> list[Mention]:
        runs = {*names.capitalised_runs(text, words), *names.marked_runs(text, words)}
        if self.given:
            runs.update(run for run, key in name_keys(words).items() if key in self.given)
        ordered = sorted(runs, key=lambda run: (run[0], -run[1]))
        return self.mention(text, words, first, ordered, Mark.NAME)

    def mention(
        self, text: str, words: list[Word], first: int, runs: list[Span], marks: int
    ) -> list[Mention]:
        found = []
        for begin, stop in runs:
            if stop - begin <= MAX_NAME_WORDS and any(word.term for word in words[begin:stop]):
                span = words[begin].start, words[stop - 1].end
                found.append(
                    Mention(text[slice(*span)], words[begin:stop], first + begin, marks, span)
                )
        self.mentions += found
        return found
