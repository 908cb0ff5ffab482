from datetime import datetime
from pathlib import Path

import docx
import pptx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from gfmrag.records import Table
from readers.samples import LAKES, png, summary


def fill(table):
    for r, row in enumerate(LAKES):
        for c, text in enumerate(row):
            table.cell(r, c).text = text


def test_word(read):
    file = docx.Document()
    file.core_properties.author = "Ilse Varn"
    file.add_heading("Lakes of Veldor", 0)
    file.add_heading("Depths (2024)", 1)
    changed = file.add_paragraph("They are ")
    for change in ("<w:del {}><w:r><w:delText>dry</w:delText>", "<w:ins {}><w:r><w:t>deep.</w:t>"):
        changed._p.append(parse_xml(f"{change.format(nsdecls('w'))}</w:r></{change[1:6]}>"))
    file.add_paragraph("Soundings", "Caption")
    fill(file.add_table(3, 2))
    file.add_heading("Views", 2)
    file.add_picture(png())
    file.add_paragraph("Figure 1. The pier")
    file.save("a.DOCX")
    documents, _ = read(Path("a.DOCX"))
    assert summary(documents) == [
        ("text", "Lakes of Veldor (Depths [2024])", "paragraph 3", "They are deep."),
        (
            "table",
            "Lakes of Veldor (Depths [2024])",
            "table 1",
            Table("Soundings", LAKES[0], LAKES[1:]),
        ),
        ("image", "Lakes of Veldor (Depths [2024], Views)", "paragraph 6", "Figure 1. The pier"),
    ]
    assert Path(documents[2].pictures[0]).read_bytes() == png().read()
    assert documents[0].metadata == (("author", "Ilse Varn"),)


def test_powerpoint(read):
    deck = pptx.Presentation()
    first, second, third = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (1, 6, 5))
    first.shapes.title.text, first.placeholders[1].text = "Lakes", "They are deep."
    first.notes_slide.notes_text_frame.text = "Speak slowly."
    fill(second.shapes.add_table(3, 2, 0, 0, 99, 99).table)
    data = CategoryChartData()
    data.categories = ["Orin", "Ettrey"]
    data.add_series("Depth", (40, 12.5))
    second.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 200, 99, 99, data)
    third.shapes.title.text = "Thanks"
    deck.save("talk.pptx")
    documents, _ = read(Path("talk.pptx"))
    assert summary(documents) == [
        ("text", "talk (Lakes)", "slide 1", "They are deep.\n\nSpeak slowly."),
        ("table", "talk", "slide 2", Table("", LAKES[0], LAKES[1:])),
        (
            "table",
            "talk",
            "slide 2",
            Table("pie chart", ("", "Depth"), (("Orin", "40"), ("Ettrey", "12.5"))),
        ),
        ("text", "talk (Thanks)", "slide 3", "Thanks"),
    ]
    assert [document.page for document in documents] == [1, 2, 2, 3]


def test_captions_above_their_pictures(read):
    file = docx.Document()
    for number in (1, 2):
        file.add_paragraph(f"Figure {number}: A pier")
        file.add_picture(png())
    file.save("a.docx")
    assert [(d.text, d.place) for d in read(Path("a.docx"))[0]] == [
        ("Figure 1: A pier", "paragraph 2"),
        ("Figure 2: A pier", "paragraph 4"),
    ]


def test_charts_of_dates_and_of_points(read):
    deck, dated, points = pptx.Presentation(), CategoryChartData(), XyChartData()
    dated.categories = [datetime(2024, 1, 1)]
    dated.add_series("Depth", [1234567890123456])
    points.add_series("Orin").add_data_point(3, 4.5)
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, dated)
    shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, 0, 20, 9, 9, points)
    deck.save("a.pptx")
    rows = [document.tables[0].rows for document in read(Path("a.pptx"))[0]]
    assert rows == [(("2024-01-01", "1234567890123456"),), (("Orin", "3", "4.5"),)]


def test_a_passage_s_own_subject_is_not_called_the_file_s_title(index, write):
    write("d/a.html", "<title>Harbour Report</title><p>Orin Pier was built by Halden Works.")
    write("d/b.html", "<title>Halden Works</title><p>It was founded by Ilse Varn.")
    index.add("d")
    steps = index.search("Who founded the firm that built Orin Pier?").paths[0].steps
    assert [(step.from_, step.to) for step in steps] == [
        ("Orin Pier", "Halden Works"),
        ("Halden Works", "Ilse Varn"),
    ]
