"""Start worker processes. Unlike multiprocessing's, loky's do not run the caller's script again."""

import os
import signal
import threading
import time
from multiprocessing import current_process
from typing import Any

_SAFE_PATH = "PYTHONSAFEPATH"
"""Keeps the working directory, which may be the folder being read, off a worker's path."""


def usable_cores() -> int:
    import loky

    return 1 if current_process().daemon else int(loky.cpu_count())  # a daemon may start none


def process_pool(workers: int) -> Any:
    import loky

    own = {_SAFE_PATH: "1", "OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
    was_set = _SAFE_PATH in os.environ
    os.environ.setdefault(_SAFE_PATH, "1")  # for its resource tracker, which starts now
    try:
        return loky.ProcessPoolExecutor(
            workers, initializer=_follow, initargs=[os.getpid()], env=own
        )
    finally:
        if not was_set:
            del os.environ[_SAFE_PATH]


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere an orphan keeps its parent's id
        threading.Thread(target=watch, daemon=True).start()
