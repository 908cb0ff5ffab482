"""Source code, cut at its definitions."""

from bisect import bisect_left
from dataclasses import dataclass, field

from tree_sitter import Node

from gfmrag.readers.blocks import Block, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.code.grammars import parse
from gfmrag.readers.code.outline import Symbol, path_title, spans_of
from gfmrag.readers.code.syntax import Syntax, whole_up_to
from gfmrag.readers.source import Source
from gfmrag.records import Document, Link

_WRAPPERS = ("decorated_definition", "template_declaration", "export_statement")
_PREFACES = ("comment", "decorator", "attribute_item")
_MAX_INDENT = 200
_MAX_DEPTH = 60
"""Definitions are not sought deeper in the tree."""


def read_code(source: Source) -> list[Document]:
    """Title each passage by its file's path and its symbols, and cite it by line."""
    text = source.text()
    lines, data = text.split("\n"), text.encode()
    outline = _Outline(Syntax(data))
    if tree := parse(data, source.path.suffix.lower()):
        outline.walk(tree.root_node, outline.symbols)
    else:
        source.warn("It is too large or too tangled to parse, so it was cut between lines.")
    blocks: list[Block] = []
    for span in spans_of(lines, outline.symbols):
        code, line = "\n".join(lines[span.start : span.stop]), span.start + 1
        links = outline.links_on(span.start, span.stop)
        blocks += *span.headings(line), Paragraph(code, is_verbatim=True, line=line, links=links)
    return compose(source, path_title(source), blocks)


@dataclass(slots=True)
class _Outline:
    """What a walk of the tree finds.

    Attributes:
        prefaces: the first line of each run of comments and attributes, by the line after it.
    """

    syntax: Syntax
    symbols: list[Symbol] = field(default_factory=list)
    links: list[tuple[int, Link]] = field(default_factory=list)
    prefaces: dict[int, int] = field(default_factory=dict)

    def walk(self, parent: Node, found: list[Symbol], depth: int = 0, top: int = -1) -> None:
        """`top` is the line on which the wrappers of what is in `parent` start, if it has any."""
        for node in parent.named_children if depth < _MAX_DEPTH else ():
            if node.type.endswith(_PREFACES):
                self._note_preface(node)
                continue
            if not node.child_count:
                continue
            start = node.start_point[0] if top < 0 else top
            self.links += ((node.start_point[0], link) for link in self.syntax.imports(node))
            if name := self.syntax.name(node):
                symbol = Symbol(name, self.prefaces.get(start, start), _stop(node))
                symbol.whole_up_to = whole_up_to(node)
                found.append(symbol)
                self.walk(node, symbol.members, depth + 1)
            else:
                self.walk(node, found, depth + 1, start if node.type in _WRAPPERS else -1)

    def links_on(self, start: int, stop: int) -> tuple[Link, ...]:
        first, end = (bisect_left(self.links, at, key=lambda x: x[0]) for at in (start, stop))
        return tuple(link for _, link in self.links[first:end])

    def _note_preface(self, node: Node) -> None:
        """A blank line may follow one, unless it opens the file, as a licence does."""
        (line, column), data = node.start_point, self.syntax.data
        if column < _MAX_INDENT and not data[node.start_byte - column : node.start_byte].strip():
            first = self.prefaces[_stop(node)] = self.prefaces.pop(line, line)
            if first and data.startswith(b"\n\n", node.end_byte):
                self.prefaces[_stop(node) + 1] = first


def _stop(node: Node) -> int:
    line, column = node.end_point
    return line + (column > 0)
