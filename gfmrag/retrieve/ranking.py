"""What any scorer makes of a question."""

from dataclasses import dataclass

from gfmrag.graph.ragged import Array
from gfmrag.records import Chain


@dataclass(frozen=True, slots=True)
class Ranking:
    """The best documents by number, best first, with their scores.

    Attributes:
        branches: (documents, 4) the raw text and image scores, and then both from 0 to 1.
        entities: the names that scored best.
    """

    documents: Array
    scores: Array
    paths: tuple[Chain, ...] = ()
    notes: tuple[str, ...] = ()
    branches: Array | None = None
    entities: tuple[str, ...] = ()
