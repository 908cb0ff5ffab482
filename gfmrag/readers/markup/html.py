"""HTML pages, without their scripts, menus and footers. Nothing that they link to is fetched."""

import base64
import binascii
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gfmrag.errors import InputError
from gfmrag.readers.outline import Block, Figure, Heading, Paragraph, compose, grid_block
from gfmrag.readers.source import Source, tidy
from gfmrag.records import Document

_UNSEEN = (
    "script, style, template, noscript, svg, nav, select, [hidden], [role=navigation], "
    "body > footer, [role=contentinfo], [style*='display:none'], [style*='display: none']"
)
_INLINE = frozenset(
    """a abbr b bdi bdo big button cite code data del dfn em font i ins kbd label mark nobr o:p q
    s samp small span strike strong sub sup time tt u var wbr""".split()  # noqa: SIM905
)
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_MAX_SPAN = 100


def read_html(source: Source) -> Iterator[Document]:
    tree = LexborHTMLParser(source.path.read_bytes(), encoding=True)
    try:
        tree.raw_html.decode()
    except UnicodeDecodeError as error:
        raise InputError(
            f"{source.name} is not UTF-8, and does not say what it is. Save it as UTF-8."
        ) from error
    for meta in tree.css("meta[name][content]"):
        if (name := (meta.attributes["name"] or "").lower()) in ("author", "date", "keywords"):
            source.describe(**{name: meta.attributes["content"]})
    if keywords := source.metadata.get("keywords"):  # by the standard, they are a list
        source.lists["keywords"] = tuple(word.strip(" \"'") for word in keywords.split(","))
    stated = tree.css_first("head > title") or tree.css_first("h1")
    title = _text(stated) if stated else ""
    for node in reversed(tree.css(_UNSEEN)):
        node.decompose()
    for node in tree.css("sup"):
        node.insert_before("^")
    return compose(source, title or source.title, _blocks(source, tree.body) if tree.body else ())


def _blocks(source: Source, root: LexborNode) -> Iterator[Block]:
    """Walk with a stack, since pages nest without limit. A place is the last heading's anchor."""
    waiting: list[LexborNode | None] = [root]
    words: list[str] = []
    place = None
    while waiting:
        node = waiting.pop()
        tag = node.tag if node else ""
        if node and tag in ("-text", "br"):
            words.append("\n" if tag == "br" else (node.text_content or "").replace("\n", " "))
            continue
        if tag not in _INLINE and tag != "-comment":
            lines = map(tidy, "".join(words).split("\n"))
            yield Paragraph("\n".join(filter(None, lines)), place=place)
            words.clear()
        if not node:
            continue
        if tag in _HEADINGS:
            place = f"#{node.id}" if node.id else None
            yield Heading(_text(node), _HEADINGS[tag], place=place)
        elif tag in ("pre", "figcaption"):
            text = node.text().strip() if tag == "pre" else _text(node)
            yield Paragraph(text, tag == "figcaption", place=place)
        elif tag == "img":
            yield from _figure(source, node, place)
        elif tag == "table" and len(node.css("table, h1, h2, h3")) == 1:  # else it is for layout
            caption = node.css_first("caption")
            yield grid_block(_rows(node), _text(caption) if caption else "", place=place)
            yield from (each for image in node.css("img") for each in _figure(source, image, place))
        else:
            closing = [] if tag in _INLINE or tag == "-comment" else [None]
            waiting += [*closing, *reversed(list(node.iter(include_text=True)))]


def _figure(source: Source, node: LexborNode, place: str | None) -> Iterator[Figure]:
    target, described = (node.attributes.get(name) or "" for name in ("src", "alt"))
    picture = None
    if target.startswith("data:"):
        with suppress(binascii.Error, ValueError):
            picture = source.keep_picture(base64.b64decode(target.partition(";base64,")[2]))
    elif target and "//" not in target:
        picture = source.picture([source.path.parent / unquote(target.partition("?")[0])])
    in_figure = node.parent is not None and node.parent.tag == "figure"
    if picture or in_figure or len(described.split()) > 1:
        yield Figure(picture, tidy(described), place=place)


def _rows(table: LexborNode) -> list[list[str]]:
    """Spread each cell over its rows, and a header cell over its columns too."""
    filled: dict[int, dict[int, str]] = {}
    lines, headers = table.css("tr"), 0
    for number, line in enumerate(lines):
        cells, column = [c for c in line.iter() if c.tag in ("td", "th")], 0
        is_header = bool(cells) and all(c.tag == "th" or not _text(c) for c in cells)
        headers += is_header and headers == number
        for cell in cells:
            while column in filled.get(number, ()):
                column += 1
            text, down, across = _text(cell), _span(cell, "rowspan"), _span(cell, "colspan")
            for row in range(number, min(number + down, len(lines))):
                spread = {column + n: text * (is_header or not n) for n in range(across)}
                filled.setdefault(row, {}).update(spread)
    width = max((max(row) + 1 for row in filled.values()), default=0)
    rows = [[filled.get(n, {}).get(c, "") for c in range(width)] for n in range(len(lines))]
    if 1 < headers < len(rows):
        rows[:headers] = [
            [tidy(" ".join(dict.fromkeys(c))) for c in zip(*rows[:headers], strict=True)]
        ]
    return rows


def _span(cell: LexborNode, name: str) -> int:
    given = (cell.attributes.get(name) or "").strip()[:4]
    return min(max(int(given), 1), _MAX_SPAN) if given.isdecimal() else 1


def _text(node: LexborNode) -> str:
    parts = (
        (each.text_content or "") if each.tag == "-text" else " " * (each.tag not in _INLINE)
        for each in node.traverse(include_text=True)
    )
    return tidy("".join(parts))
