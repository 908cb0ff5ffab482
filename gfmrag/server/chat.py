"""OpenAI's chat routes. Their docstrings are their descriptions in the OpenAPI document."""

import asyncio
import json
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import uuid4

from fastapi import APIRouter
from fastapi.responses import JSONResponse, Response, StreamingResponse

from gfmrag.errors import GfmragError, NotFoundError
from gfmrag.records import Answer
from gfmrag.server.chat_errors import PREFIX, openai_error
from gfmrag.server.chat_markdown import defused
from gfmrag.server.chat_replies import appendix, as_data, body, open_webui_sources
from gfmrag.server.chat_requests import Chat, question_in
from gfmrag.server.chat_tasks import background_reply
from gfmrag.server.requests import Name
from gfmrag.server.routes import Served, reading
from gfmrag.server.service import Service
from gfmrag.server.streaming import as_written

chatting = APIRouter(prefix=PREFIX, dependencies=reading.dependencies)

_NO_USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
"""Tokens are not counted by request, but many clients need the field."""


@dataclass(frozen=True, slots=True)
class ListedModel:
    id: str = "gfmrag"
    object: str = "model"
    created: int = 0
    owned_by: str = "gfmrag"


@dataclass(frozen=True, slots=True)
class ModelList:
    data: tuple[ListedModel, ...] = (ListedModel(),)
    object: str = "list"


@dataclass(frozen=True, slots=True)
class _Piece:
    """Some of a reply's text. The last has the `answer`, unless nothing was asked."""

    text: str
    answer: Answer | None = None


@dataclass(frozen=True, slots=True)
class _Completion:
    id: str = field(default_factory=lambda: f"chatcmpl-{uuid4().hex}")
    created: int = field(default_factory=lambda: int(time.time()))

    def whole(self, text: str, answer: Answer | None) -> dict[str, Any]:
        message = {"role": "assistant", "content": text}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        more = {"gfmrag": as_data(answer), "sources": open_webui_sources(answer)} if answer else {}
        return self._object("chat.completion", choices=[choice], usage=_NO_USAGE, **more)

    def chunk(self, delta: dict[str, str], finish: str | None = None, **more: Any) -> str:
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
        return _event(self._object("chat.completion.chunk", **{"choices": choices} | more))

    def _object(self, kind: str, **fields: Any) -> dict[str, Any]:
        model = ListedModel().id
        return {"id": self.id, "object": kind, "created": self.created, "model": model, **fields}


@chatting.get("/models")
async def models() -> ModelList:
    """List the one model, which is the index."""
    return ModelList()


@chatting.get("/models/{model:path}")
async def one_model(model: Name) -> ListedModel:
    """Describe the one model."""
    if model != (own := ListedModel()).id:
        raise NotFoundError(f"There is no model {model[:100]!r}. Ask for {own.id!r}.")
    return own


@chatting.post("/chat/completions", responses={200: {"content": {"text/event-stream": {}}}})
async def complete(chat: Chat, service: Served) -> Response:
    """Answer the last user message from the index, with citations, as OpenAI's API would."""
    pieces = _reply(chat, service)
    if not chat.stream:
        whole = [piece async for piece in pieces]
        text = "".join(piece.text for piece in whole)
        return JSONResponse(_Completion().whole(text, whole[-1].answer))
    first = await anext(pieces)  # a failure before the first word gets its own status
    has_usage = bool(chat.stream_options and chat.stream_options.include_usage)
    return StreamingResponse(_events(first, pieces, has_usage), media_type="text/event-stream")


async def _reply(chat: Chat, service: Service) -> AsyncGenerator[_Piece]:
    if (unasked := background_reply(chat.split()[1].text)) is not None:
        yield _Piece(unasked)
        return
    asked, notes = await asyncio.to_thread(question_in, chat, bool(service.model))
    pieces = as_written(lambda on_text: service.ask(asked, on_text if chat.stream else None))
    before = ""
    async with aclosing(pieces):
        while isinstance(answer := await anext(pieces), str):
            yield _Piece(defused(answer, before))
            before = answer or before
    answer = replace(answer, notes=(*notes, *answer.notes))
    yield _Piece(("" if before else body(answer)) + appendix(answer), answer)


async def _events(piece: _Piece, rest: AsyncGenerator[_Piece], usage: bool) -> AsyncIterator[str]:
    completion = _Completion()
    try:
        async with aclosing(rest):
            yield completion.chunk({"role": "assistant", "content": piece.text})
            async for piece in rest:
                yield completion.chunk({"content": piece.text})
    except GfmragError as error:
        yield _event(openai_error(502, str(error)))
        return
    more: dict[str, Any] = {"gfmrag": as_data(piece.answer)} if piece.answer else {}
    for source in open_webui_sources(piece.answer) if piece.answer else ():
        yield completion.chunk({"content": ""}, event={"type": "source", "data": source})
    yield completion.chunk({}, "stop", **more)
    if usage:
        yield completion.chunk({}, choices=[], usage=_NO_USAGE)
    yield "data: [DONE]\n\n"


def _event(data: object) -> str:
    return f"data: {json.dumps(data)}\n\n"
