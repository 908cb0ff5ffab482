"""HTML pages, without their scripts and menus. Nothing that they link to is fetched."""

import base64
import binascii
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import regex
from selectolax.lexbor import LexborHTMLParser, LexborNode

from gfmrag.readers.blocks import Block, Figure, Heading, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.grids import Cell, grid_blocks
from gfmrag.readers.markup.html_parsing import parse_html, parse_markup
from gfmrag.readers.markup.html_text import Flow, flow_of, is_inline
from gfmrag.readers.markup.html_view import as_seen
from gfmrag.readers.source import Source, tidy
from gfmrag.records import Document, Link

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_MAX_SPAN, _MAX_NESTING = 100, 3


def read_html(source: Source) -> list[Document]:
    tree = parse_html(source)
    for meta in tree.css("meta[name][content]"):
        if (name := (meta.attributes["name"] or "").lower()) in ("author", "date", "keywords"):
            source.describe(**{name: meta.attributes["content"]})
    if keywords := source.metadata.get("keywords"):  # by the standard, they are a list
        source.lists["keywords"] = tuple(word.strip(" \"'") for word in keywords.split(","))
    stated, has_scripts = tree.css_first("head > title"), tree.css_first("script") is not None
    title, blocks = tidy(stated.text()) if stated else "", HtmlReader(source).blocks(tree)
    if has_scripts and not blocks:
        source.omit("what its scripts would show")
    headed = (b.text for b in blocks if isinstance(b, Heading) and b.level == 1)
    return compose(source, title or next(headed, "") or source.title, blocks)


def embedded_picture(source: Source, target: str) -> str | None:
    """Return the picture that a path from the file, or a data: URL, stands for."""
    if target.startswith("data:"):
        with suppress(binascii.Error, ValueError):
            return source.keep_picture(base64.b64decode(target.partition(";base64,")[2]))
    elif target and "//" not in target:
        folder = source.root if target.startswith("/") else source.path.parent
        return source.picture(folder / each.lstrip("/") for each in (target, target.split("?")[0]))
    return None


class HtmlReader:
    """Walks with a stack, since pages nest without limit. A place is the last heading's anchor."""

    def __init__(self, source: Source) -> None:
        self.source = source

    def fragment(self, markup: str) -> list[Block]:
        return self.blocks(parse_markup(markup))

    def blocks(self, tree: LexborHTMLParser) -> list[Block]:
        as_seen(tree, self.source)
        return list(self._blocks(tree.body)) if tree.body else []

    def picture(self, target: str) -> str | None:
        return embedded_picture(self.source, target)

    def _blocks(self, root: LexborNode) -> Iterator[Block]:
        waiting: list[tuple[LexborNode | None, str, str]] = [(root, "", "")]
        flow, place = Flow(), None
        while waiting:
            node, style, font = waiting.pop()
            tag = (node.tag if node else "") or ""
            is_block = not (node and is_inline(node))
            if is_block and not (tag in ("p", "div") and flow.is_item_number):
                yield from self._with_floats(flow, Paragraph, place=place)
                flow = Flow()
            if not node:
                continue
            if tag in _HEADINGS:
                place = f"#{node.id}" if node.id else None
                yield from self._with_floats(flow_of(node), Heading, _HEADINGS[tag], place=place)
            elif tag == "pre":
                kept = flow_of(node, is_verbatim=True)
                yield from self._with_floats(kept, Paragraph, False, True, place=place)
            elif tag == "figcaption":
                yield from self._with_floats(flow_of(node), Paragraph, True, place=place)
            elif tag == "table" and not _is_layout(node):
                yield from self._table(node, "", place)
            else:
                within = flow.take(node, style, font)
                end = [None] * is_block
                children = reversed(list(node.iter(include_text=True)))
                waiting += ((each, *within) for each in (*end, *children))

    def _with_floats(self, flow: Flow, kind: Any, *more: Any, place: str | None) -> Iterator[Block]:
        text = tidy(flow.text) if kind is Heading else flow.text
        if text or kind is Heading:
            yield kind(text, *more, place=place, links=tuple(flow.links))
        for node in flow.floats:
            yield from self._figure(node, place) if node.tag == "img" else ()

    def _figure(self, node: LexborNode, place: str | None) -> Iterator[Figure]:
        target, described = (node.attributes.get(name) or "" for name in ("src", "alt"))
        picture = self.picture(unquote(node.attributes.get("data-src") or target))
        in_figure = node.parent is not None and node.parent.tag == "figure"
        if picture or in_figure or len(described.split()) > 1 or regex.search(r"\p{N}", described):
            yield Figure(picture, tidy(described), place=place)

    def _table(
        self, table: LexborNode, name: str, place: str | None, depth: int = 1
    ) -> Iterator[Block]:
        """A table in a cell is in that cell's text, and is also a table under its row's name."""
        rows: list[list[Cell | str]] = []
        links: list[Link] = []
        inner: list[Block] = []
        for at, line in enumerate(lines := _rows(table)):
            rows.append([])
            cells = [(cell, flow_of(cell)) for cell in line.iter() if cell.tag in ("td", "th")]
            for cell, flow in cells:
                is_header = cell.tag == "th" or (line.parent or line).tag == "thead"
                spans = _span(cell, "rowspan", len(lines) - at), _span(cell, "colspan")
                rows[-1].append(Cell(tidy(flow.text), *spans, is_header))
                links += flow.links
                for node in flow.floats:
                    if node.tag == "img":
                        inner += self._figure(node, place) if depth == 1 else ()
                    elif depth < _MAX_NESTING:
                        label = tidy(cells[0][1].text) * (cell is not cells[0][0])
                        inner += self._table(node, label, place, depth + 1)
        caption = next((tidy(flow_of(c).text) for c in table.iter() if c.tag == "caption"), name)
        made = grid_blocks(rows, caption, place=place, links=tuple(links))
        yield from (each for each in made if depth == 1 or not isinstance(each, Paragraph))
        yield from inner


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


def _span(cell: LexborNode, name: str, rest: int = 1) -> int:
    """A span of 0 takes the `rest`."""
    given = (cell.attributes.get(name) or "").strip()[:4]
    return min(int(given) or rest, _MAX_SPAN) if given.isdecimal() else 1
