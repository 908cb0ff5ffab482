"""M3KG-RAG's seven roles, which turn a caption into facts between described concepts."""

import json
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import regex

from gfmrag.build.enrich.vetting import Source, distinct, stated
from gfmrag.models.calls import Caller, Task
from gfmrag.models.chat import CallError, Prompt
from gfmrag.models.owners import Owners
from gfmrag.models.replies import (
    TERM_SCHEMA,
    TRIPLE_SCHEMA,
    list_schema,
    object_schema,
    read_json,
    read_term,
    read_text,
    read_triples,
    without_reasoning,
)
from gfmrag.records import Document, Reading, Sense, Triple
from gfmrag.text.words import terms_of

K = TypeVar("K")
T = TypeVar("T")
Glossary = Mapping[str, Sequence[str]]
Steps = Generator[Task[Any], Any, T]
"""Yields tasks, is sent the outcome of each, and returns its result."""

_REWRITER = """\
Rewrite this caption as one or two specific sentences. Use the title to say which things are \
meant, and add nothing that neither gives.
Title: {title}
Caption: {caption}"""
_EXTRACTOR = """\
Turn the caption into [head, relation, tail] triples, one for each thing that it states. A head \
or tail is one thing, in the caption's own words. Reply with JSON only.

Caption: Two grey gulls circle the harbour as a man in a kilt varnishes oars.
JSON: {{"triples": [["two grey gulls", "circle", "the harbour"], ["a man", "in", "a kilt"], \
["a man", "varnishes", "oars"]]}}

Caption: {caption}
JSON:"""
_NORMALIZER = """\
Reduce each phrase to the one concept that it names: singular, with no article, number or \
adjective. Keep proper names whole. Reply with JSON only, with one concept for each phrase and in \
their order.

Phrases: ["two grey gulls", "the harbour", "oars"]
JSON: {{"concepts": ["gull", "harbour", "oar"]}}

Phrases: {phrases}
JSON:"""
_SEARCHER = """\
Define a term in one short sentence, as a dictionary would. The caption only shows which sense \
is meant, so do not repeat it.
Caption: {caption}
What does the term "{concept}" mean?"""
_SELECTOR = """\
Which of these meanings does "{concept}" have in the caption? Reply with its number only.
Caption: {caption}
{options}"""
_REFINER = """\
Adapt this definition of "{concept}" so that it describes "{mention}". Reply with one sentence.
Definition: {definition}{rejected}"""
_INSPECTOR = """\
Rate from 0 to 10 how correct and useful this is as a description of "{mention}" in the caption. \
Reply with the number only.
Caption: {caption}
Description: {description}"""

_EXAMPLE_WORDS = terms_of("gull circle harbour kilt varnish oar")
_TALK_OF_THE_TASK = terms_of("caption image title sense term mean describe define refer can")
_LEAD_IN = regex.compile(r'^.*\bcaption\b[^:]*:\s*(?=["“])')
_QUOTATION = regex.compile(r'["“]([^"“”]+)["”]')
_LEAST_NEW_WORDS = 2
_PASS_MARK = 7
_ROUNDS = 3
_MOST_TRIPLES = 8
_MOST_SENSES = 12
_CAPTION_CHARACTERS = 2_000


def read_concepts(
    documents: Mapping[K, Document], owners: Mapping[K, Owners], glossary: Glossary, caller: Caller
) -> Iterator[tuple[K, Reading | CallError]]:
    """Advance all documents a step at a time, so that the model has many calls to make at once."""
    running = {label: _roles(document, glossary) for label, document in documents.items()}
    tasks = {label: next(steps) for label, steps in running.items()}
    while tasks:
        asked = {label: replace(task, owners=owners[label]) for label, task in tasks.items()}
        tasks = {}
        for label, outcome in caller.many(asked.items()):
            if isinstance(outcome, CallError):
                yield label, outcome
                continue
            try:
                tasks[label] = running[label].send(outcome)
            except StopIteration as finished:
                yield label, finished.value


def _roles(document: Document, glossary: Glossary) -> Steps[Reading]:
    original = document.text[:_CAPTION_CHARACTERS]
    given = f"{document.title}\n{original}"
    rewritten = yield _sentence(_REWRITER.format(title=document.title, caption=original), 160)
    caption = rewritten if Source(given).mentions(rewritten) else original
    if not (triples := (yield _extraction(caption, given))):
        return Reading()
    mentions = list(dict.fromkeys(end for head, _, tail in triples for end in (head, tail)))
    reduced = zip(mentions, (yield _normalisation(mentions)), strict=True)
    concepts = {m: _headword(_own(concept, m, mentions), glossary) for m, concept in reduced}
    senses = []
    for concept, mention in {c: m for m, c in reversed(concepts.items())}.items():
        known = glossary.get(concept.casefold(), ())[:_MOST_SENSES]
        if description := (yield from _description(concept, mention, caption, known)):
            senses.append(Sense(concept, description, "imported" if known else "model"))
    joined = distinct((concepts[h], relation, concepts[t]) for h, relation, t in triples)
    names = tuple(dict.fromkeys(concepts.values()))
    return Reading(names=names, triples=joined, senses=tuple(senses[::-1]))


def _own(concept: str, mention: str, mentions: Sequence[str]) -> str:
    """Keep a mention whose concept is another's, or the example's. "Goose" is that of "geese"."""
    words = terms_of(concept)
    is_astray = words & _EXAMPLE_WORDS.union(*map(terms_of, mentions))
    return mention if is_astray and not words & terms_of(mention) else concept


def _headword(concept: str, glossary: Glossary) -> str:
    """A small model leaves some plurals, which the glossary has in the singular."""
    forms = concept, concept.removesuffix("s"), concept.removesuffix("es")
    return next((form for form in forms if form.casefold() in glossary), concept)


def _description(concept: str, mention: str, caption: str, known: Sequence[str]) -> Steps[str]:
    """Search, select, refine and inspect. A description that never passes is dropped."""
    words = {"concept": concept, "mention": mention, "caption": caption}
    if len(known) > 1:
        options = "\n".join(f"{number}. {text}" for number, text in enumerate(known, 1))
        chosen = yield _number(_SELECTOR.format(options=options, **words), 1, len(known))
        definition = known[chosen - 1]
    else:
        definition = known[0] if known else (yield _sentence(_SEARCHER.format(**words)))
    rejected = ""
    for _ in range(_ROUNDS):
        prompt = _REFINER.format(definition=definition, rejected=rejected, **words)
        description: str = yield _sentence(prompt)
        inspection = _number(_INSPECTOR.format(description=description, **words), 0, 10)
        mark = 0 if _is_echo(description, caption) else (yield inspection)
        if mark >= _PASS_MARK:
            return description
        rejected += f"\nThis attempt was rated {mark} of 10, so write a better one: {description}"
    return ""


def _is_echo(description: str, caption: str) -> bool:
    """A small model gives the caption back as a description, and then marks that highly."""
    return len(terms_of(description) - terms_of(caption) - _TALK_OF_THE_TASK) < _LEAST_NEW_WORDS


def _sentence(text: str, tokens: int = 80) -> Task[str]:
    def read(said: str) -> str:
        sentence = _LEAD_IN.sub("", " ".join(read_text(said).split()))
        return quoted[1] if (quoted := _QUOTATION.fullmatch(sentence)) else sentence

    return Task(Prompt((text,), tokens), read, may_be_cut=True)


def _number(text: str, least: int, most: int) -> Task[int]:
    def read(said: str) -> int:
        found = regex.search(r"\b\d{1,2}\b", without_reasoning(said))
        if not (found and least <= int(found[0]) <= most):
            raise ValueError(f"the reply gave no number from {least} to {most}")
        return int(found[0])

    schema = object_schema(number={"type": "integer", "enum": list(range(least, most + 1))})
    return Task(Prompt((text,), 32, schema), read, may_be_cut=True)


def _extraction(caption: str, given: str) -> Task[tuple[Triple, ...]]:
    """Facts are held to what was `given`, since the rewriter may have added to it."""

    def read(said: str) -> tuple[Triple, ...]:
        reply = read_json(said, "triples")
        triples = read_triples(reply["triples"] if isinstance(reply, dict) else reply)
        copied = _EXAMPLE_WORDS - terms_of(given)
        own = (triple for triple in triples if not copied & terms_of(" ".join(triple)))
        return stated(own, Source(given))[:_MOST_TRIPLES]

    schema = object_schema(triples=list_schema(TRIPLE_SCHEMA, _MOST_TRIPLES))
    return Task(Prompt((_EXTRACTOR.format(caption=caption),), 400, schema), read)


def _normalisation(mentions: Sequence[str]) -> Task[list[str]]:
    def read(said: str) -> list[str]:
        reply = read_json(said, "concepts")
        given = reply["concepts"] if isinstance(reply, dict) else None
        concepts = [*map(read_term, given)] if isinstance(given, list) else []
        if len(concepts) != len(mentions) or not all(concepts):
            raise ValueError("the reply did not give one concept for each phrase")
        return concepts

    schema = object_schema(concepts=list_schema(TERM_SCHEMA, len(mentions), len(mentions)))
    text = _NORMALIZER.format(phrases=json.dumps(mentions, ensure_ascii=False))
    return Task(Prompt((text,), 40 + 16 * len(mentions), schema), read)
