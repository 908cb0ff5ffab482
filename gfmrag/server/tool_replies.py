"""Keep a tool's reply within a size that a model can read, and say how to get what was left out.

A reply that fits is left as it is. Each has `cut`, sentences on what it lacks, and `next_offset`.
"""

import io
import json
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from mcp.types import ImageContent

from gfmrag.models.chat import Picture

Reply = dict[str, Any]

MAX_CHARACTERS = 30_000
"""Of a reply as JSON."""
MAX_PICTURE_BYTES = 750_000
"""A million in Base64."""

_ROOM = MAX_CHARACTERS - 1_500  # the rest is for `cut` and `next_offset`
_ITEM_ROOM, _HEAD_ROOM = _ROOM // 5, _ROOM // 3
_CHARACTERS_PER_ITEM = 50
_HANDLES = ("id", "reference", "references", "citations", "document", "source", "first", "picture")
"""These are given back in later calls, and so are the last to be shortened."""
_LEAST_BESIDE_HANDLES = 50
_MAX_FIELDS_NAMED = 12


def paged(reply: Reply, lists: Sequence[str], offset: int, more: bool = False) -> Reply:
    """Give as much of some lists as fits, and at least one item of each.

    Args:
        lists: the keys of those that are paged together. They start at `offset` already.
        more: whether items follow those that are here.
    """
    count = given = max(len(reply[key]) for key in lists)
    shortened: set[str] = set()
    if _size(reply) > _ROOM:
        whole = reply
        reply, shortened = _shrunk(whole | {key: [] for key in lists}, _HEAD_ROOM)
        room = _ROOM - _size(reply)
        for at in range(count):
            row, fields = _shrunk({key: whole[key][at : at + 1] for key in lists}, _ITEM_ROOM)
            if (room := room - _size(row)) < 0:
                given = at
                break
            shortened |= fields
            for key in lists:
                reply[key] += row[key]
    end = offset + given if more or given < count else None
    cut = [f"Only {given} of {count} fit. Repeat the call with offset={end}."] * (given < count)
    return reply | {"cut": cut + _said_of(shortened), "next_offset": end}


def with_text_from(document: Reply, offset: int) -> Reply:
    """Give as much of a document's text as fits, in whole lines or words where it has them."""
    text = document["text"]
    part = text[offset : offset + _ROOM]
    reply = document | {"text": "", "characters": len(text)}
    shortened: set[str] = set()
    if _size(reply) + _size(part) > _ROOM:
        reply, shortened = _shrunk(reply, _ROOM * 3 // 4)
    room = _ROOM - _size(reply)
    while (size := _size(part)) > room:
        part = part[: len(part) * room // size]
    cut, end = [], None
    if offset + len(part) < len(text):
        gaps = (part.rfind(gap, len(part) // 2) + 1 for gap in "\n ")
        part = part[: next(filter(None, gaps), len(part))]
        end = offset + len(part)
        cut = [f"The text has {len(text)} characters. Repeat the call with offset={end}."]
    if shortened:
        cut.append(f"Too long to give whole: {_named(shortened)}.")
    return reply | {"text": part, "cut": cut, "next_offset": end}


def as_image(data: bytes, media_type: str) -> ImageContent:
    """A large picture is sent as a JPEG, scaled down until it fits."""
    if len(data) > MAX_PICTURE_BYTES:
        from PIL import Image

        with Image.open(io.BytesIO(data)) as image:
            side = max(image.size)
            while len(data := Picture.of(image, side).data) > MAX_PICTURE_BYTES:
                side = side * 3 // 4
        media_type = "image/jpeg"
    return ImageContent(type="image", data=b64encode(data).decode(), mime_type=media_type)


@dataclass(slots=True)
class _Shortener:
    """Cuts texts to `characters`, and lists and metadata in proportion, and notes their fields."""

    characters: int
    fields: set[str] = field(default_factory=set)

    def apply(self, value: Any, path: tuple[str, ...] = ()) -> Any:
        key = path[-1] if path else ""
        if isinstance(value, str):
            is_spared = key in _HANDLES and self.characters >= _LEAST_BESIDE_HANDLES
            return value if is_spared else self._text(value, path)
        if isinstance(value, list | tuple):
            return [self.apply(each, path) for each in self._first(value, path)]
        if key == "metadata":
            pairs = self._first([*value.items()], path)
            return {self._text(name, path): self._text(own, path) for name, own in pairs}
        if isinstance(value, dict):
            return {name: self.apply(own, (*path, name)) for name, own in value.items()}
        return value

    def _text(self, text: str, path: tuple[str, ...]) -> str:
        mark = f"… [cut at {self.characters} of {len(text)} characters]"
        if len(text) <= self.characters + len(mark):
            return text
        self.fields.add(".".join(path))
        return text[: self.characters] + mark

    def _first(self, items: Sequence[Any], path: tuple[str, ...]) -> Sequence[Any]:
        if len(items) > (most := max(self.characters // _CHARACTERS_PER_ITEM, 1)):
            self.fields.add(".".join(path))
        return items[:most]


def _shrunk(whole: Reply, room: int) -> tuple[Reply, set[str]]:
    """Return it within `room`, with all its keys, and the fields that had to be shortened."""
    reply, shortener = whole, _Shortener(room)
    while _size(reply) > room and shortener.characters:
        shortener = _Shortener(shortener.characters * 3 // 4)
        reply = shortener.apply(whole)
    return reply, shortener.fields


def _said_of(shortened: set[str]) -> list[str]:
    remedy = "`document` gives the whole of any document's text or table, by its id."
    return [f"Shortened to fit: {_named(shortened)}. {remedy}"] if shortened else []


def _named(fields: set[str]) -> str:
    more = " and others" * (len(fields) > _MAX_FIELDS_NAMED)
    return ", ".join(sorted(fields)[:_MAX_FIELDS_NAMED]) + more


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False))
