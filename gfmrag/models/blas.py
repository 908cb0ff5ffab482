"""Keep NumPy's BLAS from competing with a model, or with other searches, for the cores."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_LOCK = threading.Lock()
_found: list[dict[Any, int]] = []
"""The process's limits as each thread that is inside found them, the earliest first."""


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Its threads spin for a while after each product, which costs an answer a quarter of its time.

    Most limits are the whole process's, so the last thread to leave puts back what the first found.
    Under OpenMP each thread has its own.
    """
    with _LOCK:
        found = {library: library.num_threads for library in _libraries()}
        own = {each: found.pop(each) for each in [*found] if _uses_openmp(each)}
        _found.append(found)
        _set(dict.fromkeys([*found, *own], 1))
    try:
        yield
    finally:
        with _LOCK:
            _set(_found.pop() | own)


def _set(limits: Mapping[Any, int]) -> None:
    for library, threads in limits.items():
        library.set_num_threads(threads)
        # threadpoolctl 3.8 would from now on ignore every thread but this one.
        if let_go := getattr(library, "clear_controlling_thread", None):
            let_go()


def _uses_openmp(library: Any) -> bool:
    return bool(library.internal_api == "openblas" and library.threading_layer == "openmp")


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)
