"""Read a processed/stage1 folder."""

import logging
from pathlib import Path

from pydantic import BaseModel

from gfmrag.errors import InputError
from gfmrag.graph.entities import EntityGraph
from gfmrag.readers.dataset import Listed, Text, validated
from gfmrag.readers.source import parse_json, read_records, read_text
from gfmrag.records import Triple

KG, TEXT_ENTITIES, IMAGE_ENTITIES = "kg.txt", "document2entities.json", "mm_document2entities.json"
EXPORT_MARK = "exported_from_index.json"
"""In a folder that is only an export, so that the index itself is used."""

_LOG = logging.getLogger(__name__)


class LinkedRow(BaseModel):
    question: str
    question_entities: Listed[Text]
    supporting_entities: Listed[Text] = []
    supporting_facts: Listed[Text] = []


def read_kg(path: Path) -> list[Triple]:
    """The parts of a line are joined by commas, with no quoting."""
    lines = [line.strip().split(",") for line in read_text(path).split("\n") if line.strip()]
    triples = [(line[0], line[1], line[2]) for line in lines if len(line) == 3 and all(line)]
    if not triples:
        raise InputError(f"{path} has no line of the form head,relation,tail. Run stage 1 again.")
    if len(triples) < len(lines):
        _LOG.warning(
            "%s: passed over %d lines without three parts.", path, len(lines) - len(triples)
        )
    return triples


def read_holdings(path: Path) -> dict[str, list[str]]:
    value = parse_json(read_text(path), path)
    return validated(dict[str, Listed[Text]], value, path, "an object from id to a list of names")


def read_graph(folder: Path, with_documents: bool = True) -> EntityGraph:
    """Number entities and relations as kg.txt first has them, and the text branch first."""
    triples = read_kg(folder / KG)
    if not with_documents:
        return EntityGraph.of(triples)
    texts = read_holdings(folder / TEXT_ENTITIES)
    pictures = read_holdings(path) if (path := folder / IMAGE_ENTITIES).exists() else {}
    pictures = {id_: names for id_, names in pictures.items() if id_ not in texts}
    return EntityGraph.of(triples, texts | pictures, pictures)


def read_linked_rows(path: Path) -> list[LinkedRow]:
    expected = 'objects with a "question" and its "question_entities", as stage 1 writes them'
    return validated(list[LinkedRow], read_records(path), path, expected)
