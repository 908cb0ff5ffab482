"""The formats that can be read, and the limits on their files."""

import zipfile
from collections.abc import Callable, Iterable
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from gfmrag.errors import InputError
from gfmrag.readers.datasets.raw import read_dataset
from gfmrag.readers.isolated import ReaderProcess
from gfmrag.readers.media.sidecars import CLIP_SUFFIXES, PICTURE_SUFFIXES, SUBTITLES
from gfmrag.readers.source import Source, encrypted
from gfmrag.readers.tabular.triples import read_graph
from gfmrag.records import Document
from gfmrag.settings import MAX_BINARY_BYTES, MAX_FILE_BYTES, MAX_UNPACKED_BYTES

READERS_VERSION = 2
"""Raise this when all readers' output changes: files are then read again at their next sync."""

_COMPOUND_FILE = bytes.fromhex("d0cf11e0")
_ZIPPED = (".docx", ".pptx", ".xlsx", ".xlsm", ".xlsb", ".ods", ".odt", ".epub")


class Reader(NamedTuple):
    """A function from a `Source` to its documents, by name, so that it is imported on first use.

    Raise its `revision` whenever its output changes: only its own files are then read again.
    If it `is_screened`, .gitignore and the rules of `noise` keep some of its files out.
    """

    module: str
    function: str
    isolated: bool = True
    max_bytes: int = MAX_BINARY_BYTES
    in_order: bool = True
    revision: int = 0
    is_screened: bool = True


def _text(module: str, function: str, isolated: bool = False, **others: Any) -> Reader:
    return Reader(module, function, isolated, MAX_FILE_BYTES, **others)


_CODE = """.py .pyi .c .h .cc .cpp .cxx .hh .hpp .hxx .cu .java .rs .go .js .mjs .cjs .jsx .ts .mts
    .cts .tsx .cs .rb .php .sh .bash .kt .kts .swift .scala .lua"""
_VERBATIM = """.toml .ini .cfg .conf .config .properties .xml .xsd .xsl .plist .log .sql .css
    .scss .less .proto .graphql .tf .hcl .cmake .mk .gradle .bat .cmd .ps1 .zsh .fish .r .pl .pm
    .m .mm .jl .hs .ml .ex .exs .erl .clj .dart .zig .vue .svelte .pyx .pxd .f .f90 .asm .s
    .diff .patch .in .j2 .jinja .bib .sty .cls .service .nix .jsonc .json5 makefile dockerfile
    containerfile jenkinsfile vagrantfile gemfile rakefile procfile justfile go.mod"""
_NOTES = """readme license licence copying notice authors contributors changelog changes news
    history install todo pkg-info .org"""

_OF_DOCUMENTS = {
    ".txt .text": _text("plain", "read_plain"),
    ".md .markdown": _text("markup.markdown", "read_markdown"),
    ".csv .tsv": _text("tabular.delimited", "read_delimited"),
    ".jsonl .ndjson": _text("tabular.json_lines", "read_json_lines", in_order=False, revision=1),
    ".html .htm .xhtml": _text("markup.html", "read_html", True),
    ".pdf": Reader("pdf.reader", "read_pdf", revision=1),
    ".docx": Reader("office.word.reader", "read_word", revision=1),
    ".pptx": Reader("office.slides.reader", "read_slides", revision=1),
    ".xlsx .xlsm .xlsb .xls .ods": Reader("tabular.sheets", "read_sheets"),
    " ".join(PICTURE_SUFFIXES): Reader("media.picture", "read_picture"),
    " ".join(CLIP_SUFFIXES): Reader("media.clip", "read_clip"),
}
_SCREENED = {
    _CODE: _text("code.definitions", "read_code", True),
    _VERBATIM: _text("code.verbatim", "read_verbatim"),
    _NOTES: _text("plain", "read_plain"),
    ".json": _text("code.structured", "read_json_file", True),
    ".yaml .yml": _text("code.structured", "read_yaml_file", True),
    ".ipynb": _text("code.notebook", "read_notebook", True),
    ".mdx .rmd .qmd": _text("markup.markdown", "read_markdown"),
    ".rst .rest": _text("markup.rst.reader", "read_rst", True),
    ".adoc .asciidoc": _text("markup.asciidoc.reader", "read_asciidoc", True),
    ".tex .ltx": _text("markup.latex.reader", "read_latex", True),
    ".epub": Reader("markup.epub", "read_epub"),
    ".odt": Reader("office.odt.reader", "read_odt"),
    ".rtf": _text("office.rtf.reader", "read_rtf", True),
    " ".join(SUBTITLES): _text("media.subtitles", "read_subtitle_file"),
    ".eml .mbox .msg": Reader("mail.reader", "read_mail", revision=1),
}
READERS = {
    **{k: r._replace(is_screened=False) for keys, r in _OF_DOCUMENTS.items() for k in keys.split()},
    **{key: reader for keys, reader in _SCREENED.items() for key in keys.split()},
}
"""By suffix or by whole name. To support a format, add its reader to `_SCREENED`."""


@lru_cache(maxsize=256)
def is_code(name: str) -> bool:
    return reader_for(Path(name)) == READERS[".py"]


def is_mail(name: str) -> bool:
    return reader_for(Path(name)) == READERS[".eml"]


def reader_for(path: Path) -> Reader | None:
    return READERS.get(path.suffix.lower()) or READERS.get(path.name.lower())


def read_source(source: Source, process: ReaderProcess, as_graph: bool = False) -> list[Document]:
    try:
        if source.path.is_dir():
            return read_dataset(source)
        reader = None if as_graph else reader_for(source.path)
        limit = reader.max_bytes if reader else MAX_FILE_BYTES
        if source.path.stat().st_size > limit:
            raise InputError(f"{source.name} is over {limit >> 20:,} MB. Split it.")
        if not reader:
            return source.numbered(read_graph(source), in_order=False)
        source.path.open("rb").close()
    except OSError as error:
        raise InputError(f"Cannot read {source.name}: {error.strerror}. Check the file.") from error
    documents = process.read(source) if reader.isolated else read_here(source)
    return source.numbered(documents, reader.in_order)


def read_here(source: Source) -> list[Document]:
    """Read a file that has a reader, in this process."""
    reader = reader_for(source.path)
    assert reader
    if source.path.suffix.lower() in _ZIPPED:
        _check_package(source)
    source.hides_keys |= reader.is_screened
    read: Callable[[Source], Iterable[Document]]
    read = getattr(import_module(f"gfmrag.readers.{reader.module}"), reader.function)
    return source.described(list(read(source)))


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
