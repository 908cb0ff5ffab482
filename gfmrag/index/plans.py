"""The methods of `Index` for MM-R2: the KnowledgeMap, planned answers, and training a planner."""

import os
from functools import partial

from gfmrag.answer.plan import Episode, plan_with_model
from gfmrag.answer.plan_rules import plan_by_rules
from gfmrag.answer.reader.answering import check_confidence
from gfmrag.errors import InputError, ModelCallError, UsageError
from gfmrag.filters import Filter
from gfmrag.index.base import Base, Given, user_path
from gfmrag.models.calls import Caller
from gfmrag.models.chat import CallError, Picture
from gfmrag.models.chat_model import ChatModel
from gfmrag.models.extras import require
from gfmrag.plan_records import (
    SEARCHES,
    KnowledgeMap,
    PlannedAnswer,
    PlannerTraining,
    ReinforcedRun,
    SupervisedRun,
    Teaching,
)
from gfmrag.readers.plans import append_trajectories, read_lessons, read_trajectories
from gfmrag.retrieve.knowledge_map import Outline
from gfmrag.retrieve.routing import Router
from gfmrag.retrieve.searcher import check_request
from gfmrag.retrieve.unit_titles import central_documents, read_titles, title_task, write_titles
from gfmrag.train.planner_teacher import Course, teach

_MOST_SEARCHES = 20


class Plans(Base):
    def map(self, *, model: ChatModel | None = None) -> KnowledgeMap:
        """Return the units into which the documents fall, largest first.

        Args:
            model: titles the units that it has not titled yet. The index keeps those titles.
        """
        if caller := self._engine.caller(model):
            self._title_units(caller)
        with self._engine.view() as view:
            return Outline.of(view, read_titles(self._engine.folder)).with_members(view)

    def ask_planned(
        self,
        question: str,
        k: int = 5,
        *,
        model: ChatModel | None = None,
        image: Given | None = None,
        searches: int = SEARCHES,
        trajectory: Given | None = None,
        where: Filter | None = None,
        min_confidence: float | None = None,
    ) -> PlannedAnswer:
        """Have `model` plan its searches and answer, or with none, plan by rules and quote.

        Args:
            k, searches: how many documents each search adds, and the most searches.
            trajectory: a file of JSON Lines, to which the trajectory is added.
            where: only these documents are mapped and searched.
        """
        check_request(question, k)
        _check_limits(k, searches)
        check_confidence(min_confidence, model)
        if image is not None and not model:
            raise UsageError("The rules cannot read a picture. Name a model that can.")
        path = None if image is None else os.path.realpath(user_path(image))
        picture = Picture.load(path, model.picture_side) if path and model else None
        episode = Episode(question, self._router(where), k, searches, picture)
        if trajectory is not None:
            append_trajectories(user_path(trajectory))
        episode.min_confidence = min_confidence
        if model or min_confidence != 0:
            episode.decline_unknown_names(has_model=bool(model))
        if caller := self._engine.caller(model):
            plan_with_model(episode, caller)
        else:
            plan_by_rules(episode)
        answer = episode.result(model, path)
        if trajectory is not None:
            append_trajectories(user_path(trajectory), answer.trajectory)
        return answer

    def teach_planner(
        self,
        output: Given,
        questions: Given | None = None,
        *,
        model: ChatModel | None = None,
        count: int = 200,
        k: int = 5,
        searches: int = SEARCHES,
        seed: int = 0,
    ) -> Teaching:
        """Have `model`, or the rules, plan for `count` questions, given or generated.

        The trajectories that end in a right answer are added to the file `output`.
        """
        course = self._course(questions, count, seed, k, searches)
        keep = partial(append_trajectories, user_path(output))
        keep()
        return teach(course, self._engine.caller(model), keep, self._engine.progress)

    def train_planner(
        self,
        trajectories: Given,
        output: Given,
        *,
        model: ChatModel,
        training: PlannerTraining | None = None,
    ) -> SupervisedRun:
        """Train `model` to write the moves in a file of trajectories, into the folder `output`."""
        _check_trainable(model)
        given = read_trajectories(user_path(trajectories))
        whole = list(dict.fromkeys(each for each in given if each.turns and not each.fallback))
        if len({(each.question, each.image) for each in whole}) < 2:
            raise InputError(
                f"{trajectories} has finished plans for fewer than two questions. Write some with: "
                "gfmrag planner teach"
            )
        from gfmrag.train.planner_run import training_run
        from gfmrag.train.planner_supervised import supervise

        settings = training or PlannerTraining()
        with training_run(model, user_path(output), settings, self._engine.progress) as run:
            return supervise(run, whole)

    def reinforce_planner(
        self,
        output: Given,
        questions: Given | None = None,
        *,
        model: ChatModel,
        training: PlannerTraining | None = None,
        group: int = 8,
        k: int = 5,
        searches: int = SEARCHES,
    ) -> ReinforcedRun:
        """Train `model` by GRPO, on `group` trajectories a question, into the folder `output`."""
        if group < 2:
            raise UsageError("GRPO compares the trajectories of a group. Give it at least 2.")
        _check_trainable(model)
        from gfmrag.train.planner_grpo import BATCH, STEPS, reinforce
        from gfmrag.train.planner_run import training_run

        settings = training or PlannerTraining()
        count = (settings.steps or STEPS) * (settings.batch or BATCH)
        course = self._course(questions, count, settings.seed, k, searches)
        with training_run(model, user_path(output), settings, self._engine.progress) as run:
            return reinforce(run, course, group)

    def _router(self, where: Filter | None = None) -> Router:
        with self._engine.view():  # a missing index is reported as that
            titles = read_titles(self._engine.folder)
        return Router(partial(self._engine.searcher, where=where), titles)

    def _course(
        self, questions: Given | None, count: int, seed: int, k: int, searches: int
    ) -> Course:
        _check_limits(k, searches)
        if count < 1:
            raise UsageError(f"The count of questions is {count}, and must be at least 1.")
        given = None if questions is None else read_lessons(user_path(questions))
        return Course.of(given, count, seed, self._router(), k, searches)

    def _title_units(self, caller: Caller) -> None:
        folder = self._engine.folder
        with self._engine.view() as view:  # let go again, so no one waits on the calls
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
            self._engine.progress("Titling units", done, len(tasks))
        if len(failures) < len(tasks):
            write_titles(folder, [titles[n] for n in sorted(titles)])
        if failures:
            raise ModelCallError(
                f"The model gave no title for {len(failures)} of {len(tasks)} units "
                f"({failures[0]}). Any others are kept: run the command again to finish, or "
                "without the model to see the map."
            )


def _check_limits(k: int, searches: int) -> None:
    if k < 1 or not 1 <= searches <= _MOST_SEARCHES:
        raise UsageError(f"A plan needs a k of at least 1, and 1 to {_MOST_SEARCHES} searches.")


def _check_trainable(model: ChatModel) -> None:
    if model.base_url or model.backend not in (None, "transformers"):
        raise UsageError("Training loads the weights itself. Give only a hub id or a folder.")
    for module in ("trl", "peft", "torch"):
        require(module, "planning")
