"""The commands `search` and `ask`."""

from functools import partial
from typing import Annotated, Any

import typer

from gfmrag.cli import plan_display, result_display
from gfmrag.cli.answer_options import with_answer_options
from gfmrag.cli.index_options import IndexChoice, with_filter, with_reader, with_scorer
from gfmrag.cli.media_options import GivenMedia, with_media
from gfmrag.cli.model_options import with_model
from gfmrag.cli.options import (
    AsJson,
    Asked,
    Count,
    MinConfidence,
    QuestionFile,
    Rerank,
    counted,
    each_question,
    given_questions,
    without_history,
)
from gfmrag.cli.plans import Planned, Searches, TrajectoryFile
from gfmrag.errors import ModelError, UsageError
from gfmrag.filters import Filter
from gfmrag.models.chat_model import ChatModel
from gfmrag.plan_records import SEARCHES
from gfmrag.records import Question
from gfmrag.settings import DEFAULT_FACTS, AnswerOptions, Checkpoint


@with_model
@with_media
@with_reader
@with_scorer
@with_filter
def search(
    index: IndexChoice,
    chosen: str | Checkpoint,
    only: Filter,
    model: ChatModel | None,
    media: GivenMedia,
    question: Asked = None,
    questions: QuestionFile = None,
    k: Count = 5,
    rerank: Rerank = False,
    as_json: AsJson = False,
) -> None:
    """Find the documents that a question needs, and the paths between them."""
    with index.open() as opened:
        is_wordless = media and question is None and questions is None
        asked = [Question("")] if is_wordless else given_questions(question, questions)
        how: dict[str, Any] = {"scorer": chosen, "model": model, "where": only, "rerank": rerank}
        if questions and not media:
            texts, histories = [each.text for each in asked], [each.history for each in asked]
            results = opened.search_many(texts, k, histories=histories, **how)
        else:
            results = (opened.search(a.text, k, history=a.history, **how, **media) for a in asked)
        for found in counted(results, len(asked)) if questions else results:
            result_display.result(found, as_json)


@with_model
@with_media
@with_answer_options
@with_reader
@with_scorer
@with_filter
def ask(
    index: IndexChoice,
    chosen: str | Checkpoint,
    only: Filter,
    model: ChatModel | None,
    options: AnswerOptions | None,
    media: GivenMedia,
    question: Asked = None,
    questions: QuestionFile = None,
    k: Annotated[
        int | None, typer.Option("-k", min=1, help="How many documents (5) or facts (50) to use.")
    ] = None,
    from_facts: Annotated[
        bool, typer.Option("--facts", help="Answer from what gfmrag facts finds.")
    ] = False,
    min_confidence: MinConfidence = None,
    rerank: Rerank = True,
    plan: Planned = False,
    searches: Searches = SEARCHES,
    trajectory: TrajectoryFile = None,
    as_json: AsJson = False,
) -> None:
    """Answer from the evidence with a model, or with none, quote what answers or decline."""
    if not plan and (trajectory or searches != SEARCHES):
        raise UsageError("--trajectory and --searches are for a plan. Add --plan.")
    beyond_a_picture = any(value for name, value in media.items() if name != "image")
    if plan and (options or chosen != "compact" or beyond_a_picture):
        raise UsageError(
            "A plan searches and answers in its own way, and takes no media but a picture. Leave "
            "out --plan, or the scorer and the options for media and the answer."
        )
    if from_facts and (plan or media or chosen != "compact"):
        raise UsageError("--facts takes no plan, media or scorer. Leave them out, or --facts.")
    if not rerank and (plan or from_facts):
        raise UsageError("--no-rerank is for a search of documents. Leave it out, or the other.")
    k = k or (DEFAULT_FACTS if from_facts else 5)
    with index.open() as opened:
        planned = partial(
            opened.ask_planned,
            searches=searches,
            trajectory=trajectory,
            min_confidence=min_confidence,
        )
        plain = partial(opened.ask, scorer=chosen, rerank=rerank, **media)
        for asked in each_question(question, questions):
            text = without_history(asked) if plan or from_facts else asked.text
            answering = opened.ask_facts if from_facts else partial(plain, history=asked.history)
            if plan:
                found = planned(text, k, model=model, image=media.get("image"), where=only)
                plan_display.planned(found, as_json)
            else:
                on_text = None if as_json else result_display.Streaming(text)
                try:
                    answer = answering(
                        text,
                        k,
                        model=model,
                        options=options,
                        on_text=on_text,
                        where=only,
                        min_confidence=min_confidence,
                    )
                except ModelError as error:
                    result_display.evidence_alone(error, as_json)
                    raise
                result_display.result(answer, as_json, on_text)
