"""Parse JSON with its numbers as written, and lay it out as lines of keys and values."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import regex

from gfmrag.readers.code.outline import Symbol
from gfmrag.readers.code.values import Value, like_records

_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str, strict=False
)
_START = regex.compile(r"\S")
_UNWRITABLE = regex.compile(r"[\0\p{Cs}]")
_NEEDS_QUOTES = regex.compile(r"[,\[\]{}]|^$")
_NAME = regex.compile(r"[\w-]+")
MAX_NESTING = 100
_MAX_INDENTS = 8
"""What is nested deeper goes on one line."""
_SHORT_ITEM, _PATH_CHARACTERS = 80, 200


def json_values(text: str) -> list[Value]:
    """Return the values that follow each other in a text, each with its line.

    Raises:
        ValueError, RecursionError: if it is no JSON, or is nested too deeply.
    """
    values: list[Value] = []
    counted = line = end = 0
    while found := _START.search(text, end):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        parsed, end = _DECODER.raw_decode(text, counted)
        values.append(_value(parsed, "", 0))
        values[-1].start = line
    return values


def laid_out(parsed: Any) -> str:
    """Return a value as lines of keys and values."""
    layout = Layout()
    layout.add(_value(parsed, "", 0), "", "", "")
    return "\n".join(layout.lines)


def writable(text: str) -> str:
    """JSON's escapes can stand for what is no character."""
    return _UNWRITABLE.sub("\ufffd", text)


def _value(parsed: Any, key: str, depth: int) -> Value:
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(parsed, tuple | dict):
        pairs = parsed.items() if isinstance(parsed, dict) else parsed
        members = [_value(each, writable(name), depth + 1) for name, each in pairs]
        return Value("mapping", "" if members else "{}", members, key)
    if isinstance(parsed, list):
        members = [_value(each, "", depth + 1) for each in parsed]
        return Value("list", "" if members else "[]", members, key)
    text = writable(parsed) if isinstance(parsed, str) else json.dumps(parsed)
    return Value("scalar", text, key=key)


@dataclass(slots=True)
class Layout:
    """Values as indented lines, with the place in the file that each line is cited by."""

    lines: list[str] = field(default_factory=list)
    places: list[str] = field(default_factory=list)

    def add(self, value: Value, name: str, lead: str, path: str, depth: int = 0) -> Symbol:
        """Write a value after `lead`, which is its key, a dash or nothing."""
        symbol = Symbol(name, len(self.lines), 0, records=like_records(value))
        lead = "  " * (depth - 1) + lead
        if depth >= _MAX_INDENTS or _fits_a_line(value):
            self._write(" ".join(filter(None, (lead, "".join(_inline(value))))), path)
        else:
            if lead:
                self._write(lead, path)
            symbol.members = [
                self.add(each, *_naming(value, at, path), depth + 1)
                for at, each in enumerate(value.members)
            ]
        symbol.stop = len(self.lines)
        return symbol

    def _write(self, line: str, place: str) -> None:
        self.lines.append(line)
        self.places.append(place)


def _naming(parent: Value, at: int, path: str) -> tuple[str, str, str]:
    """Return a member's name, what is written before it, and its path."""
    member = parent.members[at]
    if parent.kind == "list":
        name, lead, step = member.label, "-", f"[{at}]"
    else:
        name, lead = member.key, f"{member.key}:"
        step = f".{name}" if _NAME.fullmatch(name) else f"[{json.dumps(name, ensure_ascii=False)}]"
    return name, lead, path + step if len(path) + len(step) <= _PATH_CHARACTERS else path


def _fits_a_line(value: Value) -> bool:
    is_short = (each.kind == "scalar" and len(each.text) <= _SHORT_ITEM for each in value.members)
    return not value.members or (value.kind == "list" and all(is_short))


def _inline(value: Value, is_nested: bool = False) -> Iterator[str]:
    if not value.members:
        is_quoted = is_nested and value.kind == "scalar" and _NEEDS_QUOTES.search(value.text)
        yield f'"{value.text}"' if is_quoted else value.text
        return
    opener, closer = "[]" if value.kind == "list" else "{}"
    for at, each in enumerate(value.members):
        yield (", " if at else opener) + f"{each.key}: " * (value.kind == "mapping")
        yield from _inline(each, True)
    yield closer
