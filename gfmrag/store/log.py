"""Empty the write-ahead log, and leave no old row in the pages that have passed through it."""

import sqlite3
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from gfmrag.store import gaps
from gfmrag.store.database import DATABASE

_MARK = "gfmrag.unswept"
"""This file is there from the start of a write until the pages that it changed are cleared."""
_LOG_PAGES = 8_192
"""A log that gets longer starts again, and then no longer tells which pages were changed."""


class Log:
    """Make it before the writer, whose lock must be held, changes anything."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._ask, self._folder = connection.execute, folder
        self._connection, self._changes = connection, 0
        self._is_complete = not (folder / _MARK).exists()
        (folder / _MARK).touch()
        self._ask(f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}")

    def empty(self, seconds: float) -> bool:
        """Tell whether the readers of earlier states finished in time. New ones are not held up."""
        path, (size,) = self._folder / f"{DATABASE}-wal", self._ask("PRAGMA page_size").fetchone()
        self._is_complete &= path.stat().st_size < _LOG_PAGES * size
        pages = gaps.in_log(path.read_bytes()) if self._is_complete else set()
        (usual,) = self._ask("PRAGMA busy_timeout").fetchone()
        self._ask(f"PRAGMA busy_timeout = {round(1000 * seconds)}")
        is_busy = self._ask("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        self._ask(f"PRAGMA busy_timeout = {usual}")
        if is_busy:
            return False
        if pages or not self._is_complete:
            clear_gaps(self._folder / DATABASE, pages)
            self._ask("PRAGMA shrink_memory")  # or this connection could write them back
        self._is_complete, self._changes = True, self._connection.total_changes
        return True

    def close(self) -> None:
        if self._is_complete and self._connection.total_changes == self._changes:
            (self._folder / _MARK).unlink(missing_ok=True)


def clear_gaps(database: Path, pages: Iterable[int] = ()) -> None:
    """Clear some pages, or all. Keep other writers away meanwhile."""
    command = [sys.executable, "-I", "-S", gaps.__file__, str(database)]
    done = subprocess.run(command, input=" ".join(map(str, pages)), capture_output=True, text=True)
    if done.returncode:
        raise OSError(done.stderr.strip().rpartition("\n")[2])
