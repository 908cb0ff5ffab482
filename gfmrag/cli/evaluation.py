"""The command `eval`."""

from pathlib import Path
from typing import Annotated

import typer

from gfmrag.cli import display, printing
from gfmrag.cli.index_options import IndexChoice, with_reader, with_scorer
from gfmrag.cli.model_options import with_model
from gfmrag.cli.options import AsJson, MinConfidence
from gfmrag.errors import InputError, ModelUnavailableError
from gfmrag.models.chat_model import ChatModel
from gfmrag.settings import DEFAULT_READER, Checkpoint


@with_model
@with_reader
@with_scorer
def evaluate(
    index: IndexChoice,
    chosen: str | Checkpoint,
    model: ChatModel | None,
    questions: Annotated[
        Path,
        typer.Argument(
            metavar="QUESTIONS",
            help='A file of questions with "supporting_facts" or an "answer", or a dataset.',
        ),
    ],
    rerank: Annotated[
        bool | None, typer.Option(help="By default off for recall, and on for answers.")
    ] = None,
    answers: Annotated[bool, typer.Option(help="Score answers too, where they are given.")] = True,
    min_confidence: MinConfidence = None,
    as_json: AsJson = False,
) -> None:
    """Measure recall beside flat search, and score the answers, on labelled questions."""
    from gfmrag.readers.datasets.questions import read_questions

    asked, scores = read_questions(questions), None
    has_answers = answers and any(each.answers is not None for each in asked)
    has_gold = any(each.supporting for each in asked)
    if not (has_gold or has_answers):
        raise InputError(
            'No question has "supporting_facts" or an "answer" to score. Give the ids or the '
            "sources of the documents that each needs, or its answer."
        )
    with index.open() as opened:
        scorers = dict.fromkeys([chosen, "flat"]) if has_gold else ()
        recalls = [opened.evaluate(questions, scorer=s, rerank=bool(rerank)) for s in scorers]
        try:
            if has_answers:
                scores = opened.evaluate_answers(
                    questions,
                    scorer=chosen,
                    model=model,
                    rerank=rerank is not False,
                    min_confidence=min_confidence,
                )
        except ModelUnavailableError as error:
            if model or index.reader != DEFAULT_READER or not recalls:
                raise
            printing.notice(f"The answers were not scored. {error}")
    display.evaluation(recalls, scores, as_json)
