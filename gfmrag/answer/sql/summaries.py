"""Find the rows of a table that sum up the others, and so would be counted twice."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isclose

import regex

from gfmrag.text.values import Typed, is_blank

_SUM = r"(?:(?:grand|sub)[- ]?)?(?:total[es]?|sum|(?:gesamt|zwischen)?summe|gesamt|totaal|overall)"
_TOTAL = regex.compile(rf"(?i)\b{_SUM}\b")
_ONLY_TOTAL = regex.compile(rf"(?i)\W*{_SUM}\W*")
_SUBTOTAL = regex.compile(r"(?i)\bsub|zwischen")
_MEAN = regex.compile(r"(?i)\W*(?:average|avg|mean)\b")
_FOOTER = regex.compile(
    rf"""(?ix)\b(?:{_SUM}|average|avg|mean|median|min(?:imum)?|max(?:imum)?|count|vat|gst|mwst|tax
    |discount|shipping|delivery|postage|tip|deposit|paid|due|balance|net|gross)\b"""
)
_LABEL_CELLS = 3
_NESTED_GROUPS = 50
_ROUNDING = 0.002


@dataclass(frozen=True, slots=True)
class _Row:
    """`numbers` has its figures by column, and `labels` its first other cells that are filled."""

    labels: tuple[str, ...]
    numbers: dict[int, float]
    filled: frozenset[int]

    def says(self, words: regex.Pattern[str]) -> bool:
        return any(map(words.search, self.labels))

    @property
    def is_only_total(self) -> bool:
        return any(map(_ONLY_TOTAL.fullmatch, self.labels))

    @property
    def is_unlabelled(self) -> bool:
        return bool(self.numbers) and not self.labels and 0 not in self.filled

    @property
    def is_footer(self) -> bool:
        return len(self.labels) == 1 and self.says(_FOOTER) and not self.says(_SUBTOTAL)

    @property
    def is_mean(self) -> bool:
        return len(self.labels) == 1 and bool(_MEAN.match(self.labels[0]))


def summary_rows(
    cells: Sequence[Sequence[str]], columns: Sequence[Typed]
) -> tuple[dict[int, str], list[str]]:
    """Return the labels of the rows to leave out, by number, and of the doubtful ones that stay."""
    if not any(column.kind == "number" for column in columns):
        return {}, []
    rows = [_row(at, row, columns) for at, row in enumerate(cells)]
    found = _summaries(rows)
    doubtful = {at for at, row in enumerate(rows) if row.says(_TOTAL) or row.is_mean}
    if found and (after := max(found) + 1) < len(rows) and rows[after].is_footer:
        doubtful.add(after)
    if len(found) == 1 and not (rows[min(found)].is_only_total or len(rows) - 1 in found):
        doubtful, found = doubtful | found, set()  # amid the data, one match may well be chance
    found |= _leading_total(rows, found)
    names = {at: " ".join(rows[at].labels) for at in sorted(found | doubtful)}
    kept = [name for at, name in names.items() if at not in found and rows[at].numbers]
    return {at: name for at, name in names.items() if at in found}, kept


def _row(at: int, cells: Sequence[str], columns: Sequence[Typed]) -> _Row:
    values = (column.values[at] for column in columns)
    numbers = {n: value for n, value in enumerate(values) if isinstance(value, int | float)}
    filled = [n for n, cell in enumerate(cells) if n in numbers or not is_blank(cell)]
    labels = [cells[n] for n in filled if n not in numbers][:_LABEL_CELLS]
    return _Row(tuple(labels), numbers, frozenset(filled))


def _summaries(rows: Sequence[_Row]) -> set[int]:
    """A total may cover all the rows above it, or those since any earlier total."""
    found: set[int] = set()
    sums: dict[int, float] = {}
    counts: dict[int, int] = {}
    starts = [dict(sums)]
    data: _Row | None = None
    has_unlabelled_data = False
    always_filled = rows[0].filled
    for at, row in enumerate(rows):
        is_summary = False
        if data and (row.says(_TOTAL) or (row.is_unlabelled and not has_unlabelled_data)):
            since = [starts[0], *starts[-_NESTED_GROUPS:]]
            totals = [{n: sums[n] - start.get(n, 0) for n in sums} for start in since]
            is_of_group = any(own in label for own in data.labels for label in row.labels)
            is_summary = (at > 1 or is_of_group) and any(_states(row, t, data) for t in totals)
        is_uncomputed = row.is_only_total and len(row.filled) == 1
        if data and at > 1 and not is_summary and (is_uncomputed or row.is_mean):
            means = {n: sums[n] / counts[n] for n in sums}
            is_stated = is_uncomputed or _states(row, means, data)
            is_summary = is_stated and _ends_in_footers(rows, at, always_filled)
        if is_summary:
            if _ends_in_footers(rows, at, always_filled):
                return found.union(range(at, len(rows)))
            found.add(at)
            starts.append(dict(sums))
        elif row.numbers:
            data, has_unlabelled_data = row, has_unlabelled_data or row.is_unlabelled
            always_filled &= row.filled
            for n, value in row.numbers.items():
                sums[n], counts[n] = sums.get(n, 0) + value, counts.get(n, 0) + 1
    return found


def _states(row: _Row, figures: dict[int, float], data: _Row) -> bool:
    """Tell whether a row has these figures. The less it looks like a summary, the more it needs."""
    agreeing = [
        isclose(value, figures.get(n, 0), rel_tol=_ROUNDING)
        for n, value in row.numbers.items()
        if value
    ]
    if row.is_only_total or (row.labels and data.filled - row.filled):
        return any(agreeing)
    return 2 * sum(agreeing) > len(agreeing)


def _ends_in_footers(rows: Sequence[_Row], at: int, always_filled: frozenset[int]) -> bool:
    """A footer is named like one, or is a remark, or has gaps that only the final total has.

    A further subtotal shows that the rows before it were data.
    """
    total = rows[at]
    has_gaps = total.is_only_total and not total.says(_SUBTOTAL) and always_filled - total.filled
    return all(
        row.is_footer
        or (len(row.filled) <= 1 and not row.numbers)
        or (has_gaps and row.filled <= total.filled)
        for row in (rows[n] for n in range(at + 1, len(rows)))
    )


def _leading_total(rows: Sequence[_Row], found: set[int]) -> set[int]:
    """Tables of statistics often have their total first."""
    if len(rows) < 3 or not rows[0].is_only_total:
        return set()
    below = [row for at, row in enumerate(rows) if at and at not in found]
    sums = {n: sum(row.numbers.get(n, 0.0) for row in below) for n in rows[0].numbers}
    return {0} if _states(rows[0], sums, rows[1]) else set()
