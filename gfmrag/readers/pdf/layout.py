"""From a page's runs to its headings, paragraphs and tables."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

import numpy as np
import regex

from gfmrag.readers.blocks import Grid, Heading, Paragraph
from gfmrag.readers.pdf.bookmarks import is_title, letters
from gfmrag.readers.pdf.columns import halves, regions
from gfmrag.readers.pdf.headings import DIVISION, level_of
from gfmrag.readers.pdf.hyphens import unwrapped
from gfmrag.readers.pdf.neighbours import side_by_side, stacked
from gfmrag.readers.pdf.page import Box, Line, Page, Placed, Run, lines_of
from gfmrag.readers.pdf.tables import make_table, table_spans, with_cells
from gfmrag.records import Table
from gfmrag.text.labels import caption_label

ITEM = regex.compile(r"(?:[^\w\s\"“'‘(\p{Sc}]|\(?\d{1,2}[.)]|\(?[a-z]\))\s")
UNFINISHED = regex.compile(
    r"(?:\b(?:the|an?|of|to|in|by|for|and|or|with|from|at|on|is|was)|\w[\xad-])$|,$"
)
_WORD = regex.compile(r"\b\p{L}[\p{L}\p{M}]+\b")
_HEADING_CHARACTERS = 120
_HEADING_LINES = 3


def body_size(runs: Iterable[Run]) -> float:
    sizes: Counter[float] = Counter()
    for run in runs:
        sizes[run.size] += len(run.text)
    return max(sizes, key=sizes.__getitem__, default=0)


def lay_out(page: Page, body: float, before: Table | None = None) -> list[Placed]:
    """`body` is the size of ordinary type, and `before` the table that ended the last page."""
    layout = _Layout(page, body, before)
    layout.placed += (Placed(Heading(*mark, page=page.number), page.box) for mark in page.marks)
    for half in halves(page.runs, page.box) if page.runs else ():
        for region in regions(half, page.rules):
            layout.add(region)
    placed = layout.placed
    placed += (Placed(Paragraph(line.text, page=page.number), line.box) for line in page.running)
    placed = _with_links(placed, page)
    for runs in page.asides.values():
        turned = _Layout(Page(page.number, page.box, runs), float("inf"))
        turned.add(runs)
        placed += (Placed(each.block, page.box) for each in turned.placed)
    return placed


class _Layout:
    def __init__(self, page: Page, body: float, before: Table | None = None) -> None:
        self.placed: list[Placed] = []
        self._page, self._body, self._before = page, body, before

    def add(self, region: Sequence[Run]) -> None:
        """A bookmark ends whatever paragraph or table stands above it."""
        lines, done = [with_cells(line) for line in lines_of(region)], 0
        for at in (at for at, line in enumerate(lines) if line.marks):
            self._add_section(lines[done:at])
            done = at + self._add_marked(lines[at : at + _HEADING_LINES])
            label, *rest = lines[at].runs
            if (
                done == at
                and len(rest) == 1
                and is_title(letters(label.text), letters(lines[at].marks[-1].title))
            ):
                lines[at] = Line([rest[0]._replace(marks=label.marks)], rest[0].box)
        self._add_section(lines[done:])

    def _add_marked(self, lines: Sequence[Line]) -> int:
        """Add a line's bookmarks, and return how many lines only say the same."""
        marks, count = lines[0].marks, 0
        if len(marks) > 1 and len(lines[0].runs) > 1:  # they name columns, not sections
            marks = [
                mark for mark in marks if mark.level < max(each.level for each in marks)
            ] or marks[:1]
        for mark in marks:
            text, title = mark.title, letters(mark.title)
            for stop in range(1, len(lines) + 1):
                shown = unwrapped([line.text for line in lines[:stop]])
                if is_title(letters(shown), title) and not any(n.marks for n in lines[1:stop]):
                    text, count = shown if letters(shown) != title else text, max(count, stop)
                    break
            heading = Heading(text, mark.level, page=self._page.number)
            self.placed.append(Placed(heading, lines[0].box))
        return count

    def _add_section(self, lines: Sequence[Line]) -> None:
        done = 0
        for first, stop in table_spans(lines) if lines else ():
            self._add_prose(lines[done:first])
            self._add_tables(lines[first:stop])
            done = stop
        self._add_prose(lines[done:])

    def _add_tables(self, span: Sequence[Line]) -> None:
        for above, lines in stacked(span):
            self._add_prose(above)
            if sides := side_by_side(lines, self._page.rules):
                for side in sides:
                    self._add_section(lines_of(side))
                continue
            table = make_table(lines, self._page.rules, None if self.placed else self._before)
            box = Box.around(line.box for line in lines)
            self.placed.append(Placed(Grid(table, page=self._page.number), box))

    def _add_prose(self, lines: Sequence[Line]) -> None:
        if not lines:
            return
        groups, page = list(_paragraphs(lines)), self._page.number
        region = Box.around(line.box for line in lines)
        for group, after in zip(groups, [*groups[1:], None], strict=True):
            text, first = unwrapped([line.text for line in group]), group[0]
            box = Box.around(line.box for line in group)
            if not first.marks and _is_heading(text, group, after, self._body):
                self.placed.append(Placed(Heading(text, level_of(text, first), page=page), box))
            else:
                is_full = len(lines) > 1 and group[-1].box.right > region.right - 0.2 * region.width
                size = 0 if first.runs[0].is_field else first.size
                self.placed.append(Placed(Paragraph(text, page=page), box, size, is_full))


def _paragraphs(lines: Sequence[Line]) -> Iterator[list[Line]]:
    steps = [(b.box.middle - a.box.middle) / max(b.size, 1) for a, b in pairwise(lines)]
    usual = min(median(steps), 2.4) if len(steps) > 4 else 1.3
    region, group = Box.around(line.box for line in lines), [lines[0]]
    for step, (above, line) in zip(steps, pairwise(lines), strict=True):
        a, b = above.runs[0], line.runs[0]
        is_close = step <= 1.25 * usual or (
            step < 2.6 and line.text[0].islower() and above.text[-1] not in ".:;"
        )
        restyled = above.bold != line.bold or abs(above.size - line.size) > 0.1 * line.size
        ended = region.right - above.box.right > 0.15 * region.width and not line.text[0].islower()
        is_own = a.tag != b.tag or a.is_field or b.is_field or ITEM.match(line.text)
        is_split = len(above.text) > 30 and UNFINISHED.search(above.text[-8:])
        if not is_close or restyled or (ended and not (above.bold or a.tag or is_split)) or is_own:
            yield group
            group = []
        group.append(line)
    yield group


def _is_heading(
    text: str, lines: Sequence[Line], after: Sequence[Line] | None, body: float
) -> bool:
    first = lines[0]
    if first.runs[0].tag and len(lines) <= _HEADING_LINES:
        return not caption_label(text)
    stands_out = first.size > 1.15 * body or (first.bold and first.size > 0.95 * body)
    if not stands_out or len(lines) > _HEADING_LINES or len(text) > _HEADING_CHARACTERS:
        return False
    is_words = 2 * sum(map(len, _WORD.findall(text))) >= len(text.replace(" ", ""))
    worded = is_words and not text[0].islower() and not caption_label(text)
    runs_on = after and after[0].text[0].islower() and first.size < 1.15 * body
    is_sentence = text.endswith((".", ",")) and len(text) > 70 and not DIVISION.match(text)
    return worded and not runs_on and not is_sentence


def _with_links(placed: list[Placed], page: Page) -> list[Placed]:
    """Give each link to the block that it lies in. One with no words goes to the nearest."""
    if not (placed and page.links):
        return placed
    left, top, right, bottom = np.array([each.box for each in placed]).T
    for box, link in sorted(page.links, key=lambda each: (each[0].top, each[0].left)):
        beside = np.maximum(left - box.centre, box.centre - right).clip(0)
        at = int((beside + np.maximum(top - box.middle, box.middle - bottom).clip(0)).argmin())
        block = placed[at].block
        last = block.links[-1] if block.links else None
        links = (*block.links, link)
        if last and last.target == link.target:  # it may go on over the end of a line
            whole = f"{last.text} {link.text}"
            if whole in getattr(block, "text", ""):
                links = (*block.links[:-1], replace(link, text=whole))
        placed[at] = placed[at]._replace(block=replace(block, links=links))
    return placed
