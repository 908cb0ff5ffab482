"""The commands of planned search: `map`, and `planner` with its three stages."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from gfmrag.cli import plan_display, printing
from gfmrag.cli.index_options import IndexChoice, with_encoder, with_folder
from gfmrag.cli.model_options import with_model
from gfmrag.cli.options import AsJson
from gfmrag.errors import InputError, UsageError
from gfmrag.models.chat_model import ChatModel
from gfmrag.plan_records import SEARCHES, PlannerTraining

planner = typer.Typer(help="Experimental: train a model for ask --plan.", no_args_is_help=True)

Planned = Annotated[
    bool,
    typer.Option(
        "--plan", help="Plan the searches among the map's units. Experimental with a model."
    ),
]
Searches = Annotated[int, typer.Option(metavar="N", help="The most searches in a plan.")]
TrajectoryFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Add the plan's trajectory to this file.")
]
_Lessons = Annotated[
    Path | None,
    typer.Argument(
        metavar="[QUESTIONS]",
        help='Questions with an "answer" or "supporting_facts", or a dataset. By default some are '
        "generated.",
    ),
]
_PerSearch = Annotated[int, typer.Option("-k", min=1, help="How many documents a search adds.")]
_Output = Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the trained model.")]
_Steps = Annotated[int | None, typer.Option(metavar="N", help="Updates of the weights.")]
_Batch = Annotated[int | None, typer.Option(metavar="N", help="Examples in each step.")]
_Rate = Annotated[float | None, typer.Option(metavar="RATE", help="The learning rate.")]
_Rank = Annotated[int, typer.Option(metavar="N", help="Train a LoRA adapter, and merge it in.")]
_Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Settles all that is random.")]


@with_model
@with_folder
def knowledge_map(index: IndexChoice, model: ChatModel | None, as_json: AsJson = False) -> None:
    """List the topics into which the documents fall. With a model, have it title them."""
    with index.open() as opened:
        found = opened.map(model=model)
    plan_display.knowledge_map(found, as_json)


@planner.command()
@with_model
@with_encoder
def teach(
    index: IndexChoice,
    model: ChatModel | None,
    output: Annotated[Path, typer.Option(metavar="FILE", help="Add the trajectories to this.")],
    questions: _Lessons = None,
    count: Annotated[int, typer.Option(metavar="N", help="The most questions to try.")] = 200,
    k: _PerSearch = 5,
    searches: Searches = SEARCHES,
    seed: _Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Have a model, or the rules, plan against the index, and keep the plans that end rightly."""
    with index.open() as opened:
        report = opened.teach_planner(
            output, questions, model=model, count=count, k=k, searches=searches, seed=seed
        )
    if as_json:
        printing.json_line(asdict(report))
    else:
        plan_display.teaching(report)
    if not report.kept:
        raise InputError("No plan ended in a right answer. Try more questions, or another teacher.")


@planner.command()
@with_model
def train(
    model: ChatModel | None,
    trajectories: Annotated[Path, typer.Argument(metavar="FILE", help="A file of trajectories.")],
    output: _Output,
    steps: _Steps = None,
    batch: _Batch = None,
    learning_rate: _Rate = None,
    lora_rank: _Rank = 0,
    seed: _Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train --model to write the moves in some trajectories, and report held-out loss."""
    training = PlannerTraining(
        steps=steps, batch=batch, learning_rate=learning_rate, lora_rank=lora_rank, seed=seed
    )
    with IndexChoice().open() as opened:
        report = opened.train_planner(trajectories, output, model=_named(model), training=training)
    plan_display.training(report, output, as_json)


@planner.command()
@with_model
@with_encoder
def reinforce(
    index: IndexChoice,
    model: ChatModel | None,
    output: _Output,
    questions: _Lessons = None,
    group: Annotated[int, typer.Option(metavar="N", help="Trajectories for each question.")] = 8,
    k: _PerSearch = 5,
    searches: Searches = SEARCHES,
    steps: _Steps = None,
    batch: _Batch = None,
    learning_rate: _Rate = None,
    lora_rank: _Rank = 0,
    seed: _Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train --model further by GRPO, on its own plans against the index."""
    training = PlannerTraining(
        steps=steps, batch=batch, learning_rate=learning_rate, lora_rank=lora_rank, seed=seed
    )
    with index.open() as opened:
        report = opened.reinforce_planner(
            output,
            questions,
            model=_named(model),
            training=training,
            group=group,
            k=k,
            searches=searches,
        )
    plan_display.training(report, output, as_json)


def _named(model: ChatModel | None) -> ChatModel:
    if not model:
        raise UsageError("Name the model to start from with --model: a hub id or a folder.")
    return model
