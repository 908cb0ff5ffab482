"""Derive a segment from stored analyses and vectors."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from gfmrag.build.analysis import EQUIVALENCE, Analysis
from gfmrag.build.known_names import KnownNames, claims_of
from gfmrag.build.settling import reduced, settle
from gfmrag.graph.ragged import Array, distinct
from gfmrag.graph.segments.claims import Claims, LinkedSegment
from gfmrag.graph.segments.contents import Contents
from gfmrag.graph.segments.inverted import Inverted
from gfmrag.graph.segments.segment import Segment
from gfmrag.graph.vectors import Vectors
from gfmrag.models.word_table import word_table
from gfmrag.store.tables import Tables

T = TypeVar("T")

ARRAYS_VERSION = 10
"""Raise this whenever the output changes: indexes then derive their arrays again."""
DERIVE_BATCH = 1_000
_THREADS = 4


@dataclass(frozen=True, slots=True)
class Deriver:
    """Documents are given by their rows, in the order of their ids.

    Attributes:
        analyses: returns rows' packed analyses.
        without_micro: the kinds, "table" and "image", whose contents stay out of the graph.
        variants: equivalences found across the corpus, beside those that documents state.
    """

    tables: Tables
    analyses: Callable[[Array], Sequence[bytes]]
    without_micro: Collection[str]
    variants: Array = field(default_factory=lambda: np.zeros(0, EQUIVALENCE))

    def batches(self, rows: Array) -> Iterator[tuple[Analysis, Array]]:
        """With no rows, there is one empty batch."""
        for start in range(0, max(len(rows), 1), DERIVE_BATCH):
            own = rows[start : start + DERIVE_BATCH]
            yield reduced(Analysis.from_bytes(self.analyses(own)), self.without_micro), own

    def claims(self, rows: Array) -> Claims:
        parts = self._map(lambda batch, _: claims_of(batch), rows)
        numbers = (at * DERIVE_BATCH + np.arange(DERIVE_BATCH) for at in range(len(parts)))
        return Claims.renumbered([*zip(parts, numbers, strict=True)]) if parts[1:] else parts[0]

    def segment(
        self, rows: Array, claims: Claims, others: Sequence[tuple[Claims, Array]] = ()
    ) -> LinkedSegment:
        """Link documents by their own `claims`, and by those of the rest of the corpus."""
        known, variants = KnownNames([*others, (claims, np.ones(len(rows), bool))]), self.variants
        known = replace(
            known, aligned=distinct(variants["tail"][known.is_subject(variants["head"])])
        )
        with ThreadPoolExecutor(1) as beside:  # FAISS lets go of the interpreter
            vectors = beside.submit(Vectors.of(self.tables.vectors(rows)).indexed)
            table = word_table()
            contents = Contents.end_to_end(
                self._map(lambda batch, own: settle(batch, own, known, table), rows)
            ).with_variants(variants["head"], variants["tail"])
            inverted = Inverted.of(contents)
        segment = Segment(contents, inverted, vectors.result(), self.tables.pixels(rows))
        return LinkedSegment(segment, claims)

    def whole(self, rows: Array) -> LinkedSegment:
        return self.segment(rows, self.claims(rows))

    def _map(self, work: Callable[[Analysis, Array], T], rows: Array) -> list[T]:
        if len(rows) <= DERIVE_BATCH:
            return [work(*batch) for batch in self.batches(rows)]
        running: list[Future[T]] = []
        with ThreadPoolExecutor(_THREADS) as pool:  # NumPy lets go of the interpreter
            for batch in self.batches(rows):
                running.append(pool.submit(work, *batch))
                wait(running[-1 - _THREADS : -_THREADS])  # so that few batches are in memory
        return [each.result() for each in running]
