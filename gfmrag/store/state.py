"""The arrays of one state of an index, or of a part of one, which its readers share."""

import threading
from collections import OrderedDict
from collections.abc import Callable

from gfmrag.graph.joining.graph import join
from gfmrag.graph.joining.summary import Summary
from gfmrag.graph.ragged import Array
from gfmrag.graph.segments.segment import Selection
from gfmrag.store.derived import Derived

_SUMMARY_KEPT_FROM = 100_000
"""For this many documents, a summary is mapped sooner than it is made again."""
_PARTS_KEPT = 8


class State:
    """`segments` identifies those of the selection, if its summary may be kept on disk."""

    def __init__(self, selection: Selection, derived: Derived, segments: str = "") -> None:
        self.derived = derived
        self._selection = fused = selection.fused()
        if segments and len(selection.slots) >= _SUMMARY_KEPT_FROM:
            summary = derived.get(Summary, segments, lambda: Summary.of(fused), keep=1)
        else:
            summary = Summary.of(fused)
        self.graph = join(fused, summary)
        self._parts: OrderedDict[str, State] = OrderedDict()
        self._lock = threading.Lock()

    def part(self, documents: Array) -> "State":
        """Keep some documents, by rising number, for one use."""
        return State(self._selection.part(documents), self.derived.part())

    def named_part(self, name: str, choose: Callable[[], Array]) -> "State":
        """The last few stay in memory, and what is derived from them stays on disk."""
        with self._lock:
            if found := self._parts.get(name):
                self._parts.move_to_end(name)
                return found
        found = State(self._selection.part(choose()), self.derived.part(name))
        with self._lock:
            self._parts[name] = found
            if len(self._parts) > _PARTS_KEPT:
                self._parts.popitem(last=False)
        return found
