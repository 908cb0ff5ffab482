"""Excel's notations that its formats share: references, page headers, and links in formulas."""

from functools import lru_cache

import regex

from gfmrag.readers.blocks import Block, Paragraph
from gfmrag.readers.grids.rows import Span
from gfmrag.readers.office.flow import once

_REFERENCE = regex.compile(r"\$?\b([A-Z]{1,3})\$?(\d{1,7})\b")
_HYPERLINK = regex.compile(r'(?i)(?:of:)?=?HYPERLINK\(\s*"([^"]+)"\s*[,;)]')
_CODE = regex.compile(r'(?s)&(?:"[^"]*"|K[\da-fA-F+-]{6}|\d+|.)')
_CODES = {"&&": "&", "&P": "\ufffc", "&N": "\ufffc", "&L": "\n", "&C": "\n", "&R": "\n"}


@lru_cache(maxsize=2**15)
def column_of(letters: str) -> int:
    return sum(26**at * (ord(each) - 64) for at, each in enumerate(reversed(letters[:3]))) - 1


def span_of(reference: str) -> Span:
    """Read B2, B2:D9, or Prices.B2:Prices.D9."""
    found = _REFERENCE.findall(reference[-500:].upper())[-2:]
    if not found:
        return Span(-1, 0, -1, 0)
    (left, top), (right, bottom) = found[0], found[-1]
    return Span(int(top) - 1, column_of(left), int(bottom) - 1, column_of(right))


def linked_by(formula: str) -> str:
    return found[1] if (found := _HYPERLINK.match(formula)) else ""


def printed_margin(kind: str, coded: str) -> list[Block]:
    """Read a page's header or footer, without what is filled in when it is printed."""
    lines = _CODE.sub(lambda code: _CODES.get(code[0], ""), coded).split("\n")
    return list(
        once((Paragraph(line.strip(), place=kind) for line in lines if line.strip()), set())
    )
