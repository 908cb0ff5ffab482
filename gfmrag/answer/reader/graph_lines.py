"""Answer from a knowledge graph, whose lines are not the prose that the reader knows."""

import numpy as np

from gfmrag.answer.reader.asked import Asked
from gfmrag.answer.reader.passages import strength
from gfmrag.records import Chain, SearchResult


def graph_path(result: SearchResult) -> Chain | None:
    """Return the best path, if it ends at a line of a knowledge graph."""
    ends = ((path, path.steps[-1]) for path in result.paths[:1])
    return next((path for path, last in ends if last.origin == "imported" and last.quote), None)


def accounted_for(path: Chain, asked: Asked) -> float:
    """Return the share of the question's names that a path has, times its best relation's fit."""
    lines = " ".join(step.quote or step.relation for step in path.steps)
    matched, names = strength(asked.matches(lines)), asked.weights * ~asked.is_relation
    held = matched @ names / names.sum() if names.any() else matched @ asked.weights
    fit = np.max(matched[asked.is_relation], initial=not asked.is_relation.any())
    return float(min(held * fit, 1))
