"""Write files so that a killed run or a power cut leaves them whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

PARTIAL = ".gfmrag-partial-"


@contextmanager
def replacing(path: Path, is_contended: bool = False) -> Iterator[Path]:
    """Yield the file to write. The next run reuses a killed one's, unless runs may overlap."""
    partial = path.with_name(PARTIAL + (uuid4().hex if is_contended else path.name))
    try:
        yield partial
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def flush(file: BinaryIO) -> None:
    """Write an open file through to the disk."""
    file.flush()
    os.fsync(file.fileno())


def flush_path(path: Path) -> None:
    """Do so for a closed file, or a folder's entries. Windows cannot open a folder."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
