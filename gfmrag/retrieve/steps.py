"""Put a route into words: steps from name to name, each with its quotation."""

from collections.abc import Callable
from itertools import groupby

import numpy as np

from gfmrag.graph.dual import DualGraph, Mark
from gfmrag.records import Chain, Document, Step
from gfmrag.retrieve.closing import closing
from gfmrag.retrieve.local_graph import LocalGraph
from gfmrag.retrieve.question import ParsedQuestion
from gfmrag.retrieve.routes import Route
from gfmrag.retrieve.step_writer import StepWriter, closed, differ


class Narrator:
    """Tells the routes of one question. Mentions are positions in the local graph's evidence."""

    def __init__(
        self,
        local: LocalGraph,
        question: ParsedQuestion,
        graph: DualGraph,
        fetch: Callable[[int], Document],
    ) -> None:
        self._local = local
        self._evidence = local.evidence
        self._question = question
        self._graph = graph
        self._writer = StepWriter(local.evidence, local.documents, graph, fetch)

    def tell(self, route: Route) -> Chain:
        """Each stay in a document is entered and left by a mention, or by its subject (None)."""
        local, evidence = self._local, self._evidence
        owners = [*range(len(local.documents)), *evidence.unit_owner[local.units].tolist()]
        places = [owners[node] if node < len(owners) else None for node in route.nodes]
        links = [None, *map(self._mention_of, route.links), None]
        steps: list[Step] = []
        current = self._asked_name(route.nodes[0])
        said = 0
        seen = {int(local.entities[n - len(owners)]) for n in route.nodes if n >= len(owners)}
        for owner, group in groupby(range(len(places)), places.__getitem__):
            if owner is None:
                continue
            stay = list(group)
            entry, exit_ = links[stay[0]], links[stay[-1] + 1]
            last = stay[-1] == len(places) - 1
            current = steps[-1].to if steps else current
            if last:
                unit, exit_ = closing(
                    evidence, owner, entry, said, seen, self._question, self._graph
                )
            steps += self._cross(owner, current, entry, exit_, entered=stay[0] > 0)
            if (
                last
                and exit_ is None
                and (
                    entry is None
                    or self._is_neighbour(entry)
                    or evidence.mention_unit[entry] != unit
                )
            ):
                steps.append(self._writer.excerpt(owner, steps[-1].to if steps else current, unit))
            said |= int(evidence.held[evidence.unit_starts[owner]])
            for mention in (entry, exit_):
                said |= 0 if mention is None else int(evidence.held[evidence.mention_unit[mention]])
        return Chain(route.score, tuple(steps))

    def _mention_of(self, link: int) -> int | None:
        at = link - len(self._local.units)
        return int(self._local.mentions[at]) if 0 <= at < len(self._local.mentions) else None

    def _asked_name(self, node: int) -> str | None:
        if node < self._local.first_entity:
            return None
        entity, question = self._local.entities[node - self._local.first_entity], self._question
        name = next(name for name in question.names if name.entity == entity)
        return closed(question.spelling(name.first, name.stop))

    def _cross(
        self, owner: int, current: str | None, entry: int | None, exit_: int | None, entered: bool
    ) -> list[Step]:
        """Return the steps from where a document is entered to where it is left."""
        unit_of, subject = self._evidence.mention_unit, self._writer.subject(owner)
        start = current or subject
        steps = []
        if self._is_neighbour(entry):
            entry = None
            if differ(start, subject):
                steps.append(
                    self._writer.plain(owner, start, "is a part of", subject, "alias", None)
                )
        elif entry is not None:
            if (
                exit_ is not None
                and unit_of[entry] == unit_of[exit_]
                and not self._is_neighbour(exit_)
            ):
                return [
                    self._writer.step(
                        owner, start, exit_, self._writer.name(owner, exit_), after=entry
                    )
                ]
            steps.append(self._writer.step(owner, start, entry, subject, reverse=True))
        elif entered and differ(start, subject) and not self._is_subject(owner, start):
            steps.append(self._writer.plain(owner, start, "equivalent", subject, "alias", None))
        if exit_ is not None:
            head = steps[-1].to if steps else start
            steps.append(self._leave(owner, head, exit_))
        return steps

    def _is_subject(self, owner: int, name: str) -> bool:
        """A passage is also about what it opens with, which need not be its title's other name."""
        evidence = self._evidence
        own = evidence.unit_owner[evidence.mention_unit] == owner
        subjects = np.flatnonzero(own & (evidence.mentions["marks"] & Mark.SUBJECT > 0)).tolist()
        return any(not differ(name, self._writer.name(owner, mention)) for mention in subjects)

    def _is_neighbour(self, mention: int | None) -> bool:
        record = None if mention is None else self._evidence.mentions[mention]
        return record is not None and record["start"] == record["end"]

    def _leave(self, owner: int, head: str, mention: int) -> Step:
        if not self._is_neighbour(mention):
            return self._writer.step(owner, head, mention, self._writer.name(owner, mention))
        return self._writer.plain(
            owner, head, "is read with", "the passage beside it", "alias", None
        )
