"""Find the sections whose heading a question names, as in "see the cash flow statement"."""

import numpy as np

from gfmrag.graph.dual import DualGraph
from gfmrag.graph.ragged import Array, distinct, top
from gfmrag.retrieve.compact.overlap import overlap
from gfmrag.retrieve.prepared import PreparedQuery

_SECTIONS, _DOCUMENTS, _LEAST_SHARE = 4, 3, 0.6


def under_named_headings(query: PreparedQuery, graph: DualGraph) -> Array:
    """Return the best documents of the sections that are named most fully."""
    tree, flat, terms = graph.tree, query.flat, query.question.terms
    sections = distinct(tree.headed_by.take(terms[terms >= 0])[0])
    if flat.outside is not None:
        sections = sections[~flat.outside[tree.sections.take(sections, 1)[0]]]
    covered, held = overlap(*tree.heading_terms.take(sections), len(sections), query, graph)
    best = top(held**2 * covered * (held > _LEAST_SHARE), _SECTIONS)
    named = sections[best[held[best] > _LEAST_SHARE]].tolist()
    found = (flat.best(_DOCUMENTS, np.sort(tree.sections[section])) for section in named)
    return np.concatenate([sections[:0], *found])
