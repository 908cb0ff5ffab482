"""Errors under /v1 in OpenAI's shape, whichever layer refuses the request."""

import json
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

PREFIX = "/v1"
_TYPES = {401: "authentication_error", 403: "permission_error"}
_CODES = {401: "invalid_api_key", 404: "not_found", 413: "request_too_large"}


def openai_error(status: int, message: str) -> dict[str, Any]:
    kind = "server_error" if status >= 500 else _TYPES.get(status, "invalid_request_error")
    return {"error": {"message": message, "type": kind, "param": None, "code": _CODES.get(status)}}


class OpenAIErrors:
    """Adds `error` beside an error's `detail`. It must stand outside the guard."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        held: list[Message] = []

        async def send_reshaped(message: Message) -> None:
            if not held and message.get("status", 200) < 400:
                await send(message)
                return
            held.append(message)
            if message["type"] == "http.response.body" and not message.get("more_body"):
                for each in _reshaped(*held):
                    await send(each)

        is_ours = scope["type"] == "http" and f"{scope['path']}/".startswith(f"{PREFIX}/")
        await self._app(scope, receive, send_reshaped if is_ours else send)


def _reshaped(start: Message, *parts: Message) -> tuple[Message, Message]:
    headers, text = MutableHeaders(scope=start), b"".join(part.get("body", b"") for part in parts)
    is_json = text and headers.get("content-type") == "application/json"
    problem = json.loads(text) if is_json else {"detail": text.decode(errors="replace")}
    status = 400 if start["status"] == 422 else start["status"]  # as OpenAI refuses a bad field
    body = json.dumps(openai_error(status, str(problem.get("detail"))) | problem).encode()
    headers.update({"content-type": "application/json", "content-length": str(len(body))})
    return {**start, "status": status}, {"type": "http.response.body", "body": body}
