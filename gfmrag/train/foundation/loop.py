"""Train the foundation network on several datasets and ranks, so that a killed run can go on.

Every rank works out the same joint batches from the seed, and takes its share of each. The weights
therefore depend on the joint batch size, and not on how many ranks there are or on any restart.
"""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gfmrag.errors import GfmragError, InputError, UsageError
from gfmrag.gnn.foundation.checkpoint import read_bytes, save_tensors, unpack, weights_of
from gfmrag.gnn.foundation.network import FoundationNetwork
from gfmrag.graph.ragged import Array
from gfmrag.records import Progress
from gfmrag.train.foundation.distributed import Team
from gfmrag.train.foundation.task import Task

BEST, LAST, METRICS = "model_best.pth", "model_last.pth", "metrics.jsonl"

_LOG = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Schedule:
    """`batch_size` is for each rank. Every `log_interval` steps are logged and saved."""

    epochs: int
    batch_size: int
    batches_per_epoch: int | None = None
    log_interval: int = 100
    keep_epochs: bool = False
    seed: int = 1024


@dataclass(slots=True)
class _State:
    """`epoch` epochs are finished, and `batches` of the next.

    `run` says what is being trained, and `start` from which weights.
    """

    run: str
    start: str
    epoch: int = 0
    batches: int = 0
    step: int = 0
    best_score: float = -np.inf
    best_model: dict[str, Tensor] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)


@dataclass(slots=True)
class Trainer:
    """Writes to `folder`. `config` is the network's config.json, which each .pth file carries.

    `recipe` holds the settings of the tasks and the optimiser, and `start` identifies the first
    weights. A run is resumed only with the same.
    """

    network: FoundationNetwork
    optimizer: torch.optim.Optimizer
    training: Sequence[Task]
    validation: Sequence[Task]
    schedule: Schedule
    team: Team
    folder: Path
    config: str
    recipe: str
    start: str
    progress: Progress
    _state: _State = field(init=False)

    def __post_init__(self) -> None:
        schedule = self.schedule
        sizes = [
            [(task.name, task.size) for task in each] for each in (self.training, self.validation)
        ]
        joint = schedule.batch_size * self.team.size
        run = [self.config, self.recipe, sizes, joint, schedule.batches_per_epoch, schedule.seed]
        self._state = _State(json.dumps(run), self.start)

    def resume(self, given: Path | None) -> None:
        """Go on from this folder's last state if it has one, or else from a given .pth file."""
        own = self.folder / LAST
        is_own = bool(self.team.from_leader(b"1" * own.exists()))
        path = own if is_own else given
        data = self.team.from_leader(read_bytes(path) if path and self.team.leads else b"")
        saved = unpack(data, str(path)) if data else {}
        state = saved.get("state") if isinstance(saved.get("state"), dict) else None
        same_run = state is not None and state.get("run") == self._state.run
        same_start = state and (state.get("start") == self.start or (given and given.name == LAST))
        if is_own and not (same_run and same_start):
            raise UsageError(
                f"{self.folder} holds a run with other data, settings or first weights. Give the "
                "same ones to resume it, or another folder to start anew."
            )
        # Pre-training has no question layer, so fine-tuning takes only its weights.
        same_network = saved.get("model", {}).keys() == self.network.state_dict().keys()
        same_optimizer = saved.get("optimizer_name", "AdamW") == type(self.optimizer).__name__
        if "optimizer" in saved and same_network and same_optimizer:
            self._restore(saved, same_run, path)
        if self.team.leads:
            lines = (json.dumps(row) + "\n" for row in self._state.history)
            (self.folder / METRICS).write_text("".join(lines))

    def _restore(self, saved: dict[str, Any], same_run: bool, path: Path | None) -> None:
        """Take the weights, the optimiser's moments and the epoch; of the same run, all."""
        settings = [dict(group) for group in self.optimizer.param_groups]
        try:
            self.network.load_state_dict(saved["model"])
            self.optimizer.load_state_dict(saved["optimizer"])
            self._state.epoch = int(saved.get("epoch", 0))
            if same_run:
                self._state = _State(**saved["state"] | {"start": self.start})
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"Cannot resume from {path}: {error}. To take only its weights, give the run's "
                "pretrained folder."
            ) from error
        for group, own in zip(self.optimizer.param_groups, settings, strict=True):
            group.update(own)
        state = self._state
        if not same_run and 0 < self.schedule.epochs <= state.epoch:
            raise UsageError(
                f"{path} has done {state.epoch} epochs, which leaves none to train. Ask for more, "
                "or give the run's pretrained folder to count from 0."
            )
        _LOG.info("Resuming after %d epochs and %d batches.", state.epoch, state.batches)
        if state.best_model and self.team.leads and not (self.folder / BEST).exists():
            save_tensors({"model": state.best_model, "config": self.config}, self.folder / BEST)

    def train(self) -> None:
        """Run the epochs that are left, and leave the network with the best one's weights."""
        state, shared = self._state, self.team.synchronised(self.network)
        while state.epoch < self.schedule.epochs:
            plan, losses = self._plan(), []
            label = f"Epoch {state.epoch + 1} of {self.schedule.epochs}"
            for task, batch in plan[state.batches :]:
                losses.append(self._step(shared, task, batch))
                state.batches += 1
                state.step += 1
                self.progress(label, state.batches, len(plan))
                if state.step % self.schedule.log_interval == 0 or state.batches == len(plan):
                    self._log_loss(torch.stack(losses).mean().item())
                    self._save(LAST)
                    losses.clear()
            state.epoch, state.batches = state.epoch + 1, 0
            score = fmean(self.evaluate(self.validation, "valid") or [state.epoch])
            if score > state.best_score:
                state.best_score, state.best_model = score, weights_of(self.network)
                self._save(BEST)
            if self.schedule.keep_epochs:
                self._save(f"model_epoch_{state.epoch}.pth")
            self._save(LAST)
        if state.best_model:
            self.network.load_state_dict(state.best_model)

    def evaluate(self, tasks: Sequence[Task], split: str) -> list[float]:
        """Log each task's metrics, and return its criterion."""
        scores = []
        for done, task in enumerate(tasks):
            self.progress("Evaluating", done, len(tasks))
            metrics = task.evaluate(self.network, self.team, self.schedule.batch_size)
            self.progress("Evaluating", done + 1, len(tasks))
            self._record({"split": split, "dataset": task.name, **metrics})
            scores.append(metrics[task.criterion])
        return scores

    def _plan(self) -> list[tuple[Task, Array]]:
        """Return the epoch's joint batches: the datasets in shuffled order, each shuffled."""
        random = np.random.default_rng([self.schedule.seed, self._state.epoch])
        size, plan = self.schedule.batch_size * self.team.size, []
        for task in (self.training[at] for at in random.permutation(len(self.training))):
            order = random.permutation(task.size)
            starts = range(0, task.size, size)[: self.schedule.batches_per_epoch]
            plan += [(task, order[start : start + size]) for start in starts]
        return plan

    def _step(self, network: torch.nn.Module, task: Task, batch: Array) -> Tensor:
        own = self.team.share(len(batch))
        # A rank with no share must still join the exchange of gradients, so it adds zeros.
        weight = (own.stop > own.start) * self.team.size / len(batch)
        seed = self.schedule.seed, self._state.epoch
        loss: Tensor = task.losses(network, batch, own if weight else slice(1), seed).sum() * weight
        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        self.optimizer.step()
        return loss.detach()

    def _log_loss(self, own: float) -> None:
        loss = float(self.team.total(np.array([own]))[0]) / self.team.size
        if not np.isfinite(loss):
            raise GfmragError(f"The loss is {loss} at step {self._state.step}. Lower optimizer.lr.")
        self._record({"split": "train", "loss": loss})

    def _record(self, values: dict[str, Any]) -> None:
        state = self._state
        row = {"epoch": state.epoch + (state.batches > 0), "step": state.step, **values}
        state.history.append(row)
        if self.team.leads:
            shown = (f"{k}: {round(v, 4) if isinstance(v, float) else v}" for k, v in row.items())
            _LOG.info(", ".join(shown))
            with (self.folder / METRICS).open("a") as file:
                file.write(json.dumps(row) + "\n")

    def _save(self, name: str) -> None:
        if self.team.leads:
            contents = {
                "epoch": self._state.epoch,
                "model": weights_of(self.network),
                "optimizer": self.optimizer.state_dict(),
                "optimizer_name": type(self.optimizer).__name__,
                "config": self.config,
            }
            whole = {"state": asdict(self._state)} if name == LAST else {}
            save_tensors(contents | whole, self.folder / name)
