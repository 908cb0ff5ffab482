"""The routes that list, add, give and remove files. Their docstrings are their descriptions."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated
from urllib.parse import quote

from fastapi import HTTPException, Query, Request
from fastapi.responses import Response, StreamingResponse
from starlette.concurrency import run_in_threadpool

from gfmrag.browse.files import FileList
from gfmrag.records import SourceReport
from gfmrag.server.activity import Activity
from gfmrag.server.requests import MAX_UPLOAD_BYTES, Name
from gfmrag.server.routes import Count, Offset, Served, api_router, sends

library = api_router()

_BYTES = "application/octet-stream"
_FILE = {_BYTES: {"schema": {"type": "string", "format": "binary"}}}


@library.get("/files")
def files(
    service: Served,
    find: Annotated[str, Query(max_length=500)] = "",
    problems: bool = False,
    offset: Offset = 0,
    k: Count = 50,
) -> FileList:
    """List the files, or those with some words in their name or title, each with its status."""
    found = service.index.files(offset, k, find=find, problems=problems)
    if service.uploads:
        return found
    kept = (replace(each, removable=False, downloadable=False) for each in found.files)
    return replace(found, files=tuple(kept))


@library.get("/originals/{name:path}", **sends(_BYTES))
def original(name: Name, service: Served) -> Response:
    """Download a file as it was indexed. This takes the right to write."""
    service.check_writable()
    file = service.index.original(name)

    def chunks() -> Iterator[bytes]:
        with file:
            yield from iter(partial(file.read, 2**20), b"")

    saved_as = f"attachment; filename*=UTF-8''{quote(Path(name).name, safe='')}"
    return StreamingResponse(chunks(), media_type=_BYTES, headers={"Content-Disposition": saved_as})


@library.get("/activity")
async def activity(service: Served) -> Activity:
    """Say what the server is indexing now. `changes` differs once the index has changed."""
    return await asyncio.to_thread(service.activity)  # waiting uploads may fill the usual threads


@library.get("/sources")
def sources(service: Served) -> list[str]:
    """List the sources."""
    return list(service.index.sources())


@library.put("/sources/{name:path}", openapi_extra={"requestBody": {"content": _FILE}})
async def add(name: Name, request: Request, service: Served) -> list[SourceReport]:
    """Index the body as a file of this name, in place of any that was sent under it before.

    The name may start with folders, as in Reports/2024/q1.pdf. With `If-None-Match: *`, a
    different file of that name stays, and the reply is 412.
    """
    uploads = service.check_writable()
    uploads.check(name)
    _check_size(int(request.headers.get("content-length", 0)))
    with TemporaryDirectory(dir=uploads.top, prefix=".") as folder:
        with (received := Path(folder, "received")).open("wb") as file:
            async for chunk in request.stream():
                _check_size(file.tell() + len(chunk))
                file.write(chunk)
        replaces = request.headers.get("if-none-match") != "*"
        return await run_in_threadpool(uploads.add, name, received, replaces)


@library.delete("/sources/{name:path}")
def remove(name: Name, service: Served) -> list[SourceReport]:
    """Take a source out of the index, by the name that hits give it.

    Only an upload's file is deleted. Any other stays out of later syncs of its folder.
    """
    return service.check_writable().remove(name)


def _check_size(size: int) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise HTTPException(
            413,
            f"The file is larger than the limit of {MAX_UPLOAD_BYTES >> 20:,} MB. Split it, or "
            "save a smaller copy.",
        )
