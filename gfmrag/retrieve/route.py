"""Where a search is to look first."""

from dataclasses import dataclass

import numpy as np

from gfmrag.graph.ragged import Array, find


@dataclass(frozen=True, slots=True, eq=False)
class Route:
    """Documents that a search favours. Its walk of the graph may still lead out of them.

    Attributes:
        documents: by rising number.
        seeds: this many of their best are added to the search's own seeds.
        elsewhere: multiplies the score of any other document.
    """

    documents: Array
    seeds: int
    elsewhere: float

    def weights(self, documents: Array) -> Array:
        return np.where(find(self.documents, documents) >= 0, 1, self.elsewhere)
