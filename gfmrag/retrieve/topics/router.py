"""Routed search: offer the units that suit a text, and search inside one."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gfmrag.graph.ragged import Array, top
from gfmrag.models.word_table import word_table
from gfmrag.plan_records import Unit
from gfmrag.records import Hit, SearchResult, UnknownName
from gfmrag.retrieve.filtering import subgraph
from gfmrag.retrieve.query.spelling import corrected
from gfmrag.retrieve.query.unknown_names import unknown_names
from gfmrag.retrieve.searcher import Request, Searcher
from gfmrag.retrieve.topics.knowledge_map import Outline
from gfmrag.retrieve.topics.titles import Title

OFFERED = 20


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

    def search(self, query: str, unit: int, offer: Offer, k: int, seen: Collection[str]) -> Routed:
        """Find k documents that are not among `seen`. Unit 0 stands for the whole index."""
        with self.searcher() as searcher:
            flat = searcher.prepare(Request(query), activate=False).flat
            scores = flat.hybrid()
            chosen, note = next((each for each in offer.units if each.id == unit), None), ""
            if unit and not chosen:
                note = f"unit {unit} was not offered"
            elif chosen and searcher.view.derived.folder != offer.state:
                note = "the index changed during the plan"
            elif chosen:
                members = np.sort(self._outline(searcher).units.members[unit - 1])
                # A query in another language may share no word with any document.
                matching = members[flat.lexical[members] > 0] if flat.lexical.any() else members
                if _best(searcher, scores, matching, 1, seen):
                    return Routed(chosen, _best(searcher, scores, members, k, seen))
                note = f"unit {unit} had nothing new on the query"
            hits = _best(searcher, scores, np.arange(len(scores)), k, seen)
        return Routed(None, hits, note and f"The whole index was searched, as {note}.")

    def unknown_names(self, question: str) -> tuple[UnknownName, ...]:
        with self.searcher() as searcher:
            view = searcher.view
            return unknown_names(question, corrected(question, view, word_table()), view)

    def search_all(self, question: str, k: int) -> SearchResult:
        """Search the graph of the whole index."""
        with self.searcher() as searcher:
            return next(searcher.search([question], k, "compact"))

    def search_among(self, question: str, ids: Collection[str]) -> SearchResult:
        """Rank some documents, and find the paths through them, on a graph of their own."""
        with self.searcher() as searcher:
            view = searcher.view
            part = view.part(subgraph(view, view.numbers(ids)))
            found = next(searcher.within(part).search([question], max(len(ids), 1), "compact"))
        return replace(found, notes=(), unknown_names=())

    def _outline(self, searcher: Searcher) -> Outline:
        state, outlined = searcher.view.derived.folder, self._outlined
        if not outlined or outlined[0] != state:
            outlined = self._outlined = state, Outline.of(searcher.view, self._titles)
        return outlined[1]


def _best(
    searcher: Searcher, scores: Array, numbers: Array, k: int, seen: Collection[str]
) -> tuple[Hit, ...]:
    fresh = np.setdiff1d(numbers, searcher.view.numbers(seen), assume_unique=True)
    best = fresh[top(scores[fresh], k)].tolist()
    return tuple(Hit.of(searcher.view.document(n), float(scores[n])) for n in best)
