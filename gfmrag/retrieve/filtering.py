"""Narrow an index to some of its documents, before any search of it begins.

The graph is derived again from those documents alone. So no name, alias or link that only an
excluded document supplies can reach a result.
"""

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase
from hashlib import blake2b
from pathlib import Path

import numpy as np

from gfmrag.build.analysis import EQUIVALENCE, Analysis
from gfmrag.build.derive import derive_graph
from gfmrag.build.pipeline import DERIVE_BATCH
from gfmrag.filters import Filter
from gfmrag.graph.dual import DualGraph
from gfmrag.graph.ragged import Array
from gfmrag.models.word_table import word_table
from gfmrag.retrieve.comparing import holds
from gfmrag.store.view import View


def narrowed(view: View, wanted: Filter) -> View:
    """The narrowed graph is kept with the index's arrays, for the last few filters."""
    version = blake2b(json.dumps(wanted.terms).encode(), digest_size=12).hexdigest()
    graph = view.derived.get(DualGraph, version, lambda: _derive(view, wanted), keep=8)
    return view.part(graph, view.derived.inside(DualGraph, version))


def _derive(view: View, wanted: Filter) -> DualGraph:
    sources, kinds, metadata = wanted.terms
    paths = view.source_paths()
    named = {n: sources is None or any(_matches(n, paths[n], s) for s in sources) for n in paths}
    chosen = np.flatnonzero(
        [
            named[source]
            and (kinds is None or kind in kinds)
            and all(holds(own, key, sign, values) for key, sign, values in metadata)
            for source, (kind, own) in zip(view.sources(), view.descriptions(), strict=True)
        ]
    )
    return subgraph(view, chosen, with_variants=True)


def subgraph(view: View, chosen: Array, with_variants: bool = False) -> DualGraph:
    """Derive the graph of some documents, by rising number. Variants cost a pass over them all."""
    rows, linking = view.graph.rows[chosen], view.linking()
    variants = _variants(view) if with_variants and linking.linker else np.zeros(0, EQUIVALENCE)
    vectors = view.graph.vectors.part(chosen), view.graph.pixels.part(chosen)
    return derive_graph(
        lambda: _analyses(view, rows), rows, *vectors, variants, word_table(), linking.without_micro
    )


def _matches(name: str, path: str, pattern: str) -> bool:
    """A folder stands for all that is in it. Brackets may be meant as they are written."""
    anchored = Path(pattern).is_absolute()
    text, wanted = (
        f"/{Path(each).as_posix().casefold().strip('/')}/".replace("//", "/")
        for each in (path if anchored else name, pattern)
    )
    if anchored:
        return text.startswith(wanted) or fnmatchcase(text, f"{wanted}*")
    return wanted in text or fnmatchcase(text, f"*{wanted}*")


def _analyses(view: View, rows: Array) -> Iterator[list[bytes]]:
    for start in range(0, max(len(rows), 1), DERIVE_BATCH):
        yield view.analyses(rows[start : start + DERIVE_BATCH])


def _variants(view: View) -> Array:
    """Return the linker's equivalences: those of the whole graph that no document states."""
    macro = view.graph.macro
    tails, heads = macro.equivalents.take(np.arange(len(macro.keys)))
    pairs = set(zip(macro.keys[heads].tolist(), macro.keys[tails].tolist(), strict=True))
    for batch in _analyses(view, view.graph.rows):
        pairs -= set(Analysis.from_bytes(batch, [EQUIVALENCE]).equivalences.tolist())
    return np.array(sorted(pairs), EQUIVALENCE)
