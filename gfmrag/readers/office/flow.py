"""What the readers of all word processors share: a paragraph as it is gathered, and back matter."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import regex

from gfmrag.readers.blocks import Block, Figure, Heading, Paragraph
from gfmrag.readers.inline import HIDDEN, STRUCK, Runs, in_font
from gfmrag.readers.source import Source, opening, tidy
from gfmrag.records import Link

DELETED, OBJECTS, HIDDEN_SHAPES = "tracked deletions", "embedded objects", "hidden shapes"
UNREADABLE_PICTURES = "pictures in a format that cannot be read, such as EMF"
LINKED_PICTURES = "pictures that are only linked"

_INVISIBLE = str.maketrans({"\xad": "", "\u200b": "", "\u2011": "-", "\t": " "})
_PAGE_WORDS = regex.compile(r"(?i)\b(?:page|pg|p|of|seite|von|página|de|sur)\b|[第页共\W]")
_PAGE_NUMBER = "\ufffc"
_PAGE_LABEL = regex.compile(rf"(?i)(?:\bpage\s*)?{_PAGE_NUMBER}(?:\s*(?:of|/)\s*{_PAGE_NUMBER})?")
_SHIFTED_TERM = regex.compile(r"[-−–+]?\w{1,3}")
_WHITE = regex.compile(r"(?i)#?(?:f[a-f]){3}")
_MAX_TARGET, _MAX_LINKED, _MAX_NAME = 2_000, 200, 100


@dataclass(frozen=True, slots=True)
class Look:
    """How a run is drawn. Its `script` is "super" or "sub"; a `shift` is in points, upwards."""

    script: str = ""
    font: str = ""
    shift: float = 0
    is_hidden: bool = False
    is_struck: bool = False
    is_white: bool = False
    is_shaded: bool = False


PLAIN = Look()
SCRIPTS = {"superscript": "super", "subscript": "sub"}


def is_white(colour: str) -> bool:
    """Tell a colour in hexadecimal that cannot be seen on white paper."""
    return _WHITE.fullmatch(colour) is not None


@dataclass(slots=True)
class Flow:
    """One paragraph. Its `floats` are the pictures, boxes and tables that are anchored in it.

    It `is_on_white` only where nothing at all can lie behind it.
    """

    source: Source
    runs: Runs = field(default_factory=Runs)
    links: list[Link] = field(default_factory=list)
    floats: list[Block] = field(default_factory=list)
    is_on_white: bool = False

    def shows(self, look: Look) -> bool:
        """Tell whether what has this look is to be read, and report it if not."""
        if look.is_hidden:
            self.source.omit(HIDDEN)
        elif look.is_struck:
            self.source.omit(STRUCK)
            self.runs.skip()
        return not (look.is_hidden or look.is_struck)

    def add(self, text: str, look: Look = PLAIN) -> None:
        if text.isspace():
            self.runs.add("" if look.is_hidden else text.translate(_INVISIBLE))
        elif text and self.is_on_white and look.is_white and not look.is_shaded:
            self.source.omit(HIDDEN)
            self.runs.skip()
        elif text and self.shows(look):
            text, script = in_font(text, look.font) if look.font else text, look.script
            if abs(look.shift) >= 2 and self.runs.last.isalnum() and _SHIFTED_TERM.fullmatch(text):
                script = script or ("super" if look.shift > 0 else "sub")
            self.runs.add(text.translate(_INVISIBLE), script)

    def add_apart(self, text: str) -> None:
        """Add an equation or a field's value, whose digits must not join those beside it."""
        self.runs.skip()
        self.runs.add(text)
        self.runs.skip()

    def add_page_number(self) -> None:
        """Mark a page's number in a header or footer, for `once` to take out."""
        self.runs.add(_PAGE_NUMBER)

    def link(self, mark: int, target: str) -> None:
        """Make a link of what was added since a mark of the `runs`."""
        if target and len(target) <= _MAX_TARGET and (text := tidy(self.runs.since(mark))):
            self.links.append(Link(opening(text, _MAX_LINKED), target))

    @property
    def text(self) -> str:
        return self.runs.text.strip()

    def blocks(
        self, number: str = "", level: int | None = None, is_caption: bool = False
    ) -> list[Block]:
        """Return it as a paragraph, or with a `level` as a heading, and then its floats."""
        if not (text := self.text):
            return self.floats
        text, links = self.source.safe(f"{number} {text}".strip()), tuple(self.links)
        if level is None:
            return [Paragraph(text, is_caption, links=links), *self.floats]
        return [Heading(tidy(text), level, links=links), *self.floats]


def placed(blocks: Iterable[Block], **where: Any) -> list[Block]:
    return [replace(block, **where) for block in blocks]


def as_body(blocks: Iterable[Block]) -> list[Block]:
    """A heading in a box, a note or a footer opens no section."""
    return [
        Paragraph(b.text, place=b.place, links=b.links) if isinstance(b, Heading) else b
        for b in blocks
    ]


def labelled(label: str, blocks: Iterable[Block]) -> list[Block]:
    made = as_body(blocks)
    if made and isinstance(first := made[0], Paragraph):
        made[0] = replace(first, text=f"{label} {first.text}".strip())
    return made


def comment(author: str, date: str, blocks: Iterable[Block]) -> list[Block]:
    author = opening(tidy(author), _MAX_NAME)
    return placed(labelled(author and f"{author}:", blocks), speaker=author, date=date)


def once(blocks: Iterable[Block], seen: set[object]) -> Iterator[Block]:
    """Yield what is new in headers or footers, without the page numbers."""
    for block in as_body(blocks):
        if isinstance(block, Paragraph) and _PAGE_NUMBER in block.text:
            if not _PAGE_WORDS.sub("", block.text):
                continue
            block = replace(block, text=tidy(_PAGE_LABEL.sub(" ", block.text)).strip(" |-–·"))
        if (key := replace(block, page=None, place=None)) not in seen:
            seen.add(key)
            yield block


def without_page_numbers(text: str) -> str:
    return tidy(_PAGE_LABEL.sub(" ", text))


@dataclass(slots=True)
class Margins:
    """What stands outside a document's body, and is indexed after it."""

    running: list[Block] = field(default_factory=list)
    notes: list[tuple[str, Block]] = field(default_factory=list)

    def add_running(self, kind: str, blocks: Iterable[Block]) -> None:
        self.running += placed(blocks, place=kind)

    def add_note(self, kind: str, mark: str, blocks: Iterable[Block]) -> None:
        made = placed(labelled(f"[{mark}]", blocks), place=f"{kind} {mark}")
        self.notes += ((f"{kind.title()}s", block) for block in made)

    def add_comment(self, author: str, date: str, place: str, blocks: Iterable[Block]) -> None:
        made = placed(comment(author, date, blocks), place=f"{place}, comment")
        self.notes += (("Comments", block) for block in made)

    def blocks(self) -> Iterator[Block]:
        notes = sorted(self.notes, key=lambda note: note[0], reverse=True)
        for heading, own in groupby(notes, lambda note: note[0]):
            yield Heading(heading, 1)
            yield from (block for _, block in own)
        if running := list(once(self.running, set())):
            yield Heading("", 1)
            yield from running


def figure(picture: str | None, described: str) -> list[Block]:
    return [Figure(picture, tidy(described))] if picture or described.strip() else []


def title_of(source: Source, blocks: Sequence[Block], stated: str | None) -> str:
    titles = (b.text for b in blocks[:3] if isinstance(b, Heading) and b.level == 0)
    return source.best_title(next(titles, "") or stated)


def heading_level(names: Sequence[str], outline: int | None) -> int | None:
    """`names` are those of a style and its ancestors. An `outline` level of 9 means body text."""
    if names and names[0] == "title":
        return 0
    if outline is not None:
        return outline + 1 if 0 <= outline < 9 else None
    found = (regex.fullmatch(r"heading (\d)", name) for name in names)
    return next((int(each[1]) for each in found if each), None)
