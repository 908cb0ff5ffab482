"""Put a path into words: steps from name to name, each with its quotation."""

from collections.abc import Callable
from itertools import groupby

import numpy as np

from gfmrag.graph.dual import DualGraph, Mark
from gfmrag.readers.formats import is_code
from gfmrag.records import Chain, Document, Step
from gfmrag.retrieve.compact.local_graph import LocalGraph
from gfmrag.retrieve.paths.endpoint import choose_endpoint
from gfmrag.retrieve.paths.selection import LocalPath
from gfmrag.retrieve.paths.step_writer import LISTS, StepWriter, balanced, differ
from gfmrag.retrieve.pixels import Look, PixelScores
from gfmrag.retrieve.query.parsing import ParsedQuestion
from gfmrag.text.relations import MENTIONS
from gfmrag.text.words import terms_of

_LEAST_CONFIDENCE = 0.2
_WORDLESS = {
    Mark.NEWER: ("is replaced by", "a later file"),
    Mark.OLDER: ("replaces", "an earlier file"),
    Mark.LINK: ("replies to", "an earlier message"),
    Mark.LOCAL: ("is read with", "the passage beside it"),
}


class PathWriter:
    """Tells the paths of one question. Mentions are positions in the local graph's evidence."""

    def __init__(
        self,
        local: LocalGraph,
        question: ParsedQuestion,
        graph: DualGraph,
        fetch: Callable[[int], Document],
        pixels: PixelScores | None = None,
    ) -> None:
        self._pixels = pixels
        self._local = local
        self._evidence = local.evidence
        self._question = question
        self._graph = graph
        self._writer = StepWriter(local.evidence, local.documents, graph, fetch)

    def tell(self, path: LocalPath) -> Chain:
        """Each stay in a document is entered and left by a mention, or by its subject (None)."""
        local, evidence = self._local, self._evidence
        owners = [*range(len(local.documents)), *evidence.span_owner[local.spans].tolist()]
        places = [owners[node] if node < len(owners) else None for node in path.nodes]
        links = [None, *map(self._mention_of, path.links), None]
        steps: list[Step] = []
        current = self._asked_name(path.nodes[0])
        said, is_linked = 0, False
        seen = {int(local.entities[n - len(owners)]) for n in path.nodes if n >= len(owners)}
        for owner, group in groupby(range(len(places)), places.__getitem__):
            if owner is None:
                continue
            stay = list(group)
            entry, exit_ = links[stay[0]], links[stay[-1] + 1]
            last = stay[-1] == len(places) - 1
            look = self._look(owner)
            if look and not steps and current is None and not last:
                steps.append(self._writer.likeness(owner, None, look, reverse=True))
            current = steps[-1].to if steps else current
            if last:
                span, exit_ = choose_endpoint(
                    evidence, owner, entry, said, seen, self._question, self._graph
                )
                if exit_ is not None and self._is_vague(owner, exit_):
                    exit_ = None
            steps += self._cross(owner, current, entry, exit_, stay[0] > 0, is_linked)
            is_linked = exit_ is not None and bool(evidence.mentions["marks"][exit_] & Mark.LINK)
            is_named = entry is not None and not self._is_neighbour(entry)
            if last and look and exit_ is None:
                steps.append(self._writer.likeness(owner, steps[-1].to if steps else current, look))
            elif last and exit_ is None and not (is_named and evidence.mention_span[entry] == span):
                steps.append(self._writer.excerpt(owner, steps[-1].to if steps else current, span))
            said |= int(evidence.held[evidence.span_starts[owner]])
            for mention in (entry, exit_):
                said |= 0 if mention is None else int(evidence.held[evidence.mention_span[mention]])
        return Chain(path.score, tuple(steps))

    def _look(self, owner: int) -> Look | None:
        """Return what a picture's pixels fit, if its own words do not say as much."""
        if not self._pixels or not (look := self._pixels.look(self._local.documents[owner])):
            return None
        is_said = terms_of(look.description) <= terms_of(self._writer.document(owner).content)
        return None if is_said or look.confidence < _LEAST_CONFIDENCE else look

    def _mention_of(self, link: int) -> int | None:
        at = link - len(self._local.spans)
        return int(self._local.mentions[at]) if 0 <= at < len(self._local.mentions) else None

    def _asked_name(self, node: int) -> str | None:
        if node < self._local.first_entity:
            return None
        entity, question = self._local.entities[node - self._local.first_entity], self._question
        name = next(name for name in question.names if name.entity == entity)
        return balanced(question.spelling(name.first, name.stop))

    def _cross(
        self,
        owner: int,
        current: str | None,
        entry: int | None,
        exit_: int | None,
        entered: bool,
        is_linked: bool,
    ) -> list[Step]:
        """Return the steps from where a document is entered to where it is left."""
        span_of, subject = self._evidence.mention_span, self._writer.subject(owner)
        start = current or subject
        steps = []
        if self._is_neighbour(entry):
            entry = None
            if differ(start, subject):
                steps.append(
                    self._writer.plain(owner, start, "is a part of", subject, "alias", None)
                )
        elif entry is not None:
            in_same_span = exit_ is not None and span_of[entry] == span_of[exit_]
            if exit_ is not None and in_same_span and not self._is_neighbour(exit_):
                tail = self._writer.name(owner, exit_)
                return [self._writer.step(owner, start, exit_, tail, after=entry)]
            steps.append(self._writer.step(owner, start, entry, subject, reverse=True))
        elif entered and differ(start, subject) and not self._is_subject(owner, start):
            is_symbol = is_code(self._writer.document(owner).source)
            same = "shares a name with" if is_symbol else "equivalent"
            relation = "leads to" if is_linked else same
            steps.append(self._writer.plain(owner, start, relation, subject, "alias", None))
        if exit_ is not None:
            head = steps[-1].to if steps else start
            steps.append(self._leave(owner, head, exit_))
        return steps

    def _is_vague(self, owner: int, mention: int) -> bool:
        """That a file mentions a name is no answer, nor is a part of a row's label. The sentence or
        the row says more."""
        if not self._writer.document(owner).is_part:
            return False
        relation = self._writer.step(owner, self._writer.subject(owner), mention, "").relation
        is_cell = self._evidence.mentions["marks"][mention] & Mark.CELL
        return relation == MENTIONS or (relation == LISTS and not is_cell)

    def _is_subject(self, owner: int, name: str) -> bool:
        """A passage is also about what it opens with, which need not be its title's other name."""
        evidence = self._evidence
        own = evidence.span_owner[evidence.mention_span] == owner
        marks = evidence.mentions["marks"] & (Mark.SUBJECT | Mark.ADDRESS)
        subjects = np.flatnonzero(own & (marks == Mark.SUBJECT)).tolist()
        return any(not differ(name, self._writer.name(owner, mention)) for mention in subjects)

    def _is_neighbour(self, mention: int | None) -> bool:
        record = None if mention is None else self._evidence.mentions[mention]
        return record is not None and record["start"] == record["end"]

    def _leave(self, owner: int, head: str, mention: int) -> Step:
        if not self._is_neighbour(mention):
            return self._writer.step(owner, head, mention, self._writer.name(owner, mention))
        marks = self._evidence.mentions["marks"][mention]
        relation, tail = next(words for mark, words in _WORDLESS.items() if marks & mark)
        return self._writer.plain(owner, head, relation, tail, "alias", None)
