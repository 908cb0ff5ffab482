"""A chart as tables of the values that were saved with it, written as it displays them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import regex

from gfmrag.readers.blocks import Block, Paragraph
from gfmrag.readers.grids import Cell, grid_blocks
from gfmrag.readers.number_formats import displayed
from gfmrag.readers.office.drawing.text import plain_text
from gfmrag.readers.office.elements import (
    Element,
    attribute,
    descendant,
    descendants,
    find,
    find_all,
    integer,
    name_of,
    switch,
    text_of,
)
from gfmrag.readers.office.package import Part
from gfmrag.readers.source import cell_text, opening, tidy

UNREADABLE_CHARTS = "charts that have no saved values"
_DAYS_TO_1904 = 1_462
_MAX_LABEL, _MAX_FORMAT, _MAX_LEVELS = 100, 100, 5
_SPARSE = 10
"""Series get a column each, unless the table would have so many times more places than values."""


@dataclass(frozen=True, slots=True)
class _Series:
    name: str
    labels: dict[int, str]
    values: dict[int, str]


def chart_blocks(part: Part) -> list[Block]:
    chart = find(part.root, "chart")
    name = _title(chart) or tidy(text_of(descendant(find(chart, "title"), "v")))
    tables = [rows for rows in _tables(part.root) if rows[1:]]
    if not tables:
        part.archive.source.omit(UNREADABLE_CHARTS)
    axes = [_title(axis) for axis in find_all(chart, "plotArea/*") if name_of(axis).endswith("Ax")]
    if units := ", ".join(filter(None, axes)):
        name = f"{name} ({units})" if name else units
    blocks: list[Block] = []
    for header, *rows in tables:
        marked = [Cell(text, is_header=True) for text in header]
        blocks += grid_blocks([marked, *rows], opening(name, 3 * _MAX_LABEL))
    notes = map(plain_text, descendants(part.related("chartUserShapes").root, "txBody"))
    return [*(blocks or [Paragraph(name)]), *map(Paragraph, notes)]


def _title(element: Element) -> str:
    text = find(element, "title/tx")
    return tidy(plain_text(find(text, "rich")) or text_of(descendant(text, "v")))


def _tables(root: Element) -> Iterator[list[list[str]]]:
    area, is_1904 = find(root, "chart/plotArea"), switch(root, "date1904")
    axes = {attribute(find(a, "axId"), "val"): _format(a) for a in find_all(area, "valAx")}
    for plot in find_all(area, "*"):
        if not (members := find_all(plot, "ser")):
            continue
        own = (axes.get(attribute(each, "val"), "") for each in find_all(plot, "axId")[1:])
        axis, labels = next(own, ""), _format(find(plot, "dLbls"))
        series = [_series(each, n, labels, axis, is_1904) for n, each in enumerate(members, 1)]
        if find(members[0], "yVal") is None:
            yield _by_category(series)
        else:
            yield _by_point(series, [_points(find(each, "bubbleSize")) for each in members])
    yield from _newer_tables(root)


def _series(element: Element, number: int, labels: str, axis: str, is_1904: bool) -> _Series:
    name = tidy(" ".join(map(text_of, descendants(find(element, "tx"), "v"))))
    xs, ys = ("cat", "val") if find(element, "yVal") is None else ("xVal", "yVal")
    values = _points(find(element, ys), _format(find(element, "dLbls")) or labels, axis)
    return _Series(name or f"Series {number}", _labels(find(element, xs), is_1904), values)


def _format(element: Element) -> str:
    """Return the format that labels or an axis have of their own."""
    own = find(element, "numFmt")
    code = attribute(own, "formatCode") * (attribute(own, "sourceLinked") not in ("1", "true"))
    return "" if code == "General" else code


def _points(data: Element, own: str = "", axis: str = "", days: int = 0) -> dict[int, str]:
    saved = text_of(descendant(data, "formatCode")) or attribute(data, "formatCode")
    is_text = descendant(data, "numCache", "numLit") is None and not saved
    points = {}
    for point in descendants(data, "pt"):
        text, code = tidy(text_of(point)), own or point.get("formatCode") or saved
        shift = days * bool(regex.search("(?i)yy|dd|mmm", code[:_MAX_FORMAT]))
        points[integer(point.get("idx", ""))] = text if is_text else _shown(text, code, axis, shift)
    return points


def _shown(text: str, code: str, axis: str, shift: int) -> str:
    with suppress(ValueError, OverflowError):
        number = float(text) + shift
        if code not in ("", "General") and len(code) <= _MAX_FORMAT:
            return displayed(number, code)
        text = cell_text(number)
        # An axis gives the unit, but its ticks are rounder than the values.
        if axis and len(axis) <= _MAX_FORMAT:
            for finer in (axis, *(regex.sub(r"0%", f"0.{'0' * n}%", axis) for n in (1, 2, 3))):
                if _digits(shown := displayed(number, finer)) == _digits(text):
                    return shown
    return text


def _digits(text: str) -> str:
    return regex.sub(r"\D", "", text).strip("0")


def _labels(data: Element, is_1904: bool) -> dict[int, str]:
    """A label of an outer level holds until the next one."""
    inner, *outer = [_points(each) for each in descendants(data, "lvl")] or [
        _points(data, days=_DAYS_TO_1904 * is_1904)
    ]
    for level in outer[:_MAX_LEVELS]:
        held = ""
        for at in sorted(inner.keys() | level.keys()):
            held = opening(level.get(at, held), _MAX_LABEL)
            inner[at] = f"{held} {inner.get(at, '')}".strip()
    return inner


def _by_category(series: Sequence[_Series]) -> list[list[str]]:
    labels = {at: label for each in reversed(series) for at, label in each.labels.items()}
    places = sorted({at for each in series for at in each.values})
    if len(places) * len(series) > _SPARSE * sum(len(each.values) + 10 for each in series):
        return _by_point(series, [{}] * len(series))
    rows = [[labels.get(at, str(at + 1)), *(s.values.get(at, "") for s in series)] for at in places]
    return [["", *(each.name for each in series)], *rows]


def _by_point(series: Sequence[_Series], sizes: Sequence[dict[int, str]]) -> list[list[str]]:
    rows = [
        [opening(each.name, _MAX_LABEL), each.labels.get(at, str(at + 1)), y, size.get(at, "")]
        for each, size in zip(series, sizes, strict=True)
        for at, y in each.values.items()
    ]
    return [["Series", "x", "y", "Size" * any(sizes)], *rows]


def _newer_tables(root: Element) -> Iterator[list[list[str]]]:
    """Waterfalls, funnels, treemaps and the like keep their data apart from their series."""
    names = {
        attribute(find(each, "dataId"), "val"): tidy(text_of(descendant(find(each, "tx"), "v")))
        for each in descendants(root, "series")
    }
    for data in find_all(root, "chartData/data"):
        labels, values = _labels(find(data, "strDim"), False), _points(find(data, "numDim/lvl"))
        yield _by_category([_Series(names.get(data.get("id")) or "Value", labels, values)])
