"""What the server's own writing is doing, for a page that asks every second or so."""

import threading
from dataclasses import dataclass, replace

_READING = "Reading"
_WORDS = {
    "Extracting facts": "Finding facts",
    "Embedding": "Preparing for search",
    "Embedding names": "Preparing for search",
    "Embedding labels": "Looking at pictures",
    "Linking": "Linking the files",
}
_STARTING = "Looking at the files"


@dataclass(frozen=True, slots=True)
class Activity:
    """`total` is 0 where it is not known.

    Attributes:
        error: why the last sync failed, or has to wait.
        changes: differs once a document or a file's status has changed, by any process.
    """

    busy: bool = False
    task: str = ""
    done: int = 0
    total: int = 0
    error: str = ""
    changes: int = 0


class Writing:
    """The lock of whichever of the server's threads is changing the index, and its progress.

    Attributes:
        error: is set by whoever runs the syncs.
    """

    def __init__(self) -> None:
        self.error = ""
        self._lock = threading.Lock()
        self._now = Activity()
        self._files = 0

    def __enter__(self) -> None:
        self._lock.acquire()
        self.expect()

    def __exit__(self, *_: object) -> None:
        self._now = Activity()
        self._lock.release()

    def expect(self) -> None:
        """Be busy from now until the next turn has ended."""
        self._now = Activity(True, _STARTING)

    def progress(self, task: str, done: int, total: int) -> None:
        """The pages of a file are counted only if it is the one file that is being read."""
        if not self._lock.locked():  # the work of no turn, whose end would never be told
            return
        if task == _READING:
            self._files = total
        elif task.startswith(f"{_READING} "):
            if self._files > 1:
                return
            task = _READING
        self._now = Activity(True, _WORDS.get(task, task), done, total)

    def activity(self, changes: int) -> Activity:
        return replace(self._now, error=self.error, changes=changes)
