"""Tell a candidate that is about another number than the one asked for."""

import regex

from gfmrag.answer.reader.candidates import Candidate
from gfmrag.answer.reader.passages import Passages

_CODE = regex.compile(r"\b(\p{L}+)[-_](\d[\p{L}\d]*(?:[-_]\d[\p{L}\d]*)*)")
_YEAR = regex.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_SPAN_OF_YEARS = regex.compile(r"\d{4}\s?[-–—/]\s?(?:\d{2}|\p{L})")


def is_about_sibling(best: Candidate, passages: Passages) -> bool:
    """To the model, atlas-01 is as good as atlas-03, and the column of one year as the next's."""
    question, statement, approach = passages.asked.parsed.text, best.statement, best.approach
    spans = [*statement.spans, *(hop.span for hop in approach.hops)]
    documents = [passages.documents[owner] for owner in set(map(passages.owner, spans))]
    parts = [statement.context, *map(passages.text, spans), *(d.title for d in documents)]
    said = " ".join(parts)
    asked, held = ({*_CODE.findall(each.casefold())} for each in (question, said))
    if any(prefix in dict(held) for prefix, _ in asked - held):
        return True
    if statement.column is None or _SPAN_OF_YEARS.search(said):
        return False
    years = {*_YEAR.findall(question)}
    return bool(years and _YEAR.search(statement.column) and years.isdisjoint(_YEAR.findall(said)))
