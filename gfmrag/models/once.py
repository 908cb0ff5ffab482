"""Load a model once in a process, however many threads ask for it at the same time."""

import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")


def once(load: Callable[P, T]) -> Callable[P, T]:
    """Like `functools.cache`, which alone lets every thread that comes early load its own copy."""
    lock, cached = threading.Lock(), cast(Callable[P, T], cache(load))

    @wraps(load)
    def loaded(*arguments: P.args, **named: P.kwargs) -> T:
        with lock:
            return cached(*arguments, **named)

    return loaded
