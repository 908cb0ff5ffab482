"""Start a stage: compose its Hydra configuration, check it, and report errors plainly."""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from gfmrag.errors import GfmragError, UsageError
from gfmrag.records import Progress, no_progress
from gfmrag.terminal import progress_bars, reporting_errors
from gfmrag.workflow.common.keys import CONFIGS, Section, parse

S = TypeVar("S", bound=Section)

_LOG = logging.getLogger(__name__)
_FOLLOWER = ["hydra.run.dir=.", "hydra.output_subdir=null", "hydra/job_logging=none"]


@dataclass(frozen=True, slots=True)
class Run:
    """`folder` is the run's output folder, which only the first rank, which `leads`, has."""

    folder: Path
    leads: bool
    progress: Progress


def launch(name: str, keys: type[S], stage: Callable[[S, Run], None]) -> None:
    """Run a stage with the overrides of the command line."""
    leads = os.environ.get("RANK", "0") == "0"
    # These keys are in no file, so Hydra must be told to add them.
    ignored = [at + key for at, part in keys.sections() for key in part.IGNORED if key != "preset"]
    fixed = [at + key for at, part in keys.sections() for key in ("_target_", *part.FIXED)]
    unlisted = {*ignored, *fixed}
    sys.argv[1:] = ["++" * (a.partition("=")[0] in unlisted) + a for a in sys.argv[1:]]
    if not leads:  # each rank would otherwise make a folder of its own, by its own clock
        overrides = [at for at, given in enumerate(sys.argv) if re.match(r"[^-].*=", given)]
        end = overrides[-1] + 1 if overrides else len(sys.argv)
        sys.argv[end:end] = _FOLLOWER

    def task(config: DictConfig) -> None:
        for noisy in ("httpx", "httpx2", "sentence_transformers", "absl"):
            logging.getLogger(noisy).setLevel(logging.WARNING)
        if leads and (given := _set_keys(config, ignored)):
            _LOG.warning("These keys have no effect here: %s.", ", ".join(given))
        folder = Path(HydraConfig.get().runtime.output_dir)
        stage(parse(keys, config), Run(folder, leads, progress_bars if leads else no_progress))

    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra raises its errors and does not print them
    with reporting_errors():
        try:
            hydra.main(str(CONFIGS), name, version_base="1.3")(task)()
        except (HydraException, OmegaConfBaseException) as error:
            raise UsageError(_explained(str(error), name)) from error
        except KeyboardInterrupt:
            raise GfmragError("Interrupted. To go on, give the same hydra.run.dir.") from None


def _set_keys(config: DictConfig, keys: list[str]) -> list[str]:
    """A section that another refers to has two names. Its keys are given by the shorter."""
    found: dict[tuple[int, str], str] = {}
    for key in sorted(keys, key=len):
        if OmegaConf.select(config, key, throw_on_resolution_failure=False) is not None:
            section, _, name = key.rpartition(".")
            found.setdefault((id(OmegaConf.select(config, section)), name), key)
    return list(found.values())


def _explained(message: str, name: str) -> str:
    if not (mistyped := re.match(r"Could not override '(.*?)'", message)):
        said = " ".join(message.partition("Config search path")[0].split()).rstrip(".")
        return f"{said}. --help lists the keys."
    with hydra.initialize_config_dir(str(CONFIGS), version_base="1.3"):
        known = list(_dotted(OmegaConf.to_container(hydra.compose(name))))
    near = get_close_matches(mistyped[1], known, 1)
    hint = f"Did you mean {near[0]}?" if near else "--help lists the keys."
    return f"There is no key {mistyped[1]}. {hint}"


def _dotted(tree: Any, prefix: str = "") -> Iterator[str]:
    for key, value in tree.items() if isinstance(tree, dict) else ():
        yield f"{prefix}{key}"
        yield from _dotted(value, f"{prefix}{key}.")
