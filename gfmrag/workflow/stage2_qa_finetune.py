"""Fine-tune the foundation network on questions with gold documents."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from gfmrag.errors import InputError, UsageError
from gfmrag.evaluate.ranks import check_metrics
from gfmrag.models.extras import require
from gfmrag.workflow.common.datasets import Dataset
from gfmrag.workflow.common.keys import Amount, DocRanker, Section, named
from gfmrag.workflow.common.launch import Run, launch
from gfmrag.workflow.stage2.keys import Stage2, Train

if TYPE_CHECKING:
    from gfmrag.train.foundation.entity_retrieval import QuestionSettings
    from gfmrag.workflow.stage2.run import LoadedData, Tasks

_HELD_OUT_EVERY = 10


class _Function(Section):
    target: str = Field(alias="_target_")
    adversarial_temperature: Amount = 0


class _Use(Section):
    weight: Amount
    is_doc_loss: bool = False


class _Loss(Section):
    IGNORED = ("name",)

    loss: _Function
    cfg: _Use


class _Task(Section):
    IGNORED = ("strict_negative",)

    losses: list[_Loss] = Field(min_length=1)
    metric: list[str]


class _Train(Train):
    IGNORED = ("fast_test",)

    do_eval: bool
    init_entities_weight: bool


class Keys(Stage2):
    doc_ranker: DocRanker
    task: _Task
    train: _Train


def finetune(keys: Keys, run: Run) -> None:
    """The best epoch is chosen on a tenth of train.json. test.json is measured at the end."""
    require("torch")
    from gfmrag.workflow.stage2.run import run_stage2
    from gfmrag.workflow.stage2.training_data import check_dataset

    settings, names, train = _settings(keys), keys.datasets, keys.train
    training = names.train_names if train.num_epoch else []
    valid = names.train_names if names.valid_names is None else names.valid_names
    valid = valid if train.do_eval or not train.num_epoch else []
    if not (training if train.num_epoch else valid):
        raise UsageError("There is nothing to do. Name a dataset in datasets.train_names.")
    for role, named_for in (("train", training), ("valid", valid)):
        for name in named_for:
            check_dataset(Dataset(names.cfgs.root, name), f"datasets.{role}_names")

    def file(name: str, split: str) -> Path:
        return Dataset(names.cfgs.root, name).question_file(split)

    tested = [name for name in valid if file(name, "test").exists()]
    valid = [n for n in valid if n not in tested or (training and file(n, "train").exists())]
    valid = valid or (training if tested else [])
    splits: dict[str, list[str]] = {}
    for name in dict.fromkeys([*training, *valid]):
        if not (path := file(name, "train")).exists():
            raise InputError(f'{path} is missing. Put questions with "supporting_facts" in it.')
        splits[name] = ["train"]
    for name in tested:
        splits.setdefault(name, []).append("test")
    tasks = partial(_tasks, training, valid, tested, settings)
    run_stage2(keys, run, splits, tasks, reads_questions=True)


def _settings(keys: Keys) -> "QuestionSettings":
    from gfmrag.train.foundation.entity_retrieval import Loss, QuestionSettings
    from gfmrag.train.foundation.losses import list_loss, weighted_bce

    check_metrics(keys.task.metric)
    losses = []
    for each in keys.task.losses:
        bce = partial(weighted_bce, temperature=each.loss.adversarial_temperature)
        function = named(each.loss.target, {"BCELoss": bce, "ListCELoss": list_loss})
        losses.append(Loss(function, each.cfg.weight, each.cfg.is_doc_loss))
    ranker = keys.doc_ranker
    return QuestionSettings(
        losses, keys.task.metric, ranker.name, ranker.top_k, keys.train.init_entities_weight
    )


def _tasks(
    training: list[str],
    valid: list[str],
    tested: list[str],
    settings: "QuestionSettings",
    loaded: "LoadedData",
) -> "Tasks":
    from gfmrag.train.foundation.entity_retrieval import QuestionTask
    from gfmrag.workflow.stage2.run import Tasks

    test_texts = {q.text for name in tested for q in loaded[name][0].questions["test"][0]}

    def task(name: str, role: str) -> QuestionTask:
        data, on_device = loaded[name]
        questions, vectors = data.questions["test" if role == "test" else "train"]
        chosen = list(range(len(questions)))
        if role != "test" and name in valid:
            others = [at for at in chosen if questions[at].text not in test_texts]
            held_out = others[::_HELD_OUT_EVERY]
            chosen = held_out if role == "validate" else sorted(set(chosen) - set(held_out))
        if not chosen:
            raise InputError(
                f"{name} has no question to {role} on. Each must "
                'name an entity of the graph, and have a text document in "supporting_facts". One '
                "to validate on must be in train.json, and not in test.json too."
            )
        return QuestionTask(
            name, on_device, [questions[at] for at in chosen], vectors[chosen], settings
        )

    roles = {"train": training, "validate": valid, "test": tested}
    return Tasks(*([task(name, role) for name in names] for role, names in roles.items()))


if __name__ == "__main__":
    launch("stage2_qa_finetune", Keys, finetune)
