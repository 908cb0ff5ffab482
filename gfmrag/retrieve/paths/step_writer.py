"""Put one link of a path into words."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import regex

from gfmrag.build.rules.wording import relation_to
from gfmrag.graph.dual import DualGraph, Mark, SpanKind
from gfmrag.graph.ragged import Array
from gfmrag.records import LOOKS_LIKE, Document, Origin, Reading, Step, Table, Triple
from gfmrag.retrieve.evidence import Evidence
from gfmrag.retrieve.pixels import Look
from gfmrag.text.relations import MENTIONED_WITH, MENTIONS, following_words
from gfmrag.text.words import key_of

_EXCERPT_CHARACTERS = 60
LISTS = "lists"
_ENDS_AT_PRONOUN = regex.compile(r".+?(?= (?:it|him)\b)")


class StepWriter:
    """Owners, spans and mentions are positions in the evidence, which is that of `documents`."""

    def __init__(
        self,
        evidence: Evidence,
        documents: Array,
        graph: DualGraph,
        fetch: Callable[[int], Document],
    ) -> None:
        self._evidence = evidence
        self._documents = documents
        self._graph = graph
        self._fetch = fetch
        self._subjects: dict[int, str] = {}

    def document(self, owner: int) -> Document:
        return self._fetch(int(self._documents[owner]))

    def subject(self, owner: int) -> str:
        if owner not in self._subjects:
            self._subjects[owner] = self._find_subject(owner)
        return self._subjects[owner]

    def _find_subject(self, owner: int) -> str:
        document = self.document(owner)
        subject = self._graph.documents["subject"][self._documents[owner]]
        if subject < 0:
            return document.title or f"{document.kind} {document.id}"
        evidence = self._evidence
        low, high = evidence.mention_span.searchsorted(evidence.span_starts[owner : owner + 2])
        own = evidence.mentions[low:high]
        is_subject = (own["entity"] == subject) & (own["marks"] & Mark.SUBJECT > 0)
        return self.name(owner, int(low + np.flatnonzero(is_subject)[0]))

    def name(self, owner: int, mention: int) -> str:
        record, document = self._evidence.mentions[mention], self.document(owner)
        span = self._evidence.spans[self._evidence.mention_span[mention]]
        text = document.title if span["kind"] == SpanKind.TITLE else document.text
        if span["kind"] == SpanKind.TRIPLE:
            text = " ".join(_triple(document, span)[0])
        if span["kind"] == SpanKind.SEEN:
            text = document.seen[span["start"]].text
        return balanced(" ".join(text[record["start"] : record["end"]].split()))

    def step(
        self,
        owner: int,
        head: str,
        mention: int,
        tail: str,
        reverse: bool = False,
        after: int | None = None,
    ) -> Step:
        """State a mention's relation. `after` is the mention of `head` in the same span."""
        evidence, document = self._evidence, self.document(owner)
        record, span = evidence.mentions[mention], evidence.spans[evidence.mention_span[mention]]
        if span["kind"] == SpanKind.TITLE:
            return self.plain(owner, head, "has in its title", tail, "alias", None, reverse)
        if span["kind"] == SpanKind.SEEN:
            seen = document.seen[span["start"]]
            relation = seen.relation if after is None else MENTIONED_WITH
            step = self.plain(owner, head, relation, tail, "model", None, reverse)
            return replace(step, confidence=seen.confidence)
        if span["kind"] == SpanKind.TRIPLE:
            (first, relation, last), origin = _triple(document, span)
            is_head = record["start"] < len(first)
            if after is None and differ(last if is_head else first, tail if reverse else head):
                relation, is_head = "mentions", False  # the triple is not about the subject
            return self.plain(owner, head, relation, tail, origin, None, reverse != bool(is_head))
        text = document.text
        quote = text[span["start"] : span["end"]]
        if record["marks"] & Mark.LINK and after is None:
            return self.plain(owner, head, "refers to", tail, "text", quote, reverse)
        if span["kind"] == SpanKind.ROW:
            label = text[record["label_start"] :][: record["label_size"]] or LISTS
            is_whole = after is not None and evidence.mentions["marks"][after] & Mark.CELL
            if document.is_part and not document.triples and not is_whole:
                is_value = bool(record["marks"] & Mark.VALUE)
                column = label if is_value or document.page is None else LISTS  # a guessed header
                label = _from_table(quote, record["start"] - span["start"], column, is_value)
                label = MENTIONED_WITH if label == LISTS and after is not None else label
            return self.plain(owner, head, label, tail, _origin(document, span), quote, reverse)
        other = None if after is None else evidence.mentions[after]
        if other is not None and other["start"] > record["start"]:
            record, other, reverse = other, record, True
        if span["kind"] == SpanKind.HEADER:
            relation = "has a table on"
        elif depicts := document.depiction(span["start"]):
            relation = depicts
        elif record["start"] == span["start"] and other is None:  # the sentence's own subject
            relation = _leading_on(
                document, text[record["end"] : span["end"]], tail if reverse else head
            )
            relation, reverse = (relation, not reverse) if relation else (MENTIONS, reverse)
        else:
            at = None if other is None else _ends(other)
            relation = relation_to(
                document, _ends(span), _ends(record), tail if reverse else head, at
            )
            reverse &= relation != MENTIONED_WITH
        return self.plain(owner, head, relation, tail, _origin(document, span), quote, reverse)

    def excerpt(self, owner: int, head: str | None, span: int) -> Step:
        """End on a span as a whole, where no one name in it is the answer."""
        document, record = self.document(owner), self._evidence.spans[span]
        head = head or self.subject(owner)
        if record["kind"] == SpanKind.TITLE:
            return self.plain(owner, head, "is the title of", document.id, "alias", None)
        quote = document.text[record["start"] : record["end"]]
        excerpt = opening(document.row_in_words(quote) or quote)
        relation = document.depiction(record["start"]) or "says"
        return self.plain(owner, head, relation, excerpt, _origin(document, record), quote)

    def likeness(self, owner: int, head: str | None, look: Look, reverse: bool = False) -> Step:
        """Say that a picture fits a description. With `reverse`, the step starts from that."""
        coloured = look.description.replace("the ", f"the {look.colour} ", bool(look.colour))
        ends = head or self.subject(owner), coloured
        one, other = ends[::-1] if reverse else ends
        step = self.plain(owner, one, LOOKS_LIKE, other, "model", None, reverse)
        return replace(step, confidence=round(look.confidence, 2))

    def plain(
        self,
        owner: int,
        head: str,
        relation: str,
        tail: str,
        origin: Origin,
        quote: str | None,
        reverse: bool = False,
    ) -> Step:
        return Step.of((head, relation, tail), self.document(owner), origin, quote, reverse)


def opening(text: str, size: int = _EXCERPT_CHARACTERS) -> str:
    """Return the first words of a text, to stand for the whole."""
    text = " ".join(text.split())
    return text if len(text) <= size else text[:size].rsplit(" ", 1)[0] + "…"


def balanced(name: str) -> str:
    """A span ends with its last word, which may be inside a bracket."""
    return name + ")" * (name.count("(") - name.count(")"))


def differ(one: str, other: str) -> bool:
    return key_of(one) != key_of(other)


def _ends(record: np.void) -> tuple[int, int]:
    return int(record["start"]), int(record["end"])


def _from_table(row: str, at: int, column: str, is_value: bool) -> str:
    """Relate a table, or a part of a cell, to what is `at` a place in a row. A figure needs the
    whole name of its row."""
    first = row.partition(Table.CELL_GAP)[0]
    if at < len(first):
        return LISTS
    if not is_value:
        return column
    name = opening(first.removeprefix(Table.ROW_MARK))
    is_named = column != LISTS and len(column) > 1
    return ", ".join(filter(None, (name, column * is_named))) or LISTS


def _leading_on(document: Document, after: str, subject: str) -> str:
    """In a file, the words after a name need not lead to the passage's subject."""
    relation = following_words(after)
    if document.is_part and (found := _ENDS_AT_PRONOUN.match(relation)):
        return found[0]
    rest = after.partition(relation or " ")[2].lower().removeprefix(" the").lstrip()
    leads = rest.startswith((subject.lower().removeprefix("the "), "it", "her", "him"))
    return relation if leads or not document.is_part else ""


def _origin(document: Document, span: np.void) -> Origin:
    if span["kind"] == SpanKind.ROW:
        return "imported" if document.triples else "cell"
    return "model" if document.by_model((span["start"], span["end"])) else "text"


def _triple(document: Document, span: np.void) -> tuple[Triple, Origin]:
    reading, number = document.reading or Reading(), int(span["start"])
    origin = reading.origin if number < len(reading.triples) else "model"
    return (*reading.triples, *reading.seen)[number], origin
