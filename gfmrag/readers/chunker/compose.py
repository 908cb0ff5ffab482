"""From a file's headings, paragraphs, tables and figures, in reading order, to its documents."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

from gfmrag.readers.blocks import Block, Figure, Grid, Heading, Paragraph
from gfmrag.readers.chunker.captions import with_captions, words_around
from gfmrag.readers.chunker.passages import SHORT_CHARACTERS, passage_spans, pieces, room_under
from gfmrag.readers.chunker.rows import row_runs, with_short_header
from gfmrag.readers.chunker.sections import (
    HEADING_CHARACTERS,
    TRAIL,
    Section,
    as_text,
    joined,
    sections_of,
)
from gfmrag.readers.source import TITLE_CHARACTERS, Source, opening, tidy
from gfmrag.records import Document, Kind, Link
from gfmrag.text.dates import find_date
from gfmrag.text.discourse import turns

_BRACKETS = str.maketrans("()（）", "[][]")
_MANY_SECTIONS, _SCRAP_CHARACTERS = 100, 80


def compose(
    source: Source, title: str, blocks: Iterable[Block], join: bool = False
) -> list[Document]:
    """Cut blocks into documents. None runs from one page to the next.

    Nor does any run over a heading, unless short sections are to be joined: with `join`, for a
    format whose headings are guessed, or where a file has a great many.
    """
    sections = sections_of(_prepared(title := tidy(title), blocks))
    total = sum(section.length for section in sections)
    join = join or len(sections) > max(_MANY_SECTIONS, total / SHORT_CHARACTERS)
    stated = source.metadata.get("date", "")
    date = find_date(stated) or find_date(title[:TITLE_CHARACTERS]) or find_date(source.path.stem)
    file = _File(source, opening(title, TITLE_CHARACTERS), date)
    documents: list[Document] = []
    for group in joined(sections) if join else ([section] for section in sections):
        parts = _parts(group)
        runs = [parts] if join else (list(run) for _, run in groupby(parts, _is_prose))
        documents += (document for run in runs for document in file.documents(run))
    return documents


def titled(title: str, trail: Iterable[str]) -> str:
    """Put the last few headings in brackets after a file's title, which stays the subject."""
    headings = [text for text in dict.fromkeys(trail) if text and text != title][-TRAIL:]
    section = ", ".join(text.translate(_BRACKETS) for text in headings)
    return f"{title} ({section})" if section else title


Part = tuple[Block, Section]


def _prepared(title: str, blocks: Iterable[Block]) -> list[Block]:
    """Whatever every passage would repeat is cut short there, and kept in full once."""
    kept: list[Block] = []
    for block in blocks:
        if isinstance(block, Grid):
            table, cut = with_short_header(block.table)
            kept += [Paragraph(cut, page=block.page, place=block.place, line=block.line)] * bool(
                cut
            )
            block = replace(block, table=table)
        if not isinstance(block, Paragraph) or block.text.strip():
            kept.append(block)
    if len(title) > TITLE_CHARACTERS and not any(getattr(b, "text", "") == title for b in kept):
        kept.insert(0, Paragraph(title, page=kept[0].page if kept else None))
    kept = with_captions(kept)
    if sum(_scrap(block) is not block for block in kept) > _MANY_SECTIONS:
        kept = [*map(_scrap, kept)]
    return [
        replace(block, nearby=words_around(kept, at))
        if isinstance(block, Figure) and not (block.caption or block.nearby)
        else block
        for at, block in enumerate(kept)
    ]


def _scrap(block: Block) -> Block:
    """Return as text a tiny table, or a caption with no picture, which cost too much in numbers."""
    text = block.caption if isinstance(block, Figure) and not block.picture else ""
    if isinstance(block, Grid) and len(block.table.rows) == 1 and not block.table.name:
        text = block.table.in_words(block.table.rows[0]) * all(block.table.rows[0])
    if not 0 < len(text) < _SCRAP_CHARACTERS:
        return block
    return Paragraph(text, page=block.page, place=block.place, line=block.line, links=block.links)


def _parts(group: Sequence[Section]) -> list[Part]:
    """Where sections are joined, their headings stand in the text."""
    is_mixed = sum(section.length > 0 for section in group) > 1
    parts: list[Part] = []
    for section in group:
        above = (h for h in section.opened_by if is_mixed and h.text and h.page == section.page)
        parts += ((block, section) for block in (*map(as_text, above), *section.blocks))
    return parts


def _is_prose(part: Part) -> bool:
    return isinstance(part[0], Paragraph)


@dataclass(frozen=True, slots=True)
class _File:
    source: Source
    title: str
    date: str

    def documents(self, parts: Sequence[Part]) -> list[Document]:
        """All the prose flows together, and each table or figure follows the passage before it."""
        prose: list[tuple[Paragraph, Section]] = []
        placed: list[tuple[float, Document]] = []
        offset = 0
        for block, section in parts:
            if isinstance(block, Paragraph):
                prose.append((block, section))
                offset += len(block.text) + 2
            elif isinstance(block, Grid):
                placed += ((offset - 0.5, each) for each in self._runs(block, section))
            elif isinstance(block, Figure):
                picture = self._document("image", block.caption or block.nearby, block, section)
                text = picture.text or next(reversed(picture.headings), self.title)
                pictures = (block.picture,) if block.picture else ()
                placed.append((offset - 0.5, replace(picture, text=text, pictures=pictures)))
        placed += self._passages(prose) if prose else ()
        return [document for _, document in sorted(placed, key=lambda each: each[0])]

    def _passages(
        self, prose: Sequence[tuple[Paragraph, Section]]
    ) -> Iterator[tuple[int, Document]]:
        paragraphs = [paragraph for paragraph, _ in prose]
        text = "\n\n".join(paragraph.text for paragraph in paragraphs)
        starts = list(accumulate((len(each.text) + 2 for each in paragraphs), initial=0))
        sections = {id(section): section for _, section in prose}
        room = min(room_under(self._titled(section)) for section in sections.values())
        placed = list(zip(paragraphs, starts, strict=False))
        parts = (p for each, at in placed for p in pieces(each.text, at, room, each.is_verbatim))
        links = [found for each, at in placed for found in _located(each.links, each.text, at)]
        said = [(at, each.speaker) for each, at in placed if each.speaker] or turns(text)
        counted, lines = 0, 0
        for start, end in passage_spans(text, parts, room):
            own = range(bisect_right(starts, start) - 1, bisect_left(starts, end))
            shares: Counter[int] = Counter()
            for at in own:
                shares[id(prose[at][1])] += min(starts[at + 1], end) - max(starts[at], start)
            first, last = paragraphs[own[0]], paragraphs[own[-1]]
            if counted < starts[own[0]]:
                counted, lines = starts[own[0]], 0
            counted, lines = start, lines + text.count("\n", counted, start)
            place = first.place
            if first.line is not None:
                place = f"line {first.line + lines}"
                if first.is_verbatim and last.line is not None:
                    since = max(start, starts[own[-1]])
                    final = last.line + lines * (last is first) + text.count("\n", since, end)
                    place = (
                        place
                        if final <= first.line + lines
                        else f"lines {first.line + lines}-{final}"
                    )
            elif ends := [paragraphs[at].last_page or 0 for at in own if starts[at + 1] - 2 <= end]:
                place = f"pages {first.page}-{max(ends)}" if max(ends) else place
            section = sections[shares.most_common(1)[0][0]]
            made = self._document("text", text[start:end], first, section)
            turn = max(bisect_right(said, start, key=_offset) - 1, 0)
            speakers = (name for _, name in said[turn : bisect_left(said, end, key=_offset)])
            opened = (link for h in section.opened_by * (start == 0) for link in h.links)
            yield (
                start,
                replace(
                    made,
                    place=place,
                    links=tuple(dict.fromkeys([*opened, *_within(links, start, end)])),
                    speakers=tuple(dict.fromkeys(speakers)),
                ),
            )

    def _runs(self, grid: Grid, section: Section) -> Iterator[Document]:
        runs = list(row_runs(self._titled(section), grid.table))
        texts = [run.text for run, _, _ in runs]
        links, start = list(_located(grid.links, "".join(texts), 0)), 0
        for (run, first, last), text in zip(runs, texts, strict=True):
            made = self._document("table", text, grid, section)
            place = grid.cite(first, last) if grid.cite else made.place
            own = tuple(dict.fromkeys(_within(links, start, start := start + len(text))))
            yield replace(made, place=place, tables=(run,), links=own)

    def _document(self, kind: Kind, text: str, block: Block, section: Section) -> Document:
        headings = tuple(filter(None, map(_short, section.trail)))
        date = block.date or next(filter(None, map(find_date, reversed(headings))), self.date)
        return Document(
            "",
            kind,
            self._titled(section),
            text,
            self.source.name,
            block.page,
            block.place or (None if block.line is None else f"line {block.line}"),
            headings=headings,
            links=block.links,
            speakers=(block.speaker,) if block.speaker else (),
            date=date,
        )

    def _titled(self, section: Section) -> str:
        title, trail = self.title, section.trail
        for at, heading in enumerate(section.trail):
            if heading.is_title and heading.text:
                title, trail = opening(heading.text, TITLE_CHARACTERS), section.trail[at + 1 :]
        return titled(title, map(_short, trail))


def _short(heading: Heading) -> str:
    return opening(heading.text, HEADING_CHARACTERS)


def _offset(placed: tuple[int, object]) -> int:
    return placed[0]


def _located(links: Iterable[Link], text: str, offset: int) -> Iterator[tuple[int, Link]]:
    """Find each link's words after those of the last one."""
    at = 0
    for link in links:
        at = max(text.find(link.text, at), at)
        yield offset + at, link


def _within(links: Sequence[tuple[int, Link]], start: int, end: int) -> Iterator[Link]:
    first, stop = (bisect_left(links, at, key=_offset) for at in (start, end))
    return (link for _, link in links[first:stop])
