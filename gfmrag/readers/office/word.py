"""Word documents. They have no fixed pages, so a place is a paragraph's or a table's number."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import docx
import regex
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.text.paragraph import Paragraph as WordParagraph

from gfmrag.readers.blocks import Block, Figure, Heading, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.grids import grid_blocks
from gfmrag.readers.source import Source, tidy
from gfmrag.records import Document

_HEADING = regex.compile(r"(?i)heading (\d)")
_BREAKS = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_TEXTS = (qn("w:t"), qn("m:t"))
_HIDDEN = ("}Fallback", "}moveFrom", "}del", "}pPr")
_BODY_LEVEL = 9


def read_word(source: Source) -> list[Document]:
    with source.path.open("rb") as file:
        document = docx.Document(file)
    blocks = list(_blocks(source, document))
    properties = document.core_properties
    source.describe(author=properties.author, subject=properties.subject)
    opening = next((b.text for b in blocks[:3] if isinstance(b, Heading) and b.level == 0), "")
    return compose(source, source.best_title(opening or properties.title), blocks)


def _blocks(source: Source, document: Any) -> Iterator[Block]:
    counts: Counter[str] = Counter()
    for element in _within(document.element.body, qn("w:p"), qn("w:tbl")):
        name = "table" if element.tag == qn("w:tbl") else "paragraph"
        counts[name] += 1
        place = f"{name} {counts[name]}"
        if name == "table":
            yield from grid_blocks(_rows(element), place=place)
        else:
            yield _paragraph(WordParagraph(element, document), place)
        for drawing in _within(element, qn("w:drawing")):
            described = next((each.get("descr") for each in drawing.iter(qn("wp:docPr"))), None)
            for picture in drawing.iter(qn("a:blip")):
                # A picture that is only linked has no part, and is not fetched.
                if part := document.part.related_parts.get(picture.get(qn("r:embed"))):
                    kept = source.keep_picture(part.blob)
                    if kept or described:
                        yield Figure(kept, tidy(described or ""), place=place)
    for relation in document.part.rels.values():
        if relation.reltype.endswith(("/footnotes", "/endnotes")) and not relation.is_external:
            name = relation.reltype.rpartition("/")[2]
            notes = [(n.get(qn("w:id")), _text(n)) for n in parse_xml(relation.target_part.blob)]
            if notes := [(number, text) for number, text in notes if text]:
                yield Heading(name.title(), 1)
                yield from (Paragraph(text, place=f"{name[:-1]} {n}") for n, text in notes)


def _paragraph(paragraph: WordParagraph, place: str) -> Block:
    element, style = paragraph._p, paragraph.style
    text = _text(element)
    names: list[str] = []
    outline = element.xpath("./w:pPr/w:outlineLvl/@w:val")
    while style is not None and len(names) < 10:
        names.append((style.name or "").lower())
        outline = outline or style.element.xpath("./w:pPr/w:outlineLvl/@w:val")
        style = style.base_style
    level = next((int(found[1]) for name in names if (found := _HEADING.fullmatch(name))), None)
    if level is None and outline and int(outline[0]) < _BODY_LEVEL:
        level = int(outline[0]) + 1
    if level is not None or names[:1] == ["title"]:
        return Heading(tidy(text), level or 0, place=place)
    return Paragraph(text, "caption" in names, place=place)


def _rows(table: Any) -> list[list[str]]:
    """A merged cell's text is repeated down its rows, and across the columns of a header."""
    rows: list[list[str]] = []
    for row in _within(table, qn("w:tr")):
        cells = [""] * row.grid_before
        for cell in _within(row, qn("w:tc")):
            text = tidy(_text(cell))
            if cell.vMerge == "continue" and rows and len(cells) < len(rows[-1]):
                text = rows[-1][len(cells)]
            cells += [text, *[text * (not rows)] * (min(cell.grid_span, 64) - 1)]
        rows.append(cells)
    return rows


def _within(element: Any, *tags: str) -> Iterator[Any]:
    """Yield the outermost descendants with these tags, such as those in content controls."""
    for child in element:
        if child.tag in tags:
            yield child
        elif isinstance(child.tag, str) and not child.tag.endswith(_HIDDEN):
            yield from _within(child, *tags)


def _text(element: Any) -> str:
    """Return the text as it reads with all tracked changes accepted, text boxes included."""
    parts = []
    for node in _within(element, *_TEXTS, *_BREAKS, qn("w:p")):
        if node.tag == qn("w:p"):
            parts.append(f"\n{_text(node)}\n")
        else:
            parts.append(_BREAKS.get(node.tag) or node.text or "")
    return "".join(parts).strip()
