"""Make training questions from a corpus, with no language model.

The questions are crude: a few words of the gold documents, with stray words mixed in where a
person would paraphrase. That is enough, because the network sees only how a question overlaps
the corpus. They teach it that a question may have one hop or three, and that pictures can be
evidence.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from random import Random
from typing import NamedTuple

import numpy as np
import regex

from gfmrag.graph.dual import Mark, SpanKind
from gfmrag.graph.ragged import top
from gfmrag.records import Document, Question
from gfmrag.store.view import View
from gfmrag.text.names import capitalised_runs, without_qualifier
from gfmrag.text.sentences import split_sentences
from gfmrag.text.words import split_words
from gfmrag.train.wording import Wording

_ATTEMPTS = 100
_RARE = 15
_ALIKE = 60
_PAIRINGS = ("{} and {}", "both {} and {}", "{} or {}", "{} than {}")
_SERIAL = regex.compile(r"\S*\d\S*")


def generate_questions(view: View, counts: Mapping[str, int], seed: int) -> list[Question]:
    """Return up to counts[kind] questions of each kind in `_Writer.kinds`."""
    writer = _Writer(view, Random(seed))
    return [
        question
        for kind, count in counts.items()
        for question in islice(writer.questions(kind, count * _ATTEMPTS), count)
    ]


Draft = tuple[str, list[Document]] | None


class _Link(NamedTuple):
    mention: np.void
    target: int
    row: int | None
    """The span by which a table is entered."""


class _Writer:
    def __init__(self, view: View, random: Random) -> None:
        self._view = view
        self._graph = view.graph
        self._random = random
        self._words = Wording(view, random)
        records = view.graph.documents
        self._tables = np.flatnonzero(records["table"]).tolist()
        self._pictures = np.flatnonzero(records["picture"]).tolist()
        self._passages = np.flatnonzero(~records["table"] & ~records["picture"]).tolist()
        self.kinds: dict[str, tuple[list[int], Callable[[int], Draft]]] = {
            "passage": (self._passages, self._passage),
            "passage bridge": (self._passages, partial(self._chain, hops=1)),
            "passage chain": (self._passages, partial(self._chain, hops=2)),
            "passage pair": (self._passages, self._passage_pair),
            "row": (self._tables, self._row),
            "cell": (self._tables, self._cell),
            "row bridge": (self._tables, partial(self._chain, hops=1)),
            "picture": (self._pictures, self._picture),
            "picture chain": (self._passages, self._picture_chain),
            "picture pair": (self._pictures, self._picture_pair),
        }

    def questions(self, kind: str, attempts: int) -> Iterator[Question]:
        pool, write = self.kinds[kind]
        for _ in range(attempts if pool else 0):
            if draft := write(self._random.choice(pool)):
                text = " ".join(draft[0].split()) + "?"
                yield Question(text, tuple(document.id for document in draft[1]), kind)

    def _passage(self, number: int) -> Draft:
        document = self._view.document(number)
        if not (words := self._words.excerpt(self._sentence(document), 4, 12)):
            return None
        named = self._random.random() < (0.2 if document.is_part else 0.6)
        subject = without_qualifier(document.title) * named
        return f"{self._words.opener()} {words} {self._words.stray(number)} {subject}", [document]

    def _passage_pair(self, number: int) -> Draft:
        """Ask one thing of two documents that are alike."""
        pair = self._with_a_like(number, self._passages)
        names = [without_qualifier(d.title) or self._words.start(d.text, 2, 4) for d in pair]
        if len(set(names)) < 2:
            return None
        asked = self._words.excerpt(self._sentence(pair[0]).replace(names[0], ""), 1, 4)
        return f"{self._words.opener()} {asked} {self._joined(*names)}", pair

    def _cell(self, number: int) -> Draft:
        """Ask for the figures of one row by its label, as of a financial statement."""
        document = self._view.document(number)
        table = document.tables[-1]
        labels = [row[0] for row in table.rows if row and any(map(str.isalpha, row[0]))]
        heads = [cell for row in (table.columns, *table.rows[:1]) for cell in row[1:] if cell]
        if not (labels and heads):
            return None
        label = self._random.choice(labels)
        if self._random.random() < 0.3:
            label = self._words.excerpt(label, 3, 8)
        chosen = self._random.sample(heads, min(len(heads), self._random.randint(1, 2)))
        columns = " and ".join(self._words.start(head, 1, 3) for head in chosen)
        return f"{self._words.opener()} {self._words.stray(number)} {label} in {columns}", [
            document
        ]

    def _row(self, number: int) -> Draft:
        document = self._view.document(number)
        table = document.tables[-1]
        if not (table.rows and table.columns):
            return None
        asked = self._random.choice(table.columns)
        known = self._cells(document, self._random.randrange(len(table.rows)), "")
        return f"{self._words.opener()} {asked} {self._words.stray(number)} {known}", [document]

    def _chain(self, number: int, hops: int) -> Draft:
        """Describe each name by the span that mentions it, and ask about the last document."""
        numbers, lead, row = [number], "", None
        for _ in range(hops):
            if not (link := self._link(numbers[-1], row)) or link.target in numbers:
                return None
            lead = self._lead(numbers[-1], link.mention, lead)
            numbers.append(link.target)
            row = link.row
        documents = [self._view.document(each) for each in numbers]
        last = documents[-1]
        if last.kind == "image":
            return f"{self._words.look(numbers[-1])} the {lead}", documents
        if last.tables:
            asked = self._random.choice(last.tables[-1].columns or [""])
            title = self._words.start(last.title, 0, 6)
            return f"{self._words.opener()} {asked} in {title} of the {lead}", documents
        sentence = self._sentence(last).replace(without_qualifier(last.title), "")
        asked = self._words.excerpt(sentence, 2, 6)
        return f"{self._words.opener()} {asked} {self._words.stray(number)} the {lead}", documents

    def _link(self, number: int, row: int | None) -> _Link | None:
        """Follow a name, in one row if given, to a document about it or a table that lists it."""
        layout, macro = self._graph.layout(np.array([number])), self._graph.macro
        mentions = layout.mentions if row is None else layout.mentions[layout.mention_span == row]
        mentions = mentions[mentions["marks"] & ~np.uint16(Mark.CELL) == Mark.NAME]
        mentions = mentions[layout.spans["kind"][mentions["span"]] != SpanKind.TITLE]
        mentions = mentions[macro.spread[mentions["entity"]] <= _RARE]
        described, by_subject = macro.described_in.take(mentions["entity"])
        listing, by_row = macro.mentioned_in.take(mentions["entity"])
        targets = np.concatenate([described, listing])
        usable = targets != number
        tables = self._graph.documents["table"]
        usable[len(described) :] &= tables[listing] & ~tables[number]
        if not usable.any():
            return None
        chosen = self._random.choice(np.flatnonzero(usable).tolist())
        mention, target = mentions[np.append(by_subject, by_row)[chosen]], targets[chosen]
        if chosen < len(described):
            return _Link(mention, int(target), None)
        there = self._graph.mentions[target]
        return _Link(
            mention, int(target), int(there["span"][there["entity"] == mention["entity"]][-1])
        )

    def _lead(self, number: int, mention: np.void, so_far: str) -> str:
        """Describe a mention without naming it. `so_far`, if any, describes its document."""
        spans, document = self._graph.spans[number], self._view.document(number)
        span = spans[mention["span"]]
        if span["kind"] != SpanKind.ROW:
            before = " ".join(document.text[span["start"] : mention["start"]].split()[-4:])
            subject = without_qualifier(document.title) or self._words.start(document.text, 4, 6)
            return f"{before} {so_far or subject}"
        column = document.text[mention["label_start"] :][: mention["label_size"]]
        if so_far:
            return f"{column} in {self._words.start(document.title, 0, 6)} whose {so_far}"
        rows = document.tables[-1].rows
        row = max(mention["span"] - len(spans) + len(rows), 0)
        name = document.text[mention["start"] : mention["end"]]
        return f"{column} with {self._cells(document, row, name)}"

    def _picture(self, number: int) -> Draft:
        document = self._view.document(number)
        return f"{self._words.look(number)} {self._depicted(document)}", [document]

    def _picture_chain(self, number: int) -> Draft:
        draft = self._chain(number, hops=2)
        kinds = [document.kind for document in draft[1]] if draft else []
        return draft if kinds[1:] in (["table", "image"], ["text", "image"]) else None

    def _picture_pair(self, number: int) -> Draft:
        pair = self._with_a_like(number, self._pictures)
        if len(pair) < 2:
            return None
        return f"{self._words.look(number)} {self._joined(*map(self._depicted, pair))}", pair

    def _with_a_like(self, number: int, pool: list[int]) -> list[Document]:
        """Return a document and, if the pool has any other, one of those that are most like it."""
        vectors = self._graph.vectors
        alike = [
            pool[at]
            for at in top(vectors.cosines(vectors[number])[pool], _ALIKE)
            if pool[at] != number
        ]
        return [*map(self._view.document, [number, *self._random.sample(alike, bool(alike))])]

    def _joined(self, one: str, other: str) -> str:
        return self._random.choice(_PAIRINGS).format(one, other)

    def _depicted(self, picture: Document) -> str:
        """People name what a picture shows, and leave out the serial numbers of its title."""
        text = picture.content
        words = split_words(text)
        runs = [(words[a].start, words[b - 1].end) for a, b in capitalised_runs(text, words)]
        if runs and self._random.random() < 0.5:
            chosen = self._random.sample(runs[:4], min(len(runs), self._random.randint(1, 2)))
            return " in ".join(dict.fromkeys(text[start:end] for start, end in chosen))
        if self._random.random() < 0.6:
            return self._words.start(_SERIAL.sub("", without_qualifier(picture.title)), 2, 6)
        return self._words.excerpt(picture.text, 4, 9)

    def _cells(self, document: Document, row: int, hidden: str) -> str:
        """Identify a row by a cell or two, and its table by some of its title."""
        table = document.tables[-1]
        cells = [
            f"{column * (self._random.random() < 0.6)} {self._words.start(cell, 4, 6)}"
            for column, cell in zip(table.columns, table.rows[row], strict=False)
            if cell and not (hidden and hidden in cell)
        ]
        chosen = self._random.sample(cells, min(len(cells), self._random.randint(1, 2)))
        title = self._words.start(document.title, 4, 9)
        name = table.name * (self._random.random() < 0.4)
        return f"{' and '.join(chosen)} in {name} {title}"

    def _sentence(self, document: Document) -> str:
        sentences = list(split_sentences(document.text))
        return document.text[slice(*self._random.choice(sentences))] if sentences else ""
