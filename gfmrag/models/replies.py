"""Read what a model wrote, as data and never as code. Unreadable text is a `ValueError`."""

from collections.abc import Callable, Iterator
from typing import Any

import regex

from gfmrag.records import Triple

_TAGS = {"<think>": "</think>", "<thinking>": "</thinking>", "[THINK]": "[/THINK]"}
# A tag that is spoken of has a space or a mark beside it, as a word would.
_NOT_AFTER_WORD = r"(?<![ `(])"
_NOT_BEFORE_WORD = r"""(?![`'",.;:)]| [a-z\[])"""
_BRACKET = regex.compile(r"[\[{]")
_BRACKET_OR_STRING = regex.compile(r'[\[\]{}]|"(?:[^"\\\n]|\\.)*+"')
_NOTHING = regex.compile(r"(?:```\w*)?\s*\[\s*\]\s*(?:```)?")
_MAX_DEPTH = 16
_MAX_TERM_CHARACTERS = 300


def without_reasoning(text: str, prompt: str = "") -> str:
    """Drop the reasoning that a reply begins with. A tag anywhere else is a part of the reply.

    Some templates open the block themselves, so only its end may be there. A tag that the
    `prompt` has too may be a quotation, and counts only where it is laid out as templates do.
    """
    text = text.lstrip()
    if closer := _opened(text, prompt):
        rest = _after(closer, text, prompt)
        return (text.partition(closer)[2] if rest is None else rest).strip()
    for opener, closer in _TAGS.items():
        ending = r"\n\n" if closer in prompt else _NOT_BEFORE_WORD
        end = regex.search(_NOT_AFTER_WORD + regex.escape(closer) + ending, text)
        if end and opener not in text[: end.start()]:
            return text[end.end() :].strip()
    return text.rstrip()


def _opened(text: str, prompt: str) -> str | None:
    """Return the tag that would close the reasoning with which a text begins."""
    begun = (tag for tag in _TAGS if text.startswith(tag + "\n" * (tag in prompt)))
    return _TAGS.get(next(begun, ""))


def _after(closer: str, text: str, prompt: str) -> str | None:
    """Return what follows a block of reasoning, if it has surely ended."""
    tag = regex.escape(closer)
    end = regex.search(rf"\n{tag}|{_NOT_AFTER_WORD}{tag}\n\n" if closer in prompt else tag, text)
    return text[end.end() :] if end else None


def hiding_reasoning(on_text: Callable[[str], None], prompt: str = "") -> Callable[[str], None]:
    """Wrap a stream's receiver so that it gets no leading reasoning block or space."""
    held: str | None = ""
    is_past = False

    def receive(piece: str) -> None:
        nonlocal held, is_past
        if held is not None:
            held = (held + piece).lstrip()
            if not is_past and (closer := _opened(held, prompt)):
                if (rest := _after(closer, held, prompt)) is None:
                    return
                held, is_past = rest.lstrip(), True
            if not held or (not is_past and any(tag.startswith(held) for tag in _TAGS)):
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
