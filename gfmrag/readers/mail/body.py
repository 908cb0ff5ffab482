"""A message's body as lines, each with the depth to which it is quoted."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import regex
from selectolax.lexbor import LexborHTMLParser

from gfmrag.readers.blocks import Block, Grid, Paragraph
from gfmrag.readers.mail.letter import Letter
from gfmrag.readers.markup.html import HtmlReader, embedded_picture
from gfmrag.readers.office.rtf.reader import rtf_blocks
from gfmrag.readers.source import Source
from gfmrag.records import Link

_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
"""They mark a blockquote's ends on its way through the HTML reader. Neither is a character."""
_MARKS = regex.compile(r" ?>(?: ?>)*+ ?")
_COMPARISON = regex.compile(r" ?>[=\d$£€.-]")
_URL = regex.compile(r"https?://[^\s<>\"]*[^\s<>\".,;:!?)\]]")
_NOT_FLOWING = ":is(th, td, a, h1, h2, h3, h4, h5, h6) blockquote"


class Line(NamedTuple):
    """It is text, or stands for a `block` of another kind. `marks` are the > signs before it."""

    depth: int = 0
    text: str = ""
    marks: str = ""
    links: tuple[Link, ...] = ()
    block: Block | None = None

    @property
    def is_blank(self) -> bool:
        return not (self.text.strip() or self.block)


class BodyReader(HtmlReader):
    """`shown` gathers the ids of the attachments that stand in the body as pictures."""

    def __init__(self, source: Source, letter: Letter) -> None:
        super().__init__(source)
        self.shown: dict[str, str | None] = {}
        self._letter = letter
        self._pictures = {each.content_id: each.data for each in letter.attachments}

    def picture(self, target: str) -> str | None:
        name = target.removeprefix("cid:")
        if name and name in self._pictures:
            if name not in self.shown:
                self.shown[name] = self.source.keep_picture(self._pictures[name])
            return self.shown[name]
        return embedded_picture(self.source, target) if target.startswith("data:") else None

    def lines(self) -> list[Line]:
        lines: list[Line] = []
        for kind, written in self._letter.bodies:
            text = self.source.safe(written.replace("\0", ""))
            if kind == "plain":
                found = (Line(0, each, links=_urls(each)) for each in text.split("\n"))
                lines += _with_marks(found)
            elif kind == "html":
                lines += _with_marks(_block_lines(self.blocks(_marked(text))))
            else:
                lines += _with_marks(_block_lines(rtf_blocks(self.source, text.encode("latin-1"))))
            lines.append(Line())
        return lines


def _urls(text: str) -> tuple[Link, ...]:
    return tuple(Link(url, url) for url in _URL.findall(text))


def _marked(html: str) -> LexborHTMLParser:
    tree = LexborHTMLParser(html.replace(_OPEN, "").replace(_CLOSE, ""))
    passed = {node.mem_id for node in tree.css(_NOT_FLOWING)}
    for node in tree.css("blockquote"):
        if node.mem_id not in passed and node.first_child and node.last_child:
            node.first_child.insert_before(_OPEN)
            node.last_child.insert_after(_CLOSE)
    return tree


def _with_marks(lines: Iterable[Line]) -> Iterator[Line]:
    """A line such as ">5 mg" is no quotation, unless it goes on with one."""
    is_quoting = False
    for line in lines:
        found = _MARKS.match(line.text)
        if found and (is_quoting or not _COMPARISON.match(line.text)):
            depth = line.depth + found[0].count(">")
            line = line._replace(depth=depth, text=line.text[found.end() :], marks=found[0])
        is_quoting = bool(line.marks)
        yield line


def _block_lines(blocks: Iterable[Block]) -> Iterator[Line]:
    depth = 0
    for block in blocks:
        if isinstance(block, Paragraph):
            links = list(reversed(block.links))
            for text in regex.split(rf"\n|([{_OPEN}{_CLOSE}])", block.text):
                if text in (_OPEN, _CLOSE):
                    depth = max(depth + (1 if text == _OPEN else -1), 0)
                elif text is not None:
                    yield Line(depth, text, links=_taken(links, text))
            yield Line(depth, links=tuple(reversed(links)))
        elif fields := _fields(block):
            yield from (Line(depth, each) for each in (*fields, ""))
        else:
            yield Line(depth, block=block)


def _taken(links: list[Link], text: str) -> tuple[Link, ...]:
    taken, at = [], 0
    while links and text and (at := text.find(links[-1].text, at)) >= 0:
        taken.append(links.pop())
    return tuple(taken)


def _fields(block: Block) -> list[str]:
    """Thunderbird sets the headers of a forwarded message as a table."""
    rows = (block.table.columns, *block.table.rows) if isinstance(block, Grid) else ()
    is_header = all(len(row) == 2 and row[0].endswith(":") for row in rows)
    return [" ".join(row) for row in rows] if is_header else []
