"""Tell the hops at which two documents share words, but not a thing."""

from collections import defaultdict

import numpy as np

from gfmrag.graph.dual import DualGraph, Mark, SpanKind
from gfmrag.graph.ragged import Array
from gfmrag.retrieve.evidence import Evidence


class FalseHops:
    """Sources and targets are positions among `documents`, whose `evidence` has been read."""

    def __init__(self, evidence: Evidence, documents: Array, graph: DualGraph) -> None:
        self._evidence, self._places = evidence, graph.tree.places[documents]
        self._namesakes: dict[int, set[tuple[int, int]]] = {}
        self._owners = evidence.span_owner[evidence.mention_span]
        self._entities = np.ascontiguousarray(evidence.mentions["entity"])
        self._in_title = evidence.spans["kind"][evidence.mention_span] == SpanKind.TITLE

    def has(self, source: int, entity: int, target: int) -> bool:
        own = np.flatnonzero(self._entities == entity)
        ends = [own[self._owners[own] == end] for end in (source, target)]
        file = self._places["file"]
        is_label = file[source] != file[target] and all(map(self._is_label, ends))
        if is_label or all(map(self._is_scrap, ends)):
            return True
        if entity not in self._namesakes:
            self._namesakes[entity] = self._hops_to_namesakes(own)
        return (source, target) in self._namesakes[entity]

    def _is_scrap(self, mentions: Array) -> bool:
        """A part of a label, such as "Long" in "Long-term debt", is no thing at all."""
        marks = self._evidence.mentions["marks"][mentions].tolist()
        return any(m & Mark.LABEL for m in marks) and not any(m & Mark.CELL for m in marks)

    def _is_label(self, mentions: Array) -> bool:
        """A row's label, such as "Total revenue", means its own file's. So does a name that is
        only in a heading, such as "Results"."""
        is_labelled = (self._evidence.mentions["marks"][mentions] & Mark.LABEL).any()
        return is_labelled or (len(mentions) > 0 and all(map(self._is_in_heading, mentions)))

    def _is_in_heading(self, mention: int) -> bool:
        is_part = self._places["file"][self._owners[mention]] >= 0
        is_later = self._evidence.mentions["start"][mention] > 0
        return bool(is_part and self._in_title[mention] and is_later)

    def _hops_to_namesakes(self, mentions: Array) -> set[tuple[int, int]]:
        """Of several pages under one name, a mention means those that name its own subject, or
        another name of its sentence, if any does. Return the hops to the others."""
        if np.count_nonzero(self._in_title[mentions]) < 2:
            return set()
        evidence, owners, entities = self._evidence, self._owners, self._entities
        marks = evidence.mentions["marks"]
        is_name = marks & (Mark.NAME | Mark.DOUBTFUL | Mark.NESTED | Mark.LOCAL) == Mark.NAME
        is_subject = is_name & self._in_title & (marks & Mark.SUBJECT > 0)
        pages: dict[int, list[int]] = defaultdict(list)
        for at in mentions[is_subject[mentions]].tolist():
            place = self._places[owner := int(owners[at])]
            page = place["file"] if place["file"] >= 0 else -1 - owner
            key = 2 * place["section"] + 1 if self._is_in_heading(at) else 2 * page
            pages[int(key)].append(owner)
        if len(own := list(pages.values())) < 2:
            return set()
        named = [set(entities[is_name & np.isin(owners, each)].tolist()) for each in own]
        common, found = set.intersection(*named), set()
        for at in mentions[is_name[mentions] & ~self._in_title[mentions]].tolist():
            source, beside = int(owners[at]), evidence.mention_span == evidence.mention_span[at]
            around = entities[is_name & beside | is_subject & (owners == source)]
            agrees = [not (names - common).isdisjoint(around.tolist()) for names in named]
            if any(agrees) and not any(source in each for each in own):
                others = (each for each, fits in zip(own, agrees, strict=True) if not fits)
                found |= {(source, target) for each in others for target in each}
        return found
