"""What every scorer is given of a question."""

from collections.abc import Sequence
from dataclasses import dataclass

from gfmrag.graph.ragged import Array
from gfmrag.retrieve.evidence import EvidenceReader
from gfmrag.retrieve.flat import FlatScores
from gfmrag.retrieve.query.activation import Activation
from gfmrag.retrieve.query.parsing import ParsedQuestion
from gfmrag.retrieve.query.spelling import Spelling
from gfmrag.retrieve.route import Route


@dataclass(frozen=True, slots=True)
class PreparedQuery:
    """Everything that is known about a question before the graph is walked.

    `named` are its entities, where the caller has linked them already.
    """

    question: ParsedQuestion
    flat: FlatScores
    activation: Activation
    reader: EvidenceReader
    vector: Array
    spelling: Spelling
    named: Sequence[str] | None = None
    notes: tuple[str, ...] = ()
    route: Route | None = None
