"""Put the routes, the page and their guards together, and listen."""

import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from pydantic import BaseModel
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from gfmrag import errors
from gfmrag.server.browse_routes import browsing
from gfmrag.server.chat import chatting
from gfmrag.server.chat_errors import OpenAIErrors
from gfmrag.server.guard import Access, Guard
from gfmrag.server.lanes import OverloadedError
from gfmrag.server.library_routes import library
from gfmrag.server.log import Logged, RequestLog
from gfmrag.server.mcp_endpoint import McpEndpoint
from gfmrag.server.metrics import LaneCollector, Measured
from gfmrag.server.record_routes import records
from gfmrag.server.requests import MAX_BODY_BYTES
from gfmrag.server.routes import reading
from gfmrag.server.service import Service
from gfmrag.server.streaming import explained
from gfmrag.server.uploads import NameTakenError

_WEB = Path(__file__).with_name("web")
_STATUSES: list[tuple[type[Exception], int]] = [
    (errors.ChangedError, 410),
    (errors.NotFoundError, 404),
    (errors.ForbiddenError, 403),
    (NameTakenError, 412),
    (errors.UsageError, 400),
    (errors.InputError, 400),
    (ClientDisconnect, 400),
    (errors.BusyError, 409),
    (errors.ModelCallError, 502),
    (errors.GfmragError, 503),
]


class Problem(BaseModel):
    detail: str


def create_app(service: Service, access: Access, log: RequestLog | None = None) -> FastAPI:
    # FastAPI's own pages for the API would load their scripts from another site.
    app = FastAPI(title="gfmrag", version=version("gfmrag"), docs_url=None, redoc_url=None)
    app.state.service = service
    keyed = [Depends(HTTPBearer(auto_error=False))] if access.needs_key else []  # only documents it
    problems: dict[int | str, Any] = {"4XX": {"model": Problem}}
    for router in (reading, browsing, library, records, chatting):
        app.include_router(router, dependencies=keyed, responses=problems)
    registry = CollectorRegistry()
    documents = Gauge("gfmrag_documents", "Documents in the index.", registry=registry)
    registry.register(LaneCollector(service))

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    def health() -> dict[str, str]:
        """Answer 200 if the index can be read. It needs no key, so it gives no reasons."""
        try:
            service.index.count()
        except errors.GfmragError as error:
            raise errors.StoreError("The index cannot be read. See /api/info for why.") from error
        return {"status": "ok"}

    @app.get("/metrics", dependencies=keyed, response_class=Response)
    def metrics(request: Request) -> Response:
        """Give requests, memory and the size of the index, for Prometheus."""
        if not request.state.permission.sees_all:
            raise errors.ForbiddenError(
                "Metrics tell of the whole index. Use a key with no filter."
            )
        documents.set(service.index.count())
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return FileResponse(_WEB / "index.html")

    app.routes.append(McpEndpoint(service).route)
    app.mount("/web", StaticFiles(directory=_WEB))
    step = app.openapi()["components"]["schemas"]["Step"]  # only Python cannot call it "from"
    step["properties"]["from"] = step["properties"].pop("from_")
    step["required"] = [name.rstrip("_") for name in step["required"]]
    for kind, _ in _STATUSES:
        app.add_exception_handler(kind, _explained)
    app.add_exception_handler(RequestValidationError, _invalid)
    app.add_middleware(_limited)
    app.add_middleware(Guard, access)
    app.add_middleware(OpenAIErrors)
    app.add_middleware(Measured, registry)
    if log:
        app.add_middleware(Logged, log)
    return app


def run(
    service: Service,
    access: Access,
    port: int,
    tell: Callable[[str], None],
    beside: AbstractContextManager[object] | None = None,
    log: RequestLog | None = None,
) -> None:
    """Serve until interrupted. `beside` is entered once the server has started, and left after."""
    family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
    try:
        listener = socket.create_server((access.host, port), family=family)
    except OSError as error:
        raise errors.GfmragError(
            f"Cannot listen on {access.host}, port {port}: {error.strerror}. Give another --port "
            "or --host."
        ) from error
    with listener, closing(service):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        service.start()
        host = f"[{access.host}]" if family == socket.AF_INET6 else access.host
        tell(f"Serving at http://{host}:{listener.getsockname()[1]}/ until you press Ctrl+C.")
        app = create_app(service, access, log)
        config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=5)
        with beside or nullcontext():
            uvicorn.Server(config).run([listener])


def _limited(app: ASGIApp) -> ASGIApp:
    """The route that takes a file holds it to its own limit."""
    small = RequestBodyLimitMiddleware(app, MAX_BODY_BYTES)

    async def choose(scope: Scope, receive: Receive, send: Send) -> None:
        is_file = scope.get("method") == "PUT" and scope["path"].startswith("/api/sources/")
        await (app if is_file else small)(scope, receive, send)

    return choose


async def _explained(request: Request, error: Exception) -> Response:
    status = next(own for kind, own in _STATUSES if isinstance(error, kind))
    is_passing = isinstance(error, OverloadedError | errors.WorkerError)
    return JSONResponse(explained(error), status, {"Retry-After": "1"} if is_passing else None)


async def _invalid(request: Request, error: Any) -> Response:
    """Say which fields are wrong, without sending their values back."""
    faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
    return _problem(422, "; ".join(faults)[:1_000] + ".")


def _problem(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
