"""Records and metadata that a caller gives from memory."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from gfmrag.errors import UsageError
from gfmrag.readers.blocks import Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.fields import MAX_ID_CHARACTERS, as_metadata, flat, is_record_id
from gfmrag.readers.source import TITLE_CHARACTERS, Source, opening, tidy
from gfmrag.records import Document, Record
from gfmrag.text.dates import find_date

MAX_CHARACTERS, MAX_WHOLE_CHARACTERS = 5_000_000, 100_000
MAX_METADATA_CHARACTERS = 20_000
_FIELDS = [field.name for field in fields(Record)]


def checked_id(given: object) -> str:
    is_plain = isinstance(given, str | int | UUID) and not isinstance(given, bool)
    if not (is_plain and is_record_id(str(given))):
        raise UsageError(
            f"{ascii(given)[:60]} cannot be a record's id. Give a whole number, or text of 1 to "
            f"{MAX_ID_CHARACTERS} characters on one line."
        )
    return str(given)


def checked_metadata(given: object, whose: str) -> dict[str, Any]:
    """Return a copy in JSON's types. A date becomes ISO text."""
    if not isinstance(given, Mapping):
        raise UsageError(
            f"The metadata of {whose} must map keys to values, as {{'team': 'Sales'}}."
        )
    try:
        text = json.dumps(dict(given), ensure_ascii=False, allow_nan=False, default=_plain)
        text.encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(
            f"The metadata of {whose} cannot be kept: {str(error)[:100]}. Give text, numbers, "
            "dates or lists of those."
        ) from None
    if len(text) > MAX_METADATA_CHARACTERS:
        raise UsageError(
            f"The metadata of {whose} is over {MAX_METADATA_CHARACTERS:,} characters. Put long "
            "text in the text itself."
        )
    metadata: dict[str, Any] = json.loads(text)
    keys = [name.casefold() for name, _ in flat(metadata)]
    if len(set(keys)) < len(keys) or not all(keys) or "\\u0000" in text:
        raise UsageError(
            f"The metadata of {whose} has an empty key, a NUL, or two keys that differ only in "
            "case. Change those."
        )
    return metadata


def checked_record(given: Record | Mapping[str, Any]) -> Record:
    if isinstance(given, Mapping):
        if wrong := [*(k for k in given if k not in _FIELDS), *{"id", "text"} - given.keys()]:
            state = "has no field" if wrong[0] in given else "needs the field"
            raise UsageError(
                f"A record {state} {wrong[0]!r}. Give id and text, and if you like title, whole, "
                "and metadata for all else."
            )
        given = Record(**given)
    if not isinstance(given, Record):
        raise UsageError("Give each record as a Record, or as a mapping with an id and a text.")
    whose = f"the record {(id_ := checked_id(given.id))!r}"
    title, text = ("" if each is None else each for each in (given.title, given.text))
    if not (isinstance(title, str) and isinstance(text, str) and (title + text).strip()):
        raise UsageError(f"There is no text in {whose}. Give it a text or a title, or delete it.")
    if len(title) + len(text) > (most := MAX_WHOLE_CHARACTERS if given.whole else MAX_CHARACTERS):
        remedy = "Leave out whole, so that it is cut." if given.whole else "Split it."
        raise UsageError(f"There are over {most:,} characters in {whose}. {remedy}")
    if (title + text) != (title + text).encode(errors="replace").decode():
        raise UsageError(f"The text of {whose} is not valid Unicode. Decode it as UTF-8.")
    metadata = checked_metadata({} if given.metadata is None else given.metadata, whose)
    return Record(id_, text, title, metadata, bool(given.whole))


def record_documents(record: Record, name: str) -> list[Document]:
    """`name` is that of the record's source."""
    source, text = Source(Path("record"), name, Path()), record.text.replace("\0", " ")
    title, given = tidy(record.title.replace("\0", " ")), _described(record.metadata)
    text, day = text if text.strip() else title, find_date(dict(given.metadata).get("date", ""))
    if record.whole:
        title = opening(title, TITLE_CHARACTERS)
        documents = [replace(source.document("text", title, text), date=day)]
    else:
        documents = compose(source, title, [Paragraph(text.replace("\r\n", "\n"), date=day)])
    return [replace(d.overriding(given), record=record.id) for d in source.numbered(documents)]


def with_given(documents: Iterable[Document], metadata: Mapping[str, Any]) -> list[Document]:
    """The caller's metadata takes the place of what a file says of itself."""
    given = _described(metadata)
    return [document.overriding(given) for document in documents]


def _described(metadata: Mapping[str, Any]) -> Document:
    return Document("", "text", "", "", "").with_metadata(*as_metadata(dict(flat(metadata))))


def _plain(value: object) -> object:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID | Path):
        return str(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, Mapping):
        return dict(value)
    if callable(as_python := getattr(value, "tolist", None)):  # NumPy's numbers
        return as_python()
    raise TypeError(f"it has a {type(value).__name__}")
