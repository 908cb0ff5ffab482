"""Call an OpenAI-compatible server: retry what may pass, and stop at once on what cannot."""

import os
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

import openai
from tenacity import RetryError, Retrying, TryAgain, retry_never, wait_exponential, wait_random

from gfmrag.environment import OPENAI_KEY
from gfmrag.errors import ModelUnavailableError, UsageError
from gfmrag.models.addresses import Address
from gfmrag.models.chat import CallError, NotTriedError

T = TypeVar("T")

_ATTEMPTS = 7
_FEW_ATTEMPTS = 3
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 120.0
_CONNECT_SECONDS = 5.0
_FAILURES_IN_A_ROW = 8
_REST_SECONDS = 60.0
_BAD_KEY = re.compile(r"api[ _-]?key", re.IGNORECASE)
_BAD_MODEL = re.compile(
    r"model.{0,99}(not found|not exist)|(invalid|unknown|not a valid) model", re.IGNORECASE
)


class RefusedError(CallError):
    """The server will not take the request as it is written."""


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
        self._reached = self._worked = False
        self._given_up = 0.0, ""
        self._paused_until = 0.0
        self._failures = 0
        self._lock = threading.Lock()

    def call(self, request: Callable[[], T]) -> T:
        """Make a request, again after a 408, 429, 5xx, time-out, lost line or garbled body."""
        faults: list[str] = []
        backoff = wait_exponential(_FIRST_WAIT) + wait_random(0, _FIRST_WAIT / 2)
        retrying = Retrying(
            sleep=self._stopping.wait,  # type: ignore[arg-type]
            stop=lambda _: len(faults) == _ATTEMPTS or faults.count(self._silence) == _FEW_ATTEMPTS,
            wait=lambda state: 0 if self._paused_until > time.monotonic() else backoff(state),
            retry=retry_never,  # but for TryAgain
        )
        with suppress(RetryError):
            return cast(T, retrying(self._attempt, request, faults))
        with self._lock:
            self._failures += 1
            if self._failures >= _FAILURES_IN_A_ROW:
                self._give_up(_REST_SECONDS, "it had stopped answering")
        raise CallError(f"{faults[-1]} ({len(faults)} tries)")

    def _attempt(self, request: Callable[[], T], faults: list[str]) -> T:
        if self._stopping.wait(max(0, self._paused_until - time.monotonic())):
            raise NotTriedError("the run was interrupted")
        if time.monotonic() < self._given_up[0]:
            raise CallError(faults[-1]) if faults else NotTriedError(self._given_up[1])
        try:
            result = request()
        except openai.APIStatusError as error:
            self._reached = True
            faults.append(self._judge(error))
            if (asked := _retry_after(error)) > _LONGEST_WAIT:
                self._give_up(asked, reason := f"it asks for a {asked:.0f} s wait")
                raise CallError(f"{faults[-1]}; {reason}") from None
            self._paused_until = max(self._paused_until, time.monotonic() + asked)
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
            return result
        raise TryAgain

    def _give_up(self, seconds: float, reason: str) -> None:
        self._given_up = time.monotonic() + seconds, f"{self.address} was not tried: {reason}"

    def _judge(self, error: openai.APIStatusError) -> str:
        """Describe an error that may pass, or raise for one that will not."""
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        said = f"{body} {error.param or ''}"
        for secret in self._secrets:
            said = said.replace(secret, "[hidden]")
        said, status = " ".join(said.split())[:300], error.status_code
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
        if status == 402 or error.code == "insufficient_quota":
            raise ModelUnavailableError(
                f"The account at {self.address} has no credit left. Add some, and run again."
            ) from None
        if status < 500 and status not in (408, 409, 429):
            raise RefusedError(f"HTTP {status}: {said}") from None
        return f"HTTP {status}: {said}"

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
