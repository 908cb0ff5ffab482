import io
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from gfmrag import InputError
from gfmrag.records import Table

SENTENCES = [f"Sentence {n} of this column runs on and" for n in range(24)]
FIGURES = [("Rope", "$", "1,200", "(35)"), ("Twine and other cordage", "", "87", "90")]


def make_pdf(name, *pages, **options):
    """Each page is a function of a `put` that writes text, measuring from the top."""
    canvas = Canvas(name, (600, 800), **options)

    def put(x, y, text, size=10, font="Helvetica", right=False):
        canvas.setFont(font, size)
        (canvas.drawRightString if right else canvas.drawString)(x, 800 - y, text)

    for page in pages:
        page(put, canvas)
        canvas.showPage()
    canvas.save()
    return Path(name)


def framed(body, number):
    def page(put, canvas):
        put(50, 30, "Sable Works annual report")
        body(put, canvas)
        put(290, 780, f"Page {number} of 3")

    return page


def columns(put, canvas):
    put(50, 90, "Our year", 16, "Helvetica-Bold")
    for n in (n for pair in zip(range(12), range(12, 24), strict=True) for n in pair):
        put(50 + 260 * (n // 12), 120 + 12 * (n % 12), SENTENCES[n])  # written across the columns
    put(
        50,
        300,
        "Sales are in Table 1, and the mill is in Figure 1, for all who may care to look at them.",
    )


def figures(put, top, rows):
    for n, (label, sign, *values) in enumerate(rows):
        put(50, top + 14 * n, label)
        put(300, top + 14 * n, sign)
        for x, value in zip((380, 480), values, strict=True):
            put(x, top + 14 * n, value, right=True)


def table(put, canvas):
    put(50, 90, "Accounts", 16, "Helvetica-Bold")
    put(50, 120, "Table 1: Sales by product")
    put(355, 140, "Year ended 31 December")
    figures(put, 154, [("", "", "2023", "2022"), *FIGURES])


def continued(put, canvas):
    figures(put, 90, [("Nets", "", "5", "6"), ("Hawsers", "", "7", "8")])
    canvas.drawImage(ImageReader(Image.new("RGB", (60, 60), "green")), 50, 400, 200, 150)
    put(50, 420, "Figure 1: The mill at dusk")


@pytest.fixture
def report():
    return make_pdf("sable_report.PDF", *map(framed, (columns, table, continued), (1, 2, 3)))


def test_columns_tables_and_figures_with_running_lines_once(report, read):
    documents, warnings = read(report)
    prose = [d for d in documents if d.kind == "text"]
    assert " ".join(" ".join(d.text for d in prose).split()).startswith(" ".join(SENTENCES))
    assert {(d.title, d.page) for d in prose} == {("sable report (Our year)", 1)}
    header = ("", "Year ended 31 December 2023", "Year ended 31 December 2022")
    rows = (("Rope", "$ 1,200", "(35)"), ("Twine and other cordage", "87", "90"))
    assert [(d.page, *d.tables) for d in documents if d.tables] == [
        (2, Table("Table 1: Sales by product", header, rows)),
        (
            3,
            Table("Table 1: Sales by product", header, (("Nets", "5", "6"), ("Hawsers", "7", "8"))),
        ),
    ]
    figure = documents[-1]
    assert (figure.kind, figure.text, figure.page) == ("image", "Figure 1: The mill at dusk", 3)
    red, green, _ = Image.open(figure.pictures[0]).resize((1, 1)).getpixel((0, 0))
    assert (red < 20 < green, warnings) == (True, [])
    assert [d.page for d in documents if "Sable Works annual report" in d.text] == [1]
    assert not any("of 3" in d.text for d in documents)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_page_reads_like_an_upright_one(read, degrees):
    def turned(put, canvas):
        (
            canvas.translate(300, 400),
            canvas.rotate(degrees),
            canvas.scale(0.7, 0.7),
            canvas.translate(-300, -400),
        )
        table(put, canvas)

    found, expected = (read(make_pdf("a.pdf", page))[0] for page in (turned, table))
    assert found == expected


def test_a_passage_leads_to_the_table_and_the_figure_of_its_own_file(report, index, write):
    index.add(
        report, write("other.md", "Table 1: Rainfall\n\n| Month | Rain |\n|-|-|\n| May | 3 |")
    )
    index.export("graph.graphml")
    graph = pytest.importorskip("networkx").read_graphml("graph.graphml")
    targets = [
        graph.nodes[to]
        for at, to, edge in graph.edges(data=True)
        if edge["relation"] == "refers to" and "page" in graph.nodes[at]
    ]
    places = sorted((node["kind"], node["page"]) for node in targets)
    assert places == [("image", 3), ("table", 2), ("table", 3)]  # the table runs over two pages

    (hit,) = index.search("mill at dusk", 1).hits
    assert (hit.page, Path(hit.pictures[0]).is_file()) == (3, True)
    index.remove(report)
    assert not Path(hit.pictures[0]).exists()


def scan(degrees=0):
    image = Image.new("L", (900, 700), "white")
    lines = ["The keeper of Skerrow Light was Ilse Varn,", "who stayed there for thirty years."]
    ImageDraw.Draw(image).multiline_text(
        (60, 100), "\n".join(lines), 0, ImageFont.load_default(32), spacing=14
    )
    return image.rotate(degrees, expand=True)


@pytest.mark.own_reader
def test_scans_are_named_without_ocr_and_read_with_it(index, monkeypatch):
    def scanned(put, canvas):
        canvas.drawImage(ImageReader(scan()), 0, 200, 600, 467)

    Path("docs").mkdir()
    make_pdf("docs/mixed.pdf", table, scanned)
    scan(180).save("docs/letter.tif")
    letter, mixed = index.add("docs")
    assert "These pages need OCR to be read: 2." in mixed.message
    assert "looks like a scan" in letter.message

    pytest.importorskip("rapidocr")
    monkeypatch.delenv("GFMRAG_OCR")
    assert [(report.status, report.message) for report in index.add("docs")] == [
        ("updated", "")
    ] * 2
    hits = index.search("Who was the keeper of Skerrow Light?", 2).hits
    assert {(hit.source, hit.page) for hit in hits} == {
        ("docs/mixed.pdf", 2),
        ("docs/letter.tif", 1),
    }
    assert all("Ilse Varn, who stayed there" in hit.text for hit in hits)


def test_locked_broken_and_overlong_files_say_why(read, write):
    with pytest.raises(InputError, match="is encrypted"):
        read(make_pdf("locked.pdf", table, encrypt="secret"))
    with pytest.raises(InputError, match=r"is damaged, or is not a \.pdf file"):
        read(write("page.pdf", "<html>Not found</html>"))
    pdf = pypdfium2.PdfDocument.new()
    for _ in range(10_001):
        pdf.new_page(10, 10).close()
    pdf.save(buffer := io.BytesIO())
    with pytest.raises(InputError, match="has 10,001 pages"):
        read(write("long.pdf", buffer.getvalue()))


def test_lines_that_differ_in_more_than_the_page_number_stay(read):
    def invoice(number):
        def page(put, canvas):
            put(50, 40, f"Invoice number {48_213 + number}")
            put(50, 300, "Rope was supplied.")
            put(50, 760, f"Total due: {120 * number} EUR")
            put(290, 785, str(700 + number))

        return page

    documents, _ = read(make_pdf("invoices.pdf", *map(invoice, range(1, 5))))
    assert (
        " ".join(documents[1].text.split())
        == "Invoice number 48215 Rope was supplied. Total due: 240 EUR"
    )
