"""Compare a question's terms with those of names, titles or headings."""

import numpy as np

from gfmrag.graph.dual import DualGraph
from gfmrag.graph.ragged import Array
from gfmrag.retrieve.prepared import PreparedQuery


def overlap(
    terms: Array, owner: Array, size: int, query: PreparedQuery, graph: DualGraph
) -> tuple[Array, Array]:
    """Return how much of the question each owner's terms cover, and how much of them it holds."""
    question, idf = query.question, graph.keywords.idf[terms]
    same = terms[:, None] == question.terms
    held = np.bincount(owner, idf * same.any(1), size) / (np.bincount(owner, idf, size) + 1e-9)
    return np.minimum(np.bincount(owner, same @ question.weights, size), 1), held
