"""Run the work of indexing on a Ray cluster, through Ray Data."""

import logging
import os
import pickle
import socket
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import numpy as np

from gfmrag.build.pipeline import BUILD_VERSION
from gfmrag.errors import GfmragError, UsageError, WorkerError
from gfmrag.graph.ragged import Array
from gfmrag.models.chat import Backend, CallError, Prompt, Reply
from gfmrag.models.chat_model import ChatModel
from gfmrag.models.encoder import OnnxEncoder, TextEncoder
from gfmrag.models.extras import require
from gfmrag.models.other_encoders import SentenceTransformerEncoder, load_encoder
from gfmrag.readers.formats import READERS_VERSION

T = TypeVar("T")
R = TypeVar("R")

_JOBS_PER_CORE, _BLOCKS_PER_CORE = 128, 4
_TEXTS_PER_JOB, _PROMPTS_PER_JOB = 64, 16
_RETRIES = 3
_VERSION = f"{READERS_VERSION}.{BUILD_VERSION}"
_FORWARDED = ("GFMRAG_OCR",)
_REMEDY = (
    "Start a cluster with `ray start --head`, join this machine to it with "
    "`ray start --address HOST:PORT`, and give that address."
)


class RayExecutor:
    """Every node must have this gfmrag, and see the sources and `folder` at the same paths."""

    def __init__(self, address: str, folder: Path) -> None:
        self._ray = require("ray", "ray")
        self._data = require("ray.data", "ray")
        self._folder = folder
        self._is_own = not self._ray.is_initialized()  # else the caller's connection is used
        if self._is_own:
            self._join(address)
        resources = self._ray.cluster_resources()
        self._cores, self._gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
        if not self._cores:
            self.close()
            raise WorkerError(f"The Ray cluster at {address} has no CPUs. Join a worker to it.")

    def map(
        self,
        work: Callable[[T], R],
        jobs: Iterable[T],
        here: Callable[[T], R] | None = None,
        gpus: int = 0,
    ) -> Iterator[R]:
        """Jobs come from the writer's database, so they go out one window at a time."""
        waiting = iter(jobs)
        while window := list(islice(waiting, _JOBS_PER_CORE * self._cores)):
            for result in self._window(work, window, gpus):
                if isinstance(result, _Failure):
                    raise result.error
                yield result

    def encoder(self, own: TextEncoder) -> TextEncoder:
        """An endpoint, whose key stays here, or the caller's own object is called from here."""
        if type(own) not in (OnnxEncoder, SentenceTransformerEncoder):
            return own
        gpus = min(self._gpus, 1) * isinstance(own, SentenceTransformerEncoder)
        return _Encoder(own.name, 16 * _TEXTS_PER_JOB * self._cores, partial(self.map, gpus=gpus))

    def backend(self, model: ChatModel) -> Backend:
        """A server is called from here, so that its key goes nowhere else."""
        if (kind := model.chosen_backend) == "server":
            return model.start()
        gpus = min(self._gpus, int(model.options.get("tensor_parallel_size", 1)))
        size = 4 * _PROMPTS_PER_JOB * (self._gpus or self._cores)
        return _Model(model.name or "", kind, model.options, size, partial(self.map, gpus=gpus))

    def close(self) -> None:
        if self._is_own:
            self._ray.shutdown()

    def _join(self, address: str) -> None:
        _knock(address)
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            self._ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
        except Exception as error:  # Ray raises several kinds, and plain ones
            self._ray.shutdown()
            raise WorkerError(
                f"Cannot join a Ray cluster at {address}: {_cause(error)} {_REMEDY}"
            ) from error

    def _window(self, work: Callable[[T], R], jobs: list[T], gpus: int) -> Iterator[Any]:
        rows = [{"job": pickle.dumps(job)} for job in jobs]
        settings = {name: os.environ.get(name, "") for name in _FORWARDED}
        task = partial(_run, pickle.dumps(work), self._folder, _VERSION, settings)
        try:
            with _quiet():
                blocks = min(len(rows), _BLOCKS_PER_CORE * self._cores)
                dataset = self._data.from_items(rows, override_num_blocks=blocks)
                context = dataset.context
                context.execution_options.preserve_order = True
                context.enable_progress_bars = context.print_on_execution_start = False
                with warnings.catch_warnings(action="ignore"):  # that max_retries is to go
                    results = dataset.map(
                        task, num_cpus=1, num_gpus=gpus, max_calls=0, max_retries=_RETRIES
                    )
                for row in results.iter_rows():
                    yield pickle.loads(row["result"])  # made by `_run`, on the user's own cluster
        except self._ray.exceptions.RayError as error:
            raise WorkerError(
                f"The Ray cluster could not finish: {_cause(error)} Check its nodes with "
                "`ray status`, and run again; finished work is kept."
            ) from error


def _knock(address: str) -> None:
    """Ray tries a dead address for many minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port) or "/" in address:
        raise UsageError(
            f"{address!r} is not a Ray address. Give the head's HOST:PORT, or auto. Ray Data does "
            "not work through ray:// addresses."
        )
    try:
        socket.create_connection((host, port), timeout=5).close()
    except (OSError, UnicodeError) as error:
        raise WorkerError(f"No Ray cluster answers at {address}: {error}. {_REMEDY}") from error


def _cause(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[-1][:300].rstrip(".") + "."


@contextmanager
def _quiet() -> Iterator[None]:
    logger = logging.getLogger("ray.data")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


@dataclass(frozen=True, slots=True)
class _Failure:
    """Carries an error that the writer should raise as if it were its own."""

    error: Exception


def _run(
    work: bytes, folder: Path, version: str, settings: Mapping[str, str], row: Mapping[str, bytes]
) -> dict[str, bytes]:
    os.environ.update(settings)
    try:
        if version != _VERSION or not folder.is_dir():
            raise WorkerError(
                f"The node {socket.gethostname()} has another gfmrag, or cannot see {folder}. Give "
                "every node the same version, and the sources and the index at the same paths."
            )
        result = pickle.loads(work)(pickle.loads(row["job"]))
    except (GfmragError, CallError, OSError) as error:
        result = _Failure(error)
    return {"result": pickle.dumps(result)}


def _split(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


@dataclass(frozen=True, slots=True)
class _Encoder:
    name: str
    batch_size: int
    map: Callable[..., Iterator[Array]]

    def encode(self, texts: Sequence[str]) -> Array:
        return np.vstack([*self.map(partial(_encode, self.name), _split(texts, _TEXTS_PER_JOB))])


@dataclass(frozen=True, slots=True)
class _Model:
    name: str
    kind: str
    options: Mapping[str, Any]
    batch_size: int
    map: Callable[..., Iterator[list[Reply]]]
    threaded: bool = False

    def complete(self, prompts: Sequence[Prompt]) -> list[Reply]:
        work = partial(_complete, self.name, self.kind, pickle.dumps(dict(self.options)))
        return [r for replies in self.map(work, _split(prompts, _PROMPTS_PER_JOB)) for r in replies]

    def stream(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        (reply,) = self.complete([prompt])
        on_text(reply.text)
        return reply


def _encode(name: str, texts: Sequence[str]) -> Array:
    return _loaded_encoder(name).encode(texts)


def _complete(name: str, kind: str, options: bytes, prompts: Sequence[Prompt]) -> list[Reply]:
    backend = _loaded_model(name, kind, options)
    return [r for batch in _split(prompts, backend.batch_size) for r in backend.complete(batch)]


@lru_cache(maxsize=1)  # Ray keeps a worker's process from one task to the next
def _loaded_encoder(name: str) -> TextEncoder:
    encoder = load_encoder(name)
    if isinstance(encoder, OnnxEncoder):
        encoder.threads = 1  # a task is given one core
    return encoder


@lru_cache(maxsize=1)
def _loaded_model(name: str, kind: str, options: bytes) -> Backend:
    return ChatModel(name, backend=kind, options=pickle.loads(options)).start()
