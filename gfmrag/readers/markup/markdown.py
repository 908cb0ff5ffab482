"""Markdown files: sections, tables and pictures."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.front_matter import front_matter_plugin

from gfmrag.readers.files import read_text
from gfmrag.readers.markup.front_matter import read_front_matter
from gfmrag.readers.outline import titled
from gfmrag.readers.source import Source, tidy
from gfmrag.records import Document, Table
from gfmrag.text.labels import caption_label

# With HTML off, text such as <name> stays text.
_PARSER = MarkdownIt("js-default").use(front_matter_plugin)


def read_markdown(source: Source) -> Iterator[Document]:
    """Title everything by its top heading, with the headings below that in brackets."""
    blocks = SyntaxTreeNode(_PARSER.parse(read_text(source.path))).children
    if blocks and blocks[0].type == "front_matter":
        read_front_matter(source, blocks[0].content)
    stated = source.metadata.pop("title", None)
    headed = next((_text(block) for block in blocks if block.tag == "h1"), "")
    whole = stated or headed or source.title
    trail: list[SyntaxTreeNode] = []

    def documents(nodes: Sequence[SyntaxTreeNode]) -> Iterator[Document]:
        headings = [text for text in map(_text, trail) if text]
        title = headings.pop(0) if headings and trail[0].tag == "h1" else whole
        return _documents(source, title, headings, nodes)

    for alone, group in groupby(blocks, lambda block: block.type in ("heading", "table")):
        nodes = list(group)
        for part in ([node] for node in nodes) if alone else [nodes]:
            if part[0].type != "heading":
                yield from documents(part)
                continue
            heading, after = part[0], part[0].next_sibling
            trail[:] = [above for above in trail if above.tag < heading.tag]
            if not after or (after.type == "heading" and after.tag <= heading.tag):
                yield from documents(part)  # it titles nothing, so it is kept as text
            trail.append(heading)


def _documents(
    source: Source, title: str, headings: Sequence[str], nodes: Sequence[SyntaxTreeNode]
) -> Iterator[Document]:
    if nodes[0].type == "table":
        above = nodes[0].previous_sibling
        caption = _text(above) if above and above.type == "paragraph" else ""
        label = caption_label(caption)
        name = " ".join([caption] * bool(label and label.kind == "table") + [", ".join(headings)])
        rows = [node for node in nodes[0].walk() if node.type == "tr"]
        header, *body = (tuple(_text(cell) for cell in row.children) for row in rows)
        yield from source.table_runs(
            title, Table(tidy(name), header, tuple(body)), [*map(_line, rows[1:])]
        )
    else:
        # Blank lines keep each block on its own line number, so that passages can cite it.
        lines: list[str] = []
        for node in nodes:
            lines += [""] * (_line(node) - _line(nodes[0]) - len(lines)) + _text(node).split("\n")
        yield from source.passages(titled(title, headings), "\n".join(lines), _line(nodes[0]))
    for node in nodes:
        for image in (each for each in node.walk() if each.type == "image"):
            yield from _picture(source, title, image, _line(node))


def _picture(source: Source, title: str, image: SyntaxTreeNode, line: int) -> Iterator[Document]:
    described = ("".join(map(_text, image.children)), str(image.attrs.get("title", "")))
    caption, target = "\n".join(filter(None, described)), unquote(str(image.attrs["src"]))
    if not caption:
        return
    path = source.picture([source.path.parent / Path(target)])
    if not path and "://" not in target and not target.startswith("data:"):
        source.warnings.append(
            f"The picture {target} on line {line} is missing or outside the folder, "
            "so only its caption was indexed."
        )
    yield source.document("image", title, caption, f"line {line}", pictures=(path,) if path else ())


def _line(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 1


def _text(node: SyntaxTreeNode) -> str:
    """Return what a reader would see, without markup or pictures."""
    if node.type in ("softbreak", "hardbreak"):
        return "\n"
    if node.type == "image":
        return ""
    if node.type == "list_item":
        return "- " + "\n".join(map(_text, node.children))
    if node.type == "tr":
        return Table.CELL_GAP.join(map(_text, node.children))
    if node.children:
        return ("\n" if node.children[0].block and node.type != "inline" else "").join(
            map(_text, node.children)
        )
    return "" if node.is_nested else node.content.rstrip("\n")
