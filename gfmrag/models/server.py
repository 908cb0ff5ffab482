"""Call an OpenAI-compatible server: retry what may pass, and stop at once on what cannot."""

import os
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from math import ceil, inf
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

import openai
from tenacity import RetryError, Retrying, TryAgain, retry_never, wait_exponential, wait_random

from gfmrag.environment import OPENAI_KEY
from gfmrag.errors import ModelUnavailableError, UsageError
from gfmrag.models.addresses import Address
from gfmrag.models.chat import CallError, NotTriedError, PictureRefusedError, SoundRefusedError

T = TypeVar("T")

_ATTEMPTS = 7
_FEW_ATTEMPTS = 3
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 120.0
_URGENT_SECONDS = 3.0
_CONNECT_SECONDS = 5.0
_FAILURES_IN_A_ROW = 8
_REST_SECONDS = 60.0
_BAD_KEY = re.compile(r"api[ _-]?key", re.IGNORECASE)
_BAD_MODEL = re.compile(
    r"model.{0,99}(not found|not exist)|(invalid|unknown|not a valid) model", re.IGNORECASE
)
_NO_PICTURES = re.compile(  # llama.cpp, also behind Ollama; then vLLM
    r"image input is not supported|is not a multimodal model|At most 0 image"
)
# These come with HTTP 500 or 404, which would be tried again or taken for a wrong model.
_NO_SOUND = re.compile(  # llama.cpp, new and old; vLLM without its extra; OpenRouter and others
    r"audio input is not supported|unsupported content\[\]\.type|vllm\[audio\]|input[ _]audio"
)
_SPENT = re.compile(r"insufficient_quota|credit_balance_exhausted|\w*(spend|usage)_limit_exceeded")


class RefusedError(CallError):
    """The server will not take the request as it is written."""


class FailedReplyError(Exception):
    """A request raises this for an error that came with HTTP 200, such as one inside a stream.

    With `is_shown`, a part of the reply has been passed on, so the request is not made again.
    """

    def __init__(self, body: object, is_shown: bool = False) -> None:
        self.body = body
        self.is_shown = is_shown

    @property
    def status(self) -> int:
        """The HTTP status that the error stands for."""
        fields = self.body if isinstance(self.body, dict) else {}
        if isinstance(code := fields.get("code"), int) and 400 <= code < 600:
            return code
        return 400 if fields.get("type") == "invalid_request_error" else 500


class Server:
    """A client whose key comes from the environment and appears in no message.

    The library's own retries are off: they would hide a wrong address behind a long wait, and
    let other threads go on calling a server that has asked for a pause.
    """

    def __init__(
        self,
        address: Address,
        key_variable: str,
        timeout: float,
        stopping: threading.Event | None = None,
        is_key_named: bool = False,
    ) -> None:
        """See `Address.key` for the key. While `stopping` is set, no request is sent."""
        address.check_trusted()
        (key, variable), parts = address.key(key_variable, is_key_named), urlsplit(address.url)
        if not (key.isascii() and key.isprintable()):
            raise UsageError(f"{variable} has characters that no key has. Copy it again.")
        if address.is_default and address.is_openai and not key:
            raise ModelUnavailableError(
                "No server is named and OPENAI_API_KEY is not set. Give a server's URL, or the key."
            )
        self.address = str(address)
        self.is_openai = address.is_openai
        self.client = openai.OpenAI(
            base_url=address.url,
            api_key=key or "none",
            default_headers=_without_the_shells(key or "none") if address.from_file else None,
            max_retries=0,
            timeout=openai.Timeout(timeout, connect=_CONNECT_SECONDS),
        )
        if variable != OPENAI_KEY or address.from_file:  # the library takes these from the shell
            self.client.organization = self.client.project = None
        self._secrets = [secret for secret in (key, parts.password, parts.query) if secret]
        where = " in .env: an address from there gets no key from the shell" * address.from_file
        self._key_remedy = f"Check {variable}." if key else f"Set {variable}{where}."
        self._silence = f"no reply within {timeout:g} s"
        self._stopping = stopping or threading.Event()
        self._reached = self._worked = self._is_failing = False
        self._given_up = 0.0, ""
        self._paused_until = 0.0
        self._failures = 0
        self._lock = threading.Lock()

    @property
    def has_worked(self) -> bool:
        return self._worked

    def call(self, request: Callable[[], T], is_urgent: bool = False) -> T:
        """Make a request, again after a 408, 429, 5xx, time-out, lost line or garbled body.

        An urgent one is tried again only in its first few seconds, and not at all if the call
        before it failed too.
        """
        faults: list[str] = []
        attempts, silences = _ATTEMPTS, _FEW_ATTEMPTS
        if is_urgent:
            attempts, silences = 1 if self._is_failing else _FEW_ATTEMPTS, 1
        deadline = time.monotonic() + _URGENT_SECONDS if is_urgent else inf

        def is_over(_: object) -> bool:
            is_late = time.monotonic() > deadline
            return is_late or len(faults) == attempts or faults.count(self._silence) == silences

        backoff = wait_exponential(_FIRST_WAIT) + wait_random(0, _FIRST_WAIT / 2)
        retrying = Retrying(
            sleep=self._stopping.wait,  # type: ignore[arg-type]
            stop=is_over,
            wait=lambda state: 0 if self._paused_until > time.monotonic() else backoff(state),
            retry=retry_never,  # but for TryAgain
        )
        with suppress(RetryError):
            return cast(T, retrying(self._attempt, request, faults, deadline))
        with self._lock:
            self._is_failing = True
            # Quick failures would let a few seconds of trouble shut everyone out for a minute.
            self._failures += not is_urgent or self._silence in faults
            if self._failures >= _FAILURES_IN_A_ROW:
                self._give_up(_REST_SECONDS, "it had stopped answering")
        raise CallError(f"{faults[-1]} ({len(faults)} {'tries' if faults[1:] else 'try'})")

    def look_up(self, route: str) -> Any:
        """Return the JSON at a route beside /v1, or None. It is asked for once, and briefly."""
        base = self.client.base_url
        if not base.path.endswith("/v1/"):
            return None
        url = base.copy_with(path=base.path.removesuffix("v1/") + route)
        try:
            return self.client.get(str(url), cast_to=object, options={"timeout": _URGENT_SECONDS})
        except (openai.APIError, ValueError):
            return None

    def hide(self, said: object) -> str:
        """Return a server's words on one short line, without any secret."""
        text = str(said)
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return " ".join(text.split())[:300]

    def _attempt(self, request: Callable[[], T], faults: list[str], deadline: float) -> T:
        pause = max(0, self._paused_until - time.monotonic())
        if pause and self._paused_until > deadline:
            reason = f"it asks for a {ceil(pause)} s wait"
            if faults:
                raise CallError(f"{faults[-1]}; {reason}")
            raise NotTriedError(f"{self.address} was not tried: {reason}")
        if self._stopping.wait(pause):
            raise NotTriedError("the run was interrupted")
        if time.monotonic() < self._given_up[0]:
            raise CallError(faults[-1]) if faults else NotTriedError(self._given_up[1])
        try:
            result = request()
        except openai.APIStatusError as error:
            self._reached = True
            faults.append(self._judge(error.status_code, error.body, f"HTTP {error.status_code}"))
            if (asked := _retry_after(error)) > _LONGEST_WAIT:
                self._give_up(asked, reason := f"it asks for a {asked:.0f} s wait")
                raise CallError(f"{faults[-1]}; {reason}") from None
            self._paused_until = max(self._paused_until, time.monotonic() + asked)
        except FailedReplyError as error:
            self._reached = True
            faults.append(self._judge(error.status, error.body, "the server failed in its reply"))
            if error.is_shown:
                raise CallError(faults[-1]) from None
        except openai.APIConnectionError as error:
            faults.append(self._judge_connection(error))
        except (openai.APIError, ValueError):
            faults.append("the server's reply was garbled")
            if not self._worked and faults.count(faults[-1]) == _FEW_ATTEMPTS:
                raise ModelUnavailableError(
                    f"{self.address} does not answer as an OpenAI-compatible server. "
                    "Check the address, and that it ends in /v1."
                ) from None
        else:
            self._reached, self._worked, self._failures = True, True, 0
            self._is_failing = False
            return result
        raise TryAgain

    def _give_up(self, seconds: float, reason: str) -> None:
        self._given_up = time.monotonic() + seconds, f"{self.address} was not tried: {reason}"

    def _judge(self, status: int, body: object, heading: str) -> str:
        """Describe an error that may pass, or raise for one that will not."""
        fields = body if isinstance(body, dict) else {}
        said = self.hide(f"{fields.get('message', body)} {fields.get('param') or ''}")
        kinds = (str(fields.get(name)) for name in ("code", "type"))
        if (spent := next(filter(_SPENT.fullmatch, kinds), None)) or status == 402:
            raise ModelUnavailableError(
                f"The account at {self.address} has no credit left, or has reached a limit on "
                f"spending ({spent or heading}). Add credit or raise the limit, and run again."
            ) from None
        if _NO_PICTURES.search(said):
            raise PictureRefusedError(
                f"the model takes no pictures ({heading}: {said}); use one that can see, or "
                "index with --extract passages, and ask with no --image"
            ) from None
        if status != 429 and _NO_SOUND.search(said):
            raise SoundRefusedError(f"{heading}: {said}") from None
        unproven = status == 400 and not self._worked  # some servers give 400 for all of these
        if status in (401, 403) or (unproven and _BAD_KEY.search(said)):
            # Not the server's words: some repeat a part of the key.
            raise ModelUnavailableError(
                f"{self.address} refused the key (HTTP {status}). {self._key_remedy}"
            ) from None
        if status in (404, 405, 501) or (unproven and _BAD_MODEL.search(said)):
            raise ModelUnavailableError(
                f"{self.address} does not have that model or route (HTTP {status}: {said}). "
                "Check the model's name, and that the URL ends in /v1."
            ) from None
        if status < 500 and status not in (408, 409, 429):
            raise RefusedError(f"{heading}: {said}") from None
        return f"{heading}: {said}"

    def _judge_connection(self, error: openai.APIConnectionError) -> str:
        cause = type(error.__cause__).__name__
        if cause in ("ConnectError", "ConnectTimeout") and not self._reached:
            raise ModelUnavailableError(
                f"Cannot connect to {self.address}. Check the address, and that the server runs."
            ) from None
        is_silent = isinstance(error, openai.APITimeoutError)
        return self._silence if is_silent else f"the connection to {self.address} was lost"


def _without_the_shells(key: str) -> dict[str, Any]:
    """The library sends the headers of OPENAI_CUSTOM_HEADERS, which may hold keys too."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    names = {line.partition(":")[0].strip() for line in lines}
    omitted = {name: openai.Omit() for name in names if name.lower() not in ("", "authorization")}
    return omitted | {"Authorization": f"Bearer {key}"}


def _retry_after(error: openai.APIStatusError) -> float:
    """Read Retry-After, which holds seconds or a date."""
    value = error.response.headers.get("retry-after", "")
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    date = parsedate_tz(value)
    return max(mktime_tz(date) - time.time(), 0) if date else 0
