"""The options for a model's answer, which `ask` and `serve` share."""

from typing import Annotated

import typer

from gfmrag.cli.groups import with_group
from gfmrag.settings import AnswerOptions

_ANSWER = AnswerOptions()


def _answer_options(
    visual_budget: Annotated[
        str, typer.Option(metavar="HOW", help="The most pictures to show: rule, model or a number.")
    ] = str(_ANSWER.visual_budget),
    tables: Annotated[
        str, typer.Option(metavar="FORM", help="Give tables as text or pictures.")
    ] = _ANSWER.tables,
    path: Annotated[
        str, typer.Option(metavar="USE", help="include, omit, or select the better of both.")
    ] = _ANSWER.path,
    context_tokens: Annotated[
        int, typer.Option(metavar="N", help="The most tokens in the prompt.")
    ] = _ANSWER.context_tokens,
    answer_tokens: Annotated[
        int, typer.Option(metavar="N", help="The most tokens in the answer.")
    ] = _ANSWER.answer_tokens,
    instructions: Annotated[
        str, typer.Option(metavar="TEXT", help="Your own, for the model that answers.")
    ] = _ANSWER.instructions,
    sql: Annotated[
        bool, typer.Option(help="Have the model count, add and rank a table's rows by a query.")
    ] = _ANSWER.sql,
    check: Annotated[
        bool, typer.Option(help="Check each of the model's sentences against what it cites.")
    ] = _ANSWER.check,
) -> AnswerOptions | None:
    options = AnswerOptions(
        context_tokens=context_tokens,
        answer_tokens=answer_tokens,
        visual_budget=int(visual_budget) if visual_budget.isdecimal() else visual_budget,
        tables=tables,
        path=path,
        instructions=instructions,
        sql=sql,
        check=check,
    )
    return None if options == _ANSWER else options


with_answer_options = with_group("options", _answer_options)
