"""The rows of a grid, and what can be told from the look of their cells."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

SAMPLE_ROWS = 50
_LEAST_REPEATS, _REPEAT_SHARE = 20_000, 4
"""Merged cells may be repeated for so many characters, and so many times those of the grid."""
_FIGURE = regex.compile(
    r"(?!(?:19|20)\d\d(?:[-–/](?:\d\d){1,2})?$)(?:[A-Z]{3} |[A-Z]{0,2}\p{Sc}|[-+−(±~<>≤≥ ]){0,4}"
    r"\.?\d[-–\d.,:/'’ ^E+]*+(?:[%)\p{Sc}\"°]|\p{L}{1,3}[²³]?\b|/| ){0,4}"
)
_NO_VALUE = regex.compile(r"(?i)\W*|n/?\.?a\.?|tb[acd]|none|null|nan|nil|unknown|pending|x|#.*")
_FIELDS = frozenset(
    """account address age amount area author balance born brand budget built by capacity category
    city class client code color colour comment company contact cost count country county course
    currency customer date deadline department depth description director district due duration
    email employee end extension fee field founded height id invoice item job kind language lead
    length location maker manager manufacturer material member model month name nationality note
    number occupation office opened order owner part period person phone place population position
    power price printed priority product project qty quantity rank rate rating reference region
    report responsible result revenue role room salary score serial site size sku source speed start
    state status subject supplier surname task team telephone time title town type unit value vendor
    venue version voltage volume website weight width year""".split()  # noqa: SIM905
)
_KINDS = frozenset(
    """abbreviation attribute category column concept criterion department feature field function
    indicator job key kind label measure metric occupation option parameter position property
    question role setting task term title topic type variable word""".split()  # noqa: SIM905
)


@dataclass(slots=True)
class Row:
    """A row that is not empty.

    Attributes:
        cells: those that are not empty, by column, from the left.
        gap: how many empty rows are above it.
        is_header: whether the file marks all of its cells so, or sets them in bold.
        is_labelled: whether that holds for its first cell, and not for all.
        is_styled: whether only bold type says so, which may be mere emphasis.
        widths: of the cells that are merged across, by column.
        carried: the columns whose cells are merged with those above.
    """

    number: int
    cells: dict[int, str]
    gap: int = 0
    is_header: bool = False
    is_labelled: bool = False
    is_styled: bool = False
    widths: dict[int, int] | None = None
    carried: set[int] | None = None

    @property
    def texts(self) -> list[str]:
        return [*self.cells.values()]

    @property
    def first(self) -> str:
        return next(iter(self.cells.values()))

    @property
    def left(self) -> int:
        return next(iter(self.cells))

    @property
    def is_lone(self) -> bool:
        return len(self.cells) == 1

    @property
    def has_figure(self) -> bool:
        return any(map(is_figure, self.cells.values()))

    @property
    def has_key(self) -> bool:
        """Whether it reads as "Client: Ann"."""
        return [text.endswith((":", "：")) for text in self.texts[:2]] == [True, False]


class Span(NamedTuple):
    """A merged cell, from its first row and column to its last."""

    top: int
    left: int
    bottom: int
    right: int


def merge(rows: Sequence[Row], spans: Iterable[Span]) -> None:
    """Put a cell that is merged downwards in each of its rows, as far as there is room."""
    numbers = [row.number for row in rows]
    size = sum(len(text) + 3 for row in rows for text in row.cells.values())
    room, changed = _LEAST_REPEATS + _REPEAT_SHARE * size, {}
    for top, left, bottom, right in spans:
        first, stop = bisect_left(numbers, top), bisect_left(numbers, bottom + 1)
        if first >= stop or numbers[first] != top or not (text := rows[first].cells.get(left)):
            continue
        if (cost := (len(text) + 3) * (stop - first - 1)) > room:
            stop, cost = first + 1, 0
        room -= cost
        for row in rows[first:stop]:
            if right > left:
                row.widths = row.widths or {}
                row.widths[left] = right - left + 1
            if row.number > top:
                row.cells[left], row.gap, row.carried = text, 0, row.carried or set()
                row.carried.add(left)
                changed[row.number] = row
    for row in changed.values():
        row.cells = dict(sorted(row.cells.items()))


def used_columns(rows: Iterable[Row]) -> list[int]:
    return sorted({column for row in rows for column in row.cells})


def is_figure(text: str) -> bool:
    """A number, amount, measure or date. A year is none, since years often head columns."""
    return len(text) < 40 and _FIGURE.fullmatch(text) is not None


def is_word(text: str) -> bool:
    return not (is_figure(text) or text.isdecimal() or _NO_VALUE.fullmatch(text))


def is_field(text: str) -> bool:
    """Whether it is a usual name for a column, as "Unit Price" is and "Cape Town" is not."""
    words = text[:60].partition(" (")[0].rstrip(":.").replace("_", " ").split()
    if not 0 < len(words) < 4:
        return False
    first, last = words[0].lower(), words[-1].lower()
    if words[1:2] == ["of"]:
        return first in _FIELDS
    is_known = last in _FIELDS or last.removesuffix("s") in _FIELDS
    return is_known and (len(words) == 1 or words[-1].islower() or first in _FIELDS)


def names_kinds(text: str) -> bool:
    """Whether it heads values that read like column names, as "Role" heads "Manager"."""
    last = text[-60:].lower().rpartition(" ")[2]
    return last in _KINDS or last.removesuffix("s") in _KINDS


def tops_figures(row: Row, below: Sequence[Row]) -> bool:
    """Whether it has no figure, but a name over a column of them."""
    if row.has_figure:
        return False
    for column, text in row.cells.items():
        under = [each.cells[column] for each in below[:8] if column in each.cells]
        if 2 * sum(map(is_figure, under)) > len(under) and not _NO_VALUE.fullmatch(text):
            return True
    return False


def names_columns(row: Row, below: Sequence[Row]) -> bool:
    """Whether something speaks for this row as a header. Many a header has no such sign."""
    if row.has_figure or row.has_key:
        return False
    is_named = 2 * sum(map(is_field, row.texts)) >= len(row.cells)
    return row.is_header or is_named or tops_figures(row, below)
