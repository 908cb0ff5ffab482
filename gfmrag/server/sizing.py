"""How many worker processes suit this machine."""

import os
import sys
from contextlib import suppress
from pathlib import Path

_MOST_WORKERS = 8
_WORKER_BYTES = 750 * 2**20
"""A worker with the encoder and both of the reader's models loaded."""
_MEMORY_SHARE = 0.5
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def cores() -> int:
    """Count those that this process may use, which in a container are not all."""
    import loky

    return int(loky.cpu_count())


def default_workers() -> int:
    """Call it after a first search. If that needed PyTorch, its models are too large to copy."""
    return 0 if sys.modules.get("torch") else workers_for(cores(), _memory())


def workers_for(cores: int, memory: int | None) -> int:
    """One for each core, within half of the memory. One alone would be no faster than none."""
    fitting = cores if memory is None else int(memory * _MEMORY_SHARE / _WORKER_BYTES)
    count = min(cores, fitting, _MOST_WORKERS)
    return count if count > 1 else 0


def _memory() -> int | None:
    limits = []
    with suppress(AttributeError, ValueError, OSError):  # Windows has no sysconf
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for file in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):
            limits.append(int(Path(file).read_text()))
    return min(limits, default=None)
