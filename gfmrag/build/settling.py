"""Turn a batch of stored analyses into a segment's contents, with their mentions settled."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gfmrag.build import analysis
from gfmrag.build.analysis import Analysis
from gfmrag.build.known_names import KnownNames
from gfmrag.build.linking import link_mentions
from gfmrag.graph import dual
from gfmrag.graph.dual import Mark, SpanKind
from gfmrag.graph.ragged import Array, Ragged, distinct, offsets, ranges
from gfmrag.graph.segments import contents
from gfmrag.graph.segments.contents import Contents, records_of
from gfmrag.models.word_table import WordTable
from gfmrag.text.words import name_words, split_words

_LONGEST = np.iinfo(np.uint16).max
_CONTEXT_WORDS = 3


def reduced(batch: Analysis, kinds: Collection[str]) -> Analysis:
    """Leave table rows, or all but a picture's title, as mere words with no names or facts."""
    if not kinds:
        return batch
    kind, first = batch.spans["kind"], batch.spans["first"]
    in_picture = batch.documents["picture"][(kind == SpanKind.TITLE).cumsum() - 1]
    is_row = kind == SpanKind.ROW

    def among(table_spans: Array, picture_spans: Array, words: Array) -> Array:
        spans = table_spans & ("table" in kinds) | picture_spans & ("image" in kinds)
        return np.asarray(spans[np.searchsorted(first, words, "right") - 1])

    words = batch.words.copy()
    plain = among(is_row, in_picture & (kind != SpanKind.TITLE), np.arange(len(words)))
    words["key"][plain] = 0  # so that no known name is spotted in them
    return replace(
        batch,
        words=words,
        mentions=batch.mentions[~plain[batch.mentions["first"]]],
        micro_facts=batch.micro_facts[~among(is_row, ~is_row, batch.micro_facts["tail_first"])],
    )


def settle(batch: Analysis, rows: Array, known: KnownNames, table: WordTable) -> Contents:
    """Stop words are dropped."""
    places, size = _Places(batch), len(rows)
    linked, own = link_mentions(batch, known)
    facts, pairs, heading = batch.micro_facts, batch.equivalences, batch.documents["heading"]
    fact_owner, pair_owner = places.owner[facts["tail_first"]], batch.owners(analysis.EQUIVALENCE)

    content = batch.words["term"] != 0
    terms, term = _numbered(batch.words["term"][content], heading[heading != 0])
    ends = facts["head"], facts["tail"], pairs["head"], pairs["tail"]
    entities, (entity, *supplied) = _numbered(linked["key"], own["key"], *ends)
    suppliers = places.owner[own["first"]], fact_owner, fact_owner, pair_owner, pair_owner
    by_document = Ragged.of_pairs(np.concatenate(suppliers), np.concatenate(supplied), size)
    relations = distinct(facts["relation"])
    vectors = np.zeros((len(relations), table.width), np.float32)
    for row, key in enumerate(relations.tolist()):
        vectors[row] = table.phrase(name_words(split_words(batch.relations[key])))

    relation, span = relations.searchsorted(facts["relation"]), places.span(facts["tail_first"])
    stated = records_of(contents.FACT, supplied[1], relation, supplied[2], span)
    tokens = records_of(dual.TOKEN, term[0], batch.words["row"][content])
    mentions = _mentions(linked, entity, batch.words, places)
    spans = (batch.spans[name] for name in ("kind", "start", "end"))
    kinds = (batch.documents[name] for name in ("table", "picture"))
    is_titled = places.span_sizes[places.first_spans[:-1]] > 0
    return Contents(
        rows=rows,
        stated=batch.documents["facts"].copy(),
        documents=records_of(
            dual.DOCUMENT, *kinds, is_titled, batch.documents["kind"], np.full(size, -1)
        ),
        places=records_of(
            contents.PLACE, *(batch.documents[n] for n in contents.PLACE.names or ())
        ),
        terms=terms,
        entities=entities,
        relations=relations,
        relation_vectors=vectors,
        variants=np.zeros(0, contents.EQUIVALENCE),
        spans=Ragged(places.first_spans, records_of(dual.SPAN, *spans, places.span_sizes)),
        tokens=Ragged(places.first_tokens, tokens),
        mentions=Ragged.of_runs(places.owner[linked["first"]], mentions, size),
        facts=Ragged.of_runs(fact_owner, stated, size),
        links=_links(facts, fact_owner, linked, entity, size),
        equivalences=Ragged.of_runs(
            pair_owner, records_of(contents.EQUIVALENCE, *supplied[3:]), size
        ),
        heading=Ragged.of_runs(np.nonzero(heading)[0], records_of(contents.TERM, term[1]), size),
        supplied=Ragged(by_document.starts, records_of(contents.ENTITY, by_document.values)),
    )


class _Places:
    """Tells in which document, span and token each of a batch's words is."""

    def __init__(self, batch: Analysis) -> None:
        self.owner, self._opening = batch.owners(analysis.WORD), batch.spans["first"]
        self._tokens = offsets(batch.words["term"] != 0)
        span_tokens = self._tokens[np.append(self._opening, [len(batch.words)])]
        titles = np.flatnonzero(batch.spans["kind"] == SpanKind.TITLE)
        self.first_spans = np.append(titles, [len(batch.spans)])
        self.first_tokens, self.span_sizes = span_tokens[self.first_spans], np.diff(span_tokens)

    def span(self, words: Array) -> Array:
        """Count from the document's first, as `token` does."""
        return np.asarray(self._span(words) - self.first_spans[self.owner[words]])

    def token(self, words: Array, owners: Array) -> Array:
        return np.asarray(self._tokens[words] - self.first_tokens[owners])

    def span_opening(self, words: Array) -> Array:
        return np.asarray(self._opening[self._span(words)])

    def _span(self, words: Array) -> Array:
        return np.searchsorted(self._opening, words, "right") - 1


def _numbered(*columns: Array) -> tuple[Array, list[Array]]:
    keys, numbers = np.unique(np.concatenate(columns), return_inverse=True)
    return keys, np.split(numbers, np.cumsum([len(column) for column in columns[:-1]]))


def _mentions(linked: Array, entity: Array, words: Array, places: _Places) -> Array:
    first, owner = linked["first"], places.owner[linked["first"]]
    mentions = np.zeros(len(linked), dual.MENTION)
    mentions["entity"], mentions["span"] = entity, places.span(first)
    for field in ("marks", "start", "end"):
        mentions[field] = linked[field]
    for field in ("first", "stop"):
        mentions[field] = places.token(linked[field], owner)
    label_first, label_stop = linked["label_first"], linked["label_stop"]
    labelled, own = label_stop > label_first, mentions["first"]
    mentions["label_start"][labelled] = words["start"][label_first[labelled]]
    characters = words["end"][label_stop[labelled] - 1] - mentions["label_start"][labelled]
    mentions["label_size"][labelled] = characters.clip(max=_LONGEST)
    before = np.maximum(own - _CONTEXT_WORDS, places.token(places.span_opening(first), owner))
    mentions["context_first"] = np.where(labelled, places.token(label_first, owner), before)
    context_stop = np.where(labelled, places.token(label_stop, owner), own)
    mentions["context_size"] = (context_stop - mentions["context_first"]).clip(0, _LONGEST)
    return mentions


def _links(facts: Array, owner: Array, linked: Array, entity: Array, size: int) -> Ragged:
    """Link each micro fact to the names in its head and its tail."""
    named = linked["marks"] & (Mark.NAME | Mark.LOCAL) == Mark.NAME
    first, stop = (
        linked["first"][named].searchsorted(np.stack([facts["head" + end], facts["tail" + end]], 1))
        for end in ("_first", "_stop")
    )
    at, end = ranges(first.ravel(), stop.ravel())
    pairs = Ragged.of_pairs(end // 2, entity[named][at], len(facts))
    fact = pairs.owners()
    links = records_of(contents.LINK, fact - owner.searchsorted(owner[fact]), pairs.values)
    return Ragged.of_runs(owner[fact], links, size)
