"""JSON Lines: records with a text become passages, and the rest the rows of a table."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from gfmrag.readers.blocks import Grid, Paragraph, by_lines
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.files import parse_json
from gfmrag.readers.source import Source, tidy
from gfmrag.records import Document, Table
from gfmrag.text.dates import find_date

_TEXT_KEYS = ("text", "content", "contents", "body", "page_content")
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
        fields = _distinct(_flat(value if isinstance(value, dict) else {"text": value}))
        texts = {name: _text(value) for name, value in fields.items()}
        names = {name.lower(): name for name in fields}
        if not (key := next((names[k] for k in _TEXT_KEYS if k in names and texts[names[k]]), "")):
            tables.setdefault(tuple(texts), {})[number] = tuple(map(tidy, texts.values()))
            continue
        title = tidy(texts.get(names.get("title", ""), "")) or source.title
        others = _unprefixed({name: value for name, value in fields.items() if name != key})
        yield from _passages(source, title, texts[key], others, number)
        for name in filter(lambda name: _is_prose(others[name]), others):
            rest = {other: value for other, value in others.items() if other != name}
            further += _passages(source, f"{title} ({name})", others[name], rest, number)
    for columns, rows in tables.items():
        grid = Grid(Table("", columns, tuple(rows.values())), by_lines(list(rows)))
        yield from compose(source, source.title, [grid])
    yield from further  # last, so that the records' own passages keep their numbers


def _passages(
    source: Source, title: str, text: str, fields: Mapping[str, Any], line: int
) -> Iterator[Document]:
    values = {name: _text(value) for name, value in fields.items()}
    lists = {
        name: [*map(_text, value)] for name, value in fields.items() if isinstance(value, list)
    }
    date = find_date(values.get("date", ""))
    for passage in compose(source, title, [Paragraph(text, place=f"line {line}", date=date)]):
        yield passage.with_metadata(values, lists)
        values = {name: each for name, each in values.items() if len(each) <= _REPEATED_CHARACTERS}


def _is_prose(value: Any) -> bool:
    is_long = isinstance(value, str) and len(value) > _PROSE_CHARACTERS
    return is_long and (len(value.split()) > _PROSE_WORDS or not value.isascii())


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < 3:
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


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


def _text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
