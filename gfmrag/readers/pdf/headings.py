"""Rank the headings that bookmarks and tags state above those that the type suggests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import regex

from gfmrag.readers.blocks import Block, Grid, Heading
from gfmrag.readers.pdf.page import Line
from gfmrag.readers.source import TITLE_CHARACTERS, Source

TAGGED, GUESSED = 100, 10_000
"""Bookmarks have the levels below the first, tags begin there, and guesses lie round the second."""
_NUMBERED = regex.compile(r"\d{1,2}((?:\.\d{1,2})*)\.?\s")
DIVISION = regex.compile(
    r"(?i)(?:chapter|section|article|item|note|unit|appendix|annex) (?:\d|[a-z]\b|[ivx]+\b)"
    r"|(?:abstract|references|bibliography|acknowledge?ments?)$"
)
_LONG_FILE = 5
_OPENING_PAGES = 3
_JUNK = regex.compile(
    r"[\p{Cc}\ufffd\\<>{}]|://|www\.|\w_|_\w|\d{7}|\.(?:docx?|indd|qx[dp]|dvi|pdf)\b"
)
_WORD = regex.compile(r"\w{3,}")


def level_of(text: str, line: Line) -> float:
    """Larger type ranks higher; then capitals, and then fewer parts to the number."""
    if tag := line.runs[0].tag:
        return TAGGED + tag
    numbered = _NUMBERED.match(text)
    depth = numbered[1].count(".") + 1 if numbered else 1 if DIVISION.match(text) else 4
    return GUESSED - min(round(line.size), 1_000) + (0 if text.isupper() else 0.5) + depth / 20


def with_settled_levels(blocks: Sequence[Block], pages: int) -> list[Block]:
    """A style that one page alone has, such as a cover's, does not head all that follows.

    Under bookmarks, other headings have one level, so that a title has room for the bookmark.
    """
    blocks = list(_without_banners(blocks))
    used: dict[float, set[int | None]] = {}
    for heading in (block for block in blocks if isinstance(block, Heading)):
        used.setdefault(heading.level, set()).add(heading.page)
    guessed = [level for level in used if level > 2 * TAGGED]
    if sum(len(on) for level, on in used.items() if level < TAGGED) > 1:
        moved = {level: float(GUESSED) for level in used if level >= TAGGED}
    elif pages >= _LONG_FILE:
        common = min((level for level in guessed if len(used[level]) > 1), default=0)
        moved = {level: common for level in guessed if level < common}
    else:
        moved = {}
    return [
        replace(b, level=moved[b.level]) if isinstance(b, Heading) and b.level in moved else b
        for b in blocks
    ]


def _without_banners(blocks: Sequence[Block]) -> Iterator[Block]:
    """A heading that opens one page after another begins a section only on the first."""
    opened: dict[str, int] = {}
    page = 0
    for block in blocks:
        is_first, page = block.page != page, block.page or 0
        if is_first and isinstance(block, Heading) and block.level > 2 * TAGGED:
            last, opened[block.text] = opened.get(block.text), page
            if last is not None and page - last <= 2:
                continue
        yield block


def title_of(source: Source, stated: str, blocks: Sequence[Block]) -> str:
    """Programs leave paths, codes and other files' titles in the metadata."""
    first = [block for block in blocks if (block.page or 0) <= _OPENING_PAGES]
    cover = [b for b in first if isinstance(b, Heading) and b.page == 1]
    heading = min(cover, key=lambda heading: heading.level).text if cover else ""
    texts = (b.table.text if isinstance(b, Grid) else getattr(b, "text", "") for b in first)
    shown, words = " ".join(texts).lower(), _WORD.findall(stated.lower()[:TITLE_CHARACTERS])
    is_foreign = heading and 3 * sum(word in shown for word in words) < len(words)
    is_junk = is_foreign or len(stated) > 2 * TITLE_CHARACTERS or _JUNK.search(stated.strip())
    return source.best_title("" if is_junk else stated, heading)
