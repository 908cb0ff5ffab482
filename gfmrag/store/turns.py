"""Writers take turns. A thread waits for as long as it takes, and a process for a while."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from gfmrag.errors import BusyError
from gfmrag.store.database import LOCK

PATIENCE_SECONDS = 10.0
_POLL_SECONDS = 0.01

_changed = threading.Condition()
_queues: dict[Path, list[int]] = {}
"""The threads that want each folder, in the order in which they came. The first has it."""


@contextmanager
def turn(folder: Path) -> Iterator[None]:
    thread = threading.get_ident()
    with _changed:
        if thread in (queue := _queues.setdefault(folder, [])):  # it would wait for itself
            raise _busy(folder)
        queue.append(thread)
    try:
        with _changed:
            _changed.wait_for(lambda: queue[0] == thread)
        with file_lock(folder, PATIENCE_SECONDS):
            yield
    finally:
        with _changed:
            queue.remove(thread)
            if not queue:
                _queues.pop(folder, None)
            _changed.notify_all()


def file_lock(folder: Path, seconds: float) -> AbstractContextManager[object]:
    from filelock import FileLock, Timeout

    try:
        return FileLock(folder / LOCK).acquire(timeout=seconds, poll_interval=_POLL_SECONDS)
    except Timeout:
        raise _busy(folder) from None


def _busy(folder: Path) -> BusyError:
    return BusyError(
        f"Another run is writing to the index at {folder}. Try again when it has finished."
    )


if hasattr(os, "register_at_fork"):  # a child has none of its parent's other threads
    os.register_at_fork(after_in_child=_queues.clear)
