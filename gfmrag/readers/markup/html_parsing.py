"""Parse HTML as people save it: under a wrong encoding, as XML, or with tags left open."""

from collections import Counter
from contextlib import suppress

import regex
from selectolax.lexbor import LexborHTMLParser

from gfmrag.readers.files import read_bytes
from gfmrag.readers.source import Source

_DECLARED = regex.compile(rb"""(?i)<(?:meta[^<>]*charset|\?xml[^<>]*encoding) *= *["']?([\w-]+)""")
_AS_BROWSERS_READ = {
    **dict.fromkeys(("iso-8859-1", "iso8859-1", "latin1", "ascii", "us-ascii"), "cp1252"),
    **dict.fromkeys(("utf-16", "utf-16le", "utf-16be", "utf8"), "utf-8"),
    **dict.fromkeys(("gb2312", "gbk"), "gb18030"),
    **dict.fromkeys(("shift_jis", "x-sjis", "windows-31j"), "cp932"),
    **dict.fromkeys(("euc-kr", "ks_c_5601-1987"), "cp949"),
    "windows-874": "cp874",
}
_HEAD_BYTES = 4_096
_EMPTY = regex.compile(r"<((?!br\b)\w+)(\s[^<>]*)?/>")
_MAX_DEPTHS = {
    **dict.fromkeys(("div", "section", "blockquote", "ol", "ul", "dl", "math"), 512),
    "table": 32,
}
_REOPENED = ("b", "i", "u", "em", "strong", "font", "small", "big", "code")
"""While one of these is left open, each new paragraph gets a copy of it."""
_MAX_REOPENED = 16
_NESTING = regex.compile(rf"(?i)<(/?)({'|'.join((*_MAX_DEPTHS, *_REOPENED))})(?=[\s>])[^<>]*>")


def parse_html(source: Source) -> LexborHTMLParser:
    """A page may declare its encoding. One that does not is read as any text is."""
    text = _as_declared(source) or source.text()
    if source.path.suffix.lower() == ".xhtml" or text.startswith("<?xml"):
        text = _EMPTY.sub(r"<\1\2></\1>", text)  # to HTML, <title/> would hold the whole page
    return parse_markup(text)


def parse_markup(markup: str) -> LexborHTMLParser:
    """Put very deep elements side by side, as browsers do: each level makes the next cost more."""
    depths: Counter[str] = Counter()

    def flattened(tag: "regex.Match[str]") -> str:
        name = tag[2].lower()
        limit = _MAX_DEPTHS.get(name, _MAX_REOPENED)
        if tag[1]:
            depths[name] = max(depths[name] - 1, 0)
            return "<br>" if depths[name] >= limit and name in _MAX_DEPTHS else tag[0]
        depths[name] += 1
        return f"</{name}>" * (depths[name] > limit) + tag[0]

    return LexborHTMLParser(_NESTING.sub(flattened, markup))


def _as_declared(source: Source) -> str:
    data = read_bytes(source.path)
    if not (found := _DECLARED.search(data[:_HEAD_BYTES])) or data.startswith(b"\xef\xbb\xbf"):
        return ""
    label = found[1].decode().lower()
    with suppress(LookupError, ValueError):
        text = data.decode(_AS_BROWSERS_READ.get(label, label), "replace")
        if text.count("\ufffd") > data.count("\ufffd".encode()):
            source.omit("characters that are not in the encoding which it declares")
        return text
    return ""
