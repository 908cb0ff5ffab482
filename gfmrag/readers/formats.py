"""The formats that can be read, and the limits on their files."""

import zipfile
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import NamedTuple

from gfmrag.errors import InputError
from gfmrag.readers.datasets.raw import read_dataset
from gfmrag.readers.isolated import ReaderProcess
from gfmrag.readers.media.sidecars import CLIP_SUFFIXES, PICTURE_SUFFIXES
from gfmrag.readers.source import Source, encrypted
from gfmrag.readers.tabular.triples import read_graph
from gfmrag.records import Document
from gfmrag.settings import MAX_BINARY_BYTES, MAX_FILE_BYTES, MAX_UNPACKED_BYTES

READERS_VERSION = 1
"""Raise this when all readers' output changes: files are then read again at their next sync."""

_COMPOUND_FILE = bytes.fromhex("d0cf11e0")
_ZIPPED = (".docx", ".pptx", ".xlsx", ".xlsm", ".xlsb", ".ods")


class Reader(NamedTuple):
    """A function from a `Source` to its documents, by name, so that it is imported on first use.

    Raise its `revision` whenever its output changes: only its own files are then read again.
    """

    module: str
    function: str
    isolated: bool = True
    max_bytes: int = MAX_BINARY_BYTES
    in_order: bool = True
    revision: int = 0


READERS = {
    suffix: reader
    for suffixes, reader in {
        (".txt", ".text"): Reader("markup.plain", "read_plain", False, MAX_FILE_BYTES),
        (".md", ".markdown"): Reader(
            "markup.markdown", "read_markdown", False, MAX_FILE_BYTES, revision=1
        ),
        (".csv", ".tsv"): Reader("tabular.delimited", "read_delimited", False, MAX_FILE_BYTES),
        (".jsonl", ".ndjson"): Reader(
            "tabular.json_lines", "read_json_lines", False, MAX_FILE_BYTES, False, revision=1
        ),
        (".html", ".htm", ".xhtml"): Reader("markup.html", "read_html", True, MAX_FILE_BYTES),
        (".pdf",): Reader("pdf.reader", "read_pdf"),
        (".docx",): Reader("office.word", "read_word"),
        (".pptx",): Reader("office.slides", "read_slides"),
        (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"): Reader("tabular.sheets", "read_sheets"),
        PICTURE_SUFFIXES: Reader("media.picture", "read_picture"),
        CLIP_SUFFIXES: Reader("media.clip", "read_clip"),
    }.items()
    for suffix in suffixes
}
"""To support a format, add its reader here."""


def read_source(source: Source, process: ReaderProcess, as_graph: bool = False) -> list[Document]:
    try:
        if source.path.is_dir():
            return read_dataset(source)
        reader = None if as_graph else READERS[source.path.suffix.lower()]
        limit = reader.max_bytes if reader else MAX_FILE_BYTES
        if source.path.stat().st_size > limit:
            raise InputError(f"{source.name} is over {limit >> 20:,} MB. Split it.")
        if not reader:
            return source.numbered(read_graph(source), in_order=False)
        if not reader.isolated:
            return source.numbered(read_here(source), reader.in_order)
        source.path.open("rb").close()
    except OSError as error:
        raise InputError(f"Cannot read {source.name}: {error.strerror}. Check the file.") from error
    return source.numbered(process.read(source))


def read_here(source: Source) -> Iterable[Document]:
    reader = READERS[suffix := source.path.suffix.lower()]
    if suffix in _ZIPPED:
        _check_package(source)
    read: Callable[[Source], Iterable[Document]]
    read = getattr(import_module(f"gfmrag.readers.{reader.module}"), reader.function)
    return [each.with_metadata(source.metadata, source.lists) for each in list(read(source))]


def _check_package(source: Source) -> None:
    with source.path.open("rb") as file:
        if file.read(4) == _COMPOUND_FILE:  # what Office wraps an encrypted package in
            raise encrypted(source, ", or is in Office's old format under a new suffix")
        unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
    if unpacked > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{source.name} unpacks to {unpacked >> 20:,} MB, and the limit is "
            f"{MAX_UNPACKED_BYTES >> 20:,}. Split it."
        )
