"""The keys that pre-training and fine-tuning share."""

from pathlib import Path
from typing import ClassVar

from pydantic import Field

from gfmrag.workflow.common.keys import Amount, Count, Fixed, Natural, Positive, Section, TextModel

_AS_PUBLISHED = "Only the network of GFM-RAG's checkpoints is provided."


class _Places(Section):
    IGNORED = ("force_rebuild",)

    root: Path
    text_emb_model_cfgs: TextModel


class Datasets(Section):
    IGNORED = ("init_datasets", "feat_dim", "max_datasets_in_memory", "data_loading_workers")

    cfgs: _Places
    train_names: list[str]
    valid_names: list[str] | None


class EntityModel(Section):
    """What is left null is the checkpoint's, or failing one, six layers of 512."""

    FIXED: ClassVar[Fixed] = {
        "message_func": ("distmult", _AS_PUBLISHED),
        "aggregate_func": ("sum", _AS_PUBLISHED),
        "short_cut": (True, _AS_PUBLISHED),
        "layer_norm": (True, _AS_PUBLISHED),
    }

    input_dim: Count | None
    hidden_dims: list[Count] | None = Field(min_length=1, max_length=64)


class _Model(Section):
    entity_model: EntityModel


class _Optimizer(Section):
    target: str = Field(alias="_target_")
    lr: Positive
    weight_decay: Amount | None = None


class Train(Section):
    batch_size: Count
    num_epoch: Natural
    batch_per_epoch: Count | None
    log_interval: Count
    timeout: Positive
    save_best_only: bool
    save_pretrained: bool
    checkpoint: str | None


class Stage2(Section):
    IGNORED = ("preset",)

    seed: Natural
    text_emb_model: TextModel
    datasets: Datasets
    model: _Model
    optimizer: _Optimizer
    train: Train
