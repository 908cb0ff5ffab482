"""The MCP tools over streamable HTTP. The library is slow to load, so the first request does that.

There are no sessions: each request stands alone, with the permission that the guard gave it.
"""

from functools import cached_property
from typing import TYPE_CHECKING

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from gfmrag.models.extras import require
from gfmrag.server.requests import MAX_BODY_BYTES
from gfmrag.server.service import Service

if TYPE_CHECKING:
    from mcp.server.mcpserver import Context, MCPServer


class McpEndpoint:
    def __init__(self, service: Service) -> None:
        self.route = Route("/mcp", self, methods=["POST"], include_in_schema=False)
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["route"] = self.route  # the metrics go by it, and FastAPI sets it only for its own
        server = await run_in_threadpool(lambda: self._server)
        from mcp.server.transport_security import TransportSecuritySettings

        # The guard has checked Host and Origin, and knows the names that the library does not.
        server.streamable_http_app(
            stateless_http=True,
            json_response=True,
            max_request_body_size=MAX_BODY_BYTES,
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        manager = server.session_manager  # a new one, whose tasks end with this request
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    @cached_property
    def _server(self) -> "MCPServer":
        require("mcp.server.mcpserver", "mcp")
        from gfmrag.server.tools import Tools

        return Tools(self._caller).server()

    def _caller(self, context: "Context") -> Service:
        request = context.request_context.request
        assert isinstance(request, Request)
        return self._service.within(request.state.permission)
