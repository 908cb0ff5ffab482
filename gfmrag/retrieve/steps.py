"""Put a route into words: steps from name to name, each with its quotation."""

from collections.abc import Callable
from itertools import groupby

import numpy as np

from gfmrag.graph.dual import DualGraph, Mark, UnitKind
from gfmrag.records import Chain, Document, Origin, Reading, Step, Triple
from gfmrag.retrieve.closing import closing
from gfmrag.retrieve.local_graph import LocalGraph
from gfmrag.retrieve.question import ParsedQuestion
from gfmrag.retrieve.routes import Route
from gfmrag.text.names import following_words, joining_words
from gfmrag.text.words import key_of

_EXCERPT_CHARACTERS = 60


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
        self._fetch = fetch
        self._subjects: dict[int, str] = {}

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
                steps.append(self._excerpt(owner, steps[-1].to if steps else current, unit))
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
        return _closed(question.spelling(name.first, name.stop))

    def _cross(
        self, owner: int, current: str | None, entry: int | None, exit_: int | None, entered: bool
    ) -> list[Step]:
        """Return the steps from where a document is entered to where it is left."""
        unit_of, subject = self._evidence.mention_unit, self._subject(owner)
        start = current or subject
        steps = []
        if self._is_neighbour(entry):
            entry = None
            if _differ(start, subject):
                steps.append(self._plain(owner, start, "is a part of", subject, "alias", None))
        elif entry is not None:
            if (
                exit_ is not None
                and unit_of[entry] == unit_of[exit_]
                and not self._is_neighbour(exit_)
            ):
                return [self._step(owner, start, exit_, self._name(owner, exit_), after=entry)]
            steps.append(self._step(owner, start, entry, subject, reverse=True))
        elif entered and _differ(start, subject) and not self._is_subject(owner, start):
            steps.append(self._plain(owner, start, "equivalent", subject, "alias", None))
        if exit_ is not None:
            head = steps[-1].to if steps else start
            steps.append(self._leave(owner, head, exit_))
        return steps

    def _is_subject(self, owner: int, name: str) -> bool:
        """A passage is also about what it opens with, which need not be its title's other name."""
        evidence = self._evidence
        own = evidence.unit_owner[evidence.mention_unit] == owner
        subjects = np.flatnonzero(own & (evidence.mentions["marks"] & Mark.SUBJECT > 0)).tolist()
        return any(not _differ(name, self._name(owner, mention)) for mention in subjects)

    def _is_neighbour(self, mention: int | None) -> bool:
        record = None if mention is None else self._evidence.mentions[mention]
        return record is not None and record["start"] == record["end"]

    def _leave(self, owner: int, head: str, mention: int) -> Step:
        if not self._is_neighbour(mention):
            return self._step(owner, head, mention, self._name(owner, mention))
        return self._plain(owner, head, "is read with", "the passage beside it", "alias", None)

    def _document(self, owner: int) -> Document:
        return self._fetch(int(self._local.documents[owner]))

    def _subject(self, owner: int) -> str:
        if owner not in self._subjects:
            self._subjects[owner] = self._find_subject(owner)
        return self._subjects[owner]

    def _find_subject(self, owner: int) -> str:
        document = self._document(owner)
        subject = self._graph.layout.documents["subject"][self._local.documents[owner]]
        if subject < 0:
            return document.title or f"{document.kind} {document.id}"
        return self._name(owner, int(np.flatnonzero(self._evidence.mention_ids == subject)[0]))

    def _name(self, owner: int, mention: int) -> str:
        record, document = self._evidence.mentions[mention], self._document(owner)
        unit = self._evidence.units[self._evidence.mention_unit[mention]]
        text = document.title if unit["kind"] == UnitKind.TITLE else document.text
        if unit["kind"] == UnitKind.TRIPLE:
            text = " ".join(_triple(document, unit)[0])
        return _closed(" ".join(text[record["start"] : record["end"]].split()))

    def _step(
        self,
        owner: int,
        head: str,
        mention: int,
        tail: str,
        reverse: bool = False,
        after: int | None = None,
    ) -> Step:
        """State a mention's relation. `after` is the mention of `head` in the same unit."""
        evidence, document = self._evidence, self._document(owner)
        record, unit = evidence.mentions[mention], evidence.units[evidence.mention_unit[mention]]
        if unit["kind"] == UnitKind.TITLE:
            return self._plain(owner, head, "has in its title", tail, "alias", None, reverse)
        if unit["kind"] == UnitKind.TRIPLE:
            (first, relation, last), origin = _triple(document, unit)
            is_head = record["start"] < len(first)
            if after is None and _differ(last if is_head else first, tail if reverse else head):
                relation, is_head = "mentions", False  # the triple is not about the subject
            return self._plain(owner, head, relation, tail, origin, None, reverse != bool(is_head))
        text = document.text
        quote = text[unit["start"] : unit["end"]]
        if unit["kind"] == UnitKind.ROW:
            label = text[record["label_start"] : record["label_end"]] or "lists"
            return self._plain(owner, head, label, tail, _origin(document, unit), quote, reverse)
        if after is not None and evidence.mentions["start"][after] > record["start"]:
            record, reverse = evidence.mentions[after], True
        if unit["kind"] == UnitKind.HEADER:
            relation = "has a table on"
        elif depicts := document.depiction(unit["start"]):
            relation = depicts
        elif record["start"] == unit["start"]:  # the name is the sentence's own subject
            relation, reverse = following_words(text[record["end"] : unit["end"]]), not reverse
        else:
            relation = joining_words(text[unit["start"] : record["start"]])
        return self._plain(owner, head, relation, tail, _origin(document, unit), quote, reverse)

    def _excerpt(self, owner: int, head: str | None, unit: int) -> Step:
        """End on a unit as a whole, where no one name in it is the answer."""
        document, record = self._document(owner), self._evidence.units[unit]
        head = head or self._subject(owner)
        if record["kind"] == UnitKind.TITLE:
            return self._plain(owner, head, "is the title of", document.id, "alias", None)
        quote = document.text[record["start"] : record["end"]]
        excerpt = " ".join(quote.split())
        if len(excerpt) > _EXCERPT_CHARACTERS:
            excerpt = excerpt[:_EXCERPT_CHARACTERS].rsplit(" ", 1)[0] + "…"
        relation = document.depiction(record["start"]) or "says"
        return self._plain(owner, head, relation, excerpt, _origin(document, record), quote)

    def _plain(
        self,
        owner: int,
        head: str,
        relation: str,
        tail: str,
        origin: Origin,
        quote: str | None,
        reverse: bool = False,
    ) -> Step:
        return Step.of((head, relation, tail), self._document(owner), origin, quote, reverse)


def _closed(name: str) -> str:
    """A span ends with its last word, which may be inside a bracket."""
    return name + ")" * (name.count("(") - name.count(")"))


def _differ(one: str, other: str) -> bool:
    return key_of(one) != key_of(other)


def _origin(document: Document, unit: np.void) -> Origin:
    if unit["kind"] == UnitKind.ROW:
        return "imported" if document.triples else "cell"
    return "model" if document.by_model((unit["start"], unit["end"])) else "text"


def _triple(document: Document, unit: np.void) -> tuple[Triple, Origin]:
    reading, number = document.reading or Reading(), int(unit["start"])
    origin = reading.origin if number < len(reading.triples) else "model"
    return (*reading.triples, *reading.seen)[number], origin
