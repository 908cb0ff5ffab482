"""Where the work of indexing runs. Only the caller writes to the index."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from itertools import chain
from typing import Any, Protocol, TypeVar

from gfmrag.build.processes import process_pool, usable_cores
from gfmrag.errors import WorkerError
from gfmrag.models.chat import Backend
from gfmrag.models.chat_model import ChatModel
from gfmrag.models.encoder import TextEncoder

T = TypeVar("T")
R = TypeVar("R")

PATIENCE_SECONDS = 1.5
"""Work that is done within this time is not worth starting processes for."""

_JOBS_PER_WORKER = 3


class Executor(Protocol):
    def map(
        self, work: Callable[[T], R], jobs: Iterable[T], here: Callable[[T], R] | None = None
    ) -> Iterator[R]:
        """Yield the jobs' results in order, drawing only a bounded number of jobs ahead.

        `work` may run in another process, and more than once. `here` does the same with what
        this process has.
        """

    def encoder(self, own: TextEncoder) -> TextEncoder:
        """Return an encoder that gives the same vectors."""

    def backend(self, model: ChatModel) -> Backend:
        """Return a back end that runs the model."""

    def close(self) -> None: ...


class LocalExecutor:
    """Uses every core of this machine. Models do so by their own threads, and so stay here."""

    def __init__(self) -> None:
        self._pool: Any = None
        self._workers = 0

    def map(
        self, work: Callable[[T], R], jobs: Iterable[T], here: Callable[[T], R] | None = None
    ) -> Iterator[R]:
        spent, waiting = 0.0, iter(jobs)
        for job in waiting:
            if (self._pool or spent >= PATIENCE_SECONDS) and self._start():
                yield from self._spread(work, chain([job], waiting))
                return
            start = time.monotonic()
            result = (here or work)(job)
            spent += time.monotonic() - start
            yield result

    def encoder(self, own: TextEncoder) -> TextEncoder:
        return own

    def backend(self, model: ChatModel) -> Backend:
        return model.start()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        self._pool, self._workers = None, 0

    def _start(self) -> bool:
        if not self._workers:
            self._workers = usable_cores()
            self._pool = self._workers > 1 and process_pool(self._workers)
        return bool(self._pool)

    def _spread(self, work: Callable[[T], R], jobs: Iterable[T]) -> Iterator[R]:
        running: deque[Future[R]] = deque()
        try:
            for job in jobs:
                running.append(self._pool.submit(work, job))
                if len(running) > _JOBS_PER_WORKER * self._workers:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BrokenExecutor as error:
            raise WorkerError(
                "A worker process ended before its work was done, perhaps for lack of memory. Run "
                "again, with fewer workers (LOKY_MAX_CPU_COUNT) if need be; finished work is kept."
            ) from error
