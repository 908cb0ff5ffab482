"""The addresses of model servers: who chose one, and which key it may have."""

import json
import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_config_path

from gfmrag import environment
from gfmrag.environment import OPENAI_KEY, OPENAI_URL
from gfmrag.errors import ModelUnavailableError, UsageError

OPENAI = "https://api.openai.com/v1"
_PORTS = {"http": 80, "https": 443}


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True, slots=True)
class Address:
    """The base URL of an OpenAI-compatible server.

    Attributes:
        is_default: it is `OPENAI_BASE_URL` or OpenAI, for want of a URL of the model's own.
        from_file: only .env says to use it.
    """

    url: str = field(repr=False)
    is_default: bool = False
    from_file: bool = False

    def __post_init__(self) -> None:
        if not _origin(self.url):
            raise UsageError("The base URL is not valid. Write it like http://localhost:8000/v1.")

    @classmethod
    def chosen(cls, given: str | None, variable: str = OPENAI_URL) -> "Address":
        """Take the URL that was given, else that of `variable`, else the default."""
        if given:
            return cls(given)
        for name in (variable, OPENAI_URL):
            if url := environment.setting(name):
                return cls(url, name == OPENAI_URL, from_file=url != os.environ.get(name))
        return cls(OPENAI, is_default=True)

    def __str__(self) -> str:
        """Leave out any password and query, which may hold a secret."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def digest(self) -> str:
        """Tell one server from another, without giving its address away."""
        parts = urlsplit(self.url)
        place = [_origin(self.url), parts.path.rstrip("/"), parts.query]
        return blake2b(json.dumps(place).encode(), digest_size=16).hexdigest()

    @property
    def is_openai(self) -> bool:
        parts = urlsplit(self.url)
        return parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com")

    def key(self, own_variable: str, is_named: bool = False) -> tuple[str, str]:
        """Return the key that the server may have, or "", and the variable to which it belongs.

        With `is_named`, the user has said that `own_variable` is the one for this server.
        """
        file, is_theirs = environment.from_file(), self.from_file and not self.is_openai
        sources = [file] if is_theirs else [os.environ, file]
        is_openais = self.is_default or self.is_openai
        candidates = [(own_variable, each) for each in sources if is_named or not is_openais]
        if not is_named:
            candidates += [(OPENAI_KEY, each) for each in sources if self._takes_openai_key(each)]
        keys = ((source.get(name, "").strip(), name) for name, source in candidates)
        return next((found for found in keys if found[0]), ("", candidates[0][0]))

    def check_trusted(self) -> None:
        if self.from_file and not _trust_mark(self).exists():
            raise ModelUnavailableError(
                f"{Path(environment.FILE).absolute()} would send your questions and documents to "
                f"{self}, and you have not accepted that address. Nothing was sent. If the file "
                f"and the server are yours, run here: gfmrag trust {shlex.quote(str(self))}"
            )

    def _takes_openai_key(self, source: Mapping[str, str]) -> bool:
        """A base URL in .env vouches for the key in that file, and never for the shell's."""
        vouched = {_origin(each.get(OPENAI_URL, "")) for each in (os.environ, source)}
        host = urlsplit(self.url).hostname or ""
        return self.is_openai or is_loopback(host) or _origin(self.url) in vouched


def set_trust(url: str, is_trusted: bool) -> None:
    """Accept an address for the .env file of the working directory alone, or take that back."""
    address = Address(url)
    mark = _trust_mark(address)
    if is_trusted:
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.write_bytes(os.fsencode(f"{Path.cwd()}\n{address}\n"))
    elif mark.exists():
        mark.unlink()
    else:
        raise UsageError(f"{address} was not accepted in this folder. Check the address.")


def _trust_mark(address: Address) -> Path:
    """Marks lie with the user's own settings, where no downloaded folder can bring one."""
    both = os.fsencode(f"{Path.cwd()}\n{Address(str(address)).digest}")
    return user_config_path("gfmrag") / "trusted" / blake2b(both, digest_size=16).hexdigest()


def _origin(url: str) -> tuple[str, str, int] | None:
    try:
        parts = urlsplit(url)
        if parts.scheme not in _PORTS or not parts.hostname or parts.port == 0:
            return None
    except ValueError:
        return None
    host = "localhost" if parts.hostname == "127.0.0.1" else parts.hostname
    return parts.scheme, host, parts.port or _PORTS[parts.scheme]
