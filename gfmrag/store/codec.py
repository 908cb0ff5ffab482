"""How records are written in the database."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from hashlib import blake2b
from itertools import groupby
from typing import Any

from gfmrag.records import Clip, Document, Fact, Link, Lists, Reading, Seen, Sense, Sight, Table

VECTOR = "<f2"
PAST_WINDOWS = b"\xff"
_OPTIONAL = (
    "triples",
    "previous",
    "next",
    "metadata",
    "headings",
    "links",
    "speakers",
    "date",
    "record",
)
FactRow = tuple[Any, ...]


def digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=16).digest()


def window_key(key: bytes, window: int) -> bytes:
    """A text's vector goes by its digest. Its later windows add their numbers, from 1."""
    return key + window.to_bytes(4)


def picture_key(model: str, picture: str) -> bytes:
    """A picture's vector goes by its model and the digest of its bytes."""
    return digest(f"{model} {picture}")


def document_to_json(document: Document) -> str:
    record = {name: getattr(document, name) for name in Document.__slots__}
    record["tables"] = [(table.name, table.columns, table.rows) for table in document.tables]
    if reading := record.pop("reading"):
        record["reading"] = {k: v for k, v in asdict(reading).items() if v or k != "senses"}
    if clip := record.pop("clip"):
        record["clip"] = asdict(clip)
    if sight := record.pop("sight"):
        record["sight"] = asdict(sight)
    del record["outdated"], record["lists"]
    record["metadata"] = list(_metadata_pairs(document))
    record["links"] = [(link.text, link.target) for link in document.links]
    for name in _OPTIONAL:
        if not record[name]:
            del record[name]
    return json.dumps(record, ensure_ascii=False)


def document_from_json(text: str) -> Document:
    record = json.loads(text)
    for name in ("pictures", "headings", "speakers"):
        record[name] = tuple(record.get(name, ()))
    record["links"] = tuple(Link(*link) for link in record.get("links", ()))
    record["tables"] = tuple(
        Table(name, tuple(columns), tuple(map(tuple, rows)))
        for name, columns, rows in record["tables"]
    )
    record["triples"] = tuple(map(tuple, record.get("triples", ())))
    record["metadata"], record["lists"] = _metadata(record.get("metadata", ()), record["source"])
    if reading := record.get("reading"):
        reading["names"] = tuple(reading["names"])
        for name in ("triples", "seen"):
            reading[name] = tuple(map(tuple, reading[name]))
        reading["senses"] = tuple(Sense(**sense) for sense in reading.get("senses", ()))
        record["reading"] = Reading(**reading)
    if clip := record.get("clip"):
        record["clip"] = Clip(**clip)
    if sight := record.get("sight"):
        seen = tuple(Seen(**each) for each in sight["seen"])
        record["sight"] = Sight(sight["model"], tuple(sight["digests"]), seen, sight["is_read"])
    return Document(**record)


def _metadata_pairs(document: Document) -> Iterator[tuple[str, str]]:
    """A value's items come before it under the same key, unless they are those that it implies."""
    lists = dict(document.lists)
    for key, value in document.metadata:
        if (items := lists.get(key, (value,))) != _implied_items(key, value, document.source):
            yield from ((key, item) for item in items)
        yield key, value


def _metadata(pairs: Iterable[list[str]], source: str) -> tuple[tuple[tuple[str, str], ...], Lists]:
    values, lists = [], []
    for key, group in groupby(pairs, lambda pair: pair[0]):
        *given, value = (each for _, each in group)
        values.append((key, value))
        if (items := tuple(given) or _implied_items(key, value, source)) != (value,):
            lists.append((key, items))
    return tuple(values), tuple(lists)


def _implied_items(key: str, value: str, source: str) -> tuple[str, ...]:
    """Index format 1 began without items. These are the lists that its text leaves no doubt of."""
    is_keywords = key == "keywords" and source.lower().endswith((".html", ".htm", ".xhtml"))
    if not (is_keywords or (value[:1], value[-1:]) == ("[", "]")):
        return (value,)
    return tuple(filter(None, (item.strip(" \"'") for item in value.strip("[]").split(","))))


def fact_to_row(fact: Fact) -> FactRow:
    places = (*(fact.span or (None, None)), *(fact.cell or (None, None)))
    return fact.head, fact.relation, fact.tail, fact.modality, fact.origin, *places


def fact_from_row(row: FactRow, document: str) -> Fact:
    head, relation, tail, modality, origin, start, end, cell_row, column = row
    span = None if start is None else (start, end)
    cell = None if cell_row is None else (cell_row, column)
    return Fact(head, relation, tail, document, modality, origin, span, cell)
