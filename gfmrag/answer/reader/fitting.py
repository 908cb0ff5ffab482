"""Rule out the candidates that give another kind of number, or that of another period."""

from collections.abc import Sequence

import numpy as np
import regex

from gfmrag.answer.reader.candidates import Candidate
from gfmrag.answer.reader.measures import (
    gives,
    is_numeric_cell,
    is_other_amount,
    is_unasked_change,
    is_variant,
    wanted_measure,
)
from gfmrag.answer.reader.passages import Passages
from gfmrag.answer.reader.periods import asked_period, is_of_other_period
from gfmrag.answer.reader.statements import Statement, titles
from gfmrag.graph.ragged import Array

_DESCRIBES = regex.compile(r"(?i)\w,? (?:that|which|who|whose|where)\b|\bthe \d{4}\b|ed in \d{4}")
"""In "the population of the city that held the 2012 games", the year is not the number's."""


def fitting(candidates: Sequence[Candidate], passages: Passages) -> Array:
    """Return which candidates may answer. The models take "revenue growth" for "revenue"."""
    question = passages.asked.parsed.text
    wanted = wanted_measure(question)
    period = asked_period(question, is_amount=wanted is not None)
    has_period = bool(period.years or period.quarters) and not _DESCRIBES.search(question)
    wants_number = wanted is not None or "number" in passages.asked.wants

    def fits(statement: Statement) -> bool:
        span = statement.spans.start
        document, is_number = passages.documents[passages.owner(span)], is_numeric_cell(statement)
        if (
            has_period
            and (is_number or wants_number)
            and is_of_other_period(period, statement, passages.text(span), document)
        ):
            return False
        if wanted is None:
            return statement.column is None or not is_unasked_change(passages.asked, statement)
        return (
            gives(wanted, statement, needs_figure=has_period)
            and not is_other_amount(question, statement, titles(document))
            and not is_variant(question, statement, "".join(document.headings[-1:]))
        )

    return np.array([fits(each.statement) for each in candidates])
