"""Answer without a language model: quote what answers, or say that nothing does."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gfmrag.answer.declining import cautions, declined, reasons_to_decline, saying
from gfmrag.answer.reader.arithmetic import needs_arithmetic
from gfmrag.answer.reader.choice import Choice, ReaderInput
from gfmrag.answer.reader.clauses import named_clause
from gfmrag.answer.reader.graph_lines import accounted_for, graph_path
from gfmrag.answer.reader.head import SHORTLIST, shipped_heads
from gfmrag.answer.reader.looking import looks_at, names_colour
from gfmrag.answer.reader.measures import pointed_at, wanted_measure
from gfmrag.answer.reader.passages import Passages
from gfmrag.answer.reader.pictures import must_be_picture, recognised, requested_picture
from gfmrag.answer.reader.sides import comparison_in, sides_of
from gfmrag.answer.reader.spans import few_words
from gfmrag.answer.reader.statements import MAX_QUOTATION
from gfmrag.answer.reader.tables import MOST_ROWS, whole_table
from gfmrag.answer.reader.telling import path, quotation
from gfmrag.answer.reader.verdict import verdict
from gfmrag.errors import ModelUnavailableError, UsageError
from gfmrag.models.chat_model import ChatModel
from gfmrag.models.span_model import SpanFinder, span_model
from gfmrag.records import Answer, Chain, Document, Hit, Quotation, SearchResult
from gfmrag.retrieve.excerpts import with_excerpts
from gfmrag.retrieve.paths.step_writer import opening
from gfmrag.retrieve.pixels import Look
from gfmrag.retrieve.rerank import READ, reranked
from gfmrag.retrieve.searcher import Searcher
from gfmrag.settings import DEFAULT_ENCODER, MIN_CONFIDENCE, AnswerOptions

NOT_FOUND = "The documents do not seem to answer this."
NEEDS_ARITHMETIC = (
    "This takes counting, adding or ranking the rows of a table, which needs a language model."
)
_PARTIAL = f"The table has more than the {MOST_ROWS} rows that are shown."
_DISPUTED = "An earlier document says otherwise: “{}”"
_FOREIGN = (
    "The reader knows only English, so it chose by the words alone, and cannot tell well whether "
    "the documents answer this. You can name a multilingual reader."
)


def check_answering(
    model: ChatModel | None, min_confidence: float | None, options: AnswerOptions | None = None
) -> None:
    if options and not model:
        raise UsageError("An answer option needs a model. Name one.")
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
    view = searcher.view  # in a plan, a hit may have left the index since it was found
    result = replace(result, hits=tuple(h for h in result.hits if view.number(h.id) is not None))
    given = replace(result, question=question or result.question)
    if not result.hits:
        return saying(given, NOT_FOUND, k, 0.0)
    finder, notes = _span_finder()
    given = replace(given, notes=(*given.notes, *notes))
    looks, has_own_encoder = looks_at(result, view), searcher.encoder.name != DEFAULT_ENCODER
    asks_colour = any(look.colour for look in looks.values())
    reading = ReaderInput(
        result, view, searcher.reader, has_chances, None if asks_colour else looks, finder
    )
    if rerank and reading.model:
        given = replace(given, hits=reranked(result, reading.found.logits))
    answer = _decided(given, reading, k, min_confidence, has_own_encoder)

    def read_again(found: SearchResult, seen: Mapping[int, Look]) -> Answer:
        hits = {hit.id: hit for hit in (*given.hits, *found.hits)}
        again = ReaderInput(found, view, searcher.reader, has_chances, seen, finder)
        both = replace(given, hits=tuple(hits.values()))
        return _decided(both, again, len(hits), min_confidence, has_own_encoder)

    other = None
    if asks_colour and not (answer.answered and names_colour(answer.answer)):
        other = read_again(result, looks)
        other = other if other.picture else None
    elif looks and not answer.picture and (found := recognised(reading.passages(reading.question))):
        (named,) = searcher.search([found.question], READ, "compact" if has_chances else "flat")
        other = found.leading(read_again(named, {}))
        least = max(
            MIN_CONFIDENCE if min_confidence is None else min_confidence,
            answer.answered * (answer.confidence or 0),
        )
        other = other if other and (other.confidence or 0) >= least else None
    if other:
        answer = replace(other, hits=_with_cited(other.hits, other.citations, k))
    return with_excerpts(answer, view)


def _span_finder() -> tuple[SpanFinder | None, tuple[str, ...]]:
    try:
        return span_model(), ()
    except ModelUnavailableError as error:
        return None, (f"The reader did without its span model, and so is less exact. {error}",)


def _decided(
    result: SearchResult, reading: ReaderInput, k: int, least: float | None, has_own_encoder: bool
) -> Answer:
    whole, unknown = reading.passages(reading.question), reasons_to_decline(result, has_model=False)
    if not unknown and (clause := named_clause(reading.question, reading.hits)):
        return _answered(result, [clause], (), 1.0, k)
    shown = None if unknown else requested_picture(whole)
    if shown and shown.confidence >= (MIN_CONFIDENCE if least is None else least):
        return _pictured(result, _label(whole.documents[shown.owner]), shown.path, k)
    if chain := graph_path(result):
        share = accounted_for(chain, whole.asked) * (not unknown)
        if share >= (MIN_CONFIDENCE if least is None else least):
            line = Quotation(chain.steps[-1].quote or "", "", chain.steps[-1].document)
            return replace(_answered(result, [line], (chain,), share, k), calibrated=False)
    chosen, is_arithmetic = _best(reading, whole)
    confidence = 0.0 if unknown or must_be_picture(reading.question) else _confidence(chosen)
    if least is None:
        # Doubt about a question in another language says nothing, if the search found anything.
        is_found = has_own_encoder or whole.anywhere.max(initial=0) >= 1
        least = 0 if not reading.model and is_found and confidence else MIN_CONFIDENCE
    if chosen and confidence >= least:
        disputes = (_DISPUTED.format(each.earlier) for each in chosen if each.earlier)
        notes = (*[_FOREIGN] * (not reading.model), *disputes, *result.notes)
        result = replace(result, notes=notes)
        if len(chosen) == 1 and (look := chosen[0].candidate.statement.look):
            return _pictured(
                result, replace(quotation(chosen[0]), text=look.colour), path(chosen[0]), k
            )
        answer = _answered(result, [*map(quotation, chosen)], (*map(path, chosen),), confidence, k)
        short = _short_answer(chosen, whole, must_guess=not least)
        return replace(answer, short_answer=short, calibrated=reading.is_english)
    if unknown:
        return replace(declined(result, unknown, k), confidence=confidence)
    if document := _table_to_work_on(whole, chosen, is_arithmetic):
        table, is_whole = whole_table(document, whole.view)
        hits = tuple(sorted(result.hits, key=lambda hit: hit.id != document.id))
        notes = (*[_PARTIAL] * (not is_whole), *result.notes)
        answer = saying(replace(result, hits=hits, notes=notes), NEEDS_ARITHMETIC, k, confidence)
        return replace(answer, table=table)
    return saying(result, NOT_FOUND, k, confidence)


def _short_answer(chosen: Sequence[Choice], whole: Passages, must_guess: bool) -> str | None:
    values, statements = [], [each.candidate.statement for each in chosen]
    for each, statement in zip(chosen, statements, strict=True):
        text, is_cell = statement.text, statement.column is not None
        if not (each.span and (value := few_words(text, each.span, is_cell, must_guess))):
            return None
        values.append(value)
    if len(chosen) == 1:
        parsed = whole.asked.parsed  # no words of a quotation say yes or no
        is_closed = parsed.intent.yes_or_no and all(word.folded != "or" for word in parsed.words)
        if not is_closed and (measure := wanted_measure(parsed.text)):
            return pointed_at(measure, statements[0].text, values[0])
        return None if is_closed else values[0]
    if not (comparison := comparison_in(whole.asked)):
        return None
    columns = " ".join(each.column or "" for each in statements).strip()
    return verdict(comparison, values, [each.text for each in statements], columns)


def _confidence(chosen: Sequence[Choice]) -> float:
    return min((each.confidence for each in chosen), default=0.0)


def _best(reading: ReaderInput, whole: Passages) -> tuple[list[Choice], bool]:
    """Return what answers each side, or else the whole; and whether that needs arithmetic."""
    heads = shipped_heads()
    found = (
        reading.choose(reading.passages(s), heads, SHORTLIST // 2) for s in sides_of(whole.asked)
    )
    sides = [each for each in found if each]
    statements = [each.candidate.statement for each in sides]
    is_each_found = len({(each.spans, each.text) for each in statements}) > 1
    if is_each_found and _confidence(sides) >= MIN_CONFIDENCE:
        return sides, False
    if not (best := reading.choose(whole, heads)):
        return [], False
    statement, is_arithmetic = best.candidate.statement, needs_arithmetic(best.candidate, whole)
    # One cell settles a comparison only by being one of the things that it offers.
    is_one_side = sides and statement.column is not None and not whole.asked.repeats(statement.text)
    if is_arithmetic or is_one_side:
        best = replace(best, confidence=0.0)
    chosen = sides if is_each_found and _confidence(sides) > best.confidence else [best]
    return chosen, is_arithmetic and not sides


def _table_to_work_on(
    whole: Passages, best: Sequence[Choice], is_arithmetic: bool
) -> Document | None:
    """Return the table of the best guess if that needs arithmetic, or a first hit that may."""
    asked, first = whole.asked, whole.documents[0]
    if is_arithmetic:
        return whole.documents[whole.owner(best[0].candidate.approach.span)]
    return first if asked.has_operator and first.tables else None


def _answered(
    result: SearchResult,
    quotations: Sequence[Quotation],
    paths: tuple[Chain, ...],
    confidence: float,
    k: int,
) -> Answer:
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
        calibrated=True,
        context=quotations[0].context * is_one,
        sides=() if is_one else tuple(quotations),
        notes=(*cautions(result), *result.notes),
        unknown_names=result.unknown_names,
        facts=result.facts,
    )


def _label(picture: Document) -> Quotation:
    caption = opening(picture.text, MAX_QUOTATION) * (picture.text != picture.title)
    return Quotation(picture.title or picture.id, caption, picture.id)


def _pictured(result: SearchResult, said: Quotation, chain: Chain, k: int) -> Answer:
    """Answer with a picture, or with what a model sees in one. Neither is a quotation.

    Its confidence comes from rules and the picture model, which calibration has not seen.
    """
    answer = _answered(result, [said], (chain,), chain.score, k)
    return replace(answer, quotation=False, picture=said.document, calibrated=False)


def _with_cited(hits: Sequence[Hit], cited: Sequence[str], k: int) -> tuple[Hit, ...]:
    """Keep k hits in their order. Cited ones take the places of the last."""
    kept = sorted(hits, key=lambda hit: (hit.id not in cited[:1], hit.id not in cited))[:k]
    return tuple(hit for hit in hits if hit in kept)
