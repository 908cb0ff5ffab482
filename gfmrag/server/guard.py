"""Who may talk to the server. Every request passes here before any route sees it."""

import hmac
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address

import regex
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gfmrag.errors import StoreError, UsageError
from gfmrag.filters import Permission
from gfmrag.keys import Keys
from gfmrag.models.addresses import is_loopback

_AUTHORITY = regex.compile(r"(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
_PUBLIC = regex.compile(r"/|/openapi\.json|/web(/[\w-]+)+(\.\w+)+")
_MAIN_KEY = "(main)"
"""What the server's own key is called. No stored key can have this name."""
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True, slots=True)
class Client:
    """Who has sent a request. `key` is the key's name, if one was needed."""

    key: str | None
    permission: Permission


@dataclass(frozen=True, slots=True)
class Access:
    """The address that is listened on, the keys, and the other names that the server goes by.

    Attributes:
        key: gives every right.
        keys: the stored ones, each with its own rights.
    """

    host: str = "127.0.0.1"
    key: str | None = field(default=None, repr=False)
    names: tuple[str, ...] = ()
    keys: Keys | None = None

    def __post_init__(self) -> None:
        if self.key is not None and not regex.fullmatch(r"[!-~]+", self.key):
            raise UsageError(
                "The key must be ASCII, with no spaces, and not empty. Choose another."
            )
        if wrong := [name for name in self.names if not _hostname(name)]:
            raise UsageError(f"{wrong[0]!r} is not a host's name. Give one such as search.example.")
        hosts = (self.host, *map(_hostname, self.names))
        if not self.needs_key and not all(map(is_loopback, hosts)):
            raise UsageError(
                "Others could reach the index at that address or name, so it needs a key. Set "
                "GFMRAG_API_KEY, give --key, or make one with: gfmrag keys add NAME"
            )

    @property
    def needs_key(self) -> bool:
        return bool(self.key or (self.keys and self.keys.are_required))

    def client(self, headers: Headers) -> Client | None:
        """Return None if the key is missing or wrong."""
        if not self.needs_key:
            return Client(None, Permission(writable=True))
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        if self.key and hmac.compare_digest(given.strip().encode(), self.key.encode()):
            return Client(_MAIN_KEY, Permission(writable=True))
        found = self.keys.find(given.strip()) if self.keys else None
        return Client(found.name, found.permission) if found else None

    def refusal(self, headers: Headers) -> tuple[int, str] | None:
        """Another site can point its own name at this machine, so only known names are served."""
        authority, names = headers.get("host", "").lower(), [*map(_hostname, self.names)]
        host = _hostname(authority)
        is_address = _address(host) is not None and not is_loopback(self.host)
        if not host or not (is_loopback(host) or is_address or host in (self.host.lower(), *names)):
            return 400, "This server does not go by that name. Start it with --allow-host NAME."
        if (origin := headers.get("origin")) is not None:
            scheme, _, sender = origin.lower().partition("://")
            if scheme not in ("http", "https") or not (
                sender == authority or sender in self._given
            ):
                return 403, "Pages from other sites may not use this server."
        return None

    @property
    def _given(self) -> list[str]:
        return [name.lower() for name in self.names]


class Guard:
    """Puts `permission` and the name of the `key` into the state of a request for data."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and (refusal := self._admit(scope)):
            challenge = {"WWW-Authenticate": "Bearer"} if refusal[0] == 401 else None
            app = JSONResponse({"detail": refusal[1]}, refusal[0], challenge)
        await app(scope, receive, send_marked)

    def _admit(self, scope: Scope) -> tuple[int, str] | None:
        """Return the status and the words of a refusal, or else note who is asking."""
        if scope["path"] == "/health":  # an orchestrator asks by whatever name it has for us
            return None
        if refusal := self._access.refusal(headers := Headers(scope=scope)):
            return refusal
        if _PUBLIC.fullmatch(scope["path"]):
            return None
        try:
            client = self._access.client(headers)
        except StoreError:
            return 503, "The server cannot read its keys. To see why, run there: gfmrag keys list"
        if not client:
            return 401, "The key is missing or wrong. Send it as: Authorization: Bearer KEY"
        scope.setdefault("state", {}).update(permission=client.permission, key=client.key)
        return None


def _hostname(authority: str) -> str:
    found = _AUTHORITY.fullmatch(authority.lower())
    return found[1] or found[2] if found else ""


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None
