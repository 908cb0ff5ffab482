"""Read a processed/stage1 folder."""

import logging
from collections import defaultdict
from itertools import product
from pathlib import Path

from pydantic import BaseModel

from gfmrag.errors import InputError
from gfmrag.graph.entities import EntityGraph
from gfmrag.readers.datasets.openie import Imported
from gfmrag.readers.datasets.raw import Listed, Text
from gfmrag.readers.files import read_json, read_records, read_text, validated
from gfmrag.records import Reading, Triple

KG, MACRO_KG, MICRO_KG = "kg.txt", "macro_kg.txt", "micro_kg.jsonl"
TEXT_ENTITIES, IMAGE_ENTITIES = "document2entities.json", "mm_document2entities.json"
CROSS_TIER = "cross_tier_index.json"
EXPORT_MARK = "exported_from_index.json"
"""In a folder that is only an export, so that the index itself is used."""

_LOG = logging.getLogger(__name__)


class Mark(BaseModel):
    """What no index holds: the models that read its documents, and those models' question links."""

    models: dict[str, str] = {}
    question_entities: dict[str, list[str]] = {}


class LinkedRow(BaseModel):
    question: str
    question_entities: Listed[Text]
    supporting_entities: Listed[Text] = []
    supporting_facts: Listed[Text] = []


class MicroFact(BaseModel):
    triple_id: Text = ""
    head: Text
    relation: Text
    tail: Text
    modality: str
    doc_id: Text

    @property
    def triple(self) -> Triple:
        return self.head, self.relation, self.tail


def read_mark(folder: Path) -> Mark:
    path = folder / EXPORT_MARK
    return read_json(Mark, path, "what stage 1 wrote") if path.exists() else Mark()


def read_micro_facts(path: Path) -> list[MicroFact]:
    expected = "rows with head, relation, tail, modality and doc_id"
    return validated(list[MicroFact], read_records(path), path, expected)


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
    return read_json(dict[str, Listed[Text]], path, "an object from id to a list of names")


def read_graph(folder: Path, with_documents: bool = True) -> EntityGraph:
    """Number entities and relations as kg.txt first has them, and the text branch first."""
    triples = read_kg(folder / KG)
    if not with_documents:
        return EntityGraph.of(triples)
    texts, pictures = _branches(folder)
    return EntityGraph.of(triples, texts | pictures, pictures)


def read_readings(folder: Path) -> Imported:
    """Give each document the triples between its entities, and the facts seen in its pictures.

    kg.txt does not say which document states a triple, so any that holds both ends does.
    """
    between: dict[tuple[str, ...], list[Triple]] = defaultdict(list)
    for triple in dict.fromkeys(read_kg(folder / KG)):
        between[triple[0], triple[2]].append(triple)
    seen: dict[str, list[Triple]] = defaultdict(list)
    for fact in read_micro_facts(path) if (path := folder / MICRO_KG).exists() else ():
        if fact.modality == "image" and all(fact.triple):
            seen[fact.doc_id].append(fact.triple)
    texts, pictures = _branches(folder)
    readings = {}
    for id_, names in (texts | pictures).items():
        pairs = product(names if id_ in texts else (), repeat=2)
        triples = tuple(triple for pair in pairs for triple in between.get(pair, ()))
        readings[id_] = Reading("imported", tuple(names), triples, seen=tuple(seen[id_]))
    if not readings:
        raise InputError(f"{folder / TEXT_ENTITIES} lists no document. Run stage 1 again.")
    return Imported(folder / TEXT_ENTITIES, readings, 0)


def _branches(folder: Path) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    texts = read_holdings(folder / TEXT_ENTITIES)
    pictures = read_holdings(path) if (path := folder / IMAGE_ENTITIES).exists() else {}
    return texts, {id_: names for id_, names in pictures.items() if id_ not in texts}


def read_linked_rows(path: Path) -> list[LinkedRow]:
    expected = 'objects with a "question" and its "question_entities", as stage 1 writes them'
    return validated(list[LinkedRow], read_records(path), path, expected)
