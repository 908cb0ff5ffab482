"""PowerPoint presentations. A slide's number is its page."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape
from pptx.shapes.picture import Picture

from gfmrag.readers.blocks import Block, Figure, Heading, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.grids import grid_blocks
from gfmrag.readers.source import Source, cell_text, check_pages, tidy
from gfmrag.records import Document

_DAY_ZERO = datetime(1899, 12, 30)
_RUNNING = (PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.DATE)


def read_slides(source: Source) -> list[Document]:
    with source.path.open("rb") as file:
        deck = Presentation(file)
    check_pages(source, len(deck.slides))
    source.describe(author=deck.core_properties.author, subject=deck.core_properties.subject)
    blocks: list[Block] = []
    for number, slide in enumerate(deck.slides, 1):
        source.tick(number, len(deck.slides))
        title, place = slide.shapes.title, f"slide {number}"
        heading = tidy(title.text) if title is not None else ""
        # A slide with no title must still end the section of the one before.
        blocks.append(Heading(heading, 1, page=number, place=place))
        for shape in _in_order(slide.shapes):
            if shape != title:
                blocks += _blocks(source, shape, number, place)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
            blocks.append(Paragraph(notes.text.strip(), page=number, place=f"{place}, notes"))
    return compose(source, source.best_title(deck.core_properties.title), blocks)


def _in_order(shapes: Any) -> Iterator[Any]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if isinstance(shape, GroupShape):
            yield from _in_order(shape.shapes)
        elif not (shape.is_placeholder and shape.placeholder_format.type in _RUNNING):
            yield shape


def _blocks(source: Source, shape: Any, page: int, place: str) -> Iterator[Block]:
    if shape.has_text_frame:
        yield Paragraph(shape.text_frame.text.replace("\v", "\n").strip(), page=page, place=place)
    elif getattr(shape, "has_table", False):
        rows: list[list[str]] = []
        for row in shape.table.rows:
            cells = enumerate(row.cells)
            rows.append([rows[-1][n] if rows and c._tc.vMerge else tidy(c.text) for n, c in cells])
        yield from grid_blocks(rows, page=page, place=place)
    elif getattr(shape, "has_chart", False):
        chart = shape.chart
        name = tidy(chart.chart_title.text_frame.text) if chart.has_title else ""
        try:
            tables = [_chart_rows(plot) for plot in chart.plots]
        except (ValueError, NotImplementedError, OverflowError):
            tables = []
            source.warnings.append(f"A chart on {place} is of a kind that cannot be read.")
        yield from (b for rows in tables for b in grid_blocks(rows, name, page=page, place=place))
    elif isinstance(shape, Picture) and (embedded := shape._element.blip_rId):
        described = tidy("".join(shape._element.xpath("./p:nvPicPr/p:cNvPr/@descr")))
        kept = source.keep_picture(shape.part.related_part(embedded).blob)
        if kept or described:
            yield Figure(kept, described, page=page, place=place)


def _chart_rows(plot: Any) -> list[list[str]]:
    """Return a row for each category, or for each point of a scatter chart."""
    if not (categories := list(plot.categories)):
        xs = (series._element.xpath("./c:xVal//c:v/text()") for series in plot.series)
        points = zip(plot.series, xs, strict=True)
        rows = [[s.name, x, y] for s, own in points for x, y in zip(own, s.values, strict=False)]
        return [[*map(cell_text, row)] for row in [["Series", "x", "y"], *rows]]
    if "yy" in "".join(plot._element.xpath(".//c:cat//c:formatCode/text()")):
        categories = [_DAY_ZERO + timedelta(float(day)) for day in categories]
    columns = [["", *categories], *([each.name, *each.values] for each in plot.series)]
    return [[*map(cell_text, row)] for row in zip(*columns, strict=False)]
