"""Markdown files, with front matter and with links as wikis write them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import regex
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from gfmrag.readers.blocks import Block, Grid, Heading, Paragraph, by_lines
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.markup.front_matter import without_front_matter
from gfmrag.readers.markup.html import HtmlReader
from gfmrag.readers.markup.markdown_inline import COMMENTS, InlineReader
from gfmrag.readers.markup.markdown_syntax import MAX_NESTING, as_html, parse
from gfmrag.readers.source import Source, tidy
from gfmrag.records import Document, Table

_HTML_BLOCK = regex.compile(
    r"(?i)\s*<(?:!--|/?(?:div|p|table|t[rdh]|details|summary|h[1-6]|img|picture|figure|center|a|br|hr"
    r"|[uod]l|li|pre|blockquote|section|script|style|span|b|strong|em|video|iframe|del|s|strike"
    r"|t(?:head|body|foot)|d[td]|su[bp]|i|u|font|small|aside|figcaption|math|svg)[\s>/])"
)
_WHOLE = regex.compile(
    r"(?i)<(table|del|s|strike)[\s>]"
    r"|<(div|p|span|section)\b(?=[^<>]*(?:\shidden[\s>=]|display: *none|line-through))"
)
"""An element that says something of all that is in it, blank lines and Markdown included."""
_CELL_GAP = regex.compile(r"(?<!\\)\|")


def read_markdown(source: Source) -> list[Document]:
    """Title everything by its top heading, with the headings below that in brackets."""
    blocks = markdown_blocks(source, without_front_matter(source, source.text()))
    headed = next((b.text for b in blocks if isinstance(b, Heading) and b.is_title), "")
    has_fields = bool(source.metadata)
    title = source.metadata.get("title") or headed or source.title
    if headed in ("", title):  # or else that heading takes its place, and it would be lost
        source.metadata.pop("title", None)
    return compose(source, title, blocks or [Paragraph(title, line=1)] * has_fields)


def markdown_blocks(source: Source, text: str) -> list[Block]:
    """Each block has its line."""
    tokens = _with_whole_elements(parse(text))
    if any(token.level >= MAX_NESTING - 1 for token in tokens):
        source.omit(f"what is nested over {MAX_NESTING} levels deep")
    for token in tokens:  # the tree would nest them, to any depth
        token.meta["inline"], token.children = token.children or [], None
    lines = text.split("\n")
    nodes = SyntaxTreeNode(tokens).children
    return [block for node in nodes for block in _Block(source, lines).blocks(node)]


def _with_whole_elements(tokens: Sequence[Token]) -> list[Token]:
    """A blank line ends a block of HTML, but not the table or the hidden element in it."""
    kept: list[Token] = []
    inside: list[Token] = []
    name, depth = "", 0
    for token in tokens:
        if token.type == "html_block" and not token.level:
            shown = regex.sub(r"(?s)<!--.*?(?:-->|\Z)", "", token.content)
            if not inside and (found := _WHOLE.search(shown)):
                name, shown = found[1] or found[2], shown[found.start() :]
            ends = regex.findall(rf"(?i)<(/?){name}[\s>]", shown) if name else ()
            depth += sum(-1 if end else 1 for end in ends)
        (inside if name else kept).append(token)
        if name and (depth <= 0 or token is tokens[-1]):
            kept.append(inside[0].copy(content=as_html(inside)))
            inside, name, depth = [], "", 0
    return kept


class _Block:
    """Reads one block, and gathers the links, pictures and tables in it."""

    def __init__(self, source: Source, lines: Sequence[str]) -> None:
        self.source, self.lines = source, lines
        self._reader = InlineReader(source)

    def blocks(self, node: SyntaxTreeNode) -> Iterator[Block]:
        line = _line(node)
        block: Block
        if node.type == "html_block" and _HTML_BLOCK.match(node.content):
            found = HtmlReader(self.source).fragment(node.content)
            yield from (replace(each, place=f"line {line}") for each in found)
            return
        if node.type == "table":
            rows = [row for part in node.children for row in part.children]
            header, *body = (self._cells(row) for row in rows)
            if any(_cells_in(self.lines[_line(row) - 1]) > len(header) for row in rows):
                self.source.omit("cells that a table has no column for")
            block = Grid(Table("", header, tuple(body)), by_lines([*map(_line, rows[1:])]))
        elif node.type == "heading":
            block = Heading(
                tidy(self._inline(node.children[0])), int(node.tag[1]), node.tag == "h1"
            )
        else:
            line += node.type == "fence"
            lines: list[str] = []  # blank ones keep each part on its own line number
            for at, text in self._leaves(node):
                lines += [""] * (at - line - len(lines)) + text.split("\n")
            block = Paragraph("\n".join(lines), is_verbatim=node.type in ("fence", "code_block"))
        yield replace(block, line=line, links=tuple(self._reader.links))
        yield from self._reader.figures

    def _leaves(self, node: SyntaxTreeNode) -> Iterator[tuple[int, str]]:
        if node.type == "inline":
            yield _line(node), self._inline(node)
        elif node.type == "comment":
            self.source.omit(COMMENTS)
        elif node.type == "table" or (
            node.type == "html_block" and _HTML_BLOCK.match(node.content)
        ):
            self._reader.figures += _Block(self.source, self.lines).blocks(node)
        elif node.type == "list_item" and node.parent:
            (line, text), *rest = [x for each in node.children for x in self._leaves(each)] or [
                (0, "")
            ]
            yield from [(line, f"{_marker(node.parent, node)} {text}"), *rest] if line else ()
        elif node.is_nested:
            yield from (leaf for each in node.children for leaf in self._leaves(each))
        elif node.content:
            yield _line(node) + (node.type == "fence"), node.content.rstrip("\n")

    def _cells(self, row: SyntaxTreeNode) -> tuple[str, ...]:
        return tuple(tidy(self._inline(cell.children[0])) for cell in row.children)

    def _inline(self, node: SyntaxTreeNode) -> str:
        return self._reader.text(node.meta["inline"], _line(node))


def _cells_in(row: str) -> int:
    return len(_CELL_GAP.split(regex.sub(r"\[\[[^\[\]]*\]\]", "x", row).strip("> \t|")))


def _marker(listing: SyntaxTreeNode, item: SyntaxTreeNode) -> str:
    """Items are numbered on from the first, whatever their own numbers are."""
    if listing.type != "ordered_list":
        return "-"
    number = listing.meta["next"] = (
        listing.meta.get("next", int(listing.attrs.get("start", 1)) - 1) + 1
    )
    return f"{number}{item.markup}"


def _line(node: SyntaxTreeNode) -> int:
    mapped = node if node.map or not node.parent else node.parent.parent or node
    return mapped.map[0] + 1 if mapped.map else 1
