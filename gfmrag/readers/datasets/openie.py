"""Triples that the user already has, extracted from the documents by some other tool."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, Field

from gfmrag.errors import InputError
from gfmrag.models.replies import read_term, read_triples
from gfmrag.readers.datasets.raw import Listed, Text
from gfmrag.readers.files import read_records, validated
from gfmrag.records import Reading


class _Row(BaseModel):
    id: Text = Field(validation_alias=AliasChoices("id", "doc_id", "title"))
    entities: Listed[Any] = Field(
        [], validation_alias=AliasChoices("entities", "extracted_entities")
    )
    triples: Listed[Any] = Field(validation_alias=AliasChoices("triples", "extracted_triples"))


@dataclass(frozen=True, slots=True)
class Imported:
    """Readings by document id. `malformed` counts the triples that were left out."""

    path: Path
    readings: dict[str, Reading]
    malformed: int


def read_openie(path: Path) -> Imported:
    """Read an object of records by document id, a list of records with ids, or JSON Lines."""
    values = read_records(path)
    if len(values) == 1 and isinstance(whole := values[0], dict):
        if isinstance(whole.get("docs"), list):
            values = whole["docs"]
        elif all(isinstance(record, dict) for record in whole.values()):
            values = [record | {"id": id_} for id_, record in whole.items()]
    expected = 'records with a document\'s "id" and its "triples", each [head, relation, tail]'
    readings: dict[str, Reading] = {}
    malformed = 0
    for row in validated(list[_Row], values, path, expected):
        earlier = readings.get(row.id, Reading())
        names, triples = [*earlier.names, *map(read_term, row.entities)], list(earlier.triples)
        for triple in row.triples:
            try:
                triples += read_triples([triple])
            except ValueError:
                malformed += 1
        readings[row.id] = Reading(
            "imported", tuple(filter(None, dict.fromkeys(names))), tuple(dict.fromkeys(triples))
        )
    if not any(reading.triples for reading in readings.values()):
        raise InputError(f"{path} has no triples. It must hold {expected}.")
    return Imported(path, readings, malformed)
