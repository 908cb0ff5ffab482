"""From a file's headings, paragraphs, tables and figures, in reading order, to its documents."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

from gfmrag.readers.chunks import passage_spans, row_runs
from gfmrag.readers.source import Source
from gfmrag.records import Document, Table
from gfmrag.text.labels import caption_label

_TRAIL = 3
_HEADING_CHARACTERS = 100
_CAPTION_CHARACTERS = 200
_BRACKETS = str.maketrans("()（）", "[][]")


@dataclass(frozen=True, slots=True, kw_only=True)
class Block:
    page: int | None = None
    place: str | None = None


@dataclass(frozen=True, slots=True)
class Heading(Block):
    """It closes the sections of its own `level` and of all greater ones."""

    text: str
    level: float


@dataclass(frozen=True, slots=True)
class Paragraph(Block):
    text: str
    is_caption: bool = False


@dataclass(frozen=True, slots=True)
class Grid(Block):
    table: Table


@dataclass(frozen=True, slots=True)
class Figure(Block):
    """With no caption, it is known by the text `nearby`, or else by its heading."""

    picture: str | None
    caption: str = ""
    nearby: str = ""


def opening(text: str, size: int) -> str:
    return text if len(text) <= size else text[:size].rsplit(" ", 1)[0]


def titled(title: str, trail: Iterable[str]) -> str:
    """Put the last few headings in brackets after a file's title, which stays the subject."""
    headings = [text for text in dict.fromkeys(trail) if text and text != title][-_TRAIL:]
    section = ", ".join(
        opening(text, _HEADING_CHARACTERS).translate(_BRACKETS) for text in headings
    )
    return f"{title} ({section})" if section else title


def grid(rows: Sequence[Sequence[str]], name: str = "") -> Table | str:
    """Return a table whose header is its first full row; or its text, if it has one column."""
    rows = [row for row in rows if any(row)]
    used = sorted({at for row in rows for at, cell in enumerate(row) if cell})
    rows = [tuple(row[at] if at < len(row) else "" for at in used) for row in rows]
    while len(rows) > 2 and len(used) > 1 and rows[0][0] and len(set(rows[0]) - {""}) == 1:
        name = f"{name} {rows.pop(0)[0]}".strip()
    if len(used) < 2 or len(rows) < 2:
        return "\n".join(
            filter(
                None, [name, *(" ".join(cell for cell, _ in groupby(row) if cell) for row in rows)]
            )
        )
    return Table(name, tuple(rows[0]), tuple(map(tuple, rows[1:])))


def grid_block(
    rows: Sequence[Sequence[str]], name: str = "", page: int | None = None, place: str | None = None
) -> Block:
    made = grid(rows, name)
    if isinstance(made, str):
        return Paragraph(made, page=page, place=place)
    return Grid(made, page=page, place=place)


def compose(source: Source, title: str, blocks: Iterable[Block]) -> Iterator[Document]:
    """No document runs over a heading or from one page to the next."""
    trail: list[Heading] = []
    parts = _with_captions(
        _with_bare_headings([b for b in blocks if not isinstance(b, Paragraph) or b.text])
    )
    for (is_prose, page), group in groupby(parts, lambda b: (isinstance(b, Paragraph), b.page)):
        run = list(group)
        if is_prose:
            prose = [block for block in run if isinstance(block, Paragraph)]
            yield from _passages(source, titled(title, (h.text for h in trail)), prose)
            continue
        for block in run:
            if isinstance(block, Heading):
                trail[:] = [*(above for above in trail if above.level < block.level), block]
            whole = titled(title, (heading.text for heading in trail))
            if isinstance(block, Grid):
                for table, _ in row_runs(whole, block.table):
                    yield source.document(
                        "table", whole, table.text, block.place, (table,), page=page
                    )
            elif isinstance(block, Figure):
                text = block.caption or block.nearby or (trail and trail[-1].text) or title
                pictures = (block.picture,) if block.picture else ()
                yield source.document("image", whole, text, block.place, (), pictures, page)


def _passages(source: Source, title: str, paragraphs: Sequence[Paragraph]) -> Iterator[Document]:
    text = "\n\n".join(paragraph.text for paragraph in paragraphs)
    starts = list(accumulate((len(paragraph.text) + 2 for paragraph in paragraphs), initial=0))
    for start, end in passage_spans(title, text):
        first = paragraphs[bisect_right(starts, start) - 1]
        yield source.document("text", title, text[start:end], first.place, page=first.page)


def _with_bare_headings(blocks: Sequence[Block]) -> list[Block]:
    """Keep as text any heading that would otherwise be in no title on its own page."""
    kept: list[Block] = []
    for at, block in enumerate(blocks):
        if not isinstance(block, Heading):
            kept.append(block)
            continue
        level, shown = block.level, False
        for after in blocks[at + 1 : at + 1 + _TRAIL]:
            if not isinstance(after, Heading):
                shown = after.page == block.page and len(block.text) <= _HEADING_CHARACTERS
                break
            if after.level <= level:
                break
        if block.text and not shown:
            kept.append(Paragraph(block.text, page=block.page, place=block.place))
        # One that the next replaces at once need not end the passage.
        following = blocks[at + 1] if at + 1 < len(blocks) else None
        if not (isinstance(following, Heading) and following.level <= level):
            kept.append(block)
    return kept


def _with_captions(blocks: list[Block]) -> list[Block]:
    """Move each caption into the table or the figure beside it, on the file's usual side."""
    taken: set[int] = set()
    for form, kind, usual in ((Grid, "table", -1), (Figure, "image", 1)):
        places = [at for at, block in enumerate(blocks) if isinstance(block, form)]
        found = {
            side: {at: _caption(blocks, at, side, kind) for at in places}
            for side in (usual, -usual)
        }
        for side in sorted(found, key=lambda side: -sum(map(bool, found[side].values()))):
            for at in [at for at in places if found[side][at] and at + side not in taken]:
                places.remove(at)
                caption = found[side][at]
                blocks[at] = _captioned(blocks[at], caption)
                if kind == "image" or len(caption) <= _CAPTION_CHARACTERS:
                    taken.add(at + side)
    kept = [block for at, block in enumerate(blocks) if at not in taken]
    for at in range(1, len(kept)):
        before, block = kept[at - 1 : at + 1]
        if isinstance(before, Grid) and isinstance(block, Grid) and before.page != block.page:
            goes_on = block.table.columns == before.table.columns and not (
                block.table.name or block.place
            )
            kept[at] = _captioned(block, before.table.name) if goes_on else block
    return kept


def _caption(blocks: Sequence[Block], at: int, side: int, kind: str) -> str:
    other = blocks[at + side] if 0 <= at + side < len(blocks) else None
    if not isinstance(other, Paragraph) or other.page != blocks[at].page:
        return ""
    label = caption_label(other.text)
    return other.text if (label.kind == kind if label else other.is_caption) else ""


def _captioned(block: Block, caption: str) -> Block:
    if isinstance(block, Grid):
        name = " ".join(f"{opening(caption, _CAPTION_CHARACTERS)} {block.table.name}".split())
        return replace(block, table=replace(block.table, name=name))
    if isinstance(block, Figure):
        return replace(block, caption=f"{caption}\n{block.caption}".strip())
    return block
