"""An answer as server-sent events: `text` as it is written, then `answer` or `error`."""

import asyncio
import json
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import aclosing

from starlette.responses import StreamingResponse

from gfmrag.errors import GfmragError, ModelError
from gfmrag.records import Answer


class _ClientLeftError(Exception):
    """Stops the model, whose answer no one is waiting for."""


Asking = Callable[[Callable[[str], None]], Future[Answer]]


async def as_written(ask: Asking) -> AsyncGenerator[str | Answer]:
    """Yield the pieces of text, and then the answer. Closing this stops the model."""
    loop, pieces, left = asyncio.get_running_loop(), asyncio.Queue[str | None](), threading.Event()

    def on_text(piece: str) -> None:
        if left.is_set():
            raise _ClientLeftError
        loop.call_soon_threadsafe(pieces.put_nowait, piece)

    def finish(done: "asyncio.Future[Answer]") -> None:
        if not done.cancelled():
            done.exception()  # marks it as seen, in case the client has left
        pieces.put_nowait(None)

    answering = asyncio.wrap_future(ask(on_text))
    answering.add_done_callback(finish)
    try:
        while (piece := await pieces.get()) is not None:
            yield piece
    finally:
        left.set()
    yield answering.result()


async def streamed(ask: Asking) -> StreamingResponse:
    """A failure before the first word is raised, so that it gets its own status."""
    pieces = as_written(ask)

    async def events(piece: str | Answer) -> AsyncIterator[str]:
        try:
            async with aclosing(pieces):
                while isinstance(piece, str):
                    yield _event("text", piece)
                    piece = await anext(pieces)
            yield _event("answer", piece.to_dict())
        except GfmragError as error:
            yield _event("error", explained(error))

    return StreamingResponse(events(await anext(pieces)), media_type="text/event-stream")


def explained(error: Exception) -> dict[str, object]:
    """Return an error's `detail`, and the `result` of the search if a model failed after it."""
    found = error.result if isinstance(error, ModelError) else None
    detail = str(error).encode(errors="replace").decode()
    return {"detail": detail, "result": found.to_dict()} if found else {"detail": detail}


def _event(name: str, data: object) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"
