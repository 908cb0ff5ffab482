"""Give a short hit its neighbours, and keep one short file from taking every place."""

import numpy as np

from gfmrag.graph.dual import SpanKind, Tree
from gfmrag.graph.ragged import Array, run_max
from gfmrag.retrieve.compact.local_graph import LocalGraph

_LENT, _WHOLE_CHARACTERS = 0.4, 700
_SHORT_FILE, _REPEATED = 5, 0.4


def with_context(local: LocalGraph, scores: Array, tree: Tree) -> Array:
    """A file of a few passages is well shown by its best one, so each further one counts for less.
    A passage lends some of its score to those beside it, the more the shorter it is."""
    documents, spans = local.documents, local.evidence.spans
    lengths = run_max(spans["end"] * (spans["kind"] != SpanKind.TITLE), local.evidence.span_starts)
    places = tree.places[documents]
    file = places["file"]
    is_short = file >= 0
    is_short[is_short] = tree.files.sizes(file[is_short]) <= _SHORT_FILE
    ahead = ((file[:, None] == file) & (scores > scores[:, None])).sum(1)
    scores = scores * _REPEATED ** (ahead * is_short)
    beside = (places["next"][:, None] == documents) | (places["previous"][:, None] == documents)
    lent = _LENT * scores * (1 - lengths / _WHOLE_CHARACTERS).clip(0)
    return np.asarray(scores + (1 - scores) * (beside * lent).max(1))
