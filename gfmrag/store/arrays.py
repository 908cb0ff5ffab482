"""Save records of arrays as plain .npy files, and map them back into memory."""

import json
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, Literal, TypeVar, cast, get_type_hints
from uuid import uuid4

import numpy as np

from gfmrag.graph.ragged import Array

T = TypeVar("T")

UNREADABLE = (OSError, ValueError)
_CHECKSUMS = "checksums.json"
_QUICK_BYTES = 8 * 2**20
"""A larger file is read through at opening only if it has been written to since it was saved."""


def save_arrays(record: Any, folder: Path) -> None:
    """Write every array through to the disk, so that a commit may then point at them."""
    folder.mkdir()
    checksums = {}
    for name, array in named_arrays(record):
        with _durable(path := folder / f"{name}npy") as file:
            np.save(file, array, allow_pickle=False)
        checksums[path.name] = f"{_checksum(path)} {path.stat().st_mtime_ns}"
    with _durable(folder / _CHECKSUMS) as file:
        file.write(json.dumps(checksums).encode())


def load_arrays(kind: type[T], folder: Path, mode: Literal["r", "c"] = "r") -> T:
    """Raise one of `UNREADABLE` if any is missing or damaged."""
    check_arrays(folder)
    return _mapped(kind, folder, mode)


def check_arrays(folder: Path, thorough: bool = False) -> None:
    """Raise one of `UNREADABLE` unless the files are as they were saved."""
    saved = json.loads((folder / _CHECKSUMS).read_bytes())
    if not saved or not isinstance(saved, dict):
        raise ValueError(f"{folder} has no checksums")
    for name, value in saved.items():
        (checksum, written), found = str(value).split(), (path := folder / name).stat()
        if thorough:
            actual = _checksum(path)
        elif found.st_size <= _QUICK_BYTES or str(found.st_mtime_ns) != written:
            actual = _checksum_once(path, found.st_ino, found.st_mtime_ns, found.st_ctime_ns)
        else:
            continue
        if actual != checksum:
            raise ValueError(f"{path} is damaged")


def drop_damaged(folder: Path) -> None:
    """Read through all that is `Derived` in a folder, and delete what is damaged."""
    for inner in [path.parent for path in folder.glob(f"*/**/{_CHECKSUMS}")]:
        try:
            check_arrays(inner, thorough=True)
        except UNREADABLE:
            shutil.rmtree(inner, ignore_errors=True)


@contextmanager
def _durable(path: Path) -> Iterator[BinaryIO]:
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def _checksum(path: Path) -> str:
    value = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            value = zlib.crc32(block, value)
    return f"{value:08x}"


@lru_cache(maxsize=4_096)
def _checksum_once(path: Path, *state: int) -> str:
    return _checksum(path)


def _mapped(kind: type[T], folder: Path, mode: Literal["r", "c"], prefix: str = "") -> T:
    if isinstance(kind, type) and is_dataclass(kind):
        parts = get_type_hints(kind).items()
        return kind(**{n: _mapped(part, folder, mode, f"{prefix}{n}.") for n, part in parts})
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


class Unkept(Derived):
    """For a part of an index that is searched once. The whole index's arrays do not fit it."""

    def get(self, kind: type[T], version: str, make: Callable[[], T], keep: int = 2) -> T:
        return make()
