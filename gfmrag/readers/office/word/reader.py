"""Word documents. They have no fixed pages, so a place is a paragraph's or a table's number."""

import io
import zipfile
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from gfmrag.errors import InputError
from gfmrag.readers.blocks import Block, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.files import decoded
from gfmrag.readers.markup.html import HtmlReader
from gfmrag.readers.office.counters import numeral
from gfmrag.readers.office.elements import (
    Element,
    attribute,
    descendant,
    descendants,
    find,
    find_all,
    integer,
    is_on,
    name_of,
    switch,
    value,
)
from gfmrag.readers.office.flow import OBJECTS, Flow, Margins, placed, title_of
from gfmrag.readers.office.package import Archive, Part, described
from gfmrag.readers.office.rtf.reader import rtf_blocks
from gfmrag.readers.office.tables import Places, unpacked
from gfmrag.readers.office.web_archive import web_archive
from gfmrag.readers.office.word.numbering import Numbering
from gfmrag.readers.office.word.story import Story
from gfmrag.readers.office.word.styles import Styles
from gfmrag.readers.source import Source
from gfmrag.readers.strict import transitional
from gfmrag.records import Document
from gfmrag.text.dates import find_date

_NOTE_KINDS = {"footnote": "decimal", "endnote": "lowerRoman"}
_MAX_UNPACKING = 100
"""An inserted Word file is left out if it unpacks to over so many times its size."""


def read_word(source: Source) -> list[Document]:
    with transitional(source.path) as file:
        package = Part(Archive(source, file))
        blocks = _Document(package).blocks()
        return compose(source, title_of(source, blocks, described(package)), blocks)


class _Document:
    def __init__(self, package: Part, is_inserted: bool = False) -> None:
        self.main, self.source = package.related("officeDocument"), package.archive.source
        if (body := find(self.main.root, "body")) is None:
            raise package.archive.wrong_format()
        self.body, self.is_inserted = body, is_inserted
        self.settings = self.main.related("settings").root
        self.styles = Styles(self.main.related("styles").root)
        self.numbering = Numbering(self.main.related("numbering").root, self.styles)
        self.margins, self.places, self.counts = Margins(), Places(), Counter[str]()

    def blocks(self) -> list[Block]:
        story, blocks = self._story(self.main), list[Block]()
        for element in story.elements(self.body):
            place = self.places.enter("table" if name_of(element) == "tbl" else "paragraph")
            blocks += placed(story.read(element), place=place)
        for kind, part in self._running():
            self.margins.add_running(kind, self._story(part, True).blocks(part.root))
        for key in [key for key in self._notes if key[0] == "comment"]:
            self._note(*key, "", "document")
        return unpacked([*blocks, *self.margins.blocks()])

    def _story(self, part: Part, is_running: bool = False) -> Story:
        referred = self._referred if part is self.main else lambda element, flow: None
        return Story(
            part, self.styles, self.numbering, referred, self._inserted, is_running, self._is_white
        )

    @cached_property
    def _is_white(self) -> bool:
        """Where a floating drawing lies is known only once the pages are laid out."""
        related = self.main.relationships.values()
        names = {each.target for each in related if each.kind in ("header", "footer")}
        roots = (self.main.root, *(Part(self.main.archive, name).root for name in names))
        return all(descendant(root, "background", "anchor", "pict") is None for root in roots)

    def _running(self) -> Iterator[tuple[str, Part]]:
        """A section that names no header of some type has that of the section before."""
        has_even, current = (
            switch(self.settings, "evenAndOddHeaders"),
            dict[tuple[str, str], Part](),
        )
        for section in descendants(self.body, "sectPr"):
            if name_of(section.getparent()) == "sectPrChange":
                continue
            shown = {"default": True, "first": switch(section, "titlePg"), "even": has_even}
            for each in (
                *find_all(section, "headerReference"),
                *find_all(section, "footerReference"),
            ):
                pages = attribute(each, "type", "default")
                if pages in shown and (part := self.main.referred(each)):
                    current[name_of(each)[:6], pages] = part
            for (kind, pages), part in current.items():
                if shown[pages] and part.archive.take(part.name):
                    yield kind, part

    @cached_property
    def _notes(self) -> dict[tuple[str, str], tuple[Part, Element]]:
        """The notes and comments that are yet to be read."""
        parts = {kind: self.main.related(f"{kind}s") for kind in (*_NOTE_KINDS, "comment")}
        return {
            (kind, attribute(note, "id")): (part, note)
            for kind, part in parts.items()
            for note in find_all(part.root, kind)
        }

    @cached_property
    def _note_formats(self) -> dict[str, tuple[int, str]]:
        formats, section = {}, find(self.body, "sectPr")
        for kind, usual in _NOTE_KINDS.items():
            start, form = (
                value(section, path) or value(self.settings, path)
                for path in (f"{kind}Pr/numStart", f"{kind}Pr/numFmt")
            )
            formats[kind] = integer(start, 1), form or usual
        return formats

    def _referred(self, reference: Element, flow: Flow) -> None:
        kind, mark = name_of(reference).removesuffix("Reference"), ""
        if is_on(attribute(reference, "customMarkFollows")):
            mark = "".join(t.text or "" for t in find_all(reference.getparent(), "t"))[:5] or "*"
        elif kind in _NOTE_KINDS:
            start, form = self._note_formats[kind]
            mark = numeral(start + self.counts[kind], form)
            self.counts[kind] += 1
            flow.add(f"[{mark}]")
        self._note(kind, attribute(reference, "id"), mark, self.places.current)

    def _note(self, kind: str, key: str, mark: str, place: str) -> None:
        if found := self._notes.pop((kind, key), None):
            part, note = found
            blocks = self._story(part).blocks(note)
            if kind == "comment":
                date = find_date(attribute(note, "date"))
                self.margins.add_comment(attribute(note, "author"), date, place, blocks)
            else:
                self.margins.add_note(kind, mark, blocks)

    def _inserted(self, part: Part | None) -> list[Block]:
        """Read an "altChunk": a file that Word shows in its place."""
        if part and not part.archive.take(part.name):
            return []
        try:
            blocks = part and self._chunk(part.name.lower(), part.archive.read(part.name))
        except (InputError, zipfile.BadZipFile, LookupError):
            blocks = None
        if blocks is None:
            self.source.omit(OBJECTS)
        return blocks or []

    def _chunk(self, name: str, data: bytes) -> list[Block] | None:
        if data.startswith(b"PK"):
            size = sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(data)).infolist())
            if self.is_inserted or size > _MAX_UNPACKING * len(data):
                return None
            return _Document(Part(Archive(self.source, io.BytesIO(data))), True).blocks()
        if data.lstrip().startswith(b"{\\rtf"):
            return rtf_blocks(self.source, data)
        if name.endswith((".mht", ".mhtml")):
            return web_archive(self.source, data) or None
        text = decoded(data, self.source.name)[0]
        if name.endswith(".txt") or not text.lstrip().startswith("<"):
            return [Paragraph(text)]
        return HtmlReader(self.source).fragment(text)
