"""Follow names from sentence to sentence, for a question that describes what it asks about."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gfmrag.answer.reader.passages import Passages, strength
from gfmrag.graph.dual import Mark
from gfmrag.graph.ragged import Array, top
from gfmrag.records import Chain
from gfmrag.settings import SearchSettings

MAX_HOPS = 3
_BEAM = 6
_KEPT = 14
_HUB = SearchSettings().hub
_LEAST_GAIN = 0.03
_ON_PATH, _FIT, _ABOUT = 0.15, 0.1, 0.05
_UNSURE = Mark.NESTED | Mark.DOUBTFUL | Mark.VALUE


@dataclass(frozen=True, slots=True)
class Hop:
    """A sentence or row, and the name by which a chain leaves it.

    `entry` and `exit` are mentions, or None for the subject of the hop's document.
    """

    span: int
    entry: int | None
    exit: int | None
    entity: int


@dataclass(frozen=True, slots=True)
class Approach:
    """The hops that lead to a span, and the mention by which they enter it, if any.

    Attributes:
        covered: how far the hops account for each of the question's terms.
        fit: how well the words that lead to the names fit the question, at worst.
        on_path: the share of the links that the scorer's own paths take.
        is_partial: whether one joins a name to a longer one that has it.
    """

    span: int
    hops: tuple[Hop, ...]
    entry: int | None
    covered: Array
    fit: float = 1.0
    on_path: float = 0.0
    is_partial: bool = False

    @property
    def first_span(self) -> int:
        return self.hops[0].span if self.hops else self.span


class ChainFinder:
    """A beam search for the hops that account for most of the question."""

    def __init__(self, passages: Passages, paths: Sequence[Chain]) -> None:
        self._passages, evidence = passages, passages.evidence
        owners, self._weights = evidence.span_owner, passages.asked.weights
        title = strength(passages.title)[owners]
        frame = np.maximum(title, strength(passages.header)[owners] * passages.is_row[:, None])
        self._covers = np.maximum(strength(passages.own), frame)
        for owner in passages.colours:
            self._covers[owners == owner] = np.maximum(
                self._covers[owners == owner], passages.seen[owner]
            )
        self._taken = {
            (step.document, step.quote, later.document)
            for path in paths
            for at, step in enumerate(path.steps)
            for later in path.steps[at + 1 : at + 3]
        }
        records = evidence.mentions
        self._entities: list[int] = records["entity"].tolist()
        usable = (records["marks"] & (Mark.NAME | _UNSURE) == Mark.NAME) & (evidence.said == 0)
        usable &= (records["end"] > records["start"]) & passages.is_quotable[evidence.mention_span]
        self._usable: Array = usable
        self._arrivals = self._find_arrivals()
        self._variants = self._find_variants()

    def approaches(self) -> Iterator[Approach]:
        """Yield the most promising ways to reach a span in one hop, and then in more."""
        nothing = np.zeros(len(self._weights), np.float32)
        worth = self._passages.is_quotable * (self._covers @ self._weights + self._quoted())
        beam = [
            Approach(span, (), None, nothing) for span in top(worth, _BEAM).tolist() if worth[span]
        ]
        for _ in range(MAX_HOPS - 1):
            found = [each for earlier in beam for each in self._extensions(earlier)]
            best: dict[int, Approach] = {}
            for _, approach in sorted(found, key=lambda each: -each[0]):
                best.setdefault(approach.span, approach)
            beam = list(best.values())[:_KEPT]
            yield from beam
            beam = beam[:_BEAM]

    def _quoted(self) -> Array:
        passages, quotes = self._passages, {quote for _, quote, _ in self._taken}
        spans = range(len(passages.is_quotable) if quotes else 0)
        return _ON_PATH * np.isin(
            np.arange(len(passages.own)), [u for u in spans if passages.text(u) in quotes]
        )

    def _find_arrivals(self) -> dict[int, dict[int, int | None]]:
        """Return, by entity, the spans that are about it, each with its mention of it if any."""
        passages, evidence = self._passages, self._passages.evidence
        arrivals: dict[int, dict[int, int | None]] = defaultdict(dict)
        for owner, subjects in enumerate(passages.about):
            first, stop = evidence.span_starts[owner : owner + 2]
            spans = (first + np.flatnonzero(passages.is_quotable[first:stop])).tolist()
            for entity in subjects:
                arrivals[entity].update(dict.fromkeys(spans))
        rare = passages.view.graph.macro.spread[evidence.mentions["entity"]] <= _HUB
        for mention in np.flatnonzero(self._usable & rare).tolist():
            arrivals[self._entities[mention]].setdefault(
                int(evidence.mention_span[mention]), mention
            )
        return arrivals

    def _find_variants(self) -> dict[int, list[int]]:
        """Join a name of one word, which has no document of its own, to its one longer form."""
        macro, variants = self._passages.view.graph.macro, defaultdict(list)
        terms = {entity: macro.entity_terms[entity].tolist() for entity in self._arrivals}
        for short in (
            e for e, own in terms.items() if len(own) == 1 and not len(macro.described_in[e])
        ):
            longer = [e for e, own in terms.items() if len(own) > 1 and terms[short][0] in own]
            for entity in longer if len(longer) == 1 else ():
                variants[short].append(entity)
                variants[entity].append(short)
        return variants

    def _targets(self, entity: int) -> Iterator[tuple[int, int | None, bool]]:
        for each in (entity, *self._variants.get(entity, ())):
            for span, entry in self._arrivals.get(each, {}).items():
                yield span, entry, each != entity

    def _extensions(self, earlier: Approach) -> Iterator[tuple[float, Approach]]:
        passages, span = self._passages, earlier.span
        covered = np.maximum(earlier.covered, self._covers[span])
        if (covered - earlier.covered) @ self._weights < _LEAST_GAIN:
            return
        owner, text = passages.owner(span), passages.text(span)
        visited = {passages.owner(hop.span) for hop in earlier.hops}
        gains = (np.maximum(covered, self._covers) - covered) @ self._weights
        # A hop that tells nothing which its target does not is a detour.
        needed = (covered - self._covers).clip(0) @ self._weights >= _LEAST_GAIN
        for hop, fit in self._exits(earlier):
            for target, entry, is_partial in self._targets(hop.entity):
                there = passages.owner(target)
                is_same_page = entry is None and hop.entity in passages.about[owner]
                if target == span or there in visited or is_same_page or not needed[target]:
                    continue
                if passages.false_hops.has(owner, hop.entity, there):
                    continue
                link = passages.documents[owner].id, text, passages.documents[there].id
                hops = (*earlier.hops, hop)
                on_path = (earlier.on_path * len(earlier.hops) + (link in self._taken)) / len(hops)
                worth = covered @ self._weights + gains[target] + _ON_PATH * on_path
                worth += _FIT * fit + _ABOUT * (entry is None)
                how = min(earlier.fit, fit), on_path, is_partial or earlier.is_partial
                yield worth, Approach(target, hops, entry, covered, *how)

    def _exits(self, earlier: Approach) -> Iterator[tuple[Hop, float]]:
        passages, span = self._passages, earlier.span
        owner, passed = passages.owner(span), {hop.entity for hop in earlier.hops}
        subjects = passages.about[owner]
        for mention in passages.mentions(span):
            entity = self._entities[mention]
            if self._usable[mention] and entity not in passed and entity not in subjects:
                yield (
                    Hop(span, earlier.entry, mention, entity),
                    float(passages.evidence.fit[mention]),
                )
        if not (passages.subject_asked[owner].any() or subjects & passed):
            for entity in sorted(subjects):
                yield Hop(span, earlier.entry, None, entity), 0.5
