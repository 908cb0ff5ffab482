import io
from pathlib import Path

import numpy as np
import pptx
import pytest
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import XL_CHART_TYPE
from pptx.enum.shapes import MSO_SHAPE
from pptx.util import Inches

from gfmrag.readers.formats import read_here
from gfmrag.readers.office.slides.sketch.canvas import Canvas
from gfmrag.readers.source import Source

FIRST, SECOND = (79, 129, 189), (192, 80, 77)  # the default theme's accents


@pytest.fixture
def deck():
    return pptx.Presentation()


@pytest.fixture
def shapes(deck):
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Harbour"
    return slide.shapes


def shown(deck):
    deck.save(path := Path("a.pptx").resolve())
    documents = read_here(source := Source(path, path.name, path.parent, path.parent))
    return documents, [d for d in documents if d.kind == "image"], source.warnings


def inches(*sides):
    return map(Inches, sides)


def add_chart(shapes, kind, width=8):
    data = CategoryChartData()
    data.categories = ["Orin", "Kell"]
    data.add_series("Rope", (3, 1))
    data.add_series("Sail", (1, 1))
    shapes.add_chart(kind, *inches(1, 1.5, width, width * 0.6), data)


def add_photo(shapes, colour, *place):
    Image.new("RGB", (90, 60), colour).save(buffer := io.BytesIO(), "PNG")
    shapes.add_picture(buffer, *inches(*place))


def pixels_of(document, colour):
    """Return the places of a colour in inches, as rows of (y, x)."""
    pixels = np.asarray(Image.open(document.pictures[0]), int)
    return np.argwhere(np.abs(pixels - colour).max(2) < 20) / 96


@pytest.mark.parametrize(
    ("kind", "words", "ratio"),
    [
        (XL_CHART_TYPE.PIE, "pie chart", 3),
        (XL_CHART_TYPE.COLUMN_CLUSTERED, "bar chart", 2),
        (XL_CHART_TYPE.BAR_STACKED, "bar chart", 2),
    ],
)
def test_a_chart_is_drawn_to_scale_and_named_by_its_kind(deck, shapes, kind, words, ratio):
    add_chart(shapes, kind)
    documents, (sketch,), warnings = shown(deck)
    assert (sketch.text, sketch.place, sketch.page) == (f"Harbour; {words}", "slide 1", 1)
    assert (documents[0].tables[0].name, warnings) == (words, [])
    found = len(pixels_of(sketch, FIRST)) / len(pixels_of(sketch, SECOND))
    assert found == pytest.approx(ratio, rel=0.05)


def test_a_small_chart_is_named_but_not_drawn(deck, shapes):
    add_chart(shapes, XL_CHART_TYPE.LINE, width=2)
    assert [d.tables[0].name for d in shown(deck)[0]] == ["line chart"]


def test_a_diagram_in_a_moved_group_without_its_hidden_shape(deck, shapes):
    group = shapes.add_group_shape()
    for at, name in enumerate(("Intake", "Filter", "Tank", "Secret")):
        node = group.shapes.add_shape(MSO_SHAPE.OVAL, *inches(2 * at, 0, 1.5, 1))
        node.text = name
        node.fill.solid()
        node.fill.fore_color.rgb = RGBColor(0, 160, 0)
    node._element.nvSpPr.cNvPr.set("hidden", "1")
    group.shapes.add_connector(1, *inches(1.5, 0.5, 2, 0.5))
    group.left, group.top = inches(1, 4)
    (sketch,) = shown(deck)[1]
    green = pixels_of(sketch, (0, 160, 0))
    assert sketch.text == "Harbour; Intake; Filter; Tank"
    assert [*green.min(0), *green.max(0)] == pytest.approx([4, 1, 5, 6.5], abs=0.1)


def test_one_photo_needs_no_sketch_and_a_collage_has_one(deck, shapes):
    add_photo(shapes, "red", 0.5, 2, 4.2)
    assert len(shown(deck)[1]) == 1
    add_photo(shapes, "blue", 5, 3, 4.2)
    *photos, sketch = shown(deck)[1]
    assert len(photos) == 2
    assert pixels_of(sketch, (0, 0, 255)).min(0) == pytest.approx([3, 5], abs=0.1)


def test_boxes_of_prose_are_no_diagram(deck, shapes):
    for at in range(3):
        box = shapes.add_shape(MSO_SHAPE.RECTANGLE, *inches(3 * at, 2, 2.8, 4))
        box.text = "The board agreed to dredge the channel before the herring came. " * 3
    assert shown(deck)[1] == []


def test_a_failure_to_draw_costs_only_the_picture(deck, shapes, monkeypatch):
    add_chart(shapes, XL_CHART_TYPE.PIE)
    monkeypatch.setattr(Canvas, "jpeg", lambda *_: 1 / 0)
    documents, _, warnings = shown(deck)
    assert [d.kind for d in documents] == ["table"]
    assert warnings == ["Left out: pictures of slides that could not be drawn."]
