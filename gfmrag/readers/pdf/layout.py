"""From a page's runs to its headings, paragraphs and tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

import regex

from gfmrag.readers.blocks import Block, Grid, Heading, Paragraph
from gfmrag.readers.pdf.columns import regions
from gfmrag.readers.pdf.page import Box, Line, Page, Run, lines_of
from gfmrag.readers.pdf.tables import make_table, table_spans, with_cells
from gfmrag.records import Table
from gfmrag.text.labels import caption_label

Placed = tuple[Block, Box]

_ITEM = regex.compile(r"(?:[^\w\s\"“'‘(\p{Sc}]|\(?\d{1,2}[.)]|\(?[a-z]\))\s")
_NUMBERED = regex.compile(r"\d{1,2}((?:\.\d{1,2})*)\.?\s")
_WRAPPED = regex.compile(
    r"\xad\n|(?<=[\p{Han}\p{Hiragana}\p{Katakana}，。])\n(?=[\p{Han}\p{Hiragana}\p{Katakana}])"
)
_HEADING_CHARACTERS = 120
_LONG_FILE = 5


def body_size(runs: Iterator[Run]) -> float:
    sizes: Counter[float] = Counter()
    for run in runs:
        sizes[run.size] += len(run.text)
    return max(sizes, key=sizes.__getitem__, default=0)


def lay_out(page: Page, body: float, before: Table | None = None) -> list[Placed]:
    """`body` is the size of ordinary type, and `before` the table that ended the last page."""
    placed: list[Placed] = []
    for region in regions(page.runs) if page.runs else ():
        lines, done = [with_cells(line) for line in lines_of(region)], 0
        for first, stop in table_spans(lines):
            placed += _prose(lines[done:first], page.number, body)
            table = make_table(lines[first:stop], page.strokes, None if placed else before)
            placed.append(
                (Grid(table, page=page.number), Box.around(n.box for n in lines[first:stop]))
            )
            done = stop
        placed += _prose(lines[done:], page.number, body)
    return placed + [
        (Paragraph(_unwrapped([text]), page=page.number), page.box) for text in page.asides
    ]


def with_settled_levels(blocks: Sequence[Block], pages: int) -> list[Block]:
    """A style that one page alone has, such as a cover's, does not head all that follows."""
    used: dict[float, set[int | None]] = {}
    for heading in (block for block in blocks if isinstance(block, Heading)):
        used.setdefault(heading.level, set()).add(heading.page)
    common = min((level for level, on in used.items() if len(on) > 1), default=None)
    if common is None or pages < _LONG_FILE:
        return list(blocks)
    return [
        replace(b, level=common) if isinstance(b, Heading) and b.level < common else b
        for b in blocks
    ]


def _prose(lines: Sequence[Line], page: int, body: float) -> Iterator[Placed]:
    if not lines:
        return
    steps = [(b.box.middle - a.box.middle) / max(b.size, 1) for a, b in pairwise(lines)]
    usual = min(median(steps), 2.4) if len(steps) > 4 else 1.3
    region, groups = Box.around(line.box for line in lines), [[lines[0]]]
    for step, (above, line) in zip(steps, pairwise(lines), strict=True):
        restyled = above.bold != line.bold or abs(above.size - line.size) > 0.1 * line.size
        ended = region.right - above.box.right > 0.15 * region.width and not line.text[0].islower()
        if step > 1.25 * usual or restyled or (ended and not above.bold) or _ITEM.match(line.text):
            groups.append([])
        groups[-1].append(line)
    for group, after in zip(groups, [*groups[1:], None], strict=True):
        text, first = _unwrapped([line.text for line in group]), group[0]
        stands_out = first.size > 1.15 * body or (first.bold and first.size > 0.95 * body)
        worded = (
            sum(map(str.isalpha, text)) >= 2 and not text[0].islower() and not caption_label(text)
        )
        runs_on = after and after[0].text[0].islower() and first.size < 1.15 * body
        short = len(group) <= 3 and len(text) <= _HEADING_CHARACTERS and not runs_on
        box = Box.around(line.box for line in group)
        if stands_out and worded and short and not (text.endswith((".", ",")) and len(text) > 70):
            yield Heading(text, _level(text, first), page=page), box
        else:
            yield Paragraph(text, page=page), box


def _level(text: str, line: Line) -> float:
    """Larger type ranks higher; then capitals, and then fewer parts to the number."""
    depth = numbered[1].count(".") + 1 if (numbered := _NUMBERED.match(text)) else 4
    return -round(line.size) + (0 if text.isupper() else 0.5) + depth / 20


def _unwrapped(lines: Sequence[str]) -> str:
    return _WRAPPED.sub("", "\n".join(lines)).replace("\n", " ").replace("\xad", "-")
