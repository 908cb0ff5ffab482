"""Whole JSON and text files: read with their form checked, and replaced all at once."""

import io
import json
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import chardet
import regex
from pydantic import TypeAdapter, ValidationError

from gfmrag.atomic import replacing
from gfmrag.errors import InputError

T = TypeVar("T")

# With more of the Latin code pages, a short file's £ or ¾ is often taken for a letter.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"),
    *("cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949"),
)
"""UTF-16 needs its mark: without one, any text with a stray zero byte would pass for Chinese."""
_LONE_SURROGATE = regex.compile(r"\\u[dD][89a-fA-F]")


def read_text(path: Path) -> str:
    return decoded(read_bytes(path), str(path))[0]


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def decoded(data: bytes, name: str) -> tuple[str, str]:
    """Return text with plain line ends, and the name of its encoding."""
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    encoding = found["encoding"] or "utf-8"
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := io.TextIOWrapper(io.BytesIO(data), encoding).read()):
            return text, encoding
    raise InputError(f"{name} is not text in an encoding that can be told. Save it as UTF-8.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    for key, value in pairs if len(values) < len(pairs) else ():
        if values[key] != value:
            raise ValueError(f"the key {key!r} occurs twice, with different values")
    return values


def parse_json(text: str, path: Path, line: int = 1) -> Any:
    """Parse JSON that starts on `line` of a file."""
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
        if _LONE_SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path} is not valid JSON at line {line + error.lineno - 1}, column {error.colno}: "
            f"{error.msg}. Correct it there."
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} holds JSON that cannot be read: {error}. Correct it.") from error
    return value


def read_records(path: Path) -> list[Any]:
    """Return the items of a JSON list, the values of JSON Lines, or one object in a list."""
    text = read_text(path)
    first = text.lstrip().partition("\n")[0].strip()
    if first.startswith("["):
        return list(parse_json(text, path))
    if first.endswith(("{", "[", ",")):  # one object, spread over lines
        return [parse_json(text, path)]
    lines = enumerate(text.split("\n"), 1)
    return [parse_json(line, path, number) for number, line in lines if line.strip()]


def validated(kind: type[T], value: Any, path: Path, expected: str) -> T:
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        where = " > ".join(map(str, first["loc"])) or "the top level"
        raise InputError(f"{path}, at {where}: {first['msg']}. It must hold {expected}.") from error


def read_json(kind: type[T], path: Path, expected: str) -> T:
    return validated(kind, parse_json(read_text(path), path), path, expected)


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=indent) + "\n")


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_text(text, "utf-8", newline="\n")
