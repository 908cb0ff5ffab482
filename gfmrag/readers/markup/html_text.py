"""Gather the text inside HTML elements, as their tags and styles show it."""

from dataclasses import dataclass, field
from urllib.parse import unquote

import regex
from selectolax.lexbor import LexborNode

from gfmrag.readers.inline import Runs, in_font
from gfmrag.readers.markup.html_styles import style_of
from gfmrag.readers.source import tidy
from gfmrag.records import Link

_INLINE = frozenset(
    """a abbr acronym b bdi bdo big br button cite code data del dfn em font i img ins kbd label
    mark meter nobr output picture progress q rb rp rt ruby s samp small source span strike strong
    sub sup time tspan tt u var wbr -comment -text""".split()  # noqa: SIM905
)
_PREFIXED = regex.compile(r"(?!ac:)\w+:.*")
"""Such as Word's smart tags. Confluence's macros are blocks."""
_FONT = regex.compile(r"""(?:^|;)(?:font-family:|font:[^;]*\d(?:pt|px|em|%))["']?([a-z]\w*)""")
_TARGET = regex.compile(r"(?i)(?!javascript:|data:).")
_ITEM_NUMBER = regex.compile(r"(?:\d{1,4}|[a-zA-Z]{1,2}|[ivxIVX]+)\.")
_FEW_RUNS = 20


def is_inline(node: LexborNode) -> bool:
    tag = node.tag or ""
    if node.is_element_node and "display:block" in style_of(node):
        return tag in ("img", "br")
    return tag in _INLINE or _PREFIXED.fullmatch(tag) is not None


def look_of(node: LexborNode) -> tuple[str, str]:
    """Return the style of runs and the font that an element itself asks for, or ""."""
    own = style_of(node)
    font = found[1] if (found := _FONT.search(own)) else node.attributes.get("face") or ""
    if node.tag == "sup" or "vertical-align:super" in own:
        return "super", font
    return "sub" if node.tag == "sub" or "vertical-align:sub" in own else "", font


@dataclass(slots=True)
class Flow:
    """Text as it is gathered, with the links, pictures and tables that stand in it."""

    is_verbatim: bool = False
    runs: Runs = field(default_factory=Runs)
    links: list[Link] = field(default_factory=list)
    floats: list[LexborNode] = field(default_factory=list)

    def take(self, node: LexborNode, style: str, font: str) -> tuple[str, str]:
        """Add a node itself, and return the style and the font of what is inside it."""
        if node.tag == "-text":
            text = (node.text_content or "").replace("\xad", "")
            text = text if self.is_verbatim else regex.sub(r"[\n\r]", " ", text)
            self.runs.add(in_font(text, font) if font else text, style)
        elif node.tag == "br":
            self.runs.add("\n")
        elif node.tag in ("img", "button"):
            self.runs.skip()
            self.floats += [node] * (node.tag == "img")
        elif node.tag == "a" and _TARGET.match(target := node.attributes.get("href") or ""):
            self.links.append(Link(tidy(node.text()), unquote(target)))
        if not node.is_element_node:
            return style, font
        own, named = look_of(node)
        if style and node.tag in ("sup", "sub") and node.prev:  # a power of a power
            self.runs.add("^" if own == "super" else "_", style)
            own = style
        return own or style, named or font

    def part(self, gap: str) -> None:
        """Mark where a block starts or ends."""
        if not self.is_verbatim:
            self.runs.add(gap)
        elif self.runs.last != "\n":
            self.runs.add("\n")

    @property
    def is_item_number(self) -> bool:
        return self.runs.mark() < _FEW_RUNS and _ITEM_NUMBER.fullmatch(self.text) is not None

    @property
    def text(self) -> str:
        if self.is_verbatim:
            return self.runs.text.strip("\n")
        return "\n".join(filter(None, map(tidy, self.runs.text.split("\n"))))


def flow_of(root: LexborNode, is_verbatim: bool = False) -> Flow:
    """Take all that is in a node as one text. Of the tables in it, the outermost are floats."""
    flow = Flow(is_verbatim)
    waiting: list[tuple[LexborNode | None, str, str, bool]] = [(root, "", "", False)]
    while waiting:
        node, style, font, is_nested = waiting.pop()
        if not node:
            flow.part(" ")
            continue
        if node.tag == "table" and not is_nested:
            flow.floats.append(node)
        if not is_inline(node) or (node.tag == "br" and not is_verbatim):
            flow.part("; " if node.tag == "tr" and node.prev else " ")
            # What follows a row or a cell is another, which brings its own gap.
            waiting += [(None, "", "", False)] * (node.tag not in ("tr", "td", "th"))
        inside = (*flow.take(node, style, font), is_nested or node.tag == "table")
        waiting += ((each, *inside) for each in reversed(list(node.iter(include_text=True))))
    return flow
