"""The values of JSON and YAML, each as it was written, and the lists of like records among them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from gfmrag.readers.code.outline import Record

TEXT_KEYS = ("text", "content", "contents", "body", "page_content")
_LABEL_KEYS = ("name", "title", "id", "key")
_MAX_COLUMN_CHARACTERS, _MAX_CELL_CHARACTERS = 120, 400
_LEAST_MEAN_TEXT = 40


@dataclass(slots=True)
class Value:
    """A scalar's `text`, or the `members` of a list or a mapping. Keys may repeat.

    Attributes:
        start, stop: its lines with those of its key, where they are known.
        is_plain: whether its keys and texts say all that is written on those lines.
        is_flow: whether it is in YAML's brackets, where members may share a line.
    """

    kind: Literal["scalar", "list", "mapping"]
    text: str = ""
    members: list["Value"] = field(default_factory=list)
    key: str = ""
    start: int = 0
    stop: int = 0
    is_plain: bool = True
    is_flow: bool = False

    @property
    def label(self) -> str:
        """The name that an item of a list gives itself, if any."""
        own = {each.key.lower(): each for each in self.members}
        named = (own[key].text for key in _LABEL_KEYS if key in own)
        return next(named, own["metadata"].label if "metadata" in own else "")


def like_records(value: Value) -> list[tuple[int, Record]]:
    """Return a list's items with their lines, if they all have a text or would fill a table."""
    if value.kind != "list" or len(value.members) < 2 or not value.is_plain:
        return []
    records: list[Record] = []
    for item in value.members:
        if item.kind != "mapping" or (record := _record(item)) is None:
            return []
        records.append(record)
    if not (text_key(records) or _fill_a_table(records)):
        return []
    return [(item.start, record) for item, record in zip(value.members, records, strict=True)]


def text_key(records: list[Record]) -> str:
    """Return the key under which the records have their text, or ""."""
    for key in (key for key in records[0] if key.lower() in TEXT_KEYS):
        texts = [record.get(key) for record in records]
        if all(text and isinstance(text, str) for text in texts):
            is_prose = sum(len(text or "") for text in texts) >= _LEAST_MEAN_TEXT * len(texts)
            return key if is_prose else ""
    return ""


def written(cell: str | tuple[str, ...]) -> str:
    """Commas would run the items of a list such as 1,200 and 300 together."""
    if isinstance(cell, str):
        return cell
    return ("; " if any("," in item for item in cell) else ", ").join(cell)


def _fill_a_table(records: list[Record]) -> bool:
    columns = {key for record in records for key in record}
    is_full = 3 * sum(map(len, records)) >= 2 * len(columns) * len(records)
    cells = (written(cell) for record in records for cell in record.values())
    return len(columns) > 1 and is_full and all(len(c) <= _MAX_CELL_CHARACTERS for c in cells)


def _record(item: Value) -> Record | None:
    """Return None if an item does not fit in one row."""
    record: Record = {}
    seen: set[str] = set()
    for key, value in _fields(item, ""):
        if key.casefold() in seen or len(key) > _MAX_COLUMN_CHARACTERS:
            return None
        if any(each.kind != "scalar" for each in value.members):
            return None
        seen.add(key.casefold())
        record[key] = tuple(x.text for x in value.members) if value.members else value.text
    return record


def _fields(mapping: Value, prefix: str) -> Iterator[tuple[str, Value]]:
    for each in mapping.members:
        if each.kind == "mapping" and each.members:
            yield from _fields(each, f"{prefix}{each.key}.")
        else:
            yield prefix + each.key, each
