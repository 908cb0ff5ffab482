"""A chart as tables of the values that were saved with it, written as it displays them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray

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
    value,
)
from gfmrag.readers.office.package import Part
from gfmrag.readers.source import cell_text, opening, tidy

UNREADABLE_CHARTS = "charts that have no saved values"
_DAYS_TO_1904 = 1_462
_MAX_LABEL, _MAX_FORMAT, _MAX_LEVELS = 100, 100, 5
_NEWER_KINDS = {
    "boxWhisker": "box",
    "clusteredColumn": "histogram",
    "paretoLine": "Pareto",
    "regionMap": "map",
}
_DRAWN = ("bar", "line", "area", "pie", "doughnut")
_MAX_SERIES, _MAX_POINTS = 20, 1_000
_SPARSE = 10
"""Series get a column each, unless the table would have so many times more places than values."""


@dataclass(frozen=True, slots=True)
class _Series:
    name: str
    labels: dict[int, str]
    values: dict[int, str]


@dataclass(frozen=True, slots=True)
class Plot:
    """The series of one kind in a chart, to draw them by.

    Attributes:
        values: (series, categories), NaN where one is missing.
        paints: the shape properties of each series, or if it `is_round`, of each slice.
    """

    kind: str
    names: list[str]
    categories: list[str]
    values: NDArray[np.float64]
    paints: list[Element]
    is_round: bool
    is_level: bool
    is_stacked: bool


def chart_blocks(part: Part) -> list[Block]:
    chart = find(part.root, "chart")
    name = chart_title(part.root)
    tables = [rows for rows in _tables(part.root) if rows[1:]]
    if not tables:
        part.archive.source.omit(UNREADABLE_CHARTS)
    axes = [_title(axis) for axis in find_all(chart, "plotArea/*") if name_of(axis).endswith("Ax")]
    if units := ", ".join(filter(None, axes)):
        name = f"{name} ({units})" if name else units
    named = with_kind(opening(name, 3 * _MAX_LABEL), part.root)
    blocks: list[Block] = []
    for header, *rows in tables:
        marked = [Cell(text, is_header=True) for text in header]
        blocks += grid_blocks([marked, *rows], named)
    notes = map(plain_text, descendants(part.related("chartUserShapes").root, "txBody"))
    return [*(blocks or [Paragraph(name)]), *map(Paragraph, notes)]


def chart_title(root: Element) -> str:
    chart = find(root, "chart")
    return _title(chart) or tidy(text_of(descendant(find(chart, "title"), "v")))


def with_kind(name: str, root: Element) -> str:
    """Write "Sales" as "Sales, pie chart", which is how a question may ask for it."""
    kinds = [_kind(plot) for plot in find_all(root, "chart/plotArea/*")]
    newer = (each.get("layoutId", "") for each in descendants(root, "series"))
    kinds += (_NEWER_KINDS.get(layout, layout[:_MAX_LABEL]) for layout in newer)
    kind = " and ".join(list(dict.fromkeys(filter(None, kinds)))[:3])
    return ", ".join(filter(None, (name, f"{kind} chart".strip())))


def first_plot(root: Element) -> Plot | None:
    """A chart may combine several, which have scales of their own."""
    plot = next((p for p in find_all(root, "chart/plotArea/*") if _kind(p) in _DRAWN), None)
    series = find_all(plot, "ser")[:_MAX_SERIES]
    values = np.full((len(series), _MAX_POINTS), np.nan)
    for row, each in zip(values, series, strict=True):
        for point in descendants(find(each, "val"), "pt"):
            with suppress(ValueError, IndexError):
                row[integer(point.get("idx", ""))] = float(text_of(point))
    if not len(known := np.flatnonzero(np.isfinite(values).any(0))):
        return None
    places, kind = range(known[-1] + 1), _kind(plot)
    labels = _labels(find(series[0], "cat"), switch(root, "date1904"))
    slices = {integer(value(p, "idx")): find(p, "spPr") for p in find_all(series[0], "dPt")}
    paints = [find(each, "spPr/ln" if kind == "line" else "spPr") for each in series]
    is_round, grouping = kind in ("pie", "doughnut"), value(plot, "grouping").lower()
    if "percent" in grouping:
        values *= 100 / np.nansum(np.abs(values), 0).clip(1e-12)
    return Plot(
        kind,
        [_name(each, number) for number, each in enumerate(series, 1)],
        [labels.get(at, "") for at in places],
        values[:, places],
        [*map(slices.get, places)] if is_round else paints,
        is_round,
        is_level=value(plot, "barDir") == "bar",
        is_stacked="stacked" in grouping,
    )


def _kind(plot: Element) -> str:
    found = regex.fullmatch(r"(?:of)?(\w{1,20}?)(?:3D)?Chart", name_of(plot))
    return found[1].lower() if found else ""


def _name(series: Element, number: int) -> str:
    name = tidy(" ".join(map(text_of, descendants(find(series, "tx"), "v"))))
    return name or f"Series {number}"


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
    xs, ys = ("cat", "val") if find(element, "yVal") is None else ("xVal", "yVal")
    values = _points(find(element, ys), _format(find(element, "dLbls")) or labels, axis)
    return _Series(_name(element, number), _labels(find(element, xs), is_1904), values)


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
