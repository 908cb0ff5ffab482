"""Answer with the rows of a query. No model words them, so no model can get them wrong."""

from collections.abc import Sequence
from dataclasses import replace

from gfmrag.answer.sql.gathering import MOST_CELLS, WholeTable
from gfmrag.answer.sql.mending import absent_value, mended
from gfmrag.answer.sql.running import MOST_ROWS, Outcome, QueryError, run_query
from gfmrag.answer.sql.schema import Relation, relations
from gfmrag.answer.sql.writing import query_task
from gfmrag.models.calls import Caller
from gfmrag.models.chat import CallError, estimate_tokens
from gfmrag.records import Answer, Chain, Claim, SearchResult, Step, Table
from gfmrag.settings import AnswerOptions
from gfmrag.text.values import Value

_NOTED_CHARACTERS = 300
_STEP_CHARACTERS = 90


def answer_by_query(
    result: SearchResult,
    tables: Sequence[WholeTable],
    caller: Caller,
    options: AnswerOptions,
    notes: list[str],
) -> Answer | None:
    """Answer from tables of the result's hits, or add to `notes` why that could not be done."""
    sql = ""
    try:
        if tables[0].is_too_large:
            raise QueryError(f"{tables[0].name} has over {MOST_CELLS:,} cells")
        offered = relations([each for each in tables if not each.is_too_large])
        sql = _written(result.question, offered, caller, options)
        outcome = run_query(sql := mended(sql, offered), offered)
        used = [each for each in offered if any(each.name == name for name, _ in outcome.read)]
        _check(sql, outcome, used)
    except QueryError as error:
        query = f" The query was: {sql[:_NOTED_CHARACTERS]}" * bool(sql)
        notes.append(
            f"No query answered this ({error}), so the model read the rows that were found, "
            f"which may not be all.{query}"
        )
        return None
    for each in used:
        read = (name for name in each.column_notes if (each.name, name) in outcome.read)
        notes += (*each.notes, *(note for name in read for note in each.column_notes[name]))
    notes += [f"The query gave more than the {MOST_ROWS} rows that are shown."] * outcome.has_more
    return _answer(replace(result, notes=tuple(dict.fromkeys(notes))), sql, outcome, used)


def _written(question: str, tables: list[Relation], caller: Caller, options: AnswerOptions) -> str:
    for most in range(len(tables), 0, -1):
        task = query_task(question, tables[:most], options.instructions)
        if estimate_tokens(*task.prompt.all_parts) <= options.context_tokens:
            break
    else:
        raise QueryError("the table's columns did not fit in the prompt")
    if isinstance(sql := caller.one(task), CallError):
        raise QueryError(str(sql))
    if not sql:
        raise QueryError("the model found no answer in the tables")
    return sql


def _check(sql: str, outcome: Outcome, used: Sequence[Relation]) -> None:
    values = [value for row in outcome.rows for value in row]
    if not used:
        raise QueryError("it read no table")
    if all(value in (None, "") for value in values):
        raise QueryError("it returned nothing")
    if values == [0] and (absent := absent_value(sql, used)) is not None:
        raise QueryError(f"no cell is {absent!r}")  # more often misspelt than truly absent


def _answer(result: SearchResult, sql: str, outcome: Outcome, used: Sequence[Relation]) -> Answer:
    rows = Table("", outcome.columns, tuple(tuple(map(_shown, row)) for row in outcome.rows))
    if len(rows.columns) == 1:
        said = "; ".join(cell for (cell,) in rows.rows if cell)
    else:
        said = "\n".join(map(rows.in_words, rows.rows))
    cited = tuple(dict.fromkeys(each.origin.hit.id for each in used))
    marks = "".join(f"[{n}]" for n, hit in enumerate(result.hits, 1) if hit.id in cited)
    size = sum(each.size for each in used)
    triple = (
        ", ".join(each.origin.name for each in used),
        f"SQL over {size:,} row{'s' * (size != 1)}",
        said if len(said) <= _STEP_CHARACTERS else f"{said[:_STEP_CHARACTERS]}…",
    )
    hit = used[0].origin.hit
    step = Step(*triple, hit.id, "query", sql, hit.source, None, False, hit.page, hit.outdated)
    step = replace(step, reference=hit.reference)
    text = f"{said} {marks}"
    return Answer(
        result.question,
        result.hits,
        (Chain(1.0, (replace(step, rows=rows),)),),
        text,
        cited,
        quotation=False,
        claims=(Claim(text, cited, None, "It is the result of a query."),),
        pattern=result.pattern,
        facts=result.facts,
        unknown_names=result.unknown_names,
        notes=result.notes,
    )


def _shown(value: Value) -> str:
    """Binary fractions leave dust in a sum: 0.1 + 0.2 is shown as 0.3."""
    if isinstance(value, float):
        return f"{value:.0f}" if 1e12 <= abs(value) < 1e18 else f"{value:.13g}"
    return "" if value is None else str(value)
