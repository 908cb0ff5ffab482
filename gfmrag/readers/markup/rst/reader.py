"""reStructuredText, as Sphinx and docutils write it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from docutils import nodes

from gfmrag.readers.blocks import Block, Figure, Heading, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.grids import Cell, grid_blocks
from gfmrag.readers.inline import STRUCK, Runs, list_number
from gfmrag.readers.markup.expansion import Allowance
from gfmrag.readers.markup.html import HtmlReader, embedded_picture
from gfmrag.readers.markup.rst.parsing import LEFT_OUT, parse_rst
from gfmrag.readers.source import Source, tidy
from gfmrag.records import Document, Link

_MAX_LINES = 20_000
"""Beyond this, the time that docutils takes grows faster than the text."""
_AS_PLAIN = "It is too long or too deeply nested to be parsed, so it was read as plain text."
_STYLES = {"superscript": "super", "subscript": "sub"}
_NUMBERS = {"loweralpha": "lowerLetter", "upperalpha": "upperLetter"}
_NUMBERS |= {"lowerroman": "lowerRoman", "upperroman": "upperRoman"}
_STRIKING = {"strike", "strikethrough", "del", "line-through"}
_DESCRIBING = ("author", "authors", "date", "version", "status", "tags", "category")
_UNSHOWN = (nodes.substitution_definition, nodes.pending, nodes.colspec)
_LABELLED = (nodes.field, nodes.definition_list_item, nodes.option_list_item)


def read_rst(source: Source) -> list[Document]:
    text = source.text()
    try:
        blocks = _blocks(source, text) if text.count("\n") <= _MAX_LINES else None
    except RecursionError:
        blocks = None
    if blocks is None:
        source.warn(_AS_PLAIN)
        blocks = [Paragraph(text, line=1)]
    tops = [each.text for each in blocks if isinstance(each, Heading) and each.level == 1]
    return compose(source, tops[0] if len(tops) == 1 else source.title, blocks)


def _blocks(source: Source, text: str) -> list[Block]:
    document = parse_rst(text)
    return list(_Reader(source, document, Allowance(source.name, text)).children(document, 0))


class _Reader:
    def __init__(self, source: Source, document: nodes.document, allowance: Allowance) -> None:
        self._source, self._document, self._allowance = source, document, allowance
        self._line = 1
        self._sections: list[int] = []
        waiting = (each.transform.__name__ for each in document.findall(nodes.pending))
        self._is_numbered = "SectNum" in waiting
        self._title_levels = sum(isinstance(each, nodes.section) for each in document.children) == 1
        self._targets = {
            name: node.get("refuri") or name
            for node in document.findall(nodes.target)
            for name in node["names"]
        }

    def children(self, parent: Any, level: int) -> Iterator[Block]:
        for node in parent.children:
            yield from self._block(node, level)

    def _block(self, node: Any, level: int) -> Iterator[Block]:
        if isinstance(node, nodes.TextElement | nodes.image) and node.line:
            self._line = max(
                node.line - isinstance(node.parent, nodes.section) * _is_title(node), 1
            )
        if isinstance(node, nodes.comment) and LEFT_OUT in node:
            self._source.omit(node[LEFT_OUT])
        elif isinstance(node, (nodes.comment, nodes.target, *_UNSHOWN)):
            return
        elif isinstance(node, nodes.system_message):  # it holds what could not be parsed
            self._line = node.get("line") or self._line
            for each in (
                node.findall(nodes.literal_block) if node["level"] > 2 or _lost(node) else ()
            ):
                yield Paragraph(each.astext(), is_verbatim=True, line=self._line)
        elif isinstance(node, nodes.raw):
            found = HtmlReader(self._source).fragment(node.astext())
            yield from (replace(each, line=self._line, place=None) for each in found)
        elif isinstance(node, nodes.literal_block | nodes.doctest_block):
            yield Paragraph(node.astext(), is_verbatim=True, line=self._line)
        elif isinstance(node, nodes.TextElement | nodes.option_group):
            yield from self._prose(node, level)
        elif isinstance(node, nodes.image):
            yield from self._figure(node)
        elif isinstance(node, nodes.table):
            yield from self._table(node)
        elif isinstance(node, nodes.enumerated_list):
            kind = _NUMBERS.get(node["enumtype"], "decimal")
            for number, item in enumerate(node.children, node.get("start", 1)):
                label = f"{node['prefix']}{list_number(number, kind)}{node['suffix']}"
                yield from _after(label, list(self.children(item, level)), self._line)
        elif label := self._label(node):
            rest = node.children[isinstance(node[0], nodes.label) or isinstance(node, _LABELLED) :]
            blocks = [each for child in rest for each in self._block(child, level)]
            yield from _after(label, blocks, self._line)
        else:
            yield from self.children(node, level + isinstance(node, nodes.section))

    def _label(self, node: Any) -> str:
        if isinstance(node, _LABELLED) and len(node):
            label = self._inline(node[0], [])
            if label.lower() in _DESCRIBING and isinstance(node, nodes.field):
                self._source.describe(**{label.lower(): node[1].astext()})
            return f"{label}:"
        if isinstance(node, nodes.footnote | nodes.citation) and len(node):
            return f"[{node[0].astext() if isinstance(node[0], nodes.label) else _note(node)}]"
        is_named = isinstance(node, nodes.Admonition) and not isinstance(node, nodes.admonition)
        return f"{node.tagname.title()}:" if is_named and len(node) else ""

    def _prose(self, node: Any, level: int) -> Iterator[Block]:
        links: list[Link] = []
        text = self._inline(node, links)
        if _is_title(node) and isinstance(node.parent, nodes.section):
            yield Heading(self._numbered(text, level), level, line=self._line, links=tuple(links))
        elif text:
            is_caption = isinstance(node, nodes.caption)
            yield Paragraph(text, is_caption, line=self._line, links=tuple(links))
        for image in node.findall(nodes.image):
            yield from self._figure(image)

    def _numbered(self, heading: str, level: int) -> str:
        if not self._is_numbered or level == self._title_levels:
            return heading
        *above, own = [*self._sections, *[0] * level][: level - self._title_levels]
        self._sections = [*above, own + 1]
        return f"{'.'.join(map(str, self._sections))} {heading}"

    def _inline(self, node: Any, links: list[Link]) -> str:
        runs = Runs()
        self._gather(node, runs, links, "")
        return runs.text.strip() if isinstance(node, nodes.paragraph) else tidy(runs.text)

    def _gather(self, node: Any, runs: Runs, links: list[Link], style: str) -> None:
        start = runs.mark()
        if isinstance(node, nodes.Text):
            runs.add(node.astext(), style)
        elif _STRIKING.intersection(node["classes"]):
            self._source.omit(STRUCK)
            runs.skip()
        elif isinstance(node, nodes.footnote_reference | nodes.citation_reference):
            runs.add(f" [{node.astext() or node.get('refname', '*')}]")
        elif isinstance(node, nodes.option_group):
            runs.add(node.astext())
        elif not isinstance(node, nodes.system_message):
            for child in self._substituted(node).children:
                self._gather(child, runs, links, _STYLES.get(node.tagname, style))
        if isinstance(node, nodes.reference):
            name = node.get("refname", "")
            if target := node.get("refuri") or self._targets.get(name, name):
                self._allowance.spend(len(target) * bool(name))
                links.append(Link(runs.since(start), target))

    def _substituted(self, node: Any) -> Any:
        if isinstance(node, nodes.substitution_reference):
            name = self._document.substitution_names.get(node["refname"].lower(), "")
            if (found := self._document.substitution_defs.get(name)) is not None:
                self._allowance.spend(len(found.astext()))
                return found
        return node

    def _figure(self, image: Any) -> Iterator[Figure]:
        picture = embedded_picture(self._source, image["uri"])
        if picture or len(image.get("alt", "").split()) > 1:
            yield Figure(picture, image.get("alt", ""), line=self._line)

    def _table(self, table: Any) -> Iterator[Block]:
        links: list[Link] = []
        line = self._line = table.line or self._line
        name = " ".join(self._inline(each, links) for each in table if _is_title(each))
        parts: Iterator[Any] = (
            p for group in table if isinstance(group, nodes.tgroup) for p in group
        )
        rows = [[self._cell(entry, links) for entry in row] for part in parts for row in part]
        yield from grid_blocks(rows, name, line=line, links=tuple(links))

    def _cell(self, entry: Any, links: list[Link]) -> Cell:
        texts = []
        for block in self.children(entry, 0):
            links += block.links
            texts.append(getattr(getattr(block, "table", block), "text", ""))
        spans = entry.get("morerows", 0) + 1, entry.get("morecols", 0) + 1
        return Cell(tidy(" ".join(texts)), *spans, isinstance(entry.parent.parent, nodes.thead))


def _is_title(node: Any) -> bool:
    return isinstance(node, nodes.title)


def _lost(message: Any) -> bool:
    """A short underline is only warned of, and its title is read all the same."""
    return "too short" not in message[0].astext()


def _note(footnote: Any) -> str:
    return str(next(iter(footnote["names"]), "*"))


def _after(label: str, blocks: list[Block], line: int) -> list[Block]:
    """Put an item's number or a field's name before its text."""
    if blocks and isinstance(first := blocks[0], Paragraph):
        return [replace(first, text=f"{label} {first.text}"), *blocks[1:]]
    return [Paragraph(label, line=line), *blocks]
