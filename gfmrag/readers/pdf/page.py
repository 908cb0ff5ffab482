"""What is on a page, and where. The origin is at the top left of the upright text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import inf
from operator import attrgetter, itemgetter
from typing import NamedTuple

from gfmrag.readers.blocks import Block
from gfmrag.readers.pdf.shapes import Shapes
from gfmrag.records import Link

BREAK = "\xad"
"""Stands for a hyphen at the end of a line, until it is known whether the word has one."""
RULE = 3.0
"""A drawn box that is no thicker than this is a line."""
BACKGROUND = 0.8
"""What covers this share of a page is its ground, or a scan of it."""


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> "Box":
        left, top, right, bottom = zip(*boxes, strict=True)
        return cls(min(left), min(top), max(right), max(bottom))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    def mirrored(self) -> "Box":
        return Box(-self.right, self.top, -self.left, self.bottom)

    def across(self, other: "Box") -> float:
        """Return how far the two overlap from left to right; negative for a gap."""
        return min(self.right, other.right) - max(self.left, other.left)

    def turned(self, quarters: int) -> "Box":
        """Turn anticlockwise about the origin."""
        box = self
        for _ in range(quarters % 4):
            box = Box(box.top, -box.right, box.bottom, -box.left)
        return box


class Mark(NamedTuple):
    """A heading that a bookmark states. Level 1 is the highest."""

    title: str
    level: int


class Run(NamedTuple):
    """Words on one line with no wide gap between them: a line of prose, or a table's cell.

    Attributes:
        order: its place in the file.
        tag: the level of the heading that it is tagged as, or 0.
        marks: the bookmarks that lead to it.
        is_field: whether it holds a form's value with its label.
    """

    text: str
    box: Box
    size: float
    bold: bool
    order: int = 0
    tag: int = 0
    marks: tuple[Mark, ...] = ()
    is_field: bool = False

    def joined(self, other: "Run", gap: str = " ") -> "Run":
        return self._replace(
            text=self.text + gap + other.text,
            box=Box.around((self.box, other.box)),
            size=max(self.size, other.size),
            bold=self.bold and other.bold,
            tag=self.tag or other.tag,
            marks=self.marks + other.marks,
            is_field=self.is_field or other.is_field,
        )


@dataclass(slots=True)
class Page:
    """`runs` are in the order of the file.

    Attributes:
        asides: the runs at each other angle, by the quarters that turn them onto the page.
        is_scan: whether its words, if it has any, are only in its pixels.
        shapes: the outlines in the `strokes`, less those that page after page has.
        quarters: how far the page was turned to make its text upright.
        is_mirrored: whether left and right were then swapped, for a script that needs it.
        is_recognised: whether OCR read it, so that its boxes are in pixels.
        strokes: the boxes of whatever is drawn, other than text and pictures.
        rules: the level and the upright lines.
        running: the headers and footers that are first seen on it.
        marks: the bookmarks that lead to it, if it has no text.
    """

    number: int
    box: Box
    runs: list[Run]
    asides: dict[int, list[Run]] = field(default_factory=dict)
    pictures: list[Box] = field(default_factory=list)
    strokes: list[Box] = field(default_factory=list)
    rules: list[Box] = field(default_factory=list)
    shapes: Shapes = field(default_factory=Shapes)
    links: list[tuple[Box, Link]] = field(default_factory=list)
    running: list["Line"] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    quarters: int = 0
    is_mirrored: bool = False
    is_scan: bool = False
    is_recognised: bool = False

    def from_file(self, box: Box) -> Box:
        box = box.turned(self.quarters)
        return box.mirrored() if self.is_mirrored else box

    def to_file(self, box: Box) -> Box:
        return (box.mirrored() if self.is_mirrored else box).turned(-self.quarters)


class Placed(NamedTuple):
    """A block on its page. Only prose in the main flow has a `size`.

    It `is_full` if its last line leaves no room for another word.
    """

    block: Block
    box: Box
    size: float = 0
    is_full: bool = False


@dataclass(frozen=True, slots=True)
class Line:
    """The runs at one height, from left to right."""

    runs: Sequence[Run]
    box: Box

    @property
    def text(self) -> str:
        return " ".join(run.text for run in self.runs)

    @property
    def size(self) -> float:
        return max(self.runs, key=lambda run: len(run.text)).size

    @property
    def bold(self) -> bool:
        return all(run.bold for run in self.runs)

    @property
    def marks(self) -> list[Mark]:
        return [mark for run in self.runs for mark in run.marks]


def lines_of(runs: Iterable[Run]) -> list[Line]:
    groups: list[list[Run]] = []
    height = size = -inf
    for middle, run in sorted(
        (((r.box.top + r.box.bottom) / 2, r) for r in runs), key=itemgetter(0)
    ):
        if 2 * (middle - height) < max(run.size, size):
            groups[-1].append(run)
        else:
            groups.append([run])
            height, size = middle, run.size
    return [
        Line(sorted(group, key=attrgetter("box.left")), Box.around([run.box for run in group]))
        if len(group) > 1
        else Line(group, group[0].box)
        for group in groups
    ]
