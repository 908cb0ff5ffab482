"""The arrays of one state of an index, or of a part of one, which its readers share."""

import threading
from collections import OrderedDict
from collections.abc import Callable

from gfmrag.graph.joining.graph import join
from gfmrag.graph.joining.summary import Summary
from gfmrag.graph.ragged import Array
from gfmrag.graph.segments.segment import Selection
from gfmrag.store.arrays import named_arrays
from gfmrag.store.derived import Derived

_SUMMARY_KEPT_FROM = 100_000
"""For this many documents, a summary is mapped sooner than it is made again."""
_PARTS_BYTES = 256 * 2**20
"""The parts that were last used stay in memory, up to about this size."""
_OVERHEAD_BYTES = 100_000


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
        copies = (each for each in fused.segments if each.contents.rows.flags.writeable)
        arrays = (array for own in (summary, *copies) for _, array in named_arrays(own))
        self._bytes = _OVERHEAD_BYTES + 12 * int(fused.starts[-1]) + sum(a.nbytes for a in arrays)
        self._parts_bytes = 0
        self._parts: OrderedDict[str, State] = OrderedDict()
        self._lock = threading.Lock()

    def part(self, documents: Array) -> "State":
        """Keep some documents, by rising number, for one use."""
        return State(self._selection.part(documents), self.derived.part())

    def named_part(self, name: str, choose: Callable[[], Array]) -> "State":
        """What is derived from the last few stays on disk."""
        place = self.derived.part(name)
        return self._kept(name, lambda: State(self._selection.part(choose()), place))

    def permitted(self, name: str, choose: Callable[[], Selection]) -> "State":
        """There may be thousands of these, so none keeps anything on disk."""
        return self._kept(name, lambda: State(choose(), self.derived.part()))

    def _kept(self, name: str, make: Callable[[], "State"]) -> "State":
        with self._lock:
            if found := self._parts.get(name):
                self._parts.move_to_end(name)
                return found
        made = make()
        with self._lock:
            if (found := self._parts.setdefault(name, made)) is made:
                self._parts_bytes += made._bytes
            while self._parts_bytes > _PARTS_BYTES and len(self._parts) > 2:
                self._parts_bytes -= self._parts.popitem(last=False)[1]._bytes
        return found
