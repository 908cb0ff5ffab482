"""What pre-training and fine-tuning share: the network, the ranks, and the run itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from gfmrag.errors import UsageError
from gfmrag.gnn.foundation.checkpoint import (
    PRETRAINED,
    Loaded,
    describe,
    load_checkpoint,
    save_checkpoint,
)
from gfmrag.gnn.foundation.network import FoundationNetwork, Shape
from gfmrag.models.embedder import Embedder, EmbedderSettings
from gfmrag.retrieve.foundation.scorer import check_vector_size
from gfmrag.train.foundation.distributed import join_team, local_device
from gfmrag.train.foundation.loop import Schedule, Trainer
from gfmrag.train.foundation.task import DeviceGraph, Task
from gfmrag.workflow.common.datasets import Dataset
from gfmrag.workflow.common.keys import named
from gfmrag.workflow.common.launch import Run
from gfmrag.workflow.stage2.keys import EntityModel, Stage2
from gfmrag.workflow.stage2.training_data import TrainingData, load_training_data

_OPTIMIZERS = {"AdamW": torch.optim.AdamW, "Adam": torch.optim.Adam, "SGD": torch.optim.SGD}

_RECIPE: dict[str, Any] = {
    "optimizer": True,
    "task": {"num_negative", "strict_negative", "adversarial_temperature", "losses"},
    "train": {"init_entities_weight"},
}

LoadedData = Mapping[str, tuple[TrainingData, DeviceGraph]]


@dataclass(frozen=True, slots=True)
class Tasks:
    """`test` is measured once, at the end, and has no say in which epoch is best."""

    training: Sequence[Task]
    validation: Sequence[Task]
    test: Sequence[Task] = field(default=())


def run_stage2(
    keys: Stage2,
    run: Run,
    splits: Mapping[str, Sequence[str]],
    make_tasks: Callable[[LoadedData], Tasks],
    reads_questions: bool,
) -> None:
    """Load each dataset with its `splits` of questions, and train on the tasks made of them."""
    train, device = keys.train, local_device()
    make_optimizer = named(keys.optimizer.target, _OPTIMIZERS)
    start = load_checkpoint(train.checkpoint) if train.checkpoint else None
    chosen = keys.datasets.cfgs.text_emb_model_cfgs.settings()
    embedder = Embedder(chosen or (start and start.embedder) or EmbedderSettings())
    if start:
        check_vector_size(embedder, start.network.shape.vector_size, str(train.checkpoint))
    torch.manual_seed(keys.seed)
    shape = _shape(keys.model.entity_model, start, embedder.size)
    network = FoundationNetwork(replace(shape, reads_questions=reads_questions))
    if start:  # the question layer is all that the two kinds of network do not share
        network.load_state_dict(start.network.state_dict(), strict=False)
    network.to(device)

    loaded = {}
    for name, wanted in splits.items():
        dataset = Dataset(keys.datasets.cfgs.root, name)
        data = load_training_data(dataset, wanted, embedder, run.progress)
        loaded[name] = data, DeviceGraph.of(data.graph, data.relation_vectors, device)
    tasks, text_model = make_tasks(loaded), embedder.settings
    del embedder  # it may be large, and on the GPU

    options = keys.optimizer.model_dump(exclude={"target"}, exclude_none=True)
    schedule = Schedule(
        train.num_epoch,
        train.batch_size,
        train.batch_per_epoch,
        train.log_interval,
        not train.save_best_only,
        keys.seed,
    )
    with join_team(device, train.timeout) as team:
        trainer = Trainer(
            network,
            make_optimizer(network.parameters(), **options),
            tasks.training,
            tasks.validation,
            schedule,
            team,
            run.folder,
            describe(network.shape, text_model),
            keys.model_dump_json(include=_RECIPE),
            start.digest if start else "",
            run.progress,
        )
        given = Path(train.checkpoint or "").expanduser()
        trainer.resume(given if given.is_file() else None)
        trainer.train()
        if train.save_pretrained and team.leads:
            save_checkpoint(network, text_model, run.folder / PRETRAINED)
        trainer.evaluate(tasks.validation, "best")
        trainer.evaluate(tasks.test, "test")


def _shape(keys: EntityModel, start: Loaded | None, vector_size: int) -> Shape:
    base = start.network.shape if start else Shape(vector_size)
    widths = {*(keys.hidden_dims or ()), *filter(None, [keys.input_dim])}
    if len(widths) > 1:
        raise UsageError("model.entity_model.input_dim and all its hidden_dims must be equal.")
    layers = len(keys.hidden_dims) if keys.hidden_dims else base.layers
    shape = replace(base, width=widths.pop() if widths else base.width, layers=layers)
    if start and shape != base:
        raise UsageError(
            f"train.checkpoint has {base.layers} layers of width {base.width}, and "
            f"model.entity_model asks for {shape.layers} of {shape.width}. Leave out its sizes."
        )
    return shape
