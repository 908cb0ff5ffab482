"""Pre-train the foundation network on link prediction."""

from typing import TYPE_CHECKING

import numpy as np

from gfmrag.errors import InputError, UsageError
from gfmrag.evaluate.ranks import TAIL_ONLY, check_metrics
from gfmrag.models.extras import require
from gfmrag.workflow.common.datasets import Dataset
from gfmrag.workflow.common.keys import Amount, Count, Section
from gfmrag.workflow.common.launch import Run, launch
from gfmrag.workflow.stage2.keys import Datasets, Stage2, Train

if TYPE_CHECKING:
    from gfmrag.workflow.stage2.run import LoadedData, Tasks


class _Datasets(Datasets):
    test_names: list[str]


class _Task(Section):
    num_negative: Count
    strict_negative: bool
    adversarial_temperature: Amount
    metric: list[str]


class _Train(Train):
    fast_test: Count | None


class Keys(Stage2):
    datasets: _Datasets
    task: _Task
    train: _Train

    @property
    def valid_names(self) -> list[str]:
        names = self.datasets
        return names.train_names if names.valid_names is None else names.valid_names


def pretrain(keys: Keys, run: Run) -> None:
    require("torch")
    from gfmrag.workflow.stage2.run import run_stage2
    from gfmrag.workflow.stage2.training_data import check_dataset

    check_metrics([name.removesuffix(TAIL_ONLY) for name in keys.task.metric])
    root, tested = keys.datasets.cfgs.root, keys.datasets.test_names
    if keys.train.num_epoch and not keys.datasets.train_names:
        raise UsageError("datasets.train_names is empty. Name a dataset.")
    roles = {"train": keys.datasets.train_names, "valid": keys.valid_names, "test": tested}
    for role, names in roles.items():
        for name in names:
            check_dataset(Dataset(root, name), f"datasets.{role}_names")
    for path in (Dataset(root, name).folder / "test.txt" for name in tested):
        if not path.exists():
            raise InputError(f"{path} is missing. Each of datasets.test_names needs one.")
    splits: dict[str, list[str]] = {name: [] for names in roles.values() for name in names}
    run_stage2(keys, run, splits, lambda loaded: _tasks(keys, loaded), reads_questions=False)


def _tasks(keys: Keys, loaded: "LoadedData") -> "Tasks":
    from gfmrag.train.foundation.link_prediction import LinkSettings, LinkTask
    from gfmrag.workflow.stage2.run import Tasks

    given = keys.task
    settings = LinkSettings(
        given.num_negative, given.strict_negative, given.adversarial_temperature, given.metric
    )

    def task(name: str, split: str) -> LinkTask:
        data, on_device = loaded[name]
        own = data.graph.triples
        if split == "test" and split not in data.held_out:
            raise InputError(f"{name}/test.txt has no relation of its train.txt. Give its own.")
        examples = data.held_out.get(split, np.arange(len(own)))
        if split == "valid":
            examples = np.random.default_rng(keys.seed).permutation(examples)[
                : keys.train.fast_test
            ]
        truth = own if split == "train" else np.concatenate([own, *data.held_out.values()])
        return LinkTask(name, on_device, examples, truth, settings)

    return Tasks(
        [task(name, "train") for name in keys.datasets.train_names],
        [task(name, "valid") for name in keys.valid_names],
        [task(name, "test") for name in keys.datasets.test_names],
    )


if __name__ == "__main__":
    launch("stage2_kg_pretrain", Keys, pretrain)
