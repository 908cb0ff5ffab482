"""Save records of arrays as plain .npy files, and map them back into memory."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar, cast, get_type_hints
from uuid import uuid4

import numpy as np

from gfmrag.graph.ragged import Array

T = TypeVar("T")

UNREADABLE = (FileNotFoundError, ValueError, EOFError)


def save_arrays(record: Any, folder: Path) -> None:
    """Write every array through to the disk, so that a commit may then point at them."""
    folder.mkdir()
    for name, array in named_arrays(record):
        with (folder / f"{name}npy").open("wb") as file:
            np.save(file, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())


def load_arrays(kind: type[T], folder: Path, mode: Literal["r", "c"] = "r", prefix: str = "") -> T:
    if isinstance(kind, type) and is_dataclass(kind):
        parts = get_type_hints(kind).items()
        return kind(**{n: load_arrays(part, folder, mode, f"{prefix}{n}.") for n, part in parts})
    # A plain view of the map is several times quicker to index than np.memmap itself.
    mapped = np.load(folder / f"{prefix}npy", mmap_mode=mode, allow_pickle=False)
    return cast(T, np.asarray(mapped))


def named_arrays(record: Any, prefix: str = "") -> Iterator[tuple[str, Array]]:
    if is_dataclass(record):
        for field in fields(record):
            yield from named_arrays(getattr(record, field.name), f"{prefix}{field.name}.")
    else:
        yield prefix, record


class Derived:
    """Arrays that are made on first need. They are kept in a published state, and go with it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def inside(self, kind: type, version: str) -> "Derived":
        """Return the place for what is derived in turn from such arrays."""
        return Derived(self.folder / f"{kind.__name__}-{version}")

    def get(self, kind: type[T], version: str, make: Callable[[], T], keep: int = 2) -> T:
        """Only the last `keep` versions of each kind stay on disk. Where none can, none does."""
        place = self.inside(kind, version).folder
        with suppress(*UNREADABLE):
            return load_arrays(kind, place, "c")  # PyTorch takes only arrays that it could write
        record = make()
        partial = self.folder / uuid4().hex
        try:
            shutil.rmtree(place, ignore_errors=True)
            others = sorted(self.folder.glob(f"{kind.__name__}-*"), key=os.path.getmtime)
            for old in others[: 1 - keep]:
                shutil.rmtree(old)
            save_arrays(record, partial)
            partial.rename(place)
        except OSError:  # a read-only or full disk, or another process got there first
            shutil.rmtree(partial, ignore_errors=True)
        return record
