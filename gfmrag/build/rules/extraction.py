"""Extract a document's facts by rule, with no language model.

Macro facts join each name or value in a sentence to the sentence's subject. The micro facts
of a picture or a clip join it to the names and phrases of its caption.
"""

from itertools import pairwise

import regex

from gfmrag.build.analysis import Analysis
from gfmrag.build.rules.collector import Collector, Mention, Span
from gfmrag.build.rules.context import Voices, place_in_tree, read_context
from gfmrag.build.rules.files import link_neighbours, read_labels, unlabelled
from gfmrag.build.rules.links import read_links
from gfmrag.build.rules.tables import read_table
from gfmrag.build.rules.triples import read_graph_lines, read_seen, read_triples
from gfmrag.build.rules.wording import relation_to
from gfmrag.graph.dual import Mark, SpanKind
from gfmrag.graph.entities import EQUIVALENT
from gfmrag.models.word_table import WordTable
from gfmrag.records import Document, Fact
from gfmrag.text import names
from gfmrag.text.relations import joining_words
from gfmrag.text.sentences import split_sentences

RULES_VERSION = 9
"""Raise this whenever the output changes: indexes then analyse their stored documents again."""

_DEFINES = regex.compile(r"\s*[(（,—–]|\s+(?:is|was|are|were)\b")
_OPENS_BRACKET = regex.compile(r"\s*[(（]\s*")
_OTHER_NAME = regex.compile(r"\b(?:known\b[\w ]{0,20}\bas|called|aka|née|titled)(?: the)?$")


def extract(document: Document, table: WordTable) -> tuple[Analysis, list[Fact]]:
    """Return the document's analysis, and its facts in words."""
    out = Collector(document, table, place_in_tree(document))
    if document.triples:
        read_graph_lines(out)
        return out.finish(), out.facts
    _read_title(out)
    prose_end, voices = len(document.prose), Voices(document)
    for number, span in enumerate(split_sentences(document.text, prose_end)):
        _read_sentence(out, span, leading=number == 0)
        voices.read(out, span)
    for each in document.tables:
        prose_end = read_table(out, each, prose_end) + 1
    link_neighbours(out)
    read_links(out)
    if document.reading:
        read_triples(out, document.reading)
    read_seen(out)
    return out.finish(), list(dict.fromkeys(out.facts))


def _read_title(out: Collector) -> None:
    title = out.document.title
    out.open_span(SpanKind.TITLE, (0, len(title)))
    words, first = out.read_words(title, (0, len(title)))
    name = names.without_qualifier(title)
    if core := [word for word in words if word.end <= len(name)]:
        out.subject = Mention(name, core, first, Mark.NAME | Mark.SUBJECT, (0, len(name)))
        out.mentions.append(out.subject)
        out.equate(out.subject, name.partition(", ")[0], None)
        if len(words) > len(core):
            # Not an equivalence, which namesakes and a file's other sections would all share.
            out.mentions.append(Mention(title, words, first, out.subject.marks, (0, len(title))))
            out.state(out.subject, EQUIVALENT, title, "text", "alias", None)
    out.find_names(title, words, first)
    read_context(out, words, first)


def _read_sentence(out: Collector, span: Span, leading: bool) -> None:
    text = out.document.text
    out.open_span(SpanKind.SENTENCE, span)
    words, first = out.read_words(text, span)
    found = unlabelled(out, out.find_names(text, words, first))
    opener = found[0] if found and found[0].first - first < 2 else None
    if opener and opener.first == first and len(opener.words) == 1:
        opener.marks |= 0 if _DEFINES.match(text, opener.span[1]) else Mark.DOUBTFUL
    if opener and not (opener.sure and words[0].folded in ("the", opener.words[0].folded)):
        opener = None
    sure = [mention for mention in found if mention.sure]
    if leading:
        _read_definition(out, sure, opener, span)
    _read_abbreviations(out, sure, span)

    if relation := out.document.depiction(span[0]):
        runs = list(names.phrase_runs(text, words))
        tails = sure + unlabelled(out, out.mention(text, words, first, runs, 0))
        _state_caption(out, relation, tails, span)
    else:
        runs = list(names.value_runs(text, words))
        tails = sure + unlabelled(out, out.mention(text, words, first, runs, Mark.VALUE))
        _state_prose(out, opener or out.subject, tails, span)
    read_labels(out, span, words, first, leading)


def _read_definition(
    out: Collector, sure: list[Mention], opener: Mention | None, span: Span
) -> None:
    """A first sentence names what the document is about, often by its full name."""
    text = out.document.text
    lead = opener or (sure[0] if sure and not out.subject else None)
    if lead:
        lead.marks |= Mark.SUBJECT
        out.subject = out.subject or lead
    if not out.subject:
        return
    subject_terms = {word.term for word in out.subject.words if word.term}
    if lead and len(subject_terms & {word.term for word in lead.words}) > 1:
        out.equate(out.subject, lead.text, span)
        given, *middle, family = lead.words
        bracket = _OPENS_BRACKET.match(text, lead.span[1])
        if middle and bracket and all(word.capital for word in middle):
            short = f"{text[given.start : given.end]} {text[family.start : family.end]}"
            out.equate(out.subject, short, span)
    for mention in sure:
        if _OTHER_NAME.search(joining_words(text[span[0] : mention.span[0]])):
            out.equate(out.subject, mention.text, span)
            break


def _read_abbreviations(out: Collector, sure: list[Mention], span: Span) -> None:
    for long, short in pairwise(sure):
        if (
            len(short.words) == 1
            and _OPENS_BRACKET.fullmatch(out.document.text, long.span[1], short.span[0])
            and names.abbreviates(short.words[0], long.words)
        ):
            out.equate(long, short.text, span)
            out.equate(short, long.text, span)


def _state_prose(out: Collector, head: Mention | None, tails: list[Mention], span: Span) -> None:
    head = head or next(iter(tails), None)
    here = head.span if head and any(head is tail for tail in tails) else None
    for tail in tails:
        if head and tail.key != head.key:
            relation = relation_to(out.document, span, tail.span, head.text, here)
            out.state(head, relation, tail.text, "text", "text", span)


def _state_caption(out: Collector, relation: str, tails: list[Mention], span: Span) -> None:
    head = out.subject or next(iter(tails), None)
    for key, tail in {tail.key: tail for tail in tails}.items():
        if head and key != head.key:
            out.state_micro(head, relation, tail)
            out.state(head, relation, tail.text, out.document.kind, "text", span)
