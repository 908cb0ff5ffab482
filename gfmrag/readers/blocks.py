"""What a reader finds in a file, in reading order. The chunker makes documents of these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gfmrag.records import Link, Table


@dataclass(frozen=True, slots=True, kw_only=True)
class Block:
    """A passage is cited by the `line` on which it starts, or else by its first block's `place`.

    Attributes:
        links: those written in its text, in order.
        date: as YYYY-MM-DD, if it has another than its section or file.
    """

    page: int | None = None
    place: str | None = None
    line: int | None = None
    links: tuple[Link, ...] = ()
    speaker: str = ""
    date: str = ""


@dataclass(frozen=True, slots=True)
class Heading(Block):
    """It ends the sections of its own `level` and of all greater ones, even with no text.

    One that `is_title` takes the place of the file's title in its section.
    """

    text: str
    level: float
    is_title: bool = False


@dataclass(frozen=True, slots=True)
class Paragraph(Block):
    """One that `is_verbatim` is cut between lines. With `last_page`, its end is on that page."""

    text: str
    is_caption: bool = False
    is_verbatim: bool = False
    last_page: int | None = None


@dataclass(frozen=True, slots=True)
class Grid(Block):
    """`cite` gives the place of a run of rows from its first and last index, -1 for the header."""

    table: Table
    cite: Callable[[int, int], str | None] | None = None


@dataclass(frozen=True, slots=True)
class Figure(Block):
    """With no caption, it is known by the text `nearby`, by the words around it, or its heading."""

    picture: str | None
    caption: str = ""
    nearby: str = ""


def by_lines(lines: Sequence[int]) -> Callable[[int, int], str | None]:
    """Cite a table by the line of each row."""
    return lambda first, last: f"lines {lines[first]}-{lines[last]}" if first >= 0 else None
