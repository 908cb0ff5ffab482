"""JSON Lines: records with a text become passages, and the rest the rows of a table."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from gfmrag.readers.blocks import Grid, Paragraph, by_lines
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.fields import as_metadata, field_text, flat, is_record_id
from gfmrag.readers.files import parse_json
from gfmrag.readers.source import Source, tidy
from gfmrag.records import Document, Table
from gfmrag.text.dates import find_date

_TEXT_KEYS = ("text", "content", "contents", "body", "page_content")
_ID_KEYS = ("id", "_id")
_PROSE_CHARACTERS, _PROSE_WORDS = 200, 10
"""A field that is longer is searched too."""
_REPEATED_CHARACTERS = 10_000
"""A field that is longer goes with the record's first passage alone."""


def read_json_lines(source: Source) -> Iterator[Document]:
    """A passage's other fields are its metadata."""
    tables: dict[tuple[str, ...], dict[int, tuple[str, ...]]] = {}
    further: list[Document] = []
    for number, line in enumerate(source.text().split("\n"), 1):
        if not line.strip():
            continue
        value = parse_json(line, source.path, number)
        fields = _distinct(flat(value if isinstance(value, dict) else {"text": value}))
        texts = {name: field_text(value) for name, value in fields.items()}
        names = {name.lower(): name for name in fields}
        if not (key := next((names[k] for k in _TEXT_KEYS if k in names and texts[names[k]]), "")):
            tables.setdefault(tuple(texts), {})[number] = tuple(map(tidy, texts.values()))
            continue
        title = tidy(texts.get(names.get("title", ""), "")) or source.title
        others = _unprefixed({name: value for name, value in fields.items() if name != key})
        id_ = next((texts[names[k]] for k in _ID_KEYS if k in names), "")
        id_ = id_ if is_record_id(id_) else ""
        yield from _passages(source, title, texts[key], others, number, id_)
        for name in filter(lambda name: _is_prose(others[name]), others):
            rest = {other: value for other, value in others.items() if other != name}
            further += _passages(source, f"{title} ({name})", others[name], rest, number, id_)
    for columns, rows in tables.items():
        grid = Grid(Table("", columns, tuple(rows.values())), by_lines(list(rows)))
        yield from compose(source, source.title, [grid])
    yield from further  # last, so that the records' own passages keep their numbers


def _passages(
    source: Source, title: str, text: str, fields: Mapping[str, Any], line: int, id_: str
) -> Iterator[Document]:
    values, lists = as_metadata(fields)
    date = find_date(values.get("date", ""))
    for passage in compose(source, title, [Paragraph(text, place=f"line {line}", date=date)]):
        yield replace(passage.with_metadata(values, lists), record=id_)
        values = {name: each for name, each in values.items() if len(each) <= _REPEATED_CHARACTERS}


def _is_prose(value: Any) -> bool:
    is_long = isinstance(value, str) and len(value) > _PROSE_CHARACTERS
    return is_long and (len(value.split()) > _PROSE_WORDS or not value.isascii())


def _distinct(fields: Iterator[tuple[str, Any]]) -> dict[str, Any]:
    """Keys lose their case as metadata, so one that would fall on another gets a number."""
    counts: dict[str, int] = {}
    distinct = {}
    for name, value in fields:
        counts[name.casefold()] = count = counts.get(name.casefold(), 0) + 1
        distinct[name if count == 1 else f"{name} {count}"] = value
    return distinct


def _unprefixed(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Drop "metadata." from a name, unless the record has a field of the shorter name too."""
    taken = set(map(str.casefold, fields))
    return {
        name if (short := name.removeprefix("metadata.")).casefold() in taken else short: value
        for name, value in fields.items()
    }
