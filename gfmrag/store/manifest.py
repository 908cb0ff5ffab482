"""Which segments make up a state of the index, and which of their documents are live."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gfmrag.graph.ragged import Array, ranges
from gfmrag.graph.segments.claims import LinkedSegment
from gfmrag.graph.segments.segment import Selection
from gfmrag.store.arrays import load_arrays

SUFFIX = ".segment"


@dataclass(frozen=True)
class Manifest:
    """Attributes:
    names: of the segments' files; None for one that is not saved yet.
    slots: as `Selection` has them. A document that is in none is a tombstone.
    """

    names: Sequence[str | None]
    segments: Sequence[LinkedSegment]
    slots: Array

    @classmethod
    def of(cls, stored: LinkedSegment) -> "Manifest":
        return cls([None], [stored], np.arange(len(stored.segment)))

    @cached_property
    def selection(self) -> Selection:
        return Selection([stored.segment for stored in self.segments], self.slots)

    def runs(self) -> bytes:
        """Pack the slots as runs, so that their size follows the changes and not the documents."""
        gaps = np.flatnonzero(np.diff(self.slots, prepend=-2, append=-2) != 1)
        ends = self.slots[gaps[:-1]], self.slots[gaps[1:] - 1] + 1
        return np.stack(ends, 1).astype("<i4").tobytes()


class SegmentFiles:
    """Keeps the last state's segments mapped, since the next has most of them too."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._mapped: dict[tuple[str, int], LinkedSegment] = {}
        self._lock = threading.Lock()

    def path(self, name: str) -> Path:
        return self.folder / f"{name}{SUFFIX}"

    def manifest(self, names: Sequence[str], runs: bytes) -> Manifest:
        """Raise one of `UNREADABLE` if a segment is missing or damaged."""
        with self._lock:
            self._mapped = mapped = {
                key: self._mapped.get(key) or load_arrays(LinkedSegment, self.path(key[0]))
                for key in ((name, self.path(name).stat().st_ctime_ns) for name in names)
            }
        first, stop = np.frombuffer(runs, "<i4").reshape(-1, 2).T
        return Manifest(names, [*mapped.values()], ranges(first, stop)[0])

    def close(self) -> None:
        self._mapped = {}
