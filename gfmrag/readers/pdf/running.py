"""Take away what repeats from page to page: headers, footers, page numbers and logos."""

from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from gfmrag.readers.pdf.page import Box, Line, Page, lines_of

_MARGIN, _EDGE = 0.15, 0.07
"""Shares of the page's height: where a running line may be, and where any repeated line is one."""
_DEPTH = 3
_SHARE = 0.3
_MAX_OFFSET = 30
_NUMERAL = regex.compile(r"\d+|[ivx]+")


def strip_running(pages: Sequence[Page]) -> None:
    found = [list(_outermost(page)) for page in pages]
    texts = Counter(
        key
        for page, lines in zip(pages, found, strict=True)
        for key in {key for line in lines for key in _keys(line, page.number)}
    )
    least = min(max(len(pages), 2), 3)
    logos = Counter(place for page in pages for place in {*map(_place, page.pictures)})
    for page, lines in zip(pages, found, strict=True):
        repeated = (
            line for line in lines if max(texts[k] for k in _keys(line, page.number)) >= least
        )
        gone = {id(run) for line in repeated for run in line.runs}
        page.runs = [run for run in page.runs if id(run) not in gone]
        often = max(3, _SHARE * len(pages))
        page.pictures = [
            box
            for box in page.pictures
            if logos[_place(box)] < often or box.height > _MARGIN * page.box.height
        ]


def _outermost(page: Page) -> Iterator[Line]:
    """Yield the first and the last lines, if they are at the edge or stand apart from the body.

    So a table's header that is repeated at the top of each page stays.
    """
    lines = lines_of(page.runs)
    for ordered, edge, top in ((lines, page.box.top, True), (lines[::-1], page.box.bottom, False)):
        apart = 0
        for at, line in enumerate(ordered[: min(_DEPTH, len(lines) - 1)]):
            distance = abs(line.box.middle - edge) / max(page.box.height, 1)
            gap = abs(ordered[at + 1].box.middle - line.box.middle)
            is_number = not top and not at and _NUMERAL.fullmatch(line.text)
            if len(line.runs) > 3 or (distance > _MARGIN and not is_number):
                break
            apart = at + 1 if is_number or distance < _EDGE or gap > 2.4 * line.size else apart
        yield from ordered[:apart]


def _keys(line: Line, page: int) -> Iterator[str]:
    """Yield the text, and the text with each number that could be the page's as an offset from it.

    Lines that differ in any other number, such as invoices' totals, are not the same line.
    """
    text = line.text.lower()
    alone = _NUMERAL.fullmatch(text)
    yield "roman" if alone and text.isalpha() else text
    for number in regex.finditer(r"(?<!\d)\d{1,5}(?!\d)", text):
        offset = int(number[0]) - page
        if alone or abs(offset) <= _MAX_OFFSET:
            yield f"{text[: number.start()]}<{offset}>{text[number.end() :]}"


def _place(box: Box) -> tuple[int, ...]:
    return tuple(map(round, box))
