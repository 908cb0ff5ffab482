"""What every command shares: progress on standard error, safe text, and plain errors."""

import io
import os
import re
import shlex
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gfmrag.environment import dotenv_settings
from gfmrag.errors import GfmragError, UsageError
from gfmrag.settings import DEFAULT_INDEX

_QUIET_SECONDS = 0.5
_LOG_SECONDS = 10.0
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_REMEDY = re.compile(
    r"(?<=: )gfmrag (?:index|ask|remove|merge|train(?:-facts)?|map|keys \w+|planner \w+)"
    r"(?= |$)(?!.* --index )"
)


def plain(text: str) -> str:
    """Blank whatever a terminal would take as a command."""
    return _CONTROL.sub(" ", text)


class Remedies:
    """Makes a command that a message suggests act on the index in use, and not on the default one.

    Messages cannot do that themselves: the index stores some, and may be moved or served.
    """

    def __init__(self) -> None:
        self._option = ""

    def aim_at(self, index: Path) -> Path:
        is_default = index == Path(os.environ.get("GFMRAG_INDEX") or DEFAULT_INDEX)
        self._option = "" if is_default else f" --index {shlex.quote(str(index))}"
        return index

    def __call__(self, message: str) -> str:
        return _REMEDY.sub(lambda command: command[0] + self._option, message)


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Load .env, and end on any error that a user can act on with its message alone."""
    _write_utf8()
    try:
        with dotenv_settings():
            yield
    except (GfmragError, OSError) as error:
        progress_bars.close()
        remedy = ". Check the path, its permissions and the disk." * isinstance(error, OSError)
        print(plain(remedies(f"Error: {error}{remedy}")), file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _write_utf8() -> None:
    """Windows gives a pipe or file a code page, which lacks most of the world's letters."""
    if os.environ.get("PYTHONIOENCODING", "").partition(":")[0]:
        return
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


class ProgressBars:
    """A `Progress` that shows one bar at a time, with tqdm as model downloads do.

    Quick work shows nothing. Where standard error is not a terminal, it logs a line now and then.
    """

    def __init__(self) -> None:
        self._task = ""
        self._bar: Any = None
        self._logged = 0.0
        self._lock = threading.RLock()

    def __call__(self, task: str, done: int, total: int) -> None:
        with self._lock:
            self._show(task, done, total)

    def _show(self, task: str, done: int, total: int) -> None:
        if task != self._task:
            self.close()
            self._task, self._logged = task, time.monotonic()
            if sys.stderr.isatty():
                from tqdm import tqdm

                self._bar = tqdm(desc=task, total=total, leave=False, delay=_QUIET_SECONDS, unit="")
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif time.monotonic() - self._logged > _LOG_SECONDS:
            self._logged = time.monotonic()
            print(f"{task}: {done:,} of {total:,}", file=sys.stderr)
        if done >= total:
            self.close()

    def close(self) -> None:
        with self._lock:
            if self._bar is not None:
                self._bar.close()
            self._task, self._bar = "", None


progress_bars = ProgressBars()
remedies = Remedies()
