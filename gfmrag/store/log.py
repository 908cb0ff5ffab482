"""Empty the write-ahead log, and leave no old row in the pages that have passed through it."""

import re
import sqlite3
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gfmrag.store import gaps
from gfmrag.store.database import DATABASE

_DUE = "gfmrag.unswept"
"""This file lists, on one whole line, the pages that are still to be cleared. During a write it is
empty, so that after a kill all are."""
_LOG_PAGES = 8_192
"""A log that gets longer starts again, and then no longer tells which pages were changed."""


class Log:
    """Make it before the writer, whose lock must be held, changes anything."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._ask, self._folder = connection.execute, folder
        self._ask("PRAGMA journal_mode = WAL")  # a backup by VACUUM INTO has lost it
        self._ask("SELECT 1 FROM sqlite_master").fetchall()  # which makes the log's file
        (self._page_size,) = self._ask("PRAGMA page_size").fetchone()
        listed = (folder / _DUE).read_bytes() if (folder / _DUE).exists() else b"\n"
        is_whole = re.fullmatch(rb"[\d ]*\n", listed)
        self._due = {*map(int, listed.split())} if is_whole else None
        (folder / _DUE).write_bytes(b"")
        self._ask(f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}")

    def empty(self, seconds: float) -> bool:
        """Tell whether the readers of earlier states finished in time. New ones are not held up."""
        self._read()
        (usual,) = self._ask("PRAGMA busy_timeout").fetchone()
        self._ask(f"PRAGMA busy_timeout = {round(1000 * seconds)}")
        is_busy = self._ask("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        self._ask(f"PRAGMA busy_timeout = {usual}")
        if not is_busy and self._due != set():
            clear_gaps(self._folder / DATABASE, self._due or ())
            self._ask("PRAGMA shrink_memory")  # or this connection could write them back
            self._due = set()
        return not is_busy

    def close(self) -> None:
        with suppress(OSError):
            self._read()
            if self._due:
                (self._folder / _DUE).write_bytes(b" ".join(b"%d" % n for n in self._due) + b"\n")
            elif self._due is not None:
                (self._folder / _DUE).unlink()

    def _read(self) -> None:
        path = self._folder / f"{DATABASE}-wal"
        if self._due is None or path.stat().st_size >= _LOG_PAGES * self._page_size:
            self._due = None
        else:
            self._due |= gaps.in_log(path.read_bytes())


def clear_gaps(database: Path, pages: Iterable[int] = ()) -> None:
    """Clear some pages, or all. Keep other writers away meanwhile."""
    command = [sys.executable, "-I", "-S", gaps.__file__, str(database)]
    done = subprocess.run(command, input=" ".join(map(str, pages)), capture_output=True, text=True)
    if done.returncode:
        raise OSError(done.stderr.strip().rpartition("\n")[2])
