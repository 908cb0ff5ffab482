"""Datasets in the raw layout: raw/dataset_corpus.json and raw/dataset_multimodal.json."""

import os
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field

from gfmrag.errors import InputError
from gfmrag.readers.files import parse_json, read_text, validated
from gfmrag.readers.source import Source
from gfmrag.records import Document, Kind, Table

CORPUS = "dataset_corpus.json"
MULTIMODAL = "dataset_multimodal.json"
DATASET_FOLDERS = ("raw", "pictures", "tables", "processed")
_MAX_TITLE_CHARACTERS = 250

T = TypeVar("T")


def _as_text(value: Any) -> Any:
    return "" if value is None else str(value) if isinstance(value, int | float) else value


Text = Annotated[str, BeforeValidator(_as_text)]
Listed = Annotated[list[T], BeforeValidator(lambda value: [] if value is None else value)]


class _Image(BaseModel):
    path: Text = Field("", validation_alias=AliasChoices("path_or_url", "path"))
    caption: Text = ""
    title: Text = ""


class _Table(BaseModel):
    id: Text = Field("", validation_alias=AliasChoices("table_id", "id"))
    name: Text = ""
    columns: Listed[Text] = Field([], validation_alias=AliasChoices("schema", "headers"))
    rows: Listed[list[Text] | dict[str, Text] | Text] = []

    def record(self) -> Table:
        keys = dict.fromkeys(key for row in self.rows if isinstance(row, dict) for key in row)
        columns = (*self.columns, *(key for key in keys if key not in self.columns))
        rows = [
            [row.get(column, "") for column in columns] if isinstance(row, dict) else row
            for row in self.rows
        ]
        cells = tuple((row,) if isinstance(row, str) else tuple(row) for row in rows)
        return Table(self.name, columns, cells)


class Media(BaseModel):
    doc_id: Text = ""
    title: Text = ""
    text: Text = ""
    images: Listed[_Image] = []
    tables: Listed[_Table] = []


def dataset_folder(path: Path) -> Path | None:
    """Return the dataset that a path stands for: its folder, its raw folder or a file in that."""
    raw = path.parent if path.name in (CORPUS, MULTIMODAL) else path
    for folder in (path / "raw", raw):
        if _holds_data(folder):
            return folder.parent if folder.name == "raw" else folder
    return None


def dataset_files(folder: Path) -> list[Path]:
    """Return every place where a dataset's documents may be."""
    return [at / name for at in (folder / "raw", folder) for name in (CORPUS, MULTIMODAL)]


def file_name(written: str) -> str:
    """Return the last part of a path from any system."""
    return written.replace("\\", "/").rpartition("/")[2]


def _holds_data(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in (CORPUS, MULTIMODAL))  # noqa: PTH113


def read_dataset(source: Source) -> list[Document]:
    raw = source.path / "raw" if _holds_data(source.path / "raw") else source.path
    source.consulted += dataset_files(source.path)
    corpus: dict[str, str] = {}
    if (path := raw / CORPUS).exists():
        value = parse_json(read_text(path), path)
        corpus = validated(dict[str, str], value, path, "an object from document id to text")
    media = read_media(raw / MULTIMODAL) if (raw / MULTIMODAL).exists() else {}

    missing: list[str] = []
    documents = [
        _document(source, id_, corpus.get(id_), media.get(id_) or Media(), missing)
        for id_ in {**corpus, **media}
    ]
    if missing:
        source.warnings.append(
            f"Picture files not found in the dataset's folder: {len(missing)}, such as "
            f"{missing[0]}. Their captions were indexed. Put the files in {source.name}/pictures."
        )
    return documents


def read_media(path: Path) -> dict[str, Media]:
    value = parse_json(read_text(path), path)
    expected = "a list of records with doc_id, title, text, images and tables"
    if isinstance(value, dict):
        return validated(dict[str, Media], value, path, expected)
    media: dict[str, Media] = {}
    for number, record in enumerate(validated(list[Media], value, path, expected)):
        id_ = record.doc_id or record.title or f"doc_{number}"
        if media.setdefault(id_, record) != record:
            raise InputError(
                f"{path} has two records with the id {id_!r}. Give each its own doc_id."
            )
    return media


def _document(
    source: Source, id_: str, entry: str | None, media: Media, missing: list[str]
) -> Document:
    title, text = media.title, media.text
    if entry is not None:
        first, newline, rest = entry.partition("\n")
        titled = newline and rest.strip() and len(first) <= _MAX_TITLE_CHARACTERS
        title, text = (first.strip() or title, rest) if titled else (title, entry)

    tables = tuple(table.record() for table in media.tables)
    drawn = "\n".join(table.text for table in tables)
    captions = [image.caption or image.title for image in media.images]
    prose = text.removesuffix(drawn).removesuffix("\n") if drawn else text
    said = " ".join((entry or text).split())
    extra = [e for e in dict.fromkeys([media.text, *captions]) if " ".join(e.split()) not in said]
    text = "\n".join(filter(None, [prose, *extra, drawn])) or title

    pictures = []
    for written in (image.path for image in media.images if image.path):
        places = written, f"pictures/{written}", f"pictures/{file_name(written)}"
        if found := source.picture(source.path / place for place in places):
            pictures.append(found)
        elif "://" not in written:
            missing.append(written)
    kind: Kind = "table" if tables else "image" if media.images and entry is None else "text"
    return Document(id_, kind, title, text, source.name, tables=tables, pictures=tuple(pictures))
