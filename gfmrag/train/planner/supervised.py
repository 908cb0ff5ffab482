"""Supervised training of a planner, with the loss on its own tokens alone."""

from collections.abc import Sequence
from math import ceil
from random import Random
from typing import Any

import torch
from datasets import Dataset
from trl import SFTConfig, SFTTrainer

from gfmrag.models.chat import Picture
from gfmrag.plan_records import SupervisedRun, Trajectory
from gfmrag.train.planner.policy import Policy, Tail
from gfmrag.train.planner.run import Run

_RATE, _BATCH = 1e-5, 8
_HELD_OUT, _MOST_HELD_OUT = 0.1, 100
_IGNORED = -100


def supervise(run: Run, trajectories: Sequence[Trajectory]) -> SupervisedRun:
    """Hold out a tenth of the questions. By default, pass once over the rest."""
    settings, asked = run.settings, [(each.question, each.image) for each in trajectories]
    questions = list(dict.fromkeys(asked))
    count = min(ceil(_HELD_OUT * len(questions)), _MOST_HELD_OUT)
    held = set(Random(settings.seed).sample(questions, count))
    held_out = [n for n, question in enumerate(asked) if question in held]
    taught = [n for n, question in enumerate(asked) if question not in held]
    for image in {each.image for each in trajectories if each.image}:  # so as to fail early
        run.policy.opening("?", Picture.load(image, run.picture_side))

    def collate(rows: list[dict[str, int]]) -> dict[str, Any]:
        (row,) = rows
        return labelled(run.policy, trajectories[row["number"]], run.picture_side)

    batch = settings.batch or _BATCH
    config = SFTConfig(
        **run.arguments(settings.steps or ceil(len(taught) / batch), _RATE, batch),
        per_device_eval_batch_size=1,
        max_length=None,
        dataset_kwargs={"skip_prepare_dataset": True},
    )
    trainer = run.quiet(
        SFTTrainer(
            **run.parts(),
            args=config,
            data_collator=collate,
            train_dataset=Dataset.from_dict({"number": taught}),
            eval_dataset=Dataset.from_dict({"number": held_out}),
        )
    )
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    losses = tuple(entry["loss"] for entry in trainer.state.log_history if "loss" in entry)
    after = trainer.evaluate()["eval_loss"]
    report = SupervisedRun(len(taught), len(held_out), before, after, losses)
    run.save(trainer, report)
    return report


def labelled(policy: Policy, trajectory: Trajectory, picture_side: int) -> dict[str, Any]:
    """Return a batch of one whole dialogue. Only what the planner wrote has labels."""
    first, *later = trajectory.turns
    picture = Picture.load(trajectory.image, picture_side) if trajectory.image else None
    tail = Tail()
    tail.add(policy.reply(first.written), own=True)
    for turn in later:
        tail.add(policy.bridge(turn.shown), own=False)
        tail.add(policy.reply(turn.written), own=True)
    inputs = policy.batch(policy.opening(first.shown, picture), [tail])
    ids = inputs["input_ids"]
    own = torch.tensor([0] * (ids.shape[1] - len(tail.own)) + tail.own, dtype=torch.bool)
    return inputs | {"labels": ids.masked_fill(~own, _IGNORED)}
