"""The routes that search and answer, and what all routes share.

Their docstrings are their descriptions in the OpenAPI document.
"""

from asyncio import wrap_future
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.responses import JSONResponse, Response, StreamingResponse

from gfmrag.records import Answer, IndexInfo, SearchResult
from gfmrag.server.requests import MAX_K, MAX_UPLOAD_BYTES, Ask, FactSearch, Search
from gfmrag.server.service import Service
from gfmrag.server.streaming import streamed


async def _refuse_unknown_parameters(request: Request) -> None:
    """A filter that a route does not take must never be dropped without a word."""
    taken = [each.alias for each in request.scope["route"].dependant.query_params]
    for name in request.query_params:
        if name not in taken:
            offer = f"It takes: {', '.join(taken)}." if taken else "It takes none in its URL."
            raise HTTPException(422, f"This route has no parameter {name[:100]!r}. {offer}")
        if len(request.query_params.getlist(name)) > 1:
            raise HTTPException(422, f"The parameter {name!r} is repeated. Give it once.")


def api_router() -> APIRouter:
    return APIRouter(prefix="/api", dependencies=[Depends(_refuse_unknown_parameters)])


reading = api_router()


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service.within(request.state.permission)


Served = Annotated[Service, Depends(_service)]
Count = Annotated[int, Query(ge=1, le=MAX_K)]
Offset = Annotated[int, Query(ge=0, le=2**31)]


async def _writing(service: Served) -> Service:
    service.check_writable()
    return service


Writing = Annotated[Service, Depends(_writing)]


def sends(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


@dataclass(frozen=True, slots=True)
class About:
    """As the caller has it. `key` is its key's name, and `restricted` that this has a filter.

    `pictures` is whether a question can come with one, and `upload_limit` is in bytes.
    """

    index: IndexInfo
    model: bool
    writable: bool
    restricted: bool
    key: str | None
    pictures: bool
    upload_limit: int


@reading.post("/search", response_model=SearchResult)
async def search(asked: Search, service: Served) -> Response:
    """Find the documents that a question needs, and the paths between them."""
    return JSONResponse((await wrap_future(service.search(asked))).to_dict())


@reading.post("/ask", response_model=Answer)
async def ask(asked: Ask, service: Served) -> Response:
    """Answer with the server's model, or with none, quote the sentence or cell that answers."""
    return JSONResponse((await wrap_future(service.ask(asked))).to_dict())


@reading.post("/ask/stream", **sends("text/event-stream"))
async def ask_streamed(asked: Ask, service: Served) -> StreamingResponse:
    """Send `text` events as the answer is written, and then an `answer` or an `error` event."""
    return await streamed(partial(service.ask, asked))


@reading.post("/facts", response_model=SearchResult)
async def facts(asked: FactSearch, service: Served) -> Response:
    """Find the facts that a question needs."""
    return JSONResponse((await wrap_future(service.facts(asked))).to_dict())


@reading.get("/info")
def info(request: Request, service: Served) -> About:
    """Count what the index holds for this caller, and say what the caller can do."""
    index = service.index
    rights = bool(service.uploads), not index.permission.sees_all
    model, key = bool(service.model), request.state.key
    pictures = model or index.compares_pictures()  # a model puts a picture into words
    return About(index.info(), model, *rights, key, pictures, MAX_UPLOAD_BYTES)
