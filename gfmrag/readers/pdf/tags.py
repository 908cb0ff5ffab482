"""The headings that a tagged PDF names."""

from typing import Any

import pypdfium2.raw as raw
import regex

from gfmrag.readers.pdf.calls import wide_text

_HEADING = regex.compile(r"H([1-9])?|Title")
_LEAVES = frozenset(("P", "L", "Table", "Figure", "TOC", "Link", "Span"))
_MAX_ELEMENTS = 20_000


def tagged_headings(page: Any) -> dict[int, int]:
    """Return the level of each piece of marked content that is in a heading."""
    if not (tree := raw.FPDF_StructTree_GetForPage(page.raw)):
        return {}
    try:
        tops = range(min(raw.FPDF_StructTree_CountChildren(tree), _MAX_ELEMENTS))
        return _levels([raw.FPDF_StructTree_GetChildAtIndex(tree, at) for at in tops])
    finally:
        raw.FPDF_StructTree_Close(tree)


def _levels(tops: list[Any]) -> dict[int, int]:
    levels: dict[int, int] = {}
    waiting = [(element, 0, 0) for element in tops if element]
    for _ in range(_MAX_ELEMENTS):
        if not waiting:
            break
        element, level, sections = waiting.pop()
        kind = wide_text(raw.FPDF_StructElement_GetType, element)
        if heading := _HEADING.fullmatch(kind):
            level = int(heading[1] or max(sections, 1))
        elif kind in _LEAVES and not level:
            continue
        for at in range(raw.FPDF_StructElement_CountChildren(element)):
            if child := raw.FPDF_StructElement_GetChildAtIndex(element, at):
                waiting.append((child, level, sections + (kind == "Sect")))
            elif (
                level and (id_ := raw.FPDF_StructElement_GetChildMarkedContentID(element, at)) >= 0
            ):
                levels[id_] = level
    return levels
