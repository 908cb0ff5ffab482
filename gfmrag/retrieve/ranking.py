"""What any scorer makes of a question."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gfmrag.graph.ragged import Array
from gfmrag.records import Chain
from gfmrag.retrieve.evidence import Evidence


@dataclass(frozen=True, slots=True)
class Ranking:
    """The best documents by number, best first, with their scores.

    Attributes:
        branches: (documents, 4) the raw text and image scores, and then both from 0 to 1.
        entities: the names that scored best.
        evidence: what was read of these documents and others, for the question as it was put.
    """

    documents: Array
    scores: Array
    paths: tuple[Chain, ...] = ()
    notes: tuple[str, ...] = ()
    branches: Array | None = None
    entities: tuple[str, ...] = ()
    evidence: Evidence | None = None


def interleaved(parts: Sequence[Ranking], k: int) -> Ranking:
    """Take each part's first, then each one's second, and so on. Scores still only fall."""
    if len(parts) == 1:
        return parts[0]
    documents, scores = (
        np.concatenate([getattr(p, n) for p in parts]) for n in ("documents", "scores")
    )
    rounds = np.concatenate([np.arange(len(part.documents)) for part in parts])
    order = rounds.argsort(kind="stable")
    order = order[np.sort(np.unique(documents[order], return_index=True)[1])][:k]
    paths = tuple(dict.fromkeys(path for part in parts for path in part.paths[:1]))
    notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
    return Ranking(documents[order], np.minimum.accumulate(scores[order]), paths, notes)
