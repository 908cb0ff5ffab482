"""Whole JSON and text files: read with their form checked, and replaced all at once."""

import json
from pathlib import Path
from typing import Any, TypeVar

from gfmrag.readers.dataset import validated
from gfmrag.readers.source import parse_json, read_text

T = TypeVar("T")


def read_json(kind: type[T], path: Path, expected: str) -> T:
    return validated(kind, parse_json(read_text(path), path), path, expected)


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=indent) + "\n")


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(text, "utf-8", newline="\n")
    partial.replace(path)
