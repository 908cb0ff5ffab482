"""The commands that retrieve facts, and train that search."""

from dataclasses import asdict
from typing import Annotated

import typer

from gfmrag.cli import printing, result_display
from gfmrag.cli.index_options import IndexChoice, with_encoder, with_filter
from gfmrag.cli.model_options import with_model
from gfmrag.cli.options import AsJson, Asked, QuestionFile, each_question, without_history
from gfmrag.errors import UsageError
from gfmrag.filters import Filter
from gfmrag.models.chat_model import ChatModel
from gfmrag.records import FactTraining
from gfmrag.settings import DEFAULT_FACTS, TRAINING_FACTS, FactOptions
from gfmrag.terminal import remedies

_DEFAULT = FactOptions()


@with_encoder
@with_filter
def facts(
    index: IndexChoice,
    only: Filter,
    question: Asked = None,
    questions: QuestionFile = None,
    k: Annotated[int, typer.Option("-k", min=1, help="How many facts to return.")] = DEFAULT_FACTS,
    anchors: Annotated[
        int, typer.Option(metavar="N", help="How many facts expansion starts from.")
    ] = _DEFAULT.anchors,
    rounds: Annotated[
        int, typer.Option(metavar="N", help="How many facts a chain may have beyond its anchor.")
    ] = _DEFAULT.rounds,
    shortlist: Annotated[
        int, typer.Option(metavar="N", help="How many facts have their pairs matched.")
    ] = _DEFAULT.shortlist,
    spread: Annotated[
        str, typer.Option(metavar="HOW", help="Share the places among anchors: score or even.")
    ] = _DEFAULT.spread,
    as_json: AsJson = False,
) -> None:
    """Find the facts that a question needs: anchors, and the chains that lead on from them."""
    retrieval = FactOptions(anchors=anchors, rounds=rounds, shortlist=shortlist, spread=spread)
    with index.open() as opened:
        for asked in each_question(question, questions):
            result_display.result(
                opened.facts(without_history(asked), k, retrieval=retrieval, where=only), as_json
            )


@with_model
@with_encoder
def train_facts(
    index: IndexChoice,
    model: ChatModel | None,
    sample: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many facts get three questions each.")
    ] = TRAINING_FACTS,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Settles all that is random.")] = 0,
    reset: Annotated[bool, typer.Option("--reset", help="Undo the training.")] = False,
    as_json: AsJson = False,
) -> None:
    """Experimental: train the search for facts. It has not been shown to raise recall."""
    if reset and model:
        raise UsageError("--reset trains nothing. Leave out the model, or --reset.")
    with index.open() as opened:
        if reset:
            opened.reset_fact_training()
            return printing.notice("This index now finds facts with no training.")
        report = opened.train_facts(model=model, sample=sample, seed=seed)
    if as_json:
        printing.json_line(asdict(report))
    else:
        typer.echo(_described(report))


def _described(report: FactTraining) -> str:
    losses = {"pair": report.pair_loss, "element": report.element_loss}
    return "\n".join(
        [
            f"Trained on {report.trained_on:,} generated questions; {report.dropped:,} more "
            "failed or gave away their answer.",
            f"Loss over {report.held_out:,} held-out questions",
            f"{'before':>15}{'after':>8}",
            *(f"{name:<7}{before:8.3f}{after:8.3f}" for name, (before, after) in losses.items()),
            remedies("This index now uses the training. To undo that: gfmrag train-facts --reset")
            + "\nA gain on generated questions may not hold for real ones."
            if report.kept
            else "The loss was not clearly lower, so nothing was changed.",
        ]
    )
