"""Bounded queues of jobs, which are run by threads of the server and by worker processes."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from gfmrag.errors import GfmragError, WorkerError
from gfmrag.index import Index
from gfmrag.server.worker import EndedError, Job, Worker

T = TypeVar("T")

_IDLE_SECONDS = 600.0
"""Workers give their memory back once no requests have overlapped for this long."""
_RESTART_SECONDS = 60.0
"""After a worker has failed to start, no other is tried for this long."""
_LOOK_SECONDS = 1.0

_Waiting = tuple[Job[Any], Future[Any]]
_log = logging.getLogger("gfmrag.server")


class OverloadedError(GfmragError):
    """The queue is full, so the request was not begun."""


class Lane:
    """Runs jobs in the order of their coming. Threads and workers start when jobs have to wait.

    Args:
        queue: how many jobs may wait, beside those that are running.
        threads: how many may run in this process. They rest while all the workers are up, which
            leaves the interpreter to the quick routes.
        workers: how many may run in other processes. These get only jobs that can be pickled.
        warm_up: is run by each worker before it is given a job.

    Attributes:
        lost: how many workers have died, or failed to start.
    """

    def __init__(
        self,
        index: Index,
        queue: int,
        threads: int = 1,
        workers: int = 0,
        warm_up: Job[object] | None = None,
    ) -> None:
        self.lost = 0
        self._index, self._warm_up = index, warm_up
        self._queue, self._most_threads, self._most_workers = queue, threads, workers
        self._changed = threading.Condition()
        self._waiting: deque[_Waiting] = deque()
        self._running = self._threads = self._hired = 0
        self._workers: set[Worker] = set()
        self._ready: set[Worker] = set()
        self._overlapped_at = self._may_hire_at = 0.0
        self._is_closed = False

    @property
    def waiting(self) -> int:
        with self._changed:
            return max(self._load - self._capacity, 0)

    @property
    def worker_ids(self) -> list[int]:
        """The process ids of the workers that are up."""
        with self._changed:
            return [worker.pid for worker in self._ready]

    def submit(self, job: Job[T]) -> Future[T]:
        """Never blocks, so an event loop may call it."""
        future: Future[T] = Future()
        with self._changed:
            if self._is_closed:
                raise OverloadedError("The server is stopping. Try again when it is back.")
            if self._load >= self._capacity + self._queue:
                raise OverloadedError(
                    f"The server is busy, and its queue of {self._queue:,} requests is full. Try "
                    "again in a moment. If this is common, start it with more --workers or a "
                    "longer --queue."
                )
            if self._load:
                self._overlapped_at = time.monotonic()
            self._waiting.append((job, future))
            self._grow()
            self._changed.notify_all()
        return future

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            while self._waiting:
                self._waiting.pop()[1].cancel()
            workers = list(self._workers)
            self._changed.notify_all()
        for worker in workers:
            worker.kill()

    @property
    def _load(self) -> int:
        return len(self._waiting) + self._running

    @property
    def _has_all_workers(self) -> bool:
        return 0 < self._most_workers == len(self._ready)

    @property
    def _capacity(self) -> int:
        return len(self._ready) + (0 if self._has_all_workers else self._most_threads)

    def _grow(self) -> None:
        if self._threads < min(self._load, self._most_threads):
            self._threads += 1
            threading.Thread(target=self._run_here, daemon=True).start()
        wanted = min(self._load - self._most_threads, self._most_workers)
        if self._hired < wanted and time.monotonic() >= self._may_hire_at:
            self._hire()

    def _hire(self) -> None:
        self._hired += 1
        threading.Thread(target=self._keep_worker, daemon=True).start()

    def _run_here(self) -> None:
        while taken := self._take(lambda: False, lambda: not self._has_all_workers):
            self._settle(taken, lambda job: job(self._index))

    def _keep_worker(self) -> None:
        """Start a worker and feed it. One that dies is replaced."""
        worker, has_died = None, False
        try:
            worker = Worker()
            self._prepare(worker)
            self._feed(worker)
            has_died = worker.has_ended
        except Exception as error:
            with self._changed:
                self._may_hire_at = time.monotonic() + _RESTART_SECONDS
                self._note_loss(f"A worker could not start, so searches go on without it: {error}")
        finally:
            with self._changed:
                self._workers.difference_update([worker])
                self._ready.difference_update([worker])
                self._hired -= 1
                if has_died and not self._is_closed:
                    self._note_loss("A worker ended, perhaps for lack of memory, and is replaced.")
                    self._hire()
                self._changed.notify_all()
            if worker:
                worker.close()

    def _prepare(self, worker: Worker) -> None:
        with self._changed:
            self._workers.add(worker)
        worker.open(self._index)
        if self._warm_up:
            worker.run(self._warm_up)
        with self._changed:
            self._ready.add(worker)

    def _feed(self, worker: Worker) -> None:
        def is_over() -> bool:
            is_idle = not self._waiting and time.monotonic() - self._overlapped_at > _IDLE_SECONDS
            return is_idle or worker.has_ended

        def run(job: Job[T]) -> T:
            try:
                return worker.run(job)
            except EndedError as error:
                raise WorkerError(
                    f"The worker process that had this request failed: {error}, perhaps for lack "
                    "of memory. Send the request again. If this is common, start the server with "
                    "fewer --workers."
                ) from error

        while taken := self._take(is_over, lambda: True):
            self._settle(taken, run)

    def _take(self, is_over: Callable[[], bool], is_on_duty: Callable[[], bool]) -> _Waiting | None:
        with self._changed:
            while not (self._is_closed or is_over()):
                if not (self._waiting and is_on_duty()):
                    self._changed.wait(_LOOK_SECONDS)
                elif (taken := self._waiting.popleft())[1].set_running_or_notify_cancel():
                    self._running += 1
                    return taken
        return None

    def _settle(self, taken: _Waiting, run: Callable[[Job[Any]], Any]) -> None:
        """Its place is free before its client hears, whose next request then overlaps nothing."""
        job, future = taken
        try:
            try:
                result = run(job)
            finally:
                with self._changed:
                    self._running -= 1
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(result)

    def _note_loss(self, message: str) -> None:
        if not self._is_closed:
            self.lost += 1
            _log.warning(message)
