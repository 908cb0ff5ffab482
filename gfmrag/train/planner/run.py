"""What both stages of a planner's training share: TRL's settings, and the folder that results."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import torch
from peft import LoraConfig
from transformers import PrinterCallback, TrainerCallback, set_seed

from gfmrag.errors import InputError, ModelUnavailableError
from gfmrag.models.chat_model import TRAINING_LOG, ChatModel
from gfmrag.plan_records import PlannerTraining, ReinforcedRun, SupervisedRun
from gfmrag.records import Progress
from gfmrag.train.planner.policy import Policy


@dataclass(frozen=True, slots=True)
class Run:
    """`folder` is a scratch folder until the run has succeeded."""

    policy: Policy
    picture_side: int
    settings: PlannerTraining
    folder: Path
    progress: Progress

    def arguments(self, steps: int, rate: float, dialogues: int) -> dict[str, Any]:
        """Dialogues are long, so the `dialogues` of a step go through the network one by one."""
        on_cpu = self.policy.model.device.type == "cpu"
        return {
            "output_dir": str(self.folder),
            "max_steps": steps,
            "learning_rate": self.settings.learning_rate or rate,
            "per_device_train_batch_size": 1,
            "gradient_accumulation_steps": dialogues,
            "seed": self.settings.seed,
            "use_cpu": on_cpu,
            "bf16": _has_bfloat16(on_cpu),
            "remove_unused_columns": False,
            "logging_steps": 1,
            "save_strategy": "no",
            "report_to": "none",
            "disable_tqdm": True,
        }

    def parts(self) -> dict[str, Any]:
        rank = self.settings.lora_rank
        adapter = rank and LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        return {
            "model": self.policy.model,
            "processing_class": self.policy.processor,
            "peft_config": adapter or None,
            "callbacks": [_Reporter(self.progress)],
        }

    def quiet(self, trainer: Any) -> Any:
        """Standard output is for results."""
        trainer.remove_callback(PrinterCallback)
        return trainer

    def save(self, trainer: Any, report: SupervisedRun | ReinforcedRun) -> None:
        """An adapter is merged in, so that every back end can load the folder as it is."""
        model = trainer.model.cpu().float()  # half precision would round a small adapter away
        model = model.merge_and_unload() if self.settings.lora_rank else model
        model.config.get_text_config().use_cache = True
        model.save_pretrained(self.folder)
        self.policy.processor.save_pretrained(self.folder)
        log = {"run": self.folder.name, "base": self.policy.name} | asdict(self.settings)
        (self.folder / TRAINING_LOG).write_text(json.dumps(log | {"report": asdict(report)}))


@contextmanager
def training_run(
    base: ChatModel, output: Path, settings: PlannerTraining, progress: Progress
) -> Iterator[Run]:
    """`output` appears only once it is whole, and never in the place of other files."""
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        raise InputError(f"{output} already exists. Name a new folder for the trained model.")
    partial = output.parent / f".{uuid4().hex}"
    try:
        partial.mkdir(parents=True)
        set_seed(settings.seed)
        policy = Policy(base.name or "", base.options)
        if not settings.lora_rank:
            policy.model.float()  # half precision would round such small updates away
        yield Run(policy, base.picture_side, settings, partial, progress)
        partial.replace(output)
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error}. Name another folder.") from error
    except torch.OutOfMemoryError as error:
        raise ModelUnavailableError(
            f"There is not enough memory to train {base.name}. Give --lora-rank 16, or a lower -k."
        ) from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _has_bfloat16(on_cpu: bool) -> bool:
    """It halves the time on a CPU that has instructions for it, and multiplies it on any other."""
    if on_cpu:
        capabilities: Any = getattr(torch.cpu, "get_capabilities", dict)()
        return bool(capabilities.get("avx512_bf16"))
    return torch.cuda.is_available() and torch.cuda.is_bf16_supported()


class _Reporter(TrainerCallback):  # type: ignore[misc]
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._progress("Training", state.global_step, state.max_steps)
