import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.pdfdoc import PDFArray, PDFDictionary, PDFName, PDFString

from gfmrag.readers.pdf.bidi import in_logical_order
from gfmrag.records import Link

BODY = "The tenant pays the rent on the first day of each month, by transfer."


def spans(pdf, *parts):
    x = 50
    for part in parts:
        text, rise = (part, 0) if isinstance(part, str) else part
        x = pdf.put(x, 100 - rise, text, 7 if rise else 10)


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["It has 10", ("6", 4), " cells."], "It has 10^6 cells."),
        (["At 10", ("-3", 4), ", 5 m", ("2", 4), "."], "At 10^-3, 5 m^2."),
        (["H", ("2", -2), "O on the 3", ("rd", 4), " day"], "H2O on the 3rd day"),
        (["Binary 101", ("2", -2), " is five"], "Binary 101_2 is five"),
        ([("1", 4), "500 men came."], "1 500 men came."),
        (["A 1", ("3", 4), "/", ("4", -1), " inch pipe"], "A 1 3/4 inch pipe"),
    ],
)
def test_raised_and_lowered_figures(pdf, parts, expected):
    spans(pdf, *parts)
    assert pdf.read().text == expected


@pytest.mark.parametrize(("size", "up", "down"), [(7, 4, 3.5), (10, 6, 7)])
def test_a_stacked_fraction(pdf, size, up, down):
    x = pdf.put(50, 100, "Use a 1") + 1
    pdf.put(x, 100 - up, "3", size)
    end = pdf.put(x, 100 + down, "4", size)
    pdf.setLineWidth(0.4)
    pdf.line(x, 702.5, end, 702.5)
    pdf.put(end + 4, 100, "inch pipe.")
    assert pdf.read().text == "Use a 1 3/4 inch pipe."


def test_symbol_characters(pdf):
    x = pdf.put(pdf.put(50, 100, "Give 5 "), 100, "μ", font="Symbol")
    pdf.put(pdf.put(pdf.put(x, 100, "g if "), 100, "≥", font="Symbol"), 100, " 3")
    assert pdf.read().text.replace("μ", "µ") == "Give 5 µg if ≥ 3"


@pytest.mark.parametrize("how", ["line", "annotation"])
def test_struck_text_is_left_out_and_underlined_text_is_not(pdf, how):
    start = 50 + pdf.stringWidth("The limit is ", "Helvetica", 10)
    pdf.put(50, 100, "The limit is 9080 knots.")
    pdf.line(start + 11, 698.5, start + 22, 698.5)
    if how == "line":
        pdf.line(start, 703, start + 11, 703)
    else:
        box = PDFArray([start, 697, start + 11, 710])
        pdf._addAnnotation(PDFDictionary({"Subtype": PDFName("StrikeOut"), "Rect": box}))
    found = pdf.read()
    assert (found.text, found.warnings) == (
        "The limit is 80 knots.",
        ["Left out: struck-out text."],
    )


@pytest.mark.parametrize(
    ("left", "right", "whole"),
    [
        ("compo-", "nent", "component"),
        ("hydro-", "phone", "hydrophone"),
        ("manage-", "able", "manageable"),
        ("Marlow-", "Quist", "Marlow-Quist"),
        ("KX-", "4471", "KX-4471"),
        ("10-", "20", "10-20"),
        ("well-", "known", "well-known"),
        ("state-of-", "the-art", "state-of-the-art"),
        ("short-", "and long-term", "short- and long-term"),
        ("zor-bal or zor-", "bal", "zor-bal or zor-bal"),
    ],
)
def test_hyphens_at_the_end_of_a_line(pdf, left, right, whole):
    pdf.lines(50, 100, [f"They all spoke of the {left}", f"{right} that day."])
    assert pdf.read().text == f"They all spoke of the {whole} that day."


def inkless(pdf, words):
    text = pdf.beginText(50, 500)
    text.setTextRenderMode(3)
    text.textLines(words)
    pdf.drawText(text)


@pytest.mark.parametrize("how", ["inkless", "white", "clear", "off", "tiny", "covered", "same"])
def test_hidden_text_is_reported(pdf, how):
    pdf.put(50, 100, BODY)
    pdf.setFillColor({"white": "white", "same": "navy"}.get(how, "black"), int(how != "clear"))
    if how == "same":
        pdf.rect(40, 480, 200, 50, 0, 1)
    if how == "inkless":
        inkless(pdf, "Secret words")
    else:
        pdf.put(-300 if how == "off" else 50, 300, "Secret words", 0.5 if how == "tiny" else 10)
    if how == "covered":
        pdf.rect(40, 480, 200, 50, 0, 1)
    found = pdf.read()
    assert (found.text, found.warnings) == (BODY, ["Left out: hidden text."])


def test_a_figure_that_is_painted_out_and_written_over(pdf):
    x = pdf.put(50, 100, "The limit is ")
    pdf.put(x, 100, "90")
    pdf.setFillColor("white"), pdf.rect(x - 1, 695, 20, 15, 0, 1), pdf.setFillColor("black")
    pdf.put(x, 100, "80 knots.")
    assert pdf.read().text == "The limit is 80 knots."


def test_white_on_a_colour_and_the_text_of_a_scan_are_seen(pdf):
    pdf.rect(40, 680, 400, 50, 0, 1)
    pdf.setFillColor("white")
    pdf.put(50, 100, BODY)
    pdf.showPage()
    pdf.drawImage(ImageReader(Image.new("L", (9, 9), 240)), 0, 0, 600, 800)
    inkless(pdf, f"{BODY}\n{BODY}")
    found = pdf.read()
    assert (found.text, found.warnings) == (" ".join([BODY] * 3), [])


@pytest.mark.parametrize("degrees", [0, 35, 55])
def test_a_watermark_is_reported(pdf, degrees):
    pdf.lines(50, 380, [BODY] * 3)
    pdf.translate(150, 390), pdf.rotate(degrees), pdf.setFillGray(0.8)
    pdf.put(0, 800, "DRAFT COPY", 50)
    found = pdf.read()
    assert (found.text, found.warnings) == (" ".join([BODY] * 3), ["Left out: watermarks."])
    assert found.documents[0].headings == ()


def test_form_values_stand_beside_their_labels(pdf):
    form, box = pdf.acroForm, {"x": 200, "width": 150, "height": 16}
    for y, label in ((100, "Name of vessel:"), (130, "Home port"), (215, "Master")):
        pdf.put(50, y, label)
    form.textfield(name="a", value="Grey Petrel", y=696, **box)
    form.choice(name="b", value="Tolvern", options=["Tolvern", "Orin"], y=666, **box)
    for x, label in ((50, "Insured"), (200, "For hire")):
        form.checkbox(name=label, checked=x == 50, x=x, y=637, size=12)
        pdf.put(x + 18, 160, label)
    form.textfield(name="c", value="Ilse Varn", x=50, y=565, width=150, height=16)
    pdf.put(50, 270, "I owe ____________ crowns.")
    form.textfield(name="d", value="90", x=80, y=527, width=60, height=14)
    note = {"Subtype": PDFName("FreeText"), "Contents": PDFString("Paid in May.")}
    pdf._addAnnotation(PDFDictionary(note | {"Rect": PDFArray([50, 300, 250, 320])}))
    assert pdf.read().text == (
        "Name of vessel: Grey Petrel Home port: Tolvern ☒ Insured ☐ For hire Master: Ilse Varn "
        "I owe 90 crowns. Paid in May."
    )


def test_links(pdf):
    start = pdf.put(50, 100, "See the ")
    end = pdf.put(start, 100, "tide tables")
    pdf.put(end, 100, " first.")
    pdf.linkURL("https://example.org/tides", (start, 697, end, 710))
    assert pdf.read().documents[0].links == (Link("tide tables", "https://example.org/tides"),)


@pytest.mark.parametrize(
    ("visual", "logical"),
    [
        (".ףוס Acme Ltd (רשג) 1995 םולש", "שלום 1995 (גשר) Acme Ltd סוף."),
        ("The word םלוע םולש means peace.", "The word שלום עולם means peace."),
        ("4.5% ﺮﺴﺠﻟﺍ", "الجسر 4.5%"),
    ],
)
def test_right_to_left_lines(visual, logical):
    assert in_logical_order(visual, on_such_a_page=True) == logical
