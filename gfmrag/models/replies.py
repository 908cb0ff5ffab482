"""Read what a model wrote, as data and never as code. Unreadable text is a `ValueError`."""

from collections.abc import Callable, Iterator
from typing import Any

import regex

from gfmrag.records import Triple

_OPENERS = ("<think>", "<thinking>", "[THINK]")
_OPEN = regex.compile("|".join(map(regex.escape, _OPENERS)))
_CLOSE = regex.compile(r"</think(?:ing)?>|\[/THINK\]")
_BRACKET = regex.compile(r"[\[{]")
_BRACKET_OR_STRING = regex.compile(r'[\[\]{}]|"(?:[^"\\\n]|\\.)*+"')
_NOTHING = regex.compile(r"(?:```\w*)?\s*\[\s*\]\s*(?:```)?")
_MAX_DEPTH = 16
_MAX_TERM_CHARACTERS = 300


def without_reasoning(text: str) -> str:
    """Drop a reasoning block. Some templates open it themselves, so only its end may be there."""
    return _OPEN.split(_CLOSE.split(text)[-1])[0].strip()


def hiding_reasoning(on_text: Callable[[str], None]) -> Callable[[str], None]:
    """Wrap a stream's receiver so that it gets no leading reasoning block or space."""
    held: str | None = ""

    def receive(piece: str) -> None:
        nonlocal held
        if held is not None:
            held = (held + piece).lstrip()
            if _OPEN.match(held):
                held = _CLOSE.split(held, 1)[-1].lstrip()
            if _OPEN.match(held) or any(opener.startswith(held) for opener in _OPENERS):
                return
            piece, held = held, None
        on_text(piece)

    return receive


def read_text(text: str) -> str:
    if not (said := without_reasoning(text)):
        raise ValueError("the reply was empty")
    return said


def read_json(text: str, *keys: str) -> Any:
    """Return the first object with one of `keys`, or the first list of lists or objects.

    Reasoning, code fences and chatter are passed over, and small errors are mended. JSON whose
    brackets do not close is refused: mending it would pass off a part as the whole.
    """
    import json_repair

    said = without_reasoning(text)
    if _NOTHING.fullmatch(said):
        return []
    for value in map(json_repair.loads, _bracketed(said)):
        if isinstance(value, dict) and not value.keys().isdisjoint(keys):
            return value
        if isinstance(value, list) and any(isinstance(row, list | dict) for row in value):
            return value
    raise ValueError("the reply held no whole JSON of the form asked for")


def _bracketed(text: str) -> Iterator[str]:
    """Yield each outermost pair of brackets with its contents, up to one that never closes."""
    position = 0
    while opening := _BRACKET.search(text, position):
        depth = 0
        for token in _BRACKET_OR_STRING.finditer(text, opening.start()):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if not 0 < depth <= _MAX_DEPTH:
                break
        if depth:
            return
        position = token.end()
        yield text[opening.start() : position]


def read_term(value: Any) -> str:
    """Return a name or number as tidy text, and anything else as ""."""
    if not isinstance(value, str | int | float):
        return ""
    term = " ".join(str(value).encode(errors="replace").decode().split())
    return term if len(term) <= _MAX_TERM_CHARACTERS else ""


def read_triples(rows: Any) -> tuple[Triple, ...]:
    """Keep the well-formed triples of a list. A list that has only other things is refused."""
    if not isinstance(rows, list):
        raise ValueError("there was no list of triples")
    triples = []
    for row in rows:
        if isinstance(row, dict):
            names = (("head", "subject"), ("relation", "predicate"), ("tail", "object"))
            row = [row.get(one, row.get(other)) for one, other in names]
        if isinstance(row, list | tuple) and len(row) == 3 and all(terms := [*map(read_term, row)]):
            triples.append((terms[0], terms[1], terms[2]))
    if rows and not triples:
        raise ValueError("no triple had a head, a relation and a tail")
    return tuple(dict.fromkeys(triples))


def list_schema(items: dict[str, Any], most: int, least: int = 0) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": least, "maxItems": most}


def object_schema(**properties: dict[str, Any]) -> dict[str, Any]:
    """OpenAI's strict mode wants every property required, and no others allowed."""
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties} | closed


TERM_SCHEMA = {"type": "string"}
TRIPLE_SCHEMA = list_schema(TERM_SCHEMA, 3, 3)
