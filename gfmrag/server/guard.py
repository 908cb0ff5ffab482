"""Who may talk to the server. Every request passes here before any route sees it."""

import hmac
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address

import regex
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gfmrag.errors import UsageError
from gfmrag.filters import Permission
from gfmrag.models.addresses import is_loopback

_AUTHORITY = regex.compile(r"(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
_PUBLIC = regex.compile(r"/|/health|/openapi\.json|/web/[\w-]+\.\w+")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True, slots=True)
class Access:
    """The address that is listened on, the key, and the other names that the server goes by."""

    host: str = "127.0.0.1"
    key: str | None = field(default=None, repr=False)
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.key is not None and not regex.fullmatch(r"[!-~]+", self.key):
            raise UsageError(
                "The key must be ASCII, with no spaces, and not empty. Choose another."
            )
        if wrong := [name for name in self.names if not _hostname(name)]:
            raise UsageError(f"{wrong[0]!r} is not a host's name. Give one such as search.example.")
        if not self.key and not all(map(is_loopback, (self.host, *map(_hostname, self.names)))):
            raise UsageError(
                "Others could reach the index at that address or name, so it needs a key. Set "
                "GFMRAG_API_KEY, or give --key."
            )

    def refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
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
        if self.key and not _PUBLIC.fullmatch(path):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            is_right = hmac.compare_digest(given.strip().encode(), self.key.encode())
            if scheme.lower() != "bearer" or not is_right:
                return 401, "The key is missing or wrong. Send it as: Authorization: Bearer KEY"
        return None

    @property
    def _given(self) -> list[str]:
        return [name.lower() for name in self.names]


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and (
            refusal := self._access.refusal(scope["path"], Headers(scope=scope))
        ):
            challenge = {"WWW-Authenticate": "Bearer"} if refusal[0] == 401 else None
            app = JSONResponse({"detail": refusal[1]}, refusal[0], challenge)
        scope.setdefault("state", {})["permission"] = Permission(writable=True)
        await app(scope, receive, send_marked)


def _hostname(authority: str) -> str:
    found = _AUTHORITY.fullmatch(authority.lower())
    return found[1] or found[2] if found else ""


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None
