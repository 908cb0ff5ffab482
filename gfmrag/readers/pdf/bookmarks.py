"""Find the line that each of a file's bookmarks leads to."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice
from typing import Any, NamedTuple

import pypdfium2.raw as raw
import regex

from gfmrag.readers.pdf.calls import wide_text
from gfmrag.readers.pdf.page import Box, Mark, Page, Run
from gfmrag.readers.source import opening, tidy

_MAX_BOOKMARKS, _MAX_ON_A_PAGE = 50_000, 60
_TITLE_CHARACTERS = 300
_NO_HEADING = regex.compile(
    r"(?i)\W*|(?:page|p\.|seite|scan|img)?[\s_]*\d+|_\w+|ole_link\d+|blank page|untitled"
    r"|.*\.(?:pdf|docx?|tiff?|jpe?g)"
)
_NOT_LETTERS = regex.compile(r"[\W_]+")
_NUMBERING = regex.compile(
    r"(?:chapter|section|appendix|part)?(?:\d{1,6}|[a-z]\d{0,3}|[ivx]{1,4})?"
)
_ALIKE = 0.8
_NEAR = 5
"""A heading is within this many times the size of its type of where its bookmark points."""


class _Bookmark(NamedTuple):
    mark: Mark
    x: float | None
    y: float | None


def letters(text: str) -> str:
    return _NOT_LETTERS.sub("", unicodedata.normalize("NFKC", text).lower())


def is_title(text: str, title: str) -> bool:
    """Tell whether a line says what a bookmark does, perhaps after a number. Both are `letters`."""
    return text.endswith(title) and bool(_NUMBERING.fullmatch(text[: len(text) - len(title)]))


def mark_bookmarks(pdf: Any, pages: Sequence[Page]) -> None:
    by_page: defaultdict[int, list[_Bookmark]] = defaultdict(list)
    for number, bookmark in islice(_bookmarks(pdf), _MAX_BOOKMARKS):
        by_page[number].append(bookmark)
    for page in (page for page in pages if page.number in by_page):
        own = by_page[page.number][:_MAX_ON_A_PAGE]
        if not page.runs:
            page.marks = [bookmark.mark for bookmark in own]
            continue
        texts, last = [letters(run.text) for run in page.runs], None
        for bookmark in own:
            point = _point(page, bookmark)
            at = _named(page.runs, texts, letters(bookmark.mark.title), point)
            if at is None:
                at = _below(page, point) if point or last is None else last
            page.runs[at] = page.runs[at]._replace(marks=(*page.runs[at].marks, bookmark.mark))
            last = at


def _bookmarks(pdf: Any) -> Iterator[tuple[int, _Bookmark]]:
    """One that leads nowhere, such as a folder of others, begins where the next one does."""
    waiting: list[Mark] = []
    for each in islice(pdf.get_toc(), _MAX_BOOKMARKS):
        title = opening(tidy(wide_text(raw.FPDFBookmark_GetTitle, each.raw)), _TITLE_CHARACTERS)
        action = raw.FPDFBookmark_GetAction(each.raw)
        is_elsewhere = action and raw.FPDFAction_GetType(action) != raw.PDFACTION_GOTO
        if is_elsewhere or _NO_HEADING.fullmatch(title):
            continue
        waiting = [*(m for m in waiting if m.level <= each.level), Mark(title, each.level + 1)]
        if (place := each.get_dest()) is None or (index := place.get_index()) is None:
            continue
        mode, view = place.get_view()
        x, y = None, None
        if mode == raw.PDFDEST_VIEW_XYZ and len(view) > 1:
            x, y = view[:2]
        elif (
            mode in (raw.PDFDEST_VIEW_FITH, raw.PDFDEST_VIEW_FITBH, raw.PDFDEST_VIEW_FITR) and view
        ):
            y = view[-1]
        yield from ((index + 1, _Bookmark(mark, x, y or None)) for mark in waiting)
        waiting = []


def _point(page: Page, bookmark: _Bookmark) -> Box | None:
    if bookmark.y is None or page.quarters or page.is_recognised:
        return None
    x = bookmark.x if bookmark.x and not page.is_mirrored else page.box.left
    return Box(x, -bookmark.y, x, -bookmark.y)


def _named(runs: Sequence[Run], texts: Sequence[str], title: str, point: Box | None) -> int | None:
    """Find the run that has the title, or begins it. OCR may have spelt it wrongly."""
    matcher, scores = SequenceMatcher(None, "", title, autojunk=False), {}
    for at, (run, text) in enumerate(zip(runs, texts, strict=True)):
        if not text or not title:
            continue
        whole = text + "".join(texts[at + 1 : at + 4])
        if is_title(text, title):
            score = 1.0
        elif whole.startswith(title) and (len(text) < len(title) or len(title) > 5):
            score = 0.95 if len(text) < len(title) else 0.85
        elif not point and abs(len(text) - len(title)) < len(title) / 2:
            matcher.set_seq1(whole[: len(title)])
            score = 0.9 * matcher.ratio() if matcher.quick_ratio() > _ALIKE else 0
        else:
            continue
        drop = (run.box.middle - point.top) / max(run.size, 1) if point else 0
        if score > 0.9 * _ALIKE and drop > -_NEAR and (drop < 2 * _NEAR or score > 0.9):
            is_free = not any(mark.title and letters(mark.title) == title for mark in run.marks)
            scores[at] = (is_free, abs(drop) < _NEAR, score, -round(abs(drop)), run.size)
    return max(scores, key=scores.__getitem__, default=None)


def _below(page: Page, point: Box | None) -> int:
    """Return the first run under a point, or under the page's top margin."""
    x, y = point[:2] if point else (page.box.left, page.box.top)
    y = max(y, page.box.top + 0.06 * page.box.height) if y < page.box.top + 20 else y
    boxes = dict(enumerate(run.box for run in page.runs))
    under = [at for at, box in boxes.items() if box.middle > y and box.right > x]
    if not under:
        return max(boxes, key=lambda at: boxes[at].top)
    return min(under, key=lambda at: (round(boxes[at].top / 4), boxes[at].left))
