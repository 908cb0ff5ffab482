import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader

from gfmrag.readers.formats import read_here
from gfmrag.readers.source import Source

LINE = "the harbour board met in spring and agreed to dredge the outer channel before"
PROSE = " ".join([LINE] * 3)
PIXELS = 1_400 / 800


def shown(pdf):
    """Return the image documents, the prose and the tables' rows."""
    pdf.save()
    path = Path("report.pdf").resolve()
    documents = read_here(Source(path, path.name, path.parent, path.parent))
    text = " ".join(" ".join(d.text for d in documents if d.kind == "text").split())
    rows = [row for d in documents for t in d.tables for row in (t.columns, *t.rows)]
    return [d for d in documents if d.kind == "image"], text, rows


def box(pdf, x, y, width, height, fill=None):
    pdf.setFillColor(fill or "black")
    pdf.rect(x, 800 - y - height, width, height, stroke=not fill, fill=bool(fill))
    pdf.setFillColor("black")


def bars(pdf, title="Catch by coast", slant=0):
    """It lies between 200 and 400 points from the top."""
    pdf.drawCentredString(270, 590, title)
    pdf.line(150, 430, 390, 430)
    pdf.line(150, 430, 150, 570)
    for at, (name, value) in enumerate((("North", 30), ("South", 65), ("East", 45))):
        box(pdf, 170 + 75 * at, 370 - 2 * value, 40, 2 * value, "teal")
        pdf.drawCentredString(190 + 75 * at, 434 + 2 * value, str(value))
        pdf.drawRightString(145, 427 + 60 * at, str(30 * at))
        pdf.saveState()
        pdf.translate(190 + 75 * at, 412)
        pdf.rotate(slant)
        pdf.drawCentredString(0, 0, name)
        pdf.restoreState()
    pdf.saveState()
    pdf.rotate(90)
    pdf.drawCentredString(500, -122, "Tonnes")
    pdf.restoreState()


def prose(pdf, y=100):
    pdf.lines(60, y, [LINE] * 3)


def photo(width=300, height=400):
    noise = np.random.default_rng(0).integers(0, 200, (8, 6, 3), dtype=np.uint8)
    return ImageReader(Image.fromarray(noise).resize((width, height)))


def test_a_chart_with_no_caption_has_its_labels_and_leaves_the_table_below(pdf):
    prose(pdf)
    bars(pdf)
    table = [("Site", "2023", "2024"), ("Orin", "4", "5"), ("Kell", "7", "9")]
    pdf.rows((150, 250, 350), 412, table)
    (figure,), text, rows = shown(pdf)
    assert figure.text == "Catch by coast\nTonnes; North 30; South 65; East 45; 0 30 60"
    assert (text, rows) == (PROSE, table)
    size = np.array(Image.open(figure.pictures[0]).size) / PIXELS
    assert size == pytest.approx((285, 198), abs=6)


def test_a_caption_leads_its_figure_s_labels(pdf):
    prose(pdf)
    bars(pdf)
    pdf.put(150, 415, "Figure 2: Landings")
    (figure,), text, rows = shown(pdf)
    assert figure.text.startswith("Figure 2: Landings\nCatch by coast\nTonnes; North 30")
    assert (text, rows) == (PROSE, [])


def test_slanted_labels_stay_whole(pdf):
    prose(pdf)
    bars(pdf, slant=40)
    (figure,), text, _ = shown(pdf)
    assert all(name in figure.text for name in ("North", "South", "East"))
    assert text == PROSE


def test_a_chart_alone_on_a_turned_page_is_one_picture(pdf):
    pdf.translate(700, 100)
    pdf.rotate(90)
    bars(pdf)
    (figure,), text, _ = shown(pdf)
    assert (figure.text.split("\n")[0], text) == ("Catch by coast", "")


def test_a_pie_s_values_go_with_their_names(pdf):
    prose(pdf)
    for start, extent, colour in ((-45, 90, "pink"), (45, 270, "tan")):
        pdf.setFillColor(colour)
        pdf.wedge(200, 400, 360, 560, start, extent, stroke=0, fill=1)
    pdf.setFillColor("black")
    for x, y, label in (
        (366, 322, "Rope"),
        (320, 330, "25%"),
        (175, 300, "Sail"),
        (220, 310, "75%"),
    ):
        pdf.put(x, y, label)
    assert [d.text for d in shown(pdf)[0]] == ["Sail 75%; Rope 25%"]


@pytest.mark.parametrize("is_linked", [True, False])
def test_boxes_are_a_diagram_if_lines_join_them(pdf, is_linked):
    prose(pdf)
    for at, name in enumerate(("Intake", "Filter", "Tank")):
        box(pdf, 60 + 130 * at, 300, 90, 50)
        pdf.put(85 + 130 * at, 328, name)
        if at and is_linked:
            pdf.line(20 + 130 * at, 475, 60 + 130 * at, 475)
    figures, text, _ = shown(pdf)
    assert [d.text for d in figures] == ["Intake; Filter; Tank"] * is_linked
    assert ("Filter" in text) != is_linked


def shaded_table(pdf):
    for at, (y, height) in enumerate(((300, 14), (314, 28), (342, 42), (384, 14))):
        for x, width in ((60, 150), (210, 8), (218, 60 + 20 * at), (278 + 20 * at, 9)):
            box(pdf, x, y, width, height, "lightblue")
        pdf.put(62, y + 10, "Cordage")
        pdf.put(230, y + 10, str(120 * at))


def marked_words(pdf):
    for at, words in enumerate(("Due on 12 May", "Pay 40 or 50 in all", "Room 7")):
        box(pdf, 60, 290 + 14 * at, pdf.stringWidth(words), 12, "yellow")
        pdf.put(60, 300 + 14 * at, words)


def form(pdf):
    for at, name in enumerate(("Name", "Line 1", "Line 2", "Town")):
        pdf.put(60, 315 + 35 * at, name)
        box(pdf, 150, 300 + 35 * at, 300 - 40 * at, 22)


def callout(pdf):
    pdf.setFillColor("wheat")
    pdf.roundRect(50, 400, 480, 110, 20, fill=1)
    pdf.circle(500, 500, 30, fill=1)
    pdf.setFillColor("black")
    prose(pdf, 330)


@pytest.mark.parametrize("draw", [shaded_table, marked_words, form, callout])
def test_what_is_no_figure(pdf, draw):
    prose(pdf)
    draw(pdf)
    assert shown(pdf)[0] == []


def test_an_emblem_on_every_page_is_no_figure(pdf):
    for page in range(3):
        for radius in (50, 40):
            pdf.circle(480, 500, radius)
        pdf.lines(462, 295, ["Sable", "Works"])
        pdf.put(60, 400, f"{LINE} day {7 * page}")
        pdf.showPage()
    assert shown(pdf)[0] == []


@pytest.mark.parametrize("title", ["Harbour Festival", ""])
def test_a_full_page_photo_is_one_picture_of_the_page(pdf, title):
    pdf.drawImage(photo(), 0, 0, 600, 800)
    pdf.put(60, 200, title, 40)
    (figure,) = shown(pdf)[0]
    assert (figure.text, figure.page) == (title or "report", 1)
    assert Image.open(figure.pictures[0]).size == (768, 1_024)
    assert Path(figure.pictures[0]).stat().st_size < 100_000


def test_a_poster_of_shapes_is_a_picture(pdf):
    box(pdf, 0, 0, 600, 800, "orange")
    pdf.circle(450, 200, 220, fill=1)
    pdf.put(60, 200, "Regatta", 40)
    assert [d.text for d in shown(pdf)[0]] == ["Regatta"]


@pytest.mark.parametrize("count", [1, 2])
def test_a_page_is_not_kept_beside_its_only_figure(pdf, count):
    pdf.put(60, 60, "The pier " + "and its lamps " * 8)
    for at in range(count):
        pdf.drawImage(photo(), 50, 50 + 330 * at, 500, 640 / count)
    assert len(shown(pdf)[0]) == (1, 3)[count - 1]


def test_a_page_of_cards_is_a_picture(pdf):
    pdf.put(40, 60, "Our coasts", 30)
    for at, name in enumerate(("North", "South", "East")):
        box(pdf, 40 + 180 * at, 150, 160, 500, "tan")
        pdf.lines(90 + 180 * at, 400, [name, f"{20 + at}%"])
    assert [d.text for d in shown(pdf)[0]] == ["Our coasts"]


def test_a_photo_in_strips_is_one_figure(pdf):
    prose(pdf)
    for at in range(4):
        pdf.drawImage(photo(), 100, 500 - 50 * at, 240, 50)
    (figure,) = shown(pdf)[0]
    assert Image.open(figure.pictures[0]).size == (240 * PIXELS, 200 * PIXELS)


def test_prose_over_a_background_is_no_picture(pdf):
    pdf.drawImage(photo(), 0, 0, 600, 800)
    pdf.lines(60, 100, [LINE] * 8)
    assert shown(pdf)[0] == []


@pytest.mark.parametrize(("degrees", "paper"), [(0, "white"), (1.5, "wheat"), (90, "white")])
@pytest.mark.parametrize("is_ruled", [False, True])
def test_a_scan_of_text_is_no_picture(pdf, degrees, paper, is_ruled):
    scan = Image.new("RGB", (1_200, 1_600), paper)
    pen = ImageDraw.Draw(scan)
    pen.text((100, 150), f"{LINE}\n" * 36, "black", ImageFont.load_default(26), spacing=12)
    for x in range(90, 1_200, 250) if is_ruled else ():
        pen.line((x, 140, x, 1_500), "black", 2)
    pdf.drawImage(ImageReader(scan.rotate(degrees, fillcolor=paper)), 0, 0, 600, 800)
    assert shown(pdf)[0] == []


def test_a_dense_drawing_takes_linear_time(pdf):
    for x, y, side in np.random.default_rng(0).random((20_000, 3)) * (480, 480, 25):
        pdf.line(50 + x, 100 + y, 55 + x + side, 125 + y - side / 2)
    start = time.process_time()
    assert len(shown(pdf)[0]) == 1
    assert time.process_time() - start < 10  # comparing every pair would take minutes


def test_a_picture_that_is_clipped_is_cut_out_without_the_text_around_it(pdf):
    pdf.saveState()
    (shape := pdf.beginPath()).rect(100, 450, 300, 150)
    pdf.clipPath(shape, stroke=0)
    pdf.drawImage(photo(), 100, 250, 300, 350)
    pdf.restoreState()
    pdf.put(100, 370, "Figure 1: The outer channel.")
    prose(pdf, 420)
    (figure,), text, _ = shown(pdf)
    assert (figure.text, text) == ("Figure 1: The outer channel.", PROSE)
    assert Image.open(figure.pictures[0]).height / PIXELS == pytest.approx(160, abs=8)
