"""Save a record of arrays as one file, and map it back into memory.

The file has a prefix, a JSON list of the arrays' types and places, the arrays, and then a checksum
for each block. It is never changed, but to erase what removed documents left in it.
"""

import json
import mmap
import os
import struct
import time
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass
from functools import cache, lru_cache
from math import prod
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, cast, get_type_hints

import numpy as np

from gfmrag.atomic import flush
from gfmrag.graph.ragged import Array, distinct, ranges

T = TypeVar("T")

UNREADABLE = (OSError, ValueError)
_PREFIX = struct.Struct("<qqq")
"""The size of the list, where the checksums start, and the file's time when we last wrote it."""
_ALIGNMENT, _BLOCK = 64, 2**20
_UNCHECKED = -1
_QUICK_BYTES = 32 * 2**20
"""A larger file is read through at opening only if it has been written to since it was saved."""


def save_arrays(record: Any, path: Path) -> None:
    """Write through to the disk, so that a commit may then point at the file."""
    arrays, listed, size = dict(named_arrays(record)), {}, 0
    for name, array in arrays.items():
        kind = array.dtype.descr if array.dtype.names else array.dtype.str
        listed[name] = json.dumps(kind), array.shape, size
        size += _aligned(array.nbytes)
    header = json.dumps(listed).encode()
    end = _ALIGNMENT + _aligned(len(header)) + size
    with path.open("w+b") as file:
        file.write(bytes(_ALIGNMENT))
        for data in (memoryview(header), *map(_bytes_of, arrays.values())):
            file.write(data)
            file.write(bytes(-len(data) % _ALIGNMENT))
        blocks = range(-(-end // _BLOCK))
        _put_checksums(file, end, {block: _checksum(file, end, block) for block in blocks})
        _seal(file, len(header), end)


def load_arrays(kind: type[T], path: Path, is_private: bool = False) -> T:
    """Raise one of `UNREADABLE` if it is missing or damaged.

    Args:
        is_private: whether the arrays can be written, which leaves the file as it is.
    """
    with path.open("rb") as file:
        found = os.fstat(file.fileno())
        size, _, written = _prefix(file)
        if found.st_size <= _QUICK_BYTES or found.st_mtime_ns != written:
            _check_once(path, found.st_ino, found.st_mtime_ns, found.st_ctime_ns)
        access = mmap.ACCESS_COPY if is_private else mmap.ACCESS_READ
        mapped = mmap.mmap(file.fileno(), 0, access=access)
    listed, start = json.loads(mapped[_ALIGNMENT : _ALIGNMENT + size]), _ALIGNMENT + _aligned(size)
    arrays = {
        name: np.frombuffer(mapped, _dtype(descr), prod(shape), start + at).reshape(shape)
        for name, (descr, shape, at) in listed.items()
    }
    try:
        return _record(kind, arrays)
    except KeyError as error:
        raise ValueError(f"{path} lacks the array {error}") from None


def check_arrays(path: Path) -> None:
    """Read a file through, and raise one of `UNREADABLE` unless it is as it was saved."""
    with path.open("rb", buffering=0) as file:
        end = _prefix(file)[1]
        for block in range(-(-end // _BLOCK)):
            # The second look tells a block that was erased meanwhile from one that is damaged.
            saved = _saved_checksum(file, end, block)
            found = _checksum(file, end, block)
            if saved not in (found, _UNCHECKED) and saved == _saved_checksum(file, end, block):
                raise ValueError(f"{path} is damaged")


def erase(path: Path, record: Any, traces: Sequence[tuple[Array, Array]]) -> None:
    """Overwrite with zeros, in order, some rows of arrays of the record that a file was loaded as.

    It may be stopped at any time, and be done again.
    """
    names = {id(array): name for name, array in named_arrays(record)}
    with path.open("r+b") as file:
        size, end, _ = _prefix(file)
        file.seek(_ALIGNMENT)
        listed, runs = json.loads(file.read(size)), []
        for array, rows in traces:
            start = _ALIGNMENT + _aligned(size) + listed[names[id(array)]][2]
            gaps = np.flatnonzero(np.diff(rows, prepend=-2, append=-2) != 1)
            ends = np.stack([rows[gaps[:-1]], rows[gaps[1:] - 1] + 1], 1).astype(np.int64)
            runs.append(start + ends * array[:1].nbytes)
        first, stop = np.concatenate(runs).T
        blocks = distinct(ranges(first // _BLOCK, (stop - 1) // _BLOCK + 1)[0]).tolist()
        _put_checksums(file, end, dict.fromkeys(blocks, _UNCHECKED))
        flush(file)
        for at, past in zip(first.tolist(), stop.tolist(), strict=True):
            file.seek(at)
            file.write(bytes(past - at))
        flush(file)
        _put_checksums(file, end, {block: _checksum(file, end, block) for block in blocks})
        _seal(file, size, end)


def named_arrays(record: Any, prefix: str = "") -> Iterator[tuple[str, Array]]:
    if is_dataclass(record):
        for field in fields(record):
            yield from named_arrays(getattr(record, field.name), f"{prefix}{field.name}.")
    else:
        yield prefix, record


def _record(kind: type[T], arrays: dict[str, Array], prefix: str = "") -> T:
    if parts := _parts(cast(Any, kind)):
        return kind(**{name: _record(part, arrays, f"{prefix}{name}.") for name, part in parts})
    return cast(T, arrays[prefix])


@cache
def _parts(kind: Any) -> list[tuple[str, Any]]:
    is_record = isinstance(kind, type) and is_dataclass(kind)
    return list(get_type_hints(kind).items()) if is_record else []


@lru_cache(maxsize=256)
def _dtype(descr: str) -> np.dtype[Any]:
    kind = json.loads(descr)
    return np.dtype(kind if isinstance(kind, str) else [*map(tuple, kind)])


def _bytes_of(array: Array) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _aligned(size: int) -> int:
    return size + -size % _ALIGNMENT


def _prefix(file: BinaryIO) -> tuple[int, int, int]:
    file.seek(0)
    size, end, written = _PREFIX.unpack(file.read(_PREFIX.size).ljust(_PREFIX.size, b"\0"))
    if not 0 < size < end or os.fstat(file.fileno()).st_size != end + 8 * -(-end // _BLOCK):
        raise ValueError("A file of arrays has been cut short or overwritten")
    return size, end, written


def _seal(file: BinaryIO, size: int, end: int) -> None:
    """The time is one that every file system can keep, and that no later writer would leave."""
    written = (int(time.time()) // 2 - 1) * 2 * 10**9
    file.seek(0)
    file.write(_PREFIX.pack(size, end, written))
    flush(file)
    os.utime(file.name, ns=(written, written))


def _checksum(file: BinaryIO, end: int, block: int) -> int:
    file.seek(start := max(block * _BLOCK, _ALIGNMENT))
    return zlib.crc32(file.read(min((block + 1) * _BLOCK, end) - start))


def _saved_checksum(file: BinaryIO, end: int, block: int) -> int:
    file.seek(end + 8 * block)
    return int.from_bytes(file.read(8), "little", signed=True)


def _put_checksums(file: BinaryIO, end: int, checksums: dict[int, int]) -> None:
    for block, checksum in checksums.items():
        file.seek(end + 8 * block)
        file.write(checksum.to_bytes(8, "little", signed=True))


@lru_cache(maxsize=4_096)
def _check_once(path: Path, *state: int) -> None:
    check_arrays(path)
