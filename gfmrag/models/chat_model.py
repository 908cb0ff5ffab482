"""`ChatModel`: a choice of model and back end, with the limits on its use."""

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gfmrag.environment import MODEL_KEY, OPENAI_KEY, OPENAI_URL, setting
from gfmrag.errors import ModelUnavailableError, UsageError
from gfmrag.models.addresses import Address
from gfmrag.models.chat import Backend, CallError, Prompt, context_window_of
from gfmrag.records import Usage

BACKENDS = ("server", "vllm", "transformers")
TRAINING_LOG = "gfmrag_training.json"
"""Marks the folder of a model that was trained here, and tells one training run from another."""


def room_within(window: int | None, reply_tokens: int) -> int | None:
    return window - min(reply_tokens, window // 2) if window else None


@dataclass
class ChatModel:
    """A language or vision-language model. Nothing is loaded or called until it is needed.

    Attributes:
        name: may be left out where the server has one model.
        backend: by default a server if a base URL is known; else vLLM in this process if it is
            installed and the name is a hub id or folder; else OpenAI if its key is set. A
            planner that was trained here runs in this process, unless `base_url` is given.
        options: further fields of each request to a server, such as reasoning_effort; or for
            `vllm.LLM`, or for the transformers processor.
        picture_side: pictures are scaled down to this many pixels on their longer side.
        max_calls, max_tokens: no call starts once `usage` has reached either.
        key_variable: the environment variable that holds the key of the server at `base_url`. By
            default GFMRAG_MODEL_KEY, or else OPENAI_API_KEY for the servers that may have that.
        reasoning_tokens: added to each limit on a reply, once the model is seen to reason.
        patient: wait out a failing server for questions too, as indexing does.
        usage: the totals so far.
    """

    name: str | None = None
    base_url: str | None = field(default=None, kw_only=True, repr=False)
    backend: str | None = field(default=None, kw_only=True)
    options: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    picture_side: int = field(default=1024, kw_only=True)
    concurrency: int = field(default=4, kw_only=True)
    timeout: float = field(default=120.0, kw_only=True)
    max_calls: int | None = field(default=None, kw_only=True)
    max_tokens: int | None = field(default=None, kw_only=True)
    key_variable: str | None = field(default=None, kw_only=True)
    reasoning_tokens: int = field(default=8192, kw_only=True)
    patient: bool = field(default=False, kw_only=True)
    usage: Usage = field(default_factory=Usage, init=False)

    def __post_init__(self) -> None:
        self.stopping = threading.Event()
        self.is_reasoning = False  # until a reply shows that it is
        self._running: Backend | None = None
        self._starting = threading.Lock()
        if self.backend not in (None, *BACKENDS):
            raise UsageError(
                f"There is no back end {self.backend!r}. Choose {', '.join(BACKENDS)}."
            )
        if self.base_url and self.backend not in (None, "server"):
            raise UsageError(f"The {self.backend} back end takes no base URL. Leave one out.")
        if not (self.name or self.base_url):
            raise UsageError("Name a model, or give the base URL of a server that has one.")
        if not all(0 < n < 10**6 for n in (self.picture_side, self.concurrency, self.timeout)):
            raise UsageError("Picture size, concurrency and timeout must be above 0 and finite.")
        if self.reasoning_tokens < 0:
            raise UsageError("The tokens for reasoning cannot be negative. Give 0 or more.")

    @property
    def identity(self) -> str:
        """What replies are cached under: the label, and for a served model, which server."""
        server = self.server_digest
        return f"{self.label} at {server}" if server else self.label

    @property
    def server_digest(self) -> str:
        is_served = (self.backend or self._default_backend()) == "server"
        return Address.chosen(self.base_url).digest if is_served else ""

    @property
    def label(self) -> str:
        """The name, and any options."""
        name = self.name or self.start().name
        if log := self._training_log():  # a folder may be trained anew under the same name
            name += " " + blake2b(log.read_bytes(), digest_size=8).hexdigest()
        return f"{name} {sorted(self.options.items())}" if self.options else name

    @property
    def chosen_backend(self) -> str:
        if backend := self.backend or self._default_backend():
            return backend
        raise ModelUnavailableError(
            f"There is nothing to run {self.name!r} on. Give a server with --base-url, set "
            "OPENAI_API_KEY for one of OpenAI's models, install vLLM, or run it here with "
            "--backend transformers."
        )

    def start(self, is_urgent: bool = False) -> Backend:
        """Load the back end, or raise `ModelUnavailableError`."""
        with self._starting:
            self._running = self._running or self._load(self.chosen_backend, is_urgent)
            return self._running

    def context_window(self) -> int | None:
        """Return how many tokens a prompt and its reply may have together, or None if unknown."""
        return context_window_of(self.start(is_urgent=not self.patient))

    def prompt_room(self, reply_tokens: int) -> int | None:
        """Return how many tokens a prompt may have beside such a reply, or None if unknown.

        The reply is given half of the context at most.
        """
        return room_within(self.context_window(), reply_tokens)

    def check(self) -> None:
        """Have the model write one token, or raise `ModelUnavailableError`."""
        try:
            self.start().complete([Prompt(("Hello",), 1)])
        except CallError as error:
            raise ModelUnavailableError(
                f"The model {self.label!r} does not answer: {error}. Check it, and run again."
            ) from error

    def _training_log(self) -> Path | None:
        log = Path(self.name or "", TRAINING_LOG)
        return log if self.name and os.path.isfile(log) else None  # noqa: PTH113 (never raises)

    def _default_backend(self) -> str | None:
        if self._training_log() and not self.base_url:
            return "vllm" if find_spec("vllm") else "transformers"
        if self.base_url or setting(OPENAI_URL):
            return "server"
        if "/" in (self.name or "") or os.path.isdir(self.name or ""):  # noqa: PTH112
            return "vllm" if find_spec("vllm") else None
        return "server" if setting(OPENAI_KEY) else None

    def _load(self, backend: str, is_urgent: bool) -> Backend:
        if backend == "vllm":
            from gfmrag.models.chat_vllm import VllmBackend

            return VllmBackend(self.name or "", self.options)
        if backend == "transformers":
            from gfmrag.models.chat_transformers import TransformersBackend

            return TransformersBackend(self.name or "", self.options)

        from gfmrag.models.chat_server import ServerBackend
        from gfmrag.models.server import Server

        address, named = Address.chosen(self.base_url), self.key_variable
        server = Server(address, named or MODEL_KEY, self.timeout, self.stopping, bool(named))
        return ServerBackend(self.name, server, self.options, is_urgent)
