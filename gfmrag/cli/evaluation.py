"""The command `eval`."""

from functools import partial
from itertools import compress
from pathlib import Path
from typing import Annotated

import typer

from gfmrag.cli import printing, scores_display
from gfmrag.cli.index_options import IndexChoice, with_reader, with_scorer
from gfmrag.cli.model_options import with_model
from gfmrag.cli.options import AsJson, MinConfidence
from gfmrag.errors import InputError, ModelUnavailableError, UsageError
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
    facts: Annotated[bool, typer.Option("--facts", help="Score gfmrag facts instead.")] = False,
    plan: Annotated[bool, typer.Option("--plan", help="Score ask --plan instead.")] = False,
    media: Annotated[
        bool, typer.Option("--media", help='Use each question\'s "image", "audio" or "video".')
    ] = False,
    min_confidence: MinConfidence = None,
    as_json: AsJson = False,
) -> None:
    """Measure recall beside flat search, and score the answers, on labelled questions."""
    from gfmrag.readers.datasets.questions import read_questions

    methods = [*compress(("facts", "plan", "media"), (facts, plan, media))]
    if len(methods) > 1:
        raise UsageError("Give only one of --facts, --plan and --media.")
    if rerank is not None and (facts or plan):
        raise UsageError("Reranking is for a search of documents. Leave it out, or the other.")
    (method,) = methods or ["search"]
    asked, scores = read_questions(questions), None
    has_answers = answers and any(each.answers is not None for each in asked)
    has_gold = any(each.supporting or (facts and each.triples) for each in asked)
    if not (has_gold or has_answers):
        raise InputError(
            'No question has "supporting_facts" or an "answer" to score. Give the ids or the '
            "sources of the documents that each needs, or its answer."
        )
    with index.open() as opened:
        measure, recalls = partial(opened.evaluate, questions, rerank=bool(rerank)), []
        if has_gold and methods:
            recalls.append(measure(scorer=chosen, method=method, model=model if plan else None))
        if has_gold and not facts and all(each.text.strip() for each in asked):
            recalls += (measure(scorer=each) for each in dict.fromkeys([chosen, "flat"]))
        try:
            if has_answers:
                scores = opened.evaluate_answers(
                    questions,
                    scorer=chosen,
                    model=model,
                    rerank=rerank is not False,
                    min_confidence=min_confidence,
                    method=method,
                )
        except ModelUnavailableError as error:
            if model or index.reader != DEFAULT_READER or not recalls:
                raise
            printing.notice(f"The answers were not scored. {error}")
    scores_display.evaluation(recalls, scores, as_json)
