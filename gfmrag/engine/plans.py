"""The steps of planned search (MM-R2): the map, a plan, and what a planner learns from."""

from functools import partial
from pathlib import Path

from gfmrag.answer.planner.episode import Episode, plan_with_model
from gfmrag.answer.planner.rules import plan_by_rules
from gfmrag.engine.core import Engine
from gfmrag.errors import InputError, ModelCallError, UsageError
from gfmrag.filters import Filter
from gfmrag.models.calls import Caller
from gfmrag.models.chat import CallError
from gfmrag.models.chat_model import ChatModel
from gfmrag.models.extras import require
from gfmrag.plan_records import Trajectory
from gfmrag.readers.datasets.plans import read_lessons, read_trajectories
from gfmrag.records import Given, user_path
from gfmrag.retrieve.topics.knowledge_map import Outline
from gfmrag.retrieve.topics.router import Router
from gfmrag.retrieve.topics.titles import central_documents, read_titles, title_task, write_titles
from gfmrag.train.planner.teacher import Course

_MOST_SEARCHES = 20


def open_router(engine: Engine, where: Filter | None = None) -> Router:
    with engine.view():  # a missing index is reported as that
        titles = read_titles(engine.folder)
    return Router(partial(engine.searcher, where=where), titles)


def answer_by_plan(episode: Episode, caller: Caller | None) -> None:
    if caller or episode.min_confidence != 0:
        episode.decline_unknown_names(has_model=bool(caller))
    if caller:
        plan_with_model(episode, caller)
    else:
        plan_by_rules(episode)


def finished_plans(path: Path) -> list[Trajectory]:
    whole = dict.fromkeys(
        each for each in read_trajectories(path) if each.turns and not each.fallback
    )
    if len({(each.question, each.image) for each in whole}) < 2:
        raise InputError(
            f"{path} has finished plans for fewer than two questions. Write some with: "
            "gfmrag planner teach"
        )
    return list(whole)


def plan_course(
    engine: Engine, questions: Given | None, count: int, seed: int, k: int, searches: int
) -> Course:
    check_limits(k, searches)
    if count < 1:
        raise UsageError(f"The count of questions is {count}, and must be at least 1.")
    given = None if questions is None else read_lessons(user_path(questions))
    return Course.of(given, count, seed, open_router(engine), k, searches)


def title_units(engine: Engine, caller: Caller) -> None:
    folder = engine.folder
    with engine.view() as view:  # let go again, so no one waits on the calls
        outline = Outline.of(view, read_titles(folder))
        central = [central_documents(view, outline.units, n) for n in range(len(outline.units))]
    name, titles = caller.model.name or caller.model.label, dict(outline.standing)
    tasks = [
        (n, title_task(central[n], unit.size, name))
        for n, unit in enumerate(outline.labels)
        if unit.titled_by != name
    ]
    failures = []
    for done, (n, title) in enumerate(caller.many(tasks), 1):
        if isinstance(title, CallError):
            failures.append(title)
        else:
            titles[n] = title
        engine.progress("Titling units", done, len(tasks))
    if len(failures) < len(tasks):
        with engine.view() as view:  # a removal waits for this, and then goes over the file
            write_titles(folder, [titles[n] for n in sorted(titles)], view.tables)
    if failures:
        raise ModelCallError(
            f"The model gave no title for {len(failures)} of {len(tasks)} units "
            f"({failures[0]}). Any others are kept: run the command again to finish, or "
            "without the model to see the map."
        )


def check_limits(k: int, searches: int) -> None:
    if k < 1 or not 1 <= searches <= _MOST_SEARCHES:
        raise UsageError(f"A plan needs a k of at least 1, and 1 to {_MOST_SEARCHES} searches.")


def check_trainable(model: ChatModel) -> None:
    if model.base_url or model.backend not in (None, "transformers"):
        raise UsageError("Training loads the weights itself. Give only a hub id or a folder.")
    for module in ("trl", "peft", "torch"):
        require(module, "planning")
