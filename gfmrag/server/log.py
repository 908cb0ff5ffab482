"""One line for each request. Of what a client sends, it holds only the method, unless asked."""

import json
import select
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPMethod

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LONGEST_LINE = 4_000
"""A pipe that has any room has this much. Lines are ASCII."""
_POLLED = "/api/activity", 200
"""An open page asks for this every second or so, which gets no line."""
_questions: ContextVar[list[str] | None] = ContextVar("questions", default=None)


@dataclass(frozen=True, slots=True)
class RequestLog:
    write: Callable[[str], None]
    with_questions: bool = False


def to_standard_error(line: str) -> None:
    """A line is dropped where a pipe that no one reads is full, or it would stop the server."""
    with suppress(OSError, ValueError):  # Windows cannot tell
        if not select.select([], [sys.stderr], [], 0)[1]:
            return
    print(line[:_LONGEST_LINE], file=sys.stderr, flush=True)


def note_question(question: str) -> None:
    """Add it to the line of the request that is being served, if the log takes questions."""
    if (asked := _questions.get()) is not None:
        asked.append(question)


class Logged:
    """Goes outside `Guard`, so that refusals are logged too."""

    def __init__(self, app: ASGIApp, log: RequestLog) -> None:
        self._app = app
        self._log = log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        status, start = 500, time.perf_counter()
        asked: list[str] = []

        async def send_noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        token = _questions.set(asked if self._log.with_questions else None)
        try:
            await self._app(scope, receive, send_noted)
        finally:
            _questions.reset(token)
            with suppress(OSError):  # a log that no one reads any more fails no request
                if (scope["path"], status) != _POLLED:
                    self._log.write(_line(scope, status, time.perf_counter() - start, asked))


def _line(scope: Scope, status: int, seconds: float, questions: list[str]) -> str:
    fields = [
        datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        scope.get("state", {}).get("key") or "-",
        scope["method"] if scope["method"] in HTTPMethod.__members__ else "-",
        getattr(scope.get("route"), "path", "-"),
        str(status),
        f"{seconds * 1_000:.0f}ms",
    ]
    return " ".join([*fields, *map(json.dumps, questions)])
