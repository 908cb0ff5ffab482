"""Share a long run of jobs with other processes, since a search mostly holds the interpreter."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from gfmrag.build.processes import process_pool, usable_cores

T = TypeVar("T")
R = TypeVar("R")

SECONDS_PER_HELPER = 1.5
"""A helper is started for each such stretch of work that remains, since it has models to load."""

_TIMED = 4
_MOST_HELPERS = 7
_QUEUED, _AHEAD = 3, 32
"""Per helper, how many jobs may be out, and how many results may wait for the caller."""


def shared_out(here: Callable[[T], R], there: Callable[[T], R], jobs: Sequence[T]) -> Iterator[R]:
    """Yield the jobs' results in order. `there` does what `here` does, in another process.

    This process never waits for a helper to start. What fails there is done again here, so an
    error is raised in its turn, as it would be with no helpers.
    """
    times = []
    for job in jobs[:_TIMED]:
        start = time.monotonic()
        result = here(job)
        times.append(time.monotonic() - start)
        yield result
    rest = jobs[_TIMED:]
    # The quickest, because the first ones load models.
    wanted = int(min(times, default=0) * len(rest) / SECONDS_PER_HELPER)
    if not (helpers := wanted and min(wanted, usable_cores() - 1, _MOST_HELPERS)):
        yield from map(here, rest)
        return
    pool = process_pool(helpers)
    try:
        yield from _Sharing(here, there, pool, helpers).results(rest)
    finally:
        pool.shutdown(kill_workers=True)


@dataclass(frozen=True, slots=True)
class _Sharing(Generic[T, R]):
    here: Callable[[T], R]
    there: Callable[[T], R]
    pool: Any
    helpers: int

    def results(self, jobs: Sequence[T]) -> Iterator[R]:
        rehearsals = [self._submitted(jobs[0]) for _ in range(self.helpers)]
        waiting, begun = deque(jobs), deque[tuple[T, Future[R]]]()
        while waiting or begun:
            ready = sum(each.done() and not each.exception() for each in rehearsals)
            spare = _QUEUED * ready - sum(not future.done() for _, future in begun)
            may_begin = waiting and len(begun) < _AHEAD * self.helpers
            if may_begin and spare > 0:
                begun.append((job := waiting.popleft(), self._submitted(job)))
            elif may_begin and not (begun and begun[0][1].done()):
                begun.append((job := waiting.popleft(), self._tried(job)))
            else:
                job, future = begun.popleft()
                yield self.here(job) if future.exception() else future.result()

    def _submitted(self, job: T) -> Future[R]:
        with suppress(BrokenExecutor, OSError):
            return self.pool.submit(self.there, job)  # type: ignore[no-any-return]
        refused = Future[R]()
        refused.set_exception(BrokenExecutor())
        return refused

    def _tried(self, job: T) -> Future[R]:
        future = Future[R]()
        try:
            future.set_result(self.here(job))
        except Exception as error:
            future.set_exception(error)
        return future
