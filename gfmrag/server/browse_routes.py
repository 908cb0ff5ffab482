"""The routes that browse an index. Their docstrings are their descriptions."""

from dataclasses import dataclass, fields, replace
from typing import Annotated

from fastapi import Query
from fastapi.responses import Response

from gfmrag.browse import neighbours
from gfmrag.browse.contents.groups import Group
from gfmrag.browse.files import Surroundings
from gfmrag.browse.originals import Evidence
from gfmrag.browse.pages import MAX_SIDE, SIDE, PageMarks
from gfmrag.plan_records import KnowledgeMap
from gfmrag.records import Hit
from gfmrag.server.requests import MAX_K, GroupId, Marking, Name
from gfmrag.server.routes import Count, Offset, Served, api_router, sends

browsing = api_router()

Reach = Annotated[int, Query(ge=0, le=MAX_K)]


@dataclass(frozen=True, slots=True)
class Citation(Evidence):
    """A document, and whether this caller can download its file."""

    downloadable: bool = False


@browsing.get("/documents/{id:path}")
def document(id: Name, service: Served) -> Citation:
    """Get a document by its id or a saved reference, with its prose and its tables apart."""
    found = service.index.document(id)
    is_whole = found.version and not found.changed
    has_file = service.uploads and is_whole and service.index.has_original(found.document.source)
    own = {field.name: getattr(found, field.name) for field in fields(found)}
    return Citation(**own, downloadable=bool(has_file))


@browsing.get("/around/{id:path}")
def around(id: Name, service: Served, before: Reach = 1, after: Reach = 1) -> Surroundings:
    """Get a document with those before and after it in its file."""
    return service.index.around(id, before, after)


@browsing.get("/pictures/{id:path}", **sends("image/jpeg"))
def picture(id: Name, service: Served, number: Offset = 0) -> Response:
    """Get one of a document's pictures."""
    return Response(service.index.picture(id, number), media_type="image/jpeg")


@browsing.get("/pages/{id:path}", **sends("image/png"))
def page(
    id: Name,
    service: Served,
    page: Annotated[int | None, Query(ge=1, le=2**31)] = None,
    side: Annotated[int, Query(ge=1, le=MAX_SIDE)] = SIDE,
) -> Response:
    """Draw the PDF page that a document is on, or another `page` of its file."""
    return Response(service.index.page(id, page, side), media_type="image/png")


@browsing.post("/marks")
def marks(asked: Marking, service: Served) -> PageMarks:
    """Find where a quotation stands on a document's PDF page."""
    return service.index.marks(asked.document, asked.quote, asked.words, asked.context)


@browsing.get("/entity")
def entity(name: Name, service: Served, k: Count = 50, offset: Offset = 0) -> neighbours.Entity:
    """Get an entity's facts and documents."""
    return service.index.entity(name, k, offset)


@browsing.get("/names/{id:path}")
def names(id: Name, service: Served) -> list[neighbours.Name]:
    """List the names in a document, first the rare ones that others have too."""
    return service.index.names_in(id)


@browsing.get("/groups")
def group(service: Served, group: GroupId = "") -> Group:
    """Get the top of the table of contents, or one of its groups, with those in it."""
    return service.index.group(group)


@browsing.get("/members")
def members(service: Served, group: GroupId = "", offset: Offset = 0, k: Count = 20) -> list[Hit]:
    """List a group's documents, in reading order."""
    return list(service.index.members(group, offset, k))


@browsing.get("/map")
def knowledge_map(service: Served) -> KnowledgeMap:
    """List the units of the KnowledgeMap, without their members."""
    found = service.index.map()
    return replace(found, units=tuple(replace(unit, members=()) for unit in found.units))


@browsing.get("/map/{unit}")
def unit(unit: int, service: Served, offset: Offset = 0, k: Count = 20) -> list[Hit]:
    """List a unit's documents, most central first."""
    return list(service.index.unit(unit, offset, k))
