"""Bring a model's triples, or imported ones, into the graph."""

from dataclasses import replace

from gfmrag.build.rules.collector import Collector, Mention
from gfmrag.build.rules.tables import cell_spans
from gfmrag.graph.dual import Mark, SpanKind
from gfmrag.records import READS, Fact, Kind, Reading
from gfmrag.text import names
from gfmrag.text.words import name_key, split_words


def read_triples(out: Collector, reading: Reading) -> None:
    """State every triple, and give a span to each that has an end which the rules missed."""
    document = out.document
    found = {mention.key for mention in out.mentions if not mention.marks & Mark.DOUBTFUL}
    sentences = [span[1:3] for span in out.spans if span[0] == SpanKind.SENTENCE]
    for number, (head, relation, tail) in enumerate((*reading.triples, *reading.seen)):
        is_seen = number >= len(reading.triples)
        if is_seen:
            out.facts.append(Fact(head, relation, tail, document.id, "image", "model", None))
        else:
            said = (s for s in sentences if tail.lower() in document.text[slice(*s)].lower())
            span = next(said, None)
            out.facts.append(Fact(head, relation, tail, document.id, "text", reading.origin, span))
        ends = [split_words(end) for end in (head, tail)]
        worded = all(any(word.term for word in end) for end in ends)
        if worded and (is_seen or not found.issuperset(map(name_key, ends))):
            out.open_span(SpanKind.TRIPLE, (number, number))
            one, other = _read_triple(out, head, relation, tail)
            if is_seen:
                out.state_micro(one, relation, other)


def _read_triple(out: Collector, *terms: str) -> list[Mention]:
    ends, start, text = [], 0, " ".join(terms)
    for position, term in enumerate(terms):
        span, start = (start, start + len(term)), start + len(term) + 1
        words, first = out.read_words(text, span)
        if position != 1:
            marks = Mark.VALUE if names.is_value(words) else Mark.NAME | Mark.GIVEN
            if words[0].lower and name_key(words) not in out.given:
                marks |= Mark.DOUBTFUL
            ends.append(Mention(term, words, first, marks, span))
    out.mentions += ends
    return ends


def read_seen(out: Collector) -> None:
    """State what a picture shows and says. A label is no name, so it joins no two documents."""
    document, subject = out.document, out.subject
    head = subject.text if subject else document.id
    modality: Kind = "video" if document.kind == "video" else "image"
    for number, seen in enumerate(document.seen):
        out.open_span(SpanKind.SEEN, (number, number))
        words, first = out.read_words(seen.text, (0, len(seen.text)))
        if seen.relation == READS:
            out.find_names(seen.text, words, first)
        for tail in out.mention(seen.text, words, first, [(0, len(words))] if words else [], 0):
            if subject:
                out.state_micro(subject, seen.relation, tail)
        fact = Fact(head, seen.relation, seen.text, document.id, modality, "model", None)
        out.facts.append(replace(fact, confidence=seen.confidence))


def read_graph_lines(out: Collector) -> None:
    """State a knowledge graph's triples and no others. Each line acts as a row under its head."""
    title, text = out.document.title, out.document.text
    out.open_span(SpanKind.TITLE, (0, len(title)))
    words, first = out.read_words(title, (0, len(title)))
    head = Mention(title, words, first, Mark.NAME | Mark.SUBJECT, (0, len(title)))
    out.mentions += [head] if words else []
    start = 0
    for triple in out.document.triples:
        _, label, cell = cell_spans(triple, start)
        out.open_span(SpanKind.ROW, (start, cell[1]))
        said, at = out.read_words(text, label)
        words, first = out.read_words(text, cell)
        marks = Mark.VALUE if names.is_value(words) else Mark.NAME | Mark.GIVEN
        if words:
            tail = Mention(triple[2], words, first, marks | Mark.CELL, cell, (at, at + len(said)))
            out.mentions.append(tail)
            if head.words:
                out.state_micro(head, triple[1], tail)
        out.state(head, *triple[1:], "text", "imported", (start, cell[1]))
        start = cell[1] + 1
