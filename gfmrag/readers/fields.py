"""A record's fields, as JSON has them, in the form of metadata."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import regex

MAX_ID_CHARACTERS = 300
_ID = regex.compile(rf"[^\p{{Cc}}\p{{Cs}}]{{1,{MAX_ID_CHARACTERS}}}")


def is_record_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def as_metadata(fields: Mapping[str, Any]) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Return each field as text, and the items of those that are lists."""
    lists = {n: [*map(field_text, own)] for n, own in fields.items() if isinstance(own, list)}
    return {name: field_text(value) for name, value in fields.items()}, lists


def flat(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, Mapping) and prefix.count(".") < 3:
            yield from flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def field_text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
