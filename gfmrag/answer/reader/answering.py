"""Answer without a language model: quote what answers, or say that nothing does."""

from collections.abc import Sequence
from dataclasses import replace

from gfmrag.answer.declining import cautions, declined, reasons_to_decline, saying
from gfmrag.answer.reader.arithmetic import needs_arithmetic
from gfmrag.answer.reader.choice import Choice, Reading
from gfmrag.answer.reader.head import shipped_heads
from gfmrag.answer.reader.passages import Passages
from gfmrag.answer.reader.sides import sides_of
from gfmrag.answer.reader.telling import path, quotation
from gfmrag.errors import UsageError
from gfmrag.models.chat_model import ChatModel
from gfmrag.records import Answer, Document, Hit, SearchResult
from gfmrag.retrieve.rerank import reranked
from gfmrag.retrieve.searcher import Searcher
from gfmrag.settings import DEFAULT_ENCODER, MIN_CONFIDENCE

NOT_FOUND = "The documents do not seem to answer this."
NEEDS_ARITHMETIC = (
    "This takes counting, adding or ranking the rows of a table, which needs a language model."
)
_FOREIGN = (
    "The reader knows only English, so it chose by the words alone, and cannot tell well whether "
    "the documents answer this. You can name a multilingual reader."
)


def check_confidence(min_confidence: float | None, model: ChatModel | None) -> None:
    if min_confidence is not None and model:
        raise UsageError("A model's answer has no confidence. Leave out the model or the limit.")
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise UsageError(f"The least confidence is {min_confidence}, and must be from 0 to 1.")


def read_answer(
    result: SearchResult,
    searcher: Searcher,
    k: int,
    *,
    has_chances: bool = False,
    rerank: bool = False,
    min_confidence: float | None = None,
    question: str | None = None,
) -> Answer:
    """Answer from a result's best hits, and keep k of them, with those that are cited.

    Args:
        has_chances: whether the hits' scores are the compact scorer's.
        question: as the user put it, if more than that was searched for.
    """
    given = replace(result, question=question or result.question)
    if not result.hits:
        return saying(given, NOT_FOUND, k, 0.0)
    reading = Reading(result, searcher.view, searcher.reader, has_chances)
    if not reading.hits:  # they have left the index since
        return saying(given, NOT_FOUND, k, 0.0)
    if rerank and reading.model:
        given = replace(given, hits=reranked(result, reading.found.logits))

    def choose(passages: Passages) -> list[Choice]:
        return [choice for choice in [reading.choose(passages, shipped_heads())] if choice]

    whole, is_known = reading.passages(reading.question), bool(reading.model)
    sides = [each for side in sides_of(whole.asked) for each in choose(reading.passages(side))]
    best = choose(whole)
    is_arithmetic = any(needs_arithmetic(each.candidate, whole) for each in best)
    chosen = _likelier(
        [replace(each, confidence=0) for each in best] if is_arithmetic else best, sides
    )
    unknown = reasons_to_decline(given, has_model=False)
    confidence = 0.0 if unknown or not chosen else min(each.confidence for each in chosen)
    if min_confidence is None:
        is_found = whole.anywhere.max(initial=0) >= 1 or searcher.encoder.name != DEFAULT_ENCODER
        min_confidence = 0 if not is_known and is_found and confidence else MIN_CONFIDENCE
    if chosen and confidence >= min_confidence:
        notes = (*cautions(given), *[_FOREIGN] * (not is_known), *given.notes)
        return _answered(replace(given, notes=notes), chosen, confidence, k)
    if unknown:
        return replace(declined(given, unknown, k), confidence=confidence)
    if table := _table_to_work_on(whole, best, is_arithmetic):
        hits = sorted(given.hits, key=lambda hit: hit.id != table.id)
        answer = saying(replace(given, hits=tuple(hits)), NEEDS_ARITHMETIC, k, confidence)
        return replace(answer, table=table.tables[-1])
    return saying(given, NOT_FOUND, k, confidence)


def _likelier(one: list[Choice], sides: list[Choice]) -> list[Choice]:
    """Take the two sides of a comparison, unless one statement answers it better."""
    if len(sides) < 2:
        return one
    if len({(c.candidate.statement.units, c.candidate.statement.text) for c in sides}) == 1:
        sides = [max(sides, key=lambda side: side.confidence)]
    return max(one, sides, key=lambda own: min((each.confidence for each in own), default=0))


def _table_to_work_on(
    whole: Passages, best: Sequence[Choice], is_arithmetic: bool
) -> Document | None:
    """Return the table of the best guess if that needs arithmetic, or a first hit that may."""
    asked, first = whole.asked, whole.documents[0]
    if is_arithmetic:
        return whole.documents[whole.owner(best[0].candidate.approach.unit)]
    has_operator = asked.counts or (asked.extremes | asked.aggregates).any()
    return first if has_operator and first.tables else None


def _answered(result: SearchResult, chosen: Sequence[Choice], confidence: float, k: int) -> Answer:
    quotations, paths = [*map(quotation, chosen)], tuple(map(path, chosen))
    cited = [each.document for each in quotations] + [d for each in paths for d in each.documents]
    lines = (": ".join(filter(None, (each.context, each.text))) for each in quotations)
    is_one = len(quotations) == 1
    return Answer(
        result.question,
        _with_cited(result.hits, cited, k),
        paths,
        quotations[0].text if is_one else "\n".join(lines),
        tuple(dict.fromkeys(cited)),
        quotation=is_one,
        confidence=confidence,
        context=quotations[0].context * is_one,
        sides=() if is_one else tuple(quotations),
        notes=result.notes,
        unknown_names=result.unknown_names,
        facts=result.facts,
    )


def _with_cited(hits: Sequence[Hit], cited: Sequence[str], k: int) -> tuple[Hit, ...]:
    """Keep k hits in their order. Cited ones take the places of the last."""
    kept = sorted(hits, key=lambda hit: (hit.id not in cited[:1], hit.id not in cited))[:k]
    return tuple(hit for hit in hits if hit in kept)
