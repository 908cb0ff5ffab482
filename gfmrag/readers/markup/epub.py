"""EPUB books: the chapters of the spine, in its order."""

import posixpath
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

import regex
from selectolax.lexbor import LexborHTMLParser

from gfmrag.errors import InputError
from gfmrag.readers.blocks import Block, Heading
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.files import decoded
from gfmrag.readers.markup.html import HtmlReader, embedded_picture
from gfmrag.readers.source import Source, check_pages, tidy
from gfmrag.records import Document
from gfmrag.settings import MAX_FILE_BYTES

_SELF_CLOSING = regex.compile(r"""<(?!br\b)([\w:-]++)((?:[^<>"'/]|"[^<"]*"|'[^<']*')*+)/>""")
_PREFIX = regex.compile(r"(?<=</?)[\w-]+:")
_CDATA = regex.compile(r"<!\[CDATA\[|\]\]>")
_ENCODING = regex.compile(rb"<\?xml[^<>]*encoding=[\"']([\w-]+)")
_STATED = ("metadata title", "metadata date")
_MAX_EXPANSION, _LEAST_ROOM = 100, 2**20
_MAX_SHEET_CHARACTERS = 50_000


def read_epub(source: Source) -> list[Document]:
    with zipfile.ZipFile(source.path) as archive:
        book = _Book(source, archive)
        name = book.package_name()
        package = book.tree(name)
        authors = [tidy(node.text()) for node in package.css("creator")]
        title, date = (tidy(n.text()) if (n := package.css_first(t)) else "" for t in _STATED)
        source.describe(author=", ".join(authors), date=date[:10])
        source.lists["author"] = tuple(authors)
        names = book.spine(name, package)
        check_pages(source, len(names))
        blocks: list[Block] = []
        for number, chapter in enumerate(names, 1):
            source.tick(number, len(names))
            blocks += book.chapter(chapter, number)
    return compose(source, title or source.title, blocks)


def _beside(member: str, target: str) -> str:
    path = posixpath.join(posixpath.dirname(member), target.partition("#")[0])
    return posixpath.normpath(path).lstrip("/")


class _Book(HtmlReader):
    def __init__(self, source: Source, archive: zipfile.ZipFile) -> None:
        super().__init__(source)
        self._archive, self._chapter = archive, ""
        self._members = {each.filename.casefold(): each for each in archive.infolist()}
        self._room = min(_LEAST_ROOM + _MAX_EXPANSION * source.path.stat().st_size, MAX_FILE_BYTES)
        self._pictures: dict[str, str | None] = {}
        self._sheets: dict[str, str] = {}
        self._labels: dict[str, str] = {}

    def text(self, name: str) -> str:
        if not (member := self._members.get(name.casefold())):
            return ""
        self._room -= member.file_size
        if self._room < 0:
            raise InputError(
                f"The text of {self.source.name} unpacks to over {_MAX_EXPANSION} times the "
                f"file's size, or to over {MAX_FILE_BYTES >> 20} MB. Split it."
            )
        data = self._archive.read(member)
        try:
            return data.decode(found[1].decode() if (found := _ENCODING.match(data)) else "utf-8")
        except (LookupError, ValueError):
            return decoded(data, self.source.name)[0]

    def tree(self, name: str) -> LexborHTMLParser:
        """Parse XML as HTML, which knows no entities of a file's own, and forgives faults."""
        text = _CDATA.sub("", _PREFIX.sub("", self.source.safe(self.text(name))))
        return LexborHTMLParser(_SELF_CLOSING.sub(r"<\1\2></\1>", text.lstrip("\ufeff")))

    def package_name(self) -> str:
        root = self.tree("META-INF/container.xml").css_first("rootfile")
        name = (root.attributes.get("full-path") or "") if root else ""
        if name.casefold() not in self._members:
            raise InputError(f"{self.source.name} is not an EPUB book. Export it again.")
        return name

    def spine(self, name: str, package: LexborHTMLParser) -> list[str]:
        items = {
            node.id: _beside(name, unquote(node.attributes.get("href") or ""))
            for node in package.css("item")
        }
        listed = (items.get(node.attributes.get("idref"), "") for node in package.css("itemref"))
        chapters = list(dict.fromkeys(listed))
        sealed = self.tree("META-INF/encryption.xml").css("cipherreference")
        if {unquote(node.attributes.get("uri") or "") for node in sealed} & set(chapters):
            raise InputError(f"{self.source.name} is protected by DRM. Use a copy without it.")
        for node in package.css("item[properties~=nav], item[media-type*=dtbncx]")[:2]:
            self._take_labels(items[node.id])
        return chapters

    def _take_labels(self, contents: str) -> None:
        tree = self.tree(contents)
        toc = tree.css_first("nav")
        named = [(a.attributes.get("href"), a) for a in (toc.css("a") if toc else ())]
        for point in tree.css("navpoint"):
            parts = {each.tag: each for each in point.iter()}
            if "content" in parts and "navlabel" in parts:
                named.append((parts["content"].attributes.get("src"), parts["navlabel"]))
        for target, label in named:
            self._labels.setdefault(_beside(contents, unquote(target or "")), tidy(label.text()))

    def chapter(self, name: str, number: int) -> Iterator[Block]:
        """One that opens with no heading takes its name from the table of contents."""
        if name.casefold() not in self._members:
            self.source.omit("chapters that are missing from the book")
            return
        self._chapter, tree = name, self.tree(name)
        self._add_styles(tree)
        for drawing in tree.css("svg"):  # as covers are set
            for image in drawing.css("image")[:1]:
                target = image.attributes.get("href") or image.attributes.get("xlink:href")
                picture = tree.create_node("img")
                picture.attrs["src"] = target or ""
                drawing.insert_before(picture)
        blocks = self.blocks(tree)
        if name in self._labels and not any(isinstance(each, Heading) for each in blocks[:3]):
            blocks.insert(0, Heading(self._labels[name], 1))
        elif blocks and not isinstance(blocks[0], Heading):
            blocks.insert(0, Heading("", 99))  # so that no passage runs over a chapter's end
        yield from (replace(each, place=f"chapter {number}") for each in blocks)

    def _add_styles(self, tree: LexborHTMLParser) -> None:
        """Books keep in style sheets what is raised, struck out or hidden."""
        for link in tree.css("link[rel=stylesheet][href]")[:4]:
            name = _beside(self._chapter, unquote(link.attributes["href"] or ""))
            if name not in self._sheets:
                self._sheets[name] = self.text(name)[:_MAX_SHEET_CHARACTERS]
            style = tree.create_node("style")
            style.insert_child(self._sheets[name])
            link.insert_before(style)

    def picture(self, target: str) -> str | None:
        if target.startswith("data:"):
            return embedded_picture(self.source, target)
        if (name := _beside(self._chapter, target).casefold()) not in self._pictures:
            member = self._members.get(name)
            data = self._archive.read(member) if member else b""
            self._pictures[name] = self.source.keep_picture(data)
        return self._pictures[name]
