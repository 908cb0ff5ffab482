"""The text of one Markdown paragraph or cell, with the links and the pictures in it."""

import os
import time
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

import regex
from markdown_it.token import Token
from selectolax.lexbor import LexborHTMLParser

from gfmrag.readers.blocks import Block, Figure, Paragraph
from gfmrag.readers.inline import HIDDEN, STRUCK, Runs, in_font
from gfmrag.readers.markup.html import HtmlReader, embedded_picture
from gfmrag.readers.markup.html_styles import is_hidden, style_of
from gfmrag.readers.markup.html_text import look_of
from gfmrag.readers.markup.markdown_syntax import wiki_label
from gfmrag.readers.source import Source
from gfmrag.records import Link

COMMENTS = "comments"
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
_MAX_FOLDERS, _LISTING_SECONDS = 5_000, 10
_TAG = regex.compile(r"(?i)<(/?)(\w+)")
_PAIRED_TAGS = frozenset(
    """a b i u em strong span font kbd code mark small ins abbr tt sup sub s del strike
    div p cite var samp time big""".split()  # noqa: SIM905
)


@dataclass(frozen=True, slots=True)
class _Span:
    """An element that is open. `left_out` says why its text is not shown, if it is not."""

    style: str = ""
    font: str = ""
    left_out: str = ""
    target: str = ""
    start: int = 0
    end_mark: str = ""


@dataclass(slots=True)
class InlineReader:
    source: Source
    links: list[Link] = field(default_factory=list)
    figures: list[Block] = field(default_factory=list)

    def text(self, tokens: list[Token], line: int) -> str:
        """Return what a reader would see. A tag that is no part of HTML, such as <name>, stays."""
        runs, spans = Runs(), [_Span()]
        closed = {token.content.lower() for token in tokens if token.type == "html_inline"}
        for token in tokens:
            tag = _TAG.match(token.content) if token.type == "html_inline" else None
            name, inner = tag[2].lower() if tag else "", spans[-1]
            is_paired = name in _PAIRED_TAGS and f"</{name}>" in closed
            if token.nesting > 0 or (tag and is_paired and not tag[1]):
                spans.append(_opened(token, name, inner, runs))
            elif token.nesting < 0 or is_paired:
                if len(spans) > 1:
                    self._close(spans.pop(), runs)
            elif left_out := COMMENTS if token.type == "comment" else inner.left_out:
                self.source.omit(left_out)
                runs.skip()
            else:
                runs.add(in_font(self._shown(token, name, line, runs), inner.font), inner.style)
        return runs.text

    def _close(self, span: _Span, runs: Runs) -> None:
        if span.target and not span.left_out:
            self.links.append(Link(runs.since(span.start), span.target))
        runs.add(span.end_mark, span.style)

    def _shown(self, token: Token, name: str, line: int, runs: Runs) -> str:
        if token.type in ("softbreak", "hardbreak") or name == "br":
            return " " if name else "\n"
        if token.type == "wiki_link":
            return self._wiki(token, line)
        if token.type == "image":
            alt = "".join(each.content for each in token.children or ())
            caption = "\n".join(filter(None, (_unsized(alt), str(token.attrs.get("title", "")))))
            self._picture(unquote(str(token.attrs["src"])), caption, line)
        elif name == "img":
            found = HtmlReader(self.source).fragment(token.content)
            self.figures += (replace(each, line=line) for each in found)
        elif name == "input" and "=" in token.content:
            found = HtmlReader(self.source).fragment(token.content)
            return "".join(each.text for each in found if isinstance(each, Paragraph))
        elif not (token.type == "html_inline" and token.content.startswith("<!--")):
            return token.content
        runs.skip()
        return ""

    def _wiki(self, token: Token, line: int) -> str:
        target = str(token.meta["target"])
        if token.meta["embed"] and _PICTURE.fullmatch(target):
            caption = regex.sub(r"^\d+(?:x\d+)?$", "", _unsized(token.content.strip()))
            self._picture(target, caption, line, by_name=True)
            return ""
        self.links.append(Link(label := wiki_label(token), target))
        return label

    def _picture(self, target: str, caption: str, line: int, by_name: bool = False) -> None:
        source = self.source
        path = _attachment(source, target) if by_name else embedded_picture(source, target)
        if not path and "//" not in target and not target.startswith("data:"):
            source.warn(
                f"The picture {Path(target).as_posix()} on line {line} is missing, excluded or "
                "outside the folder"
                + ", so only its caption was indexed." * bool(caption)
                + "." * (not caption)
            )
        if path or caption:
            self.figures.append(Figure(path, caption, line=line))


def _opened(token: Token, name: str, outer: _Span, runs: Runs) -> _Span:
    span = _Span(outer.style, outer.font, outer.left_out, start=runs.mark())
    if token.type == "link_open":
        return replace(span, target=unquote(str(token.attrs["href"])))
    if token.type in ("em_open", "strong_open") and runs.last.isdecimal():  # 2*3*4, or 2**8
        runs.add(token.markup, span.style)
        return replace(span, end_mark=token.markup)
    if token.type == "s_open" or name in ("s", "del", "strike"):
        return replace(span, left_out=STRUCK)
    if not (name and (node := LexborHTMLParser(token.content).css_first(name))):
        return span
    style, font = look_of(node)
    left_out = HIDDEN if is_hidden(node) else STRUCK * ("line-through" in style_of(node))
    return replace(
        span,
        style=style or span.style,
        font=font or span.font,
        left_out=span.left_out or left_out,
        target=unquote(node.attributes.get("href") or ""),
    )


def _unsized(caption: str) -> str:
    return regex.sub(r"\|\d+(?:x\d+)?$", "", caption)


def _attachment(source: Source, target: str) -> str | None:
    """A wiki finds a picture by its name alone: near the note if it can, or else anywhere."""
    above = (each for each in source.path.parents if each.is_relative_to(source.root))
    if near := source.picture(each / name / target for each in above for name in _ATTACHMENTS):
        return near
    listed = _pictures_by_name(source.root, time.monotonic() // _LISTING_SECONDS)
    namesakes = listed.get(Path(target).name.casefold(), ())
    ending = f"/{target.casefold()}"
    return source.picture(p for p in namesakes if p.as_posix().casefold().endswith(ending))


@lru_cache(maxsize=1)
def _pictures_by_name(root: Path, period: float) -> dict[str, list[Path]]:
    """One listing serves all the notes that are read in a `period`."""
    found: dict[str, list[Path]] = {}
    for folder, inside, names in islice(os.walk(root), _MAX_FOLDERS):
        inside[:] = sorted(name for name in inside if name[0] != "." and name != "node_modules")
        for name in filter(_PICTURE.fullmatch, names):
            found.setdefault(name.casefold(), []).append(Path(folder, name))
    return found
