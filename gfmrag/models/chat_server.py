"""Chat through any OpenAI-compatible server: vLLM, Ollama, llama.cpp or a hosted one."""

import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import openai

from gfmrag.errors import ModelUnavailableError, UsageError
from gfmrag.models.chat import (
    CallError,
    ContentRefusedError,
    PictureRefusedError,
    Prompt,
    PromptCutError,
    Reply,
    SoundRefusedError,
)
from gfmrag.models.context_windows import OLLAMA_FINGERPRINT, served_window, was_cut
from gfmrag.models.server import FailedReplyError, RefusedError, Server

# Servers differ in what they take. Where a refusal has one of these words, the field is left out
# from then on. max_tokens then becomes max_completion_tokens, as OpenAI's newer models want.
_OPTIONAL = {
    "response_format": ("response_format", "json_schema", "structured output"),
    "max_tokens": ("max_completion_tokens",),
    "temperature": ("temperature",),
    "stream_options": ("stream_options",),
}
_FINISHED = ("stop", "eos", "eos_token", "end_turn", "stop_sequence")
_OWN_FIELDS = {
    "model": "Use --model.",
    "max_tokens": "Use --answer-tokens or --reasoning-tokens.",
    "max_completion_tokens": "Use --answer-tokens or --reasoning-tokens.",
} | dict.fromkeys(("messages", "response_format", "stream", "stream_options"), "Leave it out.")
# OpenAI may send this with HTTP 400, in place of an empty reply, when reasoning takes every token.
_OUT_OF_TOKENS = "output limit was reached"
_WINDOW_SECONDS = 60.0  # a server may be started again with another context


@dataclass(slots=True)
class _Received:
    """What has come of a reply, whether at once or in chunks."""

    text: str = ""
    refusal: str = ""
    finish: str = ""
    has_reasoned: bool = False
    is_ollama: bool = False
    usage: Any = None

    def add(self, body: Any, part: str) -> str:
        """Take in a completion's "message" or a chunk's "delta", and return the new text."""
        self.usage = body.usage or self.usage
        self.is_ollama |= body.system_fingerprint == OLLAMA_FINGERPRINT
        if not body.choices:
            return ""
        self.finish = str(body.choices[0].finish_reason or self.finish).lower()
        if not (said := getattr(body.choices[0], part)):
            return ""
        self.refusal += _text(said.refusal)
        self.has_reasoned |= any(getattr(said, n, None) for n in ("reasoning", "reasoning_content"))
        self.text += (piece := _text(said.content))
        return piece

    def reply(self) -> Reply:
        given, written = (
            getattr(self.usage, name, 0) or 0 for name in ("prompt_tokens", "completion_tokens")
        )
        details = getattr(self.usage, "completion_tokens_details", None)
        # Some servers neither show nor count reasoning, and so use up the tokens on no text.
        is_hidden = self.finish == "length" and not self.text
        reasoned = self.has_reasoned or is_hidden or bool(getattr(details, "reasoning_tokens", 0))
        return Reply(self.text, self.finish in _FINISHED, given, written, reasoned)


class ServerBackend:
    """`options` are further fields of each request, such as reasoning_effort."""

    batch_size = 1
    threaded = True

    def __init__(
        self, name: str | None, server: Server, options: Mapping[str, Any], is_urgent: bool = False
    ) -> None:
        _check_options(options)
        self._server = server
        self._options = dict(options)
        self._unwanted: set[str] = set()
        self._window: tuple[float, int | None] | None = None
        self.name = name or self._only_model(is_urgent)

    def complete(self, prompts: Sequence[Prompt]) -> list[Reply]:
        return [self._checked(prompt, self._send(prompt, _whole_reply)) for prompt in prompts]

    def stream(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        options = {"stream": True, "stream_options": {"include_usage": True}}
        received = self._send(prompt, lambda chunks: _streamed_reply(chunks, on_text), **options)
        return self._checked(prompt, received)

    def context_window(self) -> int | None:
        if self._server.is_openai:
            return None
        if not self._window or time.monotonic() > self._window[0]:
            window = served_window(self.name, self._server.look_up, self._load)
            self._window = time.monotonic() + _WINDOW_SECONDS, window
        return self._window[1]

    def _load(self) -> None:
        with suppress(CallError):
            self._send(Prompt(("Hello",), 1, is_urgent=True), _whole_reply)

    def _checked(self, prompt: Prompt, received: _Received) -> Reply:
        if received.refusal:
            raise ContentRefusedError(f"the model refused: {self._server.hide(received.refusal)}")
        if received.finish == "content_filter":
            raise ContentRefusedError("the server's content filter withheld the reply")
        reply = received.reply()
        window = self.context_window() if received.is_ollama else None
        if window and was_cut(prompt, reply.prompt_tokens, window):
            self._window = None
            raise PromptCutError(
                f"Ollama cut the prompt to fit its context of {window:,} tokens; start it with "
                f"OLLAMA_CONTEXT_LENGTH={4 * window}, or lower --context-tokens"
            )
        return reply

    def _send(self, prompt: Prompt, read: Callable[[Any], _Received], **fields: Any) -> _Received:
        create = self._server.client.chat.completions.create
        messages: Any = prompt.messages(
            lambda p: {"type": "image_url", "image_url": {"url": p.url}}
        )
        fields |= {"temperature": 0, "max_tokens": prompt.max_tokens, "extra_body": self._options}
        if prompt.schema:
            schema = {"name": "reply", "schema": prompt.schema, "strict": True}
            fields["response_format"] = {"type": "json_schema", "json_schema": schema}
        while True:
            sent = {name: value for name, value in fields.items() if name not in self._unwanted}
            if "max_tokens" not in sent:
                sent["max_completion_tokens"] = prompt.max_tokens
            try:
                return self._server.call(
                    lambda: read(create(model=self.name, messages=messages, **sent)),  # noqa: B023
                    prompt.is_urgent,
                )
            except PictureRefusedError:
                if prompt.has_sound and not prompt.pictures:  # vLLM has one message for both
                    raise SoundRefusedError(f"{self.name} reads only text") from None
                raise
            except RefusedError as error:
                said = str(error).lower()
                if _OUT_OF_TOKENS in said:
                    return _Received(finish="length")
                blamed = {n for n in sent if any(word in said for word in _OPTIONAL.get(n, ()))}
                if not blamed:
                    self._blame_options(error)
                    if prompt.has_sound:  # each server words this refusal in its own way
                        raise SoundRefusedError(str(error)) from None
                    raise
                self._unwanted |= blamed

    def _blame_options(self, error: RefusedError) -> None:
        """An option that the server will not take would fail every call."""
        named = self._options.keys() & re.findall(r"\w+", str(error))
        if named and not self._server.has_worked:
            raise ModelUnavailableError(
                f"{self._server.address} refused the option {min(named)} ({error}). "
                "Change it, or leave it out."
            ) from None

    def _only_model(self, is_urgent: bool) -> str:
        server = self._server
        try:
            listed = server.call(lambda: server.client.models.list().data or [], is_urgent)
        except (RefusedError, AttributeError):
            listed = []
        except CallError as error:
            raise ModelUnavailableError(
                f"{server.address} did not list its models: {error}. Check it, or name the model."
            ) from error
        if len(listed) != 1:
            offer = "".join(f" {model.id}" for model in listed[:8])
            raise ModelUnavailableError(
                f"{server.address} does not list exactly one model, so name one.{offer}"
            )
        return listed[0].id


def _check_options(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if name in _OWN_FIELDS:
            raise UsageError(f"gfmrag sets {name} itself, so it is no option. {_OWN_FIELDS[name]}")
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise UsageError(
                f"The option {name} cannot be sent to a server: {error}. Give it a JSON value."
            ) from error


def _whole_reply(completion: Any) -> _Received:
    if error := getattr(completion, "error", None):
        raise FailedReplyError(error)
    received = _Received(finish="stop")
    try:
        received.add(completion, "message")
        if not completion.choices[0].message and received.finish != "content_filter":
            raise ValueError("a choice with no message")
    except (AttributeError, LookupError, TypeError) as error:
        raise ValueError("not a chat completion") from error
    if received.finish == "error":
        raise FailedReplyError("it gave no reason")
    return received


def _streamed_reply(chunks: Any, on_text: Callable[[str], None]) -> _Received:
    """A stream that breaks is tried again only if none of it has been shown."""
    received = _Received()
    with chunks:
        while True:
            try:
                piece = received.add(next(chunks), "delta")
            except openai.APIConnectionError:
                if received.text or received.finish:
                    break
                raise
            except openai.APIError as error:
                raise FailedReplyError(error.body or error.message, bool(received.text)) from None
            except Exception:  # the end of the stream, or whatever the HTTP library raises
                break
            if piece:
                on_text(piece)
    if received.finish == "error":
        raise FailedReplyError("it gave no reason", bool(received.text))
    if not (received.text or received.finish or received.refusal):
        raise ValueError("an empty stream")
    return received


def _text(content: Any) -> str:
    """Some servers send a list of parts, in which reasoning has a type of its own."""
    if isinstance(content, list):
        content = "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""
