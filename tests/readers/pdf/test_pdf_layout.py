import pytest
from reportlab.platypus import Table

LEFT = [
    "The harbour board met in March to decide",
    "how the old breakwater should be mended.",
    "Its engineer said that the cheapest stone",
    "would come from the quarry at Tolvern, and",
]
RIGHT = [
    "that barges could bring it within a week of",
    "the order. The board agreed, and set aside",
    "four thousand pounds for the purpose. Work",
    "began in May under a foreman from Orin.",
]
PROSE = " ".join(LEFT + RIGHT)
PORTS = (("Port", "Depth"), ("Orin", "12"), ("Tolvern", "9"))
BOATS = (("Boat", "Crew"), ("Petrel", "4"), ("Skua", "6"))


@pytest.mark.parametrize("width", [600, 1200])
def test_short_columns_and_spreads_under_a_table(pdf, width):
    pdf.setPageSize((width, 800))
    pdf.rows((50, width / 2 + 30), 100, PORTS)
    pdf.rows((50, width / 2 + 30), 160, zip(LEFT, RIGHT, strict=True))
    found = pdf.read()
    assert PROSE in found.text
    assert found.tables == [PORTS] or width > 600


def test_a_sentence_runs_over_a_footnote_and_a_page(pdf):
    pdf.lines(50, 640, [*LEFT[:2], "After a debate, the contract was awarded to"])
    pdf.put(50, 720, "1 See the minutes of that meeting.", 8)
    pdf.showPage()
    pdf.rows((50, 200), 100, PORTS)
    pdf.lines(50, 200, ["Marlow Masonry, of Orin. The work took five", "months in all."])
    first, *_, last = pdf.read().documents
    assert "was awarded to Marlow Masonry, of Orin." in first.text
    assert (first.page, first.place) == (1, "pages 1-2")
    assert (last.page, last.text) == (2, "The work took five months in all.")


def test_a_header_is_kept_once_and_a_repeated_body_line_each_time(pdf):
    for number, rule in enumerate(["Wear a helmet.", "Stop in a gale.", "Sign the book."], 1):
        pdf.put(50, 32, "Quay Works Handbook", 9)
        pdf.lines(50, 92, [rule, "This applies every day."])
        pdf.put(280, 770, f"Page {number} of 3", 9)
        pdf.showPage()
    text = pdf.read().text
    assert [text.count(part) for part in ("Handbook", "every day", "Page")] == [1, 3, 0]


@pytest.mark.parametrize("is_ruled", [False, True])
@pytest.mark.parametrize("align", ["LEFT", "CENTER"])
def test_a_merged_header_is_over_each_of_its_columns(pdf, is_ruled, align):
    rows = [("Orin", "1", "2", "3", "4"), ("Tolvern", "5", "6", "7", "8")]
    header = [("Port", "2022", "", "2023", ""), ("", "In", "Out", "In", "Out")]
    style = [("SPAN", (1, 0), (2, 0)), ("SPAN", (3, 0), (4, 0)), ("SPAN", (0, 0), (0, 1))]
    style += [
        ("ALIGN", (1, 0), (-1, -1), align),
        *[("GRID", (0, 0), (-1, -1), 0.5, "black")] * is_ruled,
    ]
    table = Table([*map(list, header + rows)], 70, style=style)
    table.wrapOn(pdf, 600, 800), table.drawOn(pdf, 50, 500)
    assert pdf.read().tables == [(("Port", "2022 In", "2022 Out", "2023 In", "2023 Out"), *rows)]


def test_a_cell_merged_downwards_is_in_each_row(pdf):
    rows = [
        ("Coast", "Port", "Depth"),
        ("North", "Orin", "12"),
        ("", "Skerrow", "7"),
        ("South", "Tolvern", "9"),
    ]
    style = [
        ("SPAN", (0, 1), (0, 2)),
        ("VALIGN", (0, 0), (-1, -1), "MIDDLE"),
        ("GRID", (0, 0), (-1, -1), 0.5, "black"),
    ]
    table = Table([*map(list, rows)], 70, style=style)
    table.wrapOn(pdf, 600, 800), table.drawOn(pdf, 50, 500)
    assert pdf.read().tables == [(*rows[:2], ("North", "Skerrow", "7"), rows[3])]


def test_a_header_of_figures_under_labelled_values(pdf):
    rows = (("Rope", "10", "20"), ("Hemp", "4.5", "8"), ("Wire", "9", "17"))
    pdf.rows((50, 150), 100, [("Supplier:", "Sable Works"), ("Checked by:", "Ilse Varn")])
    pdf.rows((50, 150, 250), 130, rows, bold=1)
    found = pdf.read()
    assert (found.tables, found.text) == ([rows], "Supplier: Sable Works Checked by: Ilse Varn")


@pytest.mark.parametrize("where", ["beside", "beside, by rows", "below"])
def test_neighbouring_tables_are_apart(pdf, where):
    if where == "beside, by rows":
        pdf.rows((50, 120, 330, 400), 100, [a + b for a, b in zip(PORTS, BOATS, strict=True)])
    else:
        pdf.rows((50, 120), 100, PORTS)
        pdf.rows(*(((190, 260), 100) if where == "beside" else ((50, 120), 156)), BOATS)
    assert pdf.read().tables == [PORTS, BOATS]


def test_a_turned_table_on_an_upright_page(pdf):
    pdf.lines(50, 100, LEFT + RIGHT)
    pdf.translate(900, 0), pdf.rotate(90)
    pdf.rows((50, 120), 156, BOATS)
    assert pdf.read().tables == [BOATS]


def test_column_names_that_stand_on_end(pdf):
    rows = (("Orin", "12", "40"), ("Tolvern", "9", "35"))
    pdf.rows((50, 150, 200), 200, rows)
    pdf.rotate(90)
    pdf.put(615, 800 + 158, "Depth"), pdf.put(615, 800 + 208, "Berths")
    assert pdf.read().tables == [(("", "Depth", "Berths"), *rows)]


def test_bookmarks_head_what_follows_them_whatever_its_type(pdf):
    pdf.put(50, 60, "Contents", 20, "Helvetica-Bold")
    for n, (title, level) in enumerate([("Harbour", 0), ("Dredging", 1), ("Fleet", 0)]):
        top = 100 + 200 * n
        pdf.bookmarkHorizontalAbsolute(title, 812 - top)
        pdf.addOutlineEntry(title, title, level)
        pdf.lines(50, top, [title] * (n != 1) + LEFT + RIGHT)
    trails = [d.headings for d in pdf.read().documents if "harbour board" in d.text]
    assert trails == [("Harbour",), ("Harbour", "Dredging"), ("Fleet",)]


@pytest.mark.parametrize(
    ("stated", "title"),
    [
        ("Harbour works of 1931", "Harbour works of 1931"),
        ("Harbour works NewTemplate_INS1-972072899", "report"),
        ("Harbour works\nLayout 1\nProof 2", "report"),
        ("Free datasheet search engine", "report"),
    ],
)
def test_junk_metadata_is_no_title(pdf, stated, title):
    pdf.setTitle(stated)
    pdf.put(50, 60, "The works", 20)
    pdf.lines(50, 100, LEFT)
    assert pdf.read().documents[0].title == f"{title} (The works)"
