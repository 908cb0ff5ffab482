"""Each PDF has the words that must be marked in colour, so the drawn page says where they are."""

import io
from contextlib import closing
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from gfmrag.browse.pages import draw_page, find_marks
from gfmrag.readers.pdf.marks import mark
from gfmrag.readers.pdf.tiling import tile
from gfmrag.records import Document, Table

PATH = Path("report.pdf")
OTHER, QUOTED, ANSWER = (0, 0, 0), (0, 0, 1), (1, 0, 0)
AUDITED = "These figures have not been audited."


def write_pdf(*pages, turn=0):
    """A page is a list of (x, y from the top, then texts, each of which may follow a colour)."""
    canvas = Canvas(str(PATH), (600, 800))
    for lines in pages:
        canvas.translate(300, 400)
        canvas.rotate(turn)
        canvas.translate(-300, -400)
        for x, y, *parts in lines:
            text = canvas.beginText(x, 800 - y)
            text.setFillColorRGB(*OTHER)
            for part in parts:
                text.textOut(part) if isinstance(part, str) else text.setFillColorRGB(*part)
            canvas.drawText(text)
        canvas.showPage()
    canvas.save()


def passage(text, **more):
    return Document("report.pdf#1", "text", "Report", text, "report.pdf", page=1, **more)


def tabled(columns, *rows):
    table = Table("", columns, rows)
    return replace(passage(table.text), kind="table", tables=(table,))


def marks_of(document, quote, words="", context=""):
    with closing(pypdfium2.PdfDocument(PATH)) as pdf:
        marks = mark(pdf, document, quote, words, context)
    return [(page, *box, is_strong) for page, box, is_strong in marks]


def assert_on_the_colours(marks, page=1, picture=None):
    with closing(pypdfium2.PdfDocument(PATH)) as pdf:
        pixels = np.array((picture or pdf[page - 1].render(2).to_pil()).convert("RGB"), int)
    red, green, blue = pixels.transpose(2, 0, 1)
    is_answer, is_quoted, is_other = red - green > 150, blue - green > 150, pixels.max(2) < 100
    covered = np.zeros((2, *red.shape), bool)
    for _, *box, is_strong in (each for each in marks if each[0] == page):
        left, top, right, bottom = np.rint(np.multiply(box, red.shape[::-1] * 2)).astype(int)
        covered[int(is_strong), top : bottom + 1, left : right + 1] = True
    assert (is_quoted | is_answer).any()
    assert covered[0][is_quoted | is_answer].all()
    assert covered[1][is_answer].all()
    assert not covered[0][is_other].any()
    assert not covered[1][is_quoted].any()


@pytest.mark.parametrize(("rotation", "turn"), [(90, 0), (180, 180), (270, 270), (0, 90)])
def test_marks_lie_on_the_page_as_it_is_drawn(rotation, turn):
    line = (150, 300, "It is old. ", QUOTED, "The pier is ", ANSWER, "412", QUOTED, " metres long.")
    write_pdf([line], [], turn=turn)
    with closing(pypdfium2.PdfDocument(PATH.read_bytes())) as pdf:
        pdf[0].set_rotation(rotation)
        pdf[0].set_cropbox(50, 130, 500, 720)
        pdf.save(PATH)
    quote = "The pier is 412 metres long."
    found = find_marks(PATH, passage(f"It is old. {quote}"), quote, "412")
    assert (found.pages, found.page, [each.strong for each in found.marks]) == (2, 1, [False, True])
    picture = Image.open(io.BytesIO(draw_page(PATH, 1, 900)))
    assert_on_the_colours([*map(astuple, found.marks)], picture=picture)


def test_a_sentence_is_followed_over_a_hyphen_and_onto_the_page_of_its_answer():
    write_pdf(
        [(50, 700, QUOTED, "The office was re-"), (50, 716, QUOTED, "built"), (50, 770, "Page 1")],
        [(50, 30, "Annual report"), (50, 80, QUOTED, "in ", ANSWER, "1987", OTHER, " It stands.")],
    )
    quote = "The o\ufb03ce was rebuilt in 1987"
    found = find_marks(PATH, passage(f"{quote} It stands.", place="pages 1-2"), quote, "1987")
    assert found.page == 2
    for page in 1, 2:
        assert_on_the_colours([*map(astuple, found.marks)], page)


@pytest.mark.parametrize("own", range(3))
def test_a_repeated_sentence_is_marked_where_its_document_has_it(own):
    leads = ["Sales rose in the north.", "Costs fell in the south.", "Staff left the west."]
    colours = [QUOTED if n == own else OTHER for n in range(3)]
    write_pdf([(50, 100 + 50 * n, f"{leads[n]} ", colours[n], AUDITED) for n in range(3)])
    assert_on_the_colours(marks_of(passage(f"{leads[own]} {AUDITED}"), AUDITED))


def test_a_heading_tells_two_passages_apart():
    write_pdf(
        [(50, 80, "Risks"), (50, 99, "None."), (50, 180, "Suits"), (50, 199, QUOTED, "None.")]
    )
    assert_on_the_colours(marks_of(passage("None.", headings=("Suits",)), "None."))


def test_what_is_in_doubt_or_absent_gets_no_mark():
    write_pdf([(50, 100, AUDITED), (50, 200, AUDITED), (50, 300, "The pier is long.")], [])
    pier, absent = passage("The pier is long."), "The pier is closed to all traffic."
    assert marks_of(pier, pier.text)
    assert not marks_of(passage(AUDITED), AUDITED)
    assert not marks_of(passage(absent), absent)
    assert not marks_of(passage(AUDITED), pier.text)
    assert not marks_of(pier, "")
    assert not marks_of(replace(pier, page=2), pier.text)


def test_an_answer_is_not_marked_inside_a_longer_number():
    write_pdf([(50, 100, QUOTED, "Of 1,250 boats, ", ANSWER, "250", QUOTED, " sank.")])
    text = "Of 1,250 boats, 250 sank."
    assert_on_the_colours(marks_of(passage(text), text, "250"))


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize("column", [1, 2])
def test_a_value_that_a_row_has_twice_is_told_by_its_column(column, by_column):
    columns, colours = ("", "2021", "Restated 2021"), {column: ANSWER, 3 - column: QUOTED}
    cells = [(200, 100, columns[1]), (300, 100, columns[2])]
    cells += [(50, 120, "Net loss"), (200, 120, "57"), (300, 120, "57")]
    cells += [(50, 140, QUOTED, "Net sales of"), (50, 156, QUOTED, "pumps")]
    for at, x in (1, 200), (2, 300):
        cells += [(x - 25, 148, "$"), (x, 148, colours[at], "57")]
    write_pdf(sorted(cells, key=lambda cell: cell[0] if by_column else cell[1]))
    document = tabled(columns, ("Net loss", "57", "57"), ("Net sales of pumps", "$ 57", "$ 57"))
    quote = document.text.split("\n")[-1]
    assert_on_the_colours(marks_of(document, quote, "$ 57", f"Report — Net; {columns[column]}"))
    assert {each[-1] for each in marks_of(document, quote, "$ 57")} == {False}


@pytest.mark.parametrize("own", range(2))
def test_a_row_that_two_tables_have_is_marked_in_its_own(own):
    tables = [[("Pump", "Flow"), (name, "12"), ("Total", "12")] for name in ("Kelom", "Varn")]
    write_pdf(
        [
            (50 + 100 * at, 100 + 70 * n + 18 * r, QUOTED if (n, r) == (own, 2) else OTHER, cell)
            for n, table in enumerate(tables)
            for r, row in enumerate(table)
            for at, cell in enumerate(row)
        ]
    )
    assert_on_the_colours(marks_of(tabled(*tables[own]), "Row: Total | 12"))


def test_a_header_far_above_does_not_choose_between_two_rows():
    totals = [(x, y, text) for y in (200, 600) for x, text in ((50, "Total"), (200, "12"))]
    write_pdf([(50, 100, "Pump"), (200, 100, "Flow"), *totals])
    assert not marks_of(tabled(("Pump", "Flow"), ("Total", "12")), "Row: Total | 12")


def test_a_cell_does_not_start_in_the_row_above_and_a_header_is_found():
    rows = [("Item", "Sum"), ("Accrued pay", "8"), ("Accrued tax", "9")]
    document = tabled(*rows)
    for own, quote in (2, "Row: Accrued tax | 9"), (0, "Table: \nColumns: Item | Sum"):
        write_pdf(
            [
                (50 + 150 * at, 100 + 16 * r, QUOTED if r == own else OTHER, cell)
                for r, row in enumerate(rows)
                for at, cell in enumerate(row)
            ]
        )
        assert_on_the_colours(marks_of(document, quote))


@pytest.mark.parametrize("seed", range(5))
def test_tiling_undoes_a_shuffle_of_lines(seed):
    rng = np.random.default_rng(seed)
    passage = "".join(rng.choice([*"abcdefghijklmnopqrstuvwxyz"], 240))
    order = rng.permutation(np.arange(240).reshape(8, 30)).ravel()
    page = "".join(passage[at] for at in order)
    places = tile(passage, page)
    assert "".join(page[at] for at in places) == passage
    assert (np.array(places) == order.argsort()).mean() > 0.98  # a line's end may fit twice
