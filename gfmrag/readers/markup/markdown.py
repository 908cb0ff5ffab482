"""Markdown files, with front matter and with links as wikis write them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import regex
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode

from gfmrag.readers.blocks import Block, Figure, Grid, Heading, Paragraph, by_lines
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.inline import STRUCK, Runs
from gfmrag.readers.markup.front_matter import without_front_matter
from gfmrag.readers.markup.html import HtmlReader, embedded_picture
from gfmrag.readers.source import Source, tidy
from gfmrag.records import Document, Link, Table

_WIKI_LINK = regex.compile(r"(!?)\[\[([^\[\]|\n]{1,300}?)(?:\\?\|([^\[\]\n]{0,300}))?\]\](?!\()")
_BAR_IN_ROW = regex.compile(r"(?m)^ *\|.*\[\[.*")
_NUMBERS = regex.compile(r"[\d\s.,+-]*,[\d\s.,+-]*|\s.*\s")
_PICTURE = regex.compile(r"(?i).*\.(?:png|jpe?g|gif|webp|bmp|tiff?|svg)")
_ATTACHMENTS = (
    "",
    "attachments",
    "Attachments",
    "_attachments",
    "assets",
    "images",
    "img",
    "media",
)
_HTML_BLOCK = regex.compile(
    r"(?i)\s*<(?:!--|/?(?:div|p|table|t[rdh]|details|summary|h[1-6]|img|picture|figure|center|a|br|hr"
    r"|[uod]l|li|pre|blockquote|section|script|style|span|b|strong|em|video|iframe)[\s>/])"
)
_TAG = regex.compile(r"(?i)<(/?)(\w+)")
_PLAIN_TAGS = frozenset("a b i u em strong span font kbd code mark small ins abbr tt".split())  # noqa: SIM905
_STYLES = {"sup": "super", "sub": "sub", "s": "struck", "del": "struck", "strike": "struck"}


def _wiki_link(state: StateInline, silent: bool) -> bool:
    """`[[1, 2]]` and a shell's `[[ -f x ]]` are no links."""
    found = _WIKI_LINK.match(state.src, state.pos, state.posMax)
    if not found or _NUMBERS.fullmatch(found[2]):
        return False
    if not silent:
        token = state.push("wiki_link", "", 0)
        token.content, token.meta = found[3] or "", {"target": found[2].strip(), "embed": found[1]}
    state.pos = found.end()
    return True


_PARSER = MarkdownIt("js-default", {"html": True})
_PARSER.inline.ruler.before("link", "wiki_link", _wiki_link)


def read_markdown(source: Source) -> list[Document]:
    """Title everything by its top heading, with the headings below that in brackets."""
    blocks = markdown_blocks(source, without_front_matter(source, source.text()))
    headed = next((b.text for b in blocks if isinstance(b, Heading) and b.is_title), "")
    has_fields = bool(source.metadata)
    title = source.metadata.pop("title", None) or headed or source.title
    return compose(source, title, blocks or [Paragraph(title, line=1)] * has_fields)


def markdown_blocks(source: Source, text: str) -> list[Block]:
    """Each block has its line."""
    text = _BAR_IN_ROW.sub(lambda row: _WIKI_LINK.sub(_with_escaped_bar, row[0]), text)
    nodes = SyntaxTreeNode(_PARSER.parse(text)).children
    return [block for node in nodes for block in _Block(source).blocks(node)]


def _with_escaped_bar(link: "regex.Match[str]") -> str:
    return link[0] if link[3] is None else f"{link[1]}[[{link[2]}\\|{link[3]}]]"


@dataclass(slots=True)
class _Block:
    """Reads one block, and gathers the links and the pictures in it."""

    source: Source
    links: list[Link] = field(default_factory=list)
    figures: list[Block] = field(default_factory=list)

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
        yield replace(block, line=line, links=tuple(self.links))
        yield from self.figures

    def _leaves(self, node: SyntaxTreeNode) -> Iterator[tuple[int, str]]:
        if node.type == "inline":
            yield _line(node), self._inline(node)
        elif node.type == "tr":
            yield _line(node), Table.CELL_GAP.join(self._cells(node))
        elif node.type == "list_item" and node.parent:
            (line, text), *rest = [x for each in node.children for x in self._leaves(each)] or [
                (0, "")
            ]
            yield from [(line, f"{_marker(node.parent, node)} {text}"), *rest] if line else ()
        elif node.is_nested:
            yield from (leaf for each in node.children for leaf in self._leaves(each))
        elif node.type == "html_block" and _HTML_BLOCK.match(node.content):
            self.figures += _Block(self.source).blocks(node)
        elif node.content:
            yield _line(node) + (node.type == "fence"), node.content.rstrip("\n")

    def _cells(self, row: SyntaxTreeNode) -> tuple[str, ...]:
        return tuple(tidy(self._inline(cell.children[0])) for cell in row.children)

    def _inline(self, node: SyntaxTreeNode) -> str:
        """Return what a reader would see. A tag that is no part of HTML, such as <name>, stays."""
        runs, styles, opened = Runs(), [""], []
        tokens: list[Any] = (node.token and node.token.children) or []
        closed = {t.content.lower() for t in tokens if t.type == "html_inline"}
        for token in tokens:
            kind, tag = (
                token.type,
                _TAG.match(token.content) if token.type == "html_inline" else None,
            )
            name = tag[2].lower() if tag else "s" * kind.startswith("s_")
            is_paired = not tag or f"</{name}>" in closed
            if name in _STYLES and is_paired:
                is_end = kind == "s_close" or bool(tag and tag[1])
                styles = (styles[:-1] or [""]) if is_end else [*styles, _STYLES[name]]
            elif "struck" in styles:
                self.source.omit(STRUCK)
                runs.skip()
            elif kind in ("softbreak", "hardbreak") or name == "br":
                runs.add("\n" if name != "br" else " ")
            elif kind == "link_open":
                opened.append((unquote(str(token.attrs["href"])), runs.mark()))
            elif kind == "link_close" and opened:
                target, start = opened.pop()
                self.links.append(Link(runs.since(start), target))
            elif kind == "wiki_link":
                runs.add(self._wiki(token, _line(node)), styles[-1])
            elif kind == "image":
                alt = "".join(each.content for each in token.children or ())
                caption = "\n".join(filter(None, (alt, str(token.attrs.get("title", "")))))
                self._picture(unquote(str(token.attrs["src"])), caption, _line(node))
            elif name == "img":
                found = HtmlReader(self.source).fragment(token.content)
                self.figures += (replace(each, line=_line(node)) for each in found)
            elif kind == "em_open" and runs.last.isdecimal():  # as in 2*3*4
                runs.add(token.markup)
                opened.append(("*", 0))
            elif kind == "em_close" and opened[-1:] == [("*", 0)]:
                runs.add(opened.pop()[0])
            elif not (
                (name in _PLAIN_TAGS and is_paired) or (token.content[:4], tag) == ("<!--", None)
            ):
                runs.add(token.content, styles[-1])
        return runs.text

    def _wiki(self, token: Any, line: int) -> str:
        target, label = str(token.meta["target"]), str(token.content).strip()
        if token.meta["embed"] and _PICTURE.fullmatch(target):
            self._picture(target, regex.sub(r"(?:^|\|)\d+(?:x\d+)?$", "", label), line, True)
            return ""
        label = label or " > ".join(filter(None, regex.split(r"#\^.*|#", target)))
        self.links.append(Link(label, target))
        return label

    def _picture(self, target: str, caption: str, line: int, by_name: bool = False) -> None:
        source = self.source
        if by_name:
            above = (each for each in source.path.parents if each.is_relative_to(source.root))
            path = source.picture(each / name / target for each in above for name in _ATTACHMENTS)
        else:
            path = embedded_picture(source, target)
        if not path and "//" not in target and not target.startswith("data:"):
            source.warn(
                f"The picture {Path(target).as_posix()} on line {line} is missing, excluded or "
                "outside the folder"
                + ", so only its caption was indexed." * bool(caption)
                + "." * (not caption)
            )
        if path or caption:
            self.figures.append(Figure(path, caption, line=line))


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
