"""Call PDFium once for each of many characters or objects, with no Python between the calls."""

import ctypes
from collections.abc import Callable, Iterable
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2.raw as raw
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


def handle(pointer: Any) -> "repeat[int]":
    """Return the same handle for every call."""
    return repeat(ctypes.cast(pointer, ctypes.c_void_p).value or 0)


def returned(name: str, *columns: Iterable[int]) -> Integers:
    """Return what a function returns for each row of arguments. Handles are addresses."""
    return np.fromiter(map(_bare(name), *columns), np.int64)


def written(
    name: str, shape: tuple[int, int], dtype: DTypeLike, *columns: Iterable[int]
) -> NDArray[Any]:
    """Return what a function writes through its last arguments: a structure, or a number each."""
    found = np.zeros(shape, dtype)
    first, step = found.ctypes.data, shape[1] * found.itemsize
    count = len(getattr(raw, name).argtypes) - len(columns)
    places = (range(first + n * found.itemsize, first + found.nbytes, step) for n in range(count))
    list(map(_bare(name), *columns, *places))
    return found


def wide_text(function: Callable[..., int], *arguments: Any) -> str:
    """Call one of the functions that fill a buffer with UTF-16."""
    buffer = ctypes.create_string_buffer(function(*arguments, None, 0))
    function(*arguments, ctypes.cast(buffer, function.argtypes[-2]), len(buffer))  # type: ignore[attr-defined]
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")


def turned(boxes: Floats, quarters: int) -> Floats:
    """Turn rows of (left, top, right, bottom) as `Box.turned` does."""
    for _ in range(quarters % 4):
        boxes = boxes[:, [1, 2, 3, 0]] * (1, -1, 1, -1)
    return boxes


def inside(boxes: Floats, box: Iterable[float]) -> Flags:
    """Tell which boxes have their centres in `box`."""
    left, top, right, bottom = box
    x, y = (boxes[:, 0] + boxes[:, 2]) / 2, (boxes[:, 1] + boxes[:, 3]) / 2
    return (left <= x) & (x <= right) & (top <= y) & (y <= bottom)


@cache
def _bare(name: str) -> Any:
    def plain(kind: Any) -> Any:
        return ctypes.c_size_t if hasattr(kind, "contents") else kind

    function = getattr(raw, name)
    signature = ctypes.PYFUNCTYPE(plain(function.restype), *map(plain, function.argtypes))
    return ctypes.cast(function, signature)
