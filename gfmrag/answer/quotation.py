"""Answer without a language model, by quoting."""

from gfmrag.answer.declining import cautions, declined, reasons_to_decline
from gfmrag.records import Answer, SearchResult


def quote_answer(result: SearchResult) -> Answer:
    """Quote the sentence or cell at which the best path ends, and cite the path's documents.

    With no path, the first fact is quoted.
    """
    if names := reasons_to_decline(result, has_model=False):
        return declined(result, names)
    quoted = [step for path in result.paths[:1] for step in path.steps if step.quote]
    answer = ""
    citations: tuple[str, ...] = ()
    if quoted:
        last = quoted[-1]
        is_cell = last.origin == "cell" and not last.reverse and last.to in (last.quote or "")
        answer = last.to if is_cell else last.quote or ""
        citations = tuple(dict.fromkeys([last.document, *result.paths[0].documents]))
    elif stated := next((fact for fact in result.facts if fact.quote), None):
        answer, citations = stated.quote or "", (stated.document,)
    return Answer(
        result.question,
        result.hits,
        result.paths,
        answer,
        citations,
        quotation=True,
        answered=bool(answer),
        notes=(*cautions(result), *result.notes),
        unknown_names=result.unknown_names,
        facts=result.facts,
    )
