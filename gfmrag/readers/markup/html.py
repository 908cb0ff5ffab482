"""HTML pages, without their scripts and menus. Nothing that they link to is fetched."""

import base64
import binascii
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

import regex
from selectolax.lexbor import LexborHTMLParser, LexborNode

from gfmrag.readers.blocks import Block, Figure, Heading, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.grids import Cell, grid_blocks
from gfmrag.readers.inline import Runs, in_font
from gfmrag.readers.markup.html_view import as_seen, style_of
from gfmrag.readers.source import Source, tidy
from gfmrag.records import Document, Link

_INLINE = frozenset(
    """a abbr acronym b bdi bdo big button cite code data del dfn em font i ins kbd label mark nobr
    o:p q s samp small span strike strong sub sup time tt u var wbr -comment""".split()  # noqa: SIM905
)
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_FONT = regex.compile(r"font-family:[\"']?(\w+)")
_TARGET = regex.compile(r"(?i)(?!javascript:|data:).")
_ITEM_NUMBER = regex.compile(r"(?:\d{1,4}|[a-zA-Z]{1,2}|[ivxIVX]+)\.")
_MAX_SPAN, _MAX_NESTING = 100, 3


def read_html(source: Source) -> list[Document]:
    tree = parse_html(source)
    for meta in tree.css("meta[name][content]"):
        if (name := (meta.attributes["name"] or "").lower()) in ("author", "date", "keywords"):
            source.describe(**{name: meta.attributes["content"]})
    if keywords := source.metadata.get("keywords"):  # by the standard, they are a list
        source.lists["keywords"] = tuple(word.strip(" \"'") for word in keywords.split(","))
    stated = tree.css_first("head > title")
    title, blocks = tidy(stated.text()) if stated else "", HtmlReader(source).blocks(tree)
    headed = (b.text for b in blocks if isinstance(b, Heading) and b.level == 1)
    return compose(source, title or next(headed, "") or source.title, blocks)


def parse_html(source: Source) -> LexborHTMLParser:
    """A page may declare its encoding. One that does not is read as any text is."""
    if regex.search(rb"(?i)<meta[^<>]*charset", (data := source.path.read_bytes())[:1_024]):
        return LexborHTMLParser(data, encoding=True)
    return LexborHTMLParser(source.text())


def embedded_picture(source: Source, target: str) -> str | None:
    """Return the picture that a path from the file, or a data: URL, stands for."""
    if target.startswith("data:"):
        with suppress(binascii.Error, ValueError):
            return source.keep_picture(base64.b64decode(target.partition(";base64,")[2]))
    elif target and "//" not in target:
        folder = source.root if target.startswith("/") else source.path.parent
        return source.picture(folder / each.lstrip("/") for each in (target, target.split("?")[0]))
    return None


@dataclass(slots=True)
class _Flow:
    """Text as it is gathered, with the links, pictures and tables that stand in it."""

    runs: Runs = field(default_factory=Runs)
    links: list[Link] = field(default_factory=list)
    floats: list[LexborNode] = field(default_factory=list)

    def take(self, node: LexborNode, style: str, font: str) -> tuple[str, str]:
        """Add a node itself, and return the style and the font of what is inside it."""
        if node.tag == "-text":
            text = regex.sub(r"[\n\r]", " ", node.text_content or "")
            self.runs.add(in_font(text, font) if font else text, style)
        elif node.tag == "br":
            self.runs.add("\n")
        elif node.tag == "a" and _TARGET.match(target := node.attributes.get("href") or ""):
            self.links.append(Link(tidy(node.text()), unquote(target)))
        if not node.is_element_node:
            return style, font
        own = style_of(node)
        named = found[1] if (found := _FONT.search(own)) else node.attributes.get("face")
        if node.tag == "sup" or "vertical-align:super" in own:
            style = "super"
        elif node.tag == "sub" or "vertical-align:sub" in own:
            style = "sub"
        return style, named or font

    @property
    def text(self) -> str:
        return "\n".join(filter(None, map(tidy, self.runs.text.split("\n"))))


class HtmlReader:
    """Walks with a stack, since pages nest without limit. A place is the last heading's anchor."""

    def __init__(self, source: Source) -> None:
        self.source = source

    def fragment(self, markup: str) -> list[Block]:
        return self.blocks(LexborHTMLParser(markup))

    def blocks(self, tree: LexborHTMLParser) -> list[Block]:
        as_seen(tree, self.source)
        return list(self._blocks(tree.body)) if tree.body else []

    def picture(self, target: str) -> str | None:
        return embedded_picture(self.source, target)

    def _blocks(self, root: LexborNode) -> Iterator[Block]:
        waiting: list[tuple[LexborNode | None, str, str]] = [(root, "", "")]
        flow, place = _Flow(), None
        while waiting:
            node, style, font = waiting.pop()
            tag = (node.tag if node else "") or ""
            is_block = tag not in _INLINE and tag not in ("-text", "br", "img")
            if is_block and not (tag in ("p", "div") and _ITEM_NUMBER.fullmatch(flow.text)):
                yield from self._with_floats(flow, Paragraph, place=place)
                flow = _Flow()
            if not node:
                continue
            if tag in _HEADINGS:
                place = f"#{node.id}" if node.id else None
                yield from self._with_floats(_flow(node), Heading, _HEADINGS[tag], place=place)
            elif tag == "pre":
                yield Paragraph(node.text().strip("\n"), is_verbatim=True, place=place)
            elif tag == "figcaption":
                yield from self._with_floats(_flow(node), Paragraph, True, place=place)
            elif tag == "img":
                flow.floats.append(node)
            elif tag == "table" and not _is_layout(node):
                yield from self._table(node, "", place)
            else:
                within = flow.take(node, style, font)
                end = [] if tag in _INLINE or tag in ("-text", "br") else [None]
                children = reversed(list(node.iter(include_text=True)))
                waiting += ((each, *within) for each in (*end, *children))

    def _with_floats(
        self, flow: _Flow, kind: Any, *more: Any, place: str | None
    ) -> Iterator[Block]:
        text = tidy(flow.text) if kind is Heading else flow.text
        if text or kind is Heading:
            yield kind(text, *more, place=place, links=tuple(flow.links))
        for node in flow.floats:
            yield from self._figure(node, place) if node.tag == "img" else ()

    def _figure(self, node: LexborNode, place: str | None) -> Iterator[Figure]:
        target, described = (node.attributes.get(name) or "" for name in ("src", "alt"))
        picture = self.picture(unquote(target))
        in_figure = node.parent is not None and node.parent.tag == "figure"
        if picture or in_figure or len(described.split()) > 1:
            yield Figure(picture, tidy(described), place=place)

    def _table(
        self, table: LexborNode, name: str, place: str | None, depth: int = 1
    ) -> Iterator[Block]:
        """A table in a cell is in that cell's text, and is also a table under its row's name."""
        rows: list[list[Cell | str]] = []
        links: list[Link] = []
        inner: list[Block] = []
        for line in _rows(table):
            rows.append([])
            cells = [(cell, _flow(cell)) for cell in line.iter() if cell.tag in ("td", "th")]
            for cell, flow in cells:
                is_header = cell.tag == "th" or (line.parent or line).tag == "thead"
                spans = _span(cell, "rowspan"), _span(cell, "colspan")
                rows[-1].append(Cell(tidy(flow.text), *spans, is_header))
                links += flow.links
                for node in flow.floats:
                    if node.tag == "img":
                        inner += self._figure(node, place) if depth == 1 else ()
                    elif depth < _MAX_NESTING:
                        label = tidy(cells[0][1].text) * (cell is not cells[0][0])
                        inner += self._table(node, label, place, depth + 1)
        caption = next((tidy(_flow(c).text) for c in table.iter() if c.tag == "caption"), name)
        made = grid_blocks(rows, caption, place=place, links=tuple(links))
        yield from (each for each in made if depth == 1 or not isinstance(each, Paragraph))
        yield from inner


def _flow(root: LexborNode) -> _Flow:
    """Take all that is in a node as one text. Of the tables in it, the outermost are floats."""
    flow, waiting = _Flow(), [(root, "", "", False)]
    while waiting:
        node, style, font, is_nested = waiting.pop()
        if node.tag == "img" or (node.tag == "table" and not is_nested):
            flow.floats.append(node)
        if node.tag not in _INLINE and node.tag != "-text":
            flow.runs.add("; " if node.tag == "tr" and node.prev else " ")
        inside = (*flow.take(node, style, font), is_nested or node.tag == "table")
        waiting += ((each, *inside) for each in reversed(list(node.iter(include_text=True))))
    return flow


def _rows(table: LexborNode) -> list[LexborNode]:
    parts = sorted(table.iter(), key=lambda part: part.tag == "tfoot")
    return [row for part in parts for row in part.iter() if row.tag == "tr"]


def _is_layout(table: LexborNode) -> bool:
    """A table that holds headings, or other tables with no header of its own, lays out a page."""
    rows = [[cell for cell in row.iter() if cell.tag in ("td", "th")] for row in _rows(table)]
    if any(cell.tag == "th" for row in rows for cell in row):
        return False
    if table.attributes.get("role") == "presentation" or table.css_first("h1, h2, h3"):
        return True
    is_grid = sum(len(row) > 1 for row in rows) > 1
    return not is_grid or (not rows[0][1:] and table.css_first("td table td table") is not None)


def _span(cell: LexborNode, name: str) -> int:
    given = (cell.attributes.get(name) or "").strip()[:4]
    return min(max(int(given), 1), _MAX_SPAN) if given.isdecimal() else 1
