"""The routes of callers' records. Their docstrings are their descriptions in the schema."""

from asyncio import wrap_future
from operator import methodcaller
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StrictInt, StringConstraints

from gfmrag.errors import NotFoundError
from gfmrag.readers.fields import MAX_ID_CHARACTERS
from gfmrag.readers.given import MAX_CHARACTERS, MAX_METADATA_CHARACTERS, MAX_WHOLE_CHARACTERS
from gfmrag.records import Record, SourceReport
from gfmrag.server.requests import MAX_BATCH, Name
from gfmrag.server.routes import Served, Writing, api_router
from gfmrag.server.service import Service

records = api_router()

Id = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID_CHARACTERS)] | StrictInt


class Content(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = Field(max_length=MAX_CHARACTERS, examples=["The crane on Orin Pier is stuck."])
    title: str = ""
    metadata: dict[str, Any] = Field(
        {}, description=f"For filters. Up to {MAX_METADATA_CHARACTERS:,} characters as JSON."
    )
    whole: bool = Field(
        False, description=f"Keep it one document, of up to {MAX_WHOLE_CHARACTERS:,} characters."
    )


class Identified(Content):
    id: Id


class Upserts(BaseModel):
    model_config = ConfigDict(extra="forbid")

    records: list[Identified] = Field(max_length=MAX_BATCH)


class Deletes(BaseModel):
    model_config = ConfigDict(extra="forbid")

    ids: list[Id] = Field(max_length=MAX_BATCH)


@records.get("/records/{id:path}")
def get_record(id: Name, service: Served) -> Record:
    """Get a record as it was put."""
    return service.index.get(id)


@records.put("/records/{id:path}")
async def put_record(id: Name, content: Content, service: Writing) -> SourceReport:
    """Index a record, in place of any that has its id."""
    return (await _written(service, "upsert", {"id": id, **dict(content)}))[0]


@records.delete("/records/{id:path}")
async def delete_record(id: Name, service: Writing) -> SourceReport:
    """Take a record out of the index."""
    if not (reports := await _written(service, "delete", id)):
        raise NotFoundError(f"The index has no record {id!r}. Give an id that was upserted.")
    return reports[0]


@records.post("/records/upsert")
async def upsert_records(batch: Upserts, service: Writing) -> list[SourceReport]:
    """Index records, each in place of any that has its id. All change, or none."""
    return await _written(service, "upsert", [*map(dict, batch.records)])


@records.post("/records/delete")
async def delete_records(batch: Deletes, service: Writing) -> list[SourceReport]:
    """Take records out, all or none. An id that is not there is passed over."""
    return await _written(service, "delete", *batch.ids)


async def _written(service: Service, method: str, *arguments: object) -> list[SourceReport]:
    return await wrap_future(service.submit(methodcaller(method, *arguments), "write"))
