"""Spreadsheets, told by their content, since exports of every kind are given the suffix .xls."""

from collections.abc import Callable, Iterator
from zipfile import ZipFile

import regex

from gfmrag.readers.blocks import Block, Heading, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.markup.html import read_html
from gfmrag.readers.office.flow import once
from gfmrag.readers.office.web_archive import web_archive
from gfmrag.readers.source import Source
from gfmrag.readers.tabular.delimited import read_delimited
from gfmrag.readers.tabular.ods.reader import ods_sheets
from gfmrag.readers.tabular.sheet import Book, Sheet
from gfmrag.readers.tabular.xls import xls_sheets
from gfmrag.readers.tabular.xlsb import xlsb_sheets
from gfmrag.readers.tabular.xlsx.reader import xlsx_sheets
from gfmrag.readers.tabular.xml_2003 import xml_sheets
from gfmrag.records import Document

_BINARY = regex.compile(rb"\xd0\xcf\x11\xe0|\x09[\x00\x02\x04\x08][\x04-\x10]\x00")
_XML_2003 = regex.compile(rb"<(?:\w+:)?Workbook\s")
_MARKUP = regex.compile(rb"(?i)<(?:html|table|body|!doctype html)\b")
_HEAD_BYTES = 2**16


def read_sheets(source: Source) -> Iterator[Document]:
    with source.path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    letters = head.replace(b"\0", b"")  # so that UTF-16 is told too
    if head.startswith(b"PK"):
        yield from _documents(source, _zipped_format(source))
    elif _BINARY.match(head):
        yield from _documents(source, xls_sheets)
    elif letters.startswith(b"MIME-Version:"):
        yield from compose(source, source.title, web_archive(source, source.path.read_bytes()))
    elif _XML_2003.search(letters):
        yield from _documents(source, xml_sheets)
    elif _MARKUP.search(letters):
        yield from read_html(source)
    else:
        yield from read_delimited(source)


def _zipped_format(source: Source) -> Callable[[Book], Iterator[Sheet]]:
    with ZipFile(source.path) as package:
        names = package.namelist()
    if "xl/workbook.bin" in names:
        return xlsb_sheets
    return ods_sheets if "content.xml" in names or "encrypted-package" in names else xlsx_sheets


def _documents(source: Source, sheets: Callable[[Book], Iterator[Sheet]]) -> Iterator[Document]:
    seen: set[object] = set()
    for sheet in sheets(Book(source)):
        blocks: list[Block] = []
        for block in sheet.blocks():
            is_margin = isinstance(block, Paragraph) and block.place in ("header", "footer")
            blocks += once([block], seen) if is_margin else [block]
        if blocks:
            for made in compose(source, source.title, [Heading(sheet.name, 1), *blocks]):
                yield made.with_metadata({"sheet": sheet.name})
