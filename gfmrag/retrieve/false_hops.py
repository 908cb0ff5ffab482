"""Tell the hops at which two documents share words, but not a thing."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from gfmrag.graph.dual import DualGraph, Mark, SpanKind
from gfmrag.graph.ragged import Array
from gfmrag.retrieve.evidence import Evidence


class FalseHops:
    """Sources and targets are positions among `documents`, whose `evidence` has been read."""

    def __init__(self, evidence: Evidence, documents: Array, graph: DualGraph) -> None:
        self._evidence, self._places = evidence, graph.tree.places[documents]
        self._owners = evidence.span_owner[evidence.mention_span]

    def has(self, source: int, entity: int, target: int) -> bool:
        file = self._places["file"]
        is_label = (source, entity) in self._labels and (target, entity) in self._labels
        is_apart = file[source] != file[target]
        is_scrap = (source, entity) in self._scraps and (target, entity) in self._scraps
        return (is_label and is_apart) or is_scrap or (source, entity, target) in self.namesakes

    def _pairs(self, chosen: Array) -> set[tuple[int, int]]:
        entities = self._evidence.mentions["entity"][chosen]
        return set(zip(self._owners[chosen].tolist(), entities.tolist(), strict=True))

    @cached_property
    def _scraps(self) -> set[tuple[int, int]]:
        """A part of a label, such as "Long" in "Long-term debt", is no thing at all."""
        marks = self._evidence.mentions["marks"] & (Mark.LABEL | Mark.CELL)
        return self._pairs(marks == Mark.LABEL) - self._pairs(marks & Mark.CELL > 0)

    @cached_property
    def _labels(self) -> set[tuple[int, int]]:
        """A row's label, such as "Total revenue", means its own file's. So does a name that is
        only in a heading, such as "Results"."""
        evidence, mentions = self._evidence, self._evidence.mentions
        in_title = evidence.spans["kind"][evidence.mention_span] == SpanKind.TITLE
        in_heading = in_title & (mentions["start"] > 0) & (self._places["file"][self._owners] >= 0)
        headings = self._pairs(in_heading) - self._pairs(~in_heading)
        return self._pairs(mentions["marks"] & Mark.LABEL > 0) | headings

    @cached_property
    def namesakes(self) -> set[tuple[int, int, int]]:
        """Of several pages under one name, a mention means those that name its own subject, or
        another name of its sentence, if any does. Return the hops to the others."""
        evidence, owners = self._evidence, self._owners
        marks, entities = evidence.mentions["marks"], evidence.mentions["entity"]
        is_name = marks & (Mark.NAME | Mark.DOUBTFUL | Mark.NESTED | Mark.LOCAL) == Mark.NAME
        in_title = evidence.spans["kind"][evidence.mention_span] == SpanKind.TITLE
        is_subject = is_name & in_title & (marks & Mark.SUBJECT > 0)
        file = self._places["file"]
        page = np.where(file >= 0, file, -1 - np.arange(len(file)))
        pages: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for at in np.flatnonzero(is_subject).tolist():
            owner = int(owners[at])
            is_heading = evidence.mentions["start"][at] > 0 and file[owner] >= 0
            key = 2 * self._places["section"][owner] + 1 if is_heading else 2 * page[owner]
            pages[int(entities[at])][int(key)].append(owner)
        found = set()
        for entity, own in ((e, list(own.values())) for e, own in pages.items() if len(own) > 1):
            named = [set(entities[is_name & np.isin(owners, each)].tolist()) for each in own]
            common = set.intersection(*named)
            for at in np.flatnonzero((entities == entity) & is_name & ~in_title).tolist():
                source, beside = int(owners[at]), evidence.mention_span == evidence.mention_span[at]
                around = entities[is_name & beside | is_subject & (owners == source)]
                agrees = [not (names - common).isdisjoint(around.tolist()) for names in named]
                if any(agrees) and not any(source in each for each in own):
                    others = (each for each, fits in zip(own, agrees, strict=True) if not fits)
                    found |= {(source, entity, target) for each in others for target in each}
        return found
