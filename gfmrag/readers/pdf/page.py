"""What is on a page, and where. The origin is at the top left of the upright text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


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
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def across(self, other: "Box") -> float:
        """Return how far the two overlap from left to right; negative for a gap."""
        return min(self.right, other.right) - max(self.left, other.left)

    def turned(self, quarters: int) -> "Box":
        """Turn anticlockwise about the origin."""
        box = self
        for _ in range(quarters % 4):
            box = Box(box.top, -box.right, box.bottom, -box.left)
        return box


class Run(NamedTuple):
    """Words on one line with no wide gap between them: a line of prose, or a table's cell."""

    text: str
    box: Box
    size: float
    bold: bool

    def joined(self, other: "Run", gap: str = " ") -> "Run":
        box = Box.around((self.box, other.box))
        return Run(
            self.text + gap + other.text, box, max(self.size, other.size), self.bold and other.bold
        )


@dataclass(slots=True)
class Page:
    """`runs` are in the order of the file, and `asides` are the texts at other angles.

    Attributes:
        quarters: how far the page was turned to make its text upright.
        strokes: the boxes of whatever is drawn, other than text and pictures.
    """

    number: int
    box: Box
    runs: list[Run]
    asides: list[str] = field(default_factory=list)
    pictures: list[Box] = field(default_factory=list)
    strokes: list[Box] = field(default_factory=list)
    quarters: int = 0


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


def lines_of(runs: Iterable[Run]) -> list[Line]:
    groups: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: run.box.middle):
        first = groups[-1][0] if groups else None
        if first and run.box.middle - first.box.middle < 0.5 * max(run.size, first.size):
            groups[-1].append(run)
        else:
            groups.append([run])
    ordered = (sorted(group, key=lambda run: run.box.left) for group in groups)
    return [Line(group, Box.around(run.box for run in group)) for group in ordered]
