"""Keep NumPy's BLAS from competing with a model for the cores."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_LOCK = threading.Lock()
_limits: list[Any] = []


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Its threads spin for a while after each product, which costs an answer a quarter of its time.

    The limit is the whole process's, so the last thread to leave puts back what the first found.
    """
    with _LOCK:
        _limits.append(_controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _LOCK:
            _limits.pop().restore_original_limits()


@cache
def _controller() -> Any:
    return ThreadpoolController()
