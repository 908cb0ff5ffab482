"""Take out of the flow what repeats from page to page: headers, footers and logos."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import regex

from gfmrag.readers.pdf.page import Box, Line, Page, lines_of
from gfmrag.readers.pdf.shapes import FREE

_MARGIN, _EDGE = 0.15, 0.08
"""Shares of the page's height: where a running line may be, and where any repeated line is one."""
_DEPTH = 3
_SHARE = 0.3
_MAX_OFFSET = 30
_DIGITS = (1 << 45, 1 << 30, 1 << 15, 1)
"""These make one number of a box."""
_NUMERAL = regex.compile(r"\d+|[ivx]+")
_PAGE_NUMBER = regex.compile(
    r"(?i)\W*(?:page|seite|p\.)?\W*(?:\d+|[ivx]+)(?: ?(?:of|von|/) ?\d+)?\W*"
)


def strip_running(pages: Sequence[Page], body: float) -> None:
    """Each header or footer is kept once. One that is set as a heading stays where it begins."""
    found = [list(_outermost(page)) for page in pages]
    counts = Counter(
        key
        for page, edges in zip(pages, found, strict=True)
        for key in {key for lines in edges for line in lines for key in _keys(line, page.number)}
    )
    least = min(max(len(pages), 2), 3)
    last_seen: dict[str, int] = {}
    for page, edges in zip(pages, found, strict=True):
        gone = set()
        for lines in edges:
            keys = [max(_keys(line, page.number), key=counts.__getitem__) for line in lines]
            are_repeated = [counts[key] >= least for key in keys]
            for at in (at for at, line in enumerate(lines) if _is_running(lines, are_repeated, at)):
                line, before = lines[at], last_seen.get(keys[at])
                last_seen[keys[at]] = page.number
                is_new = before is None or before < page.number - 2
                if _PAGE_NUMBER.fullmatch(line.text) or not (is_new and line.size > 1.15 * body):
                    gone |= {id(run) for run in line.runs if not run.marks}
                    is_kept = before is None and not line.marks
                    page.running += [line] * (is_kept and not _PAGE_NUMBER.fullmatch(line.text))
        page.runs = [run for run in page.runs if id(run) not in gone]
    _strip_logos(pages)
    _strip_ornaments(pages)


def _is_running(lines: Sequence[Line], are_repeated: Sequence[bool], at: int) -> bool:
    """A repeated line that follows closely on one of the page's own is in the body."""
    if not at or are_repeated[at - 1]:
        return are_repeated[at] and (not at or _is_running(lines, are_repeated, at - 1))
    return are_repeated[at] and (
        abs(lines[at].box.middle - lines[at - 1].box.middle) > 2.4 * lines[at].size
        or abs(lines[at].size - lines[at - 1].size) > 0.5
        or bool(_PAGE_NUMBER.fullmatch(lines[at].text))
    )


def _strip_logos(pages: Sequence[Page]) -> None:
    logos = Counter(place for page in pages for place in {*map(_place, page.pictures)})
    often = max(3, _SHARE * len(pages))
    for page in pages:
        page.pictures = [
            box
            for box in page.pictures
            if logos[_place(box)] < often or box.height > _MARGIN * page.box.height
        ]


def _strip_ornaments(pages: Sequence[Page]) -> None:
    """Only free forms go, since charts on page after page may have the same axes and legend."""
    places = [page.shapes.boxes.round().astype(np.int64) @ _DIGITS for page in pages]
    if len(pages) < 3:
        return
    known, counts = np.unique(np.concatenate([*map(np.unique, places)]), return_counts=True)
    repeated = known[counts >= max(3, _SHARE * len(pages))]
    for page, own in zip(pages, places, strict=True):
        is_ornament = np.isin(own, repeated) & (page.shapes.kinds == FREE)
        page.shapes = page.shapes[~is_ornament]


def _outermost(page: Page) -> Iterator[list[Line]]:
    """Yield the first lines and the last, if they are at the edge or stand apart from the body.

    So a table's header that is repeated at the top of each page stays, and so does a short page.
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
            is_apart = 2.4 * line.size < gap and (gap < page.box.height / 2 or not (top and at))
            apart = at + 1 if is_number or distance < _EDGE or is_apart else apart
        yield ordered[:apart]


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
