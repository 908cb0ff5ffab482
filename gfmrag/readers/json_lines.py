"""JSON Lines: records with a text become passages, and the rest the rows of a table."""

import json
from collections.abc import Iterator
from typing import Any

from gfmrag.readers.chunks import passage_spans
from gfmrag.readers.source import Source, parse_json, read_text, tidy
from gfmrag.records import Document, Table

_TEXT_KEYS = ("text", "content", "contents", "body", "page_content")
_MAX_METADATA_CHARACTERS = 200


def read_json_lines(source: Source) -> Iterator[Document]:
    """A passage's other short fields are its metadata."""
    tables: dict[tuple[str, ...], dict[int, tuple[str, ...]]] = {}
    for number, line in enumerate(read_text(source.path).split("\n"), 1):
        if not line.strip():
            continue
        value = parse_json(line, source.path, number)
        fields = dict(_flat(value if isinstance(value, dict) else {"text": value}))
        names = {name.lower(): name for name in fields}
        if not (key := next((names[k] for k in _TEXT_KEYS if k in names and fields[names[k]]), "")):
            tables.setdefault(tuple(fields), {})[number] = tuple(map(tidy, fields.values()))
            continue
        text, title = fields.pop(key), tidy(fields.get(names.get("title", ""), "")) or source.title
        about = {
            name.removeprefix("metadata."): value
            for name, value in fields.items()
            if len(value) <= _MAX_METADATA_CHARACTERS
        }
        for start, end in passage_spans(title, text):
            yield source.document("text", title, text[start:end], f"line {number}").with_metadata(
                **about
            )
    for columns, rows in tables.items():
        yield from source.table_runs(
            source.title, Table("", columns, tuple(rows.values())), list(rows)
        )


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < 3:
            yield from _flat(value, f"{prefix}{name}.")
        elif isinstance(value, list) and all(isinstance(item, str) for item in value):
            yield prefix + name, ", ".join(value)
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield prefix + name, "" if value is None else text
