"""Routed search: offer the units that suit a text, and search the graph from one of them."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gfmrag.graph.ragged import Array, top
from gfmrag.models.word_table import word_table
from gfmrag.plan_records import Unit
from gfmrag.records import Hit, SearchResult, UnknownName
from gfmrag.retrieve.query.spelling import corrected
from gfmrag.retrieve.query.unknown_names import unknown_names
from gfmrag.retrieve.route import Route
from gfmrag.retrieve.searcher import Request, Searcher
from gfmrag.retrieve.topics.knowledge_map import Outline
from gfmrag.retrieve.topics.titles import Title

OFFERED = 20
_ELSEWHERE = 0.5
"""What a document outside the chosen unit counts for."""


@dataclass(frozen=True, slots=True)
class Routed:
    """`unit` is None where the whole index was searched. `note` says why, if one was asked for."""

    unit: Unit | None
    hits: tuple[Hit, ...]
    note: str = ""


@dataclass(frozen=True, slots=True)
class Offer:
    """Units, best first, and the state of the index in which their ids hold."""

    units: tuple[Unit, ...]
    state: Path
    notes: tuple[str, ...]


class Router:
    """Holds the index only during each of its methods, so that no one waits on a planner."""

    def __init__(
        self, searcher: Callable[[], AbstractContextManager[Searcher]], titles: Sequence[Title]
    ) -> None:
        self.searcher = searcher
        self._titles = titles
        self._outlined: tuple[Path, Outline] | None = None

    def is_empty(self) -> bool:
        with self.searcher() as searcher:
            return not len(searcher.view.graph.rows)

    def offer(self, text: str, seen: Collection[str] = ()) -> Offer:
        """Rank the units by their best new document, which routes better than descriptions do."""
        with self.searcher() as searcher:
            outline, state = self._outline(searcher), searcher.view.derived.folder
            scores = searcher.prepare(Request(text), activate=False).flat.hybrid()
            scores[searcher.view.numbers(seen)] = -np.inf
            members = outline.units.members
            best = np.maximum.reduceat(scores[members.values], members.starts[:-1])
        return Offer(tuple(outline.labels[n] for n in top(best, OFFERED)), state, outline.notes)

    def search(
        self,
        query: str,
        unit: int,
        offer: Offer,
        k: int,
        seen: Collection[str],
        question: str | None = None,
    ) -> Routed:
        """Search the graph for k documents that are not among `seen`, favouring a unit's.

        Unit 0 stands for the whole index. The hits for a `question` take turns with the query's,
        so that a poor query does not lose them.
        """
        with self.searcher() as searcher:
            chosen, note = next((each for each in offer.units if each.id == unit), None), ""
            route = None
            if unit and not chosen:
                note = f"unit {unit} was not offered"
            elif chosen and searcher.view.derived.folder != offer.state:
                note = "the index changed during the plan"
            elif chosen:
                members = np.sort(self._outline(searcher).units.members[unit - 1])
                if _has_news(searcher, query, members, seen):
                    route = Route(members, k + len(seen), _ELSEWHERE)
                else:
                    note = f"unit {unit} had nothing new on the query"
            wordings = [question] if question and question != query else []
            found = _search(searcher, Request(query, wordings=wordings, route=route), k + len(seen))
        hits = tuple(hit for hit in found.hits if hit.id not in seen)[:k]
        note = note and f"The whole index was searched, as {note}."
        return Routed(chosen if route else None, hits, note)

    def unknown_names(self, question: str) -> tuple[UnknownName, ...]:
        with self.searcher() as searcher:
            view = searcher.view
            return unknown_names(question, corrected(question, view, word_table()), view)

    def search_all(self, question: str, k: int) -> SearchResult:
        """Search the graph of the whole index."""
        with self.searcher() as searcher:
            return next(searcher.search([question], k, "compact"))

    def search_among(self, question: str, hits: Sequence[Hit]) -> SearchResult:
        """Rank some hits on the graph of the whole index, and keep the paths that stay in them.

        A graph of the hits alone would take their common words and hubs for rare.
        """
        if not (given := {hit.id: replace(hit, score=0.0) for hit in hits}):
            return SearchResult(question, (), ())
        with self.searcher() as searcher:
            route = Route(searcher.view.numbers(given), len(given), 0)
            found = _search(searcher, Request(question, route=route), len(given))
        paths = tuple(path for path in found.paths if given.keys() >= set(path.documents))
        ranked = {hit.id: hit for hit in found.hits if hit.id in given}
        rest = [hit for hit in given.values() if hit.id not in ranked]
        return SearchResult(question, (*ranked.values(), *rest), paths)

    def _outline(self, searcher: Searcher) -> Outline:
        state, outlined = searcher.view.derived.folder, self._outlined
        if not outlined or outlined[0] != state:
            outlined = self._outlined = state, Outline.of(searcher.view, self._titles)
        return outlined[1]


def _search(searcher: Searcher, request: Request, k: int) -> SearchResult:
    return next(searcher.retrieve([request], k, "compact")).result


def _has_news(searcher: Searcher, query: str, members: Array, seen: Collection[str]) -> bool:
    lexical = searcher.prepare(Request(query), activate=False).flat.lexical
    # A query in another language may share no word with any document.
    matching = members[lexical[members] > 0] if lexical.any() else members
    return not np.isin(matching, searcher.view.numbers(seen)).all()
