"""The documents that are read for a question, and how their sentences and rows match it."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import PurePath

import numpy as np
import regex

from gfmrag.answer.reader.asked import Asked
from gfmrag.graph.dual import Mark, SpanKind
from gfmrag.graph.ragged import Array
from gfmrag.models.word_table import word_table
from gfmrag.records import Document
from gfmrag.retrieve.evidence import EvidenceReader
from gfmrag.retrieve.false_hops import FalseHops
from gfmrag.retrieve.paths.step_writer import StepWriter
from gfmrag.retrieve.pixels import Look
from gfmrag.store.view import View

_UNRELATED, _ALIKE = 0.2, 0.7
_YEAR = regex.compile(r"\b(?:1\d{3}|20\d\d)\b")
_MEDIA = {
    "image": "picture photo image shows looks like",
    "audio": "sound recording heard makes",
    "video": "video clip shows",
}


def strength(closeness: Array) -> Array:
    """Turn the closeness of two words into how far one stands for the other, from 0 to 1."""
    return np.asarray(((closeness - _UNRELATED) / (_ALIKE - _UNRELATED)).clip(0, 1))


def _file_words(document: Document) -> str:
    path = PurePath(document.source)
    names = f"{path.parent.name} {path.stem}" if document.is_part else ""
    return f"{names} {_MEDIA.get(document.kind, '')}"


class Passages:
    """Owners, spans and mentions are positions in `evidence`. The best hit is owner 0.

    Attributes:
        own: (spans, terms) how close each span comes to each of the question's terms.
        title, header, anywhere: (owners, terms) the same for those parts of each document. The
            names of its file and folder, and words for its medium, count as a part of its title.
        about: per owner, the entities that it is about.
        mentioned, subject_asked: (spans or owners, names) which of the question's names a span
            mentions, and which a document is about.
        looks: by owner, what a picture's pixels add to its words. `colours` are those that answer.
        seen: (owners, terms) the terms that those account for.
    """

    def __init__(
        self,
        asked: Asked,
        numbers: Array,
        view: View,
        fetch: Callable[[int], Document],
        looks: Mapping[int, Look],
    ) -> None:
        self.asked, self.view, self.fetch, self.looks = asked, view, fetch, looks
        self.documents = [*map(fetch, numbers.tolist())]
        self.evidence = evidence = EvidenceReader(asked.parsed, view.graph, word_table()).read(
            numbers
        )
        self.writer = StepWriter(evidence, numbers, view.graph, fetch)
        self.false_hops = FalseHops(evidence, numbers, view.graph)
        self.places = view.graph.tree.places[numbers]
        self.matches = cache(asked.matches)

        firsts, kinds = evidence.span_starts[:-1], evidence.spans["kind"]
        self.own: Array = evidence.soft
        for span in np.flatnonzero((kinds == SpanKind.SENTENCE) & asked.time_words.any()).tolist():
            if _YEAR.search(self.text(span)):
                self.own[span, asked.time_words] = 1
        self.title = np.maximum(
            self.own[firsts], [self.matches(_file_words(d)) for d in self.documents]
        )
        self.header = np.maximum.reduceat(self.own * (kinds == SpanKind.HEADER)[:, None], firsts)
        self.anywhere = np.maximum(np.maximum.reduceat(self.own, firsts), self.title)
        self.colours = {owner: look for owner, look in looks.items() if look.colour}
        self.seen = np.zeros_like(self.anywhere)
        for owner, look in looks.items():
            self.seen[owner] = (
                self.matches(look.description + " colour color" * bool(look.colour)) >= 1
            )
        self.is_row: Array = kinds == SpanKind.ROW
        self.is_quotable: Array = self.is_row | (kinds == SpanKind.SENTENCE)

        self.about = [set(view.graph.macro.subjects[n].tolist()) for n in numbers.tolist()]
        entities = np.array([name.entity for name in asked.names], np.int64)
        self.subject_asked = np.array([np.isin(entities, list(own)) for own in self.about])
        whole = evidence.mentions["marks"] & Mark.NESTED == 0
        self.mentioned = np.zeros((len(kinds), len(entities)), bool)
        mention, name = np.nonzero(
            whole[:, None] & (evidence.mentions["entity"][:, None] == entities)
        )
        self.mentioned[evidence.mention_span[mention], name] = True
        self.mention_starts = evidence.mention_span.searchsorted(np.arange(len(kinds) + 1))

    def owner(self, span: int) -> int:
        return int(self.evidence.span_owner[span])

    def offsets(self, span: int) -> tuple[int, int]:
        record = self.evidence.spans[span]
        return int(record["start"]), int(record["end"])

    def text(self, span: int) -> str:
        return self.documents[self.owner(span)].text[slice(*self.offsets(span))]

    def mentions(self, span: int) -> range:
        return range(self.mention_starts[span], self.mention_starts[span + 1])

    def name_is(self, mention: int, text: str) -> bool:
        return self.writer.name(self.owner(self.evidence.mention_span[mention]), mention) in text
