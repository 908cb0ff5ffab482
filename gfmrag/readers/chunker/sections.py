"""Group blocks by their headings and pages, and join the sections that are too short."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gfmrag.readers.blocks import Block, Heading, Paragraph
from gfmrag.readers.chunker.passages import SHORT_CHARACTERS

TRAIL = 3
"""A title has this many of the last headings."""
HEADING_CHARACTERS = 100
_MAX_DEPTH = 10


@dataclass(slots=True)
class Section:
    """The blocks on one page under one `trail` of headings.

    Attributes:
        opened_by: the headings that stand directly above it, and are not among its blocks.
    """

    trail: tuple[Heading, ...]
    page: int | None
    blocks: list[Block] = field(default_factory=list)
    opened_by: tuple[Heading, ...] = ()

    @property
    def length(self) -> int:
        return sum(len(block.text) + 2 for block in self.blocks if isinstance(block, Paragraph))


def as_text(heading: Heading) -> Paragraph:
    h = heading
    return Paragraph(h.text, page=h.page, place=h.place, line=h.line, links=h.links, date=h.date)


def sections_of(blocks: Sequence[Block]) -> list[Section]:
    """A heading that would be in no title, or only cut short, is kept as text."""
    sections: list[Section] = []
    trail: tuple[Heading, ...] = ()
    waiting: tuple[Heading, ...] = ()
    filled = {block.page for block in blocks if not isinstance(block, Heading)}
    bare: Section | None = None
    for at, block in enumerate(blocks):
        if not isinstance(block, Heading):
            last = sections[-1] if sections else None
            if not last or last.trail is not trail or last.page != block.page:
                sections.append(Section(trail, block.page, opened_by=waiting))
            sections[-1].blocks.append(block)
            waiting, bare = (), None
            continue
        above = tuple(each for each in trail if each.level < block.level)[: _MAX_DEPTH - 1]
        trail = (*above, block)
        is_titling = _titles_something(block, blocks[at + 1 : at + 1 + TRAIL])
        if not block.text or (
            is_titling and block.page in filled and len(block.text) <= HEADING_CHARACTERS
        ):
            waiting = (*waiting[-TRAIL:], block)
        elif bare and not is_titling and bare.page == block.page:  # a list, styled as headings
            bare.trail = tuple(a for a, b in zip(above, bare.trail, strict=False) if a is b)
            bare.blocks.append(as_text(block))
        else:
            sections.append(Section(trail, block.page, [as_text(block)], waiting))
            waiting, bare = (), None if is_titling else sections[-1]
    return sections


def _titles_something(heading: Heading, following: Sequence[Block]) -> bool:
    level = heading.level
    for block in following:
        if not isinstance(block, Heading):
            return True
        if block.level <= level:
            return False
        level = block.level
    return False


def joined(sections: Sequence[Section]) -> Iterator[list[Section]]:
    """Group the sections of each page, so that no group is short unless the whole page is.

    Short sections in a row make groups of their own. What is left of them goes with the group
    before, or at the top of a page with the one after.
    """
    groups: list[list[Section]] = []
    short: list[Section] = []
    for at, section in enumerate(sections):
        if section.length < SHORT_CHARACTERS:
            short.append(section)
        elif groups:
            groups[-1] += short
            groups, short = [*groups, [section]], []
        else:
            groups, short = [[*short, section]], []
        if sum(each.length for each in short) >= SHORT_CHARACTERS or len(short) > SHORT_CHARACTERS:
            groups, short = [*groups, short], []
        if at + 1 == len(sections) or sections[at + 1].page != section.page:
            yield from groups[:-1]
            yield [*(groups[-1] if groups else ()), *short]
            groups, short = [], []
        elif len(groups) > 1:
            yield groups.pop(0)
