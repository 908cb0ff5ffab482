from pathlib import Path

import pptx
import pytest
from lxml import etree
from pptx.chart.data import CategoryChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import XL_CHART_TYPE
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from pptx.oxml.ns import nsdecls

from gfmrag.records import Link, Table
from readers.samples import png

NAMES = (
    nsdecls("a", "p", "r", "m")
    + ' xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
    + ' xmlns:d="http://schemas.openxmlformats.org/drawingml/2006/diagram"'
)
RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"


def parsed(xml):
    return list(etree.fromstring(f"<p:sld {NAMES}>{xml}</p:sld>"))


def r(text, attributes="", inside=""):
    return f"<a:r><a:rPr {attributes}>{inside}</a:rPr><a:t>{text}</a:t></a:r>"


def shape(paragraphs, label=""):
    return f"<p:sp><p:nvSpPr>{label}</p:nvSpPr><p:txBody>{paragraphs}</p:txBody></p:sp>"


def attach(owner, kind, xml):
    data = f"<p:root {NAMES}>{xml}</p:root>".encode()
    part = Part(PackURI(f"/ppt/{kind}.xml"), "application/xml", owner.part.package, data)
    return owner.part.relate_to(part, RELATION + kind)


@pytest.fixture
def deck():
    return pptx.Presentation()


@pytest.fixture
def slide(deck):
    def add(shapes="", layout=6, title=""):
        made = deck.slides.add_slide(deck.slide_layouts[layout])
        made.shapes._spTree.extend(parsed(shapes))
        if title:
            made.shapes.title.text = title
        return made

    return add


@pytest.fixture
def shown(deck, read):
    def read_deck():
        deck.save("a.pptx")
        return read(Path("a.pptx"))

    return read_deck


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (r("10") + r("6", 'baseline="30000"'), "10^6"),
        (r("101") + r("2", 'baseline="-25%"') + r("!", 'baseline="0"'), "101_2!"),
        (r("90", 'strike="sngStrike"') + r("80", 'strike="noStrike"'), "80"),
        (r("5 \uf06dg", "", '<a:sym typeface="Symbol"/>'), "5 µg"),
        (r("3 ") + r("W", "", '<a:latin typeface="Symbol"/>'), "3 Ω"),
        (
            r("1")
            + "<m:oMath><m:f><m:num><m:t>3</m:t></m:num>"
            + "<m:den><m:t>4</m:t></m:den></m:f></m:oMath>",
            "1 3/4",
        ),
    ],
)
def test_runs_read_as_they_are_shown(slide, shown, runs, text):
    slide(shape(f"<a:p>{runs}</a:p>"))
    assert [d.text for d in shown()[0]] == [text]


def test_automatic_numbers_also_from_the_layout(deck, slide, shown):
    style = '<a:lvl1pPr><a:buAutoNum type="arabicPeriod" startAt="3"/></a:lvl1pPr>'
    deck.slide_layouts[1].placeholders[1]._element.txBody[1].extend(parsed(style))
    inner = '<a:pPr lvl="1"><a:buAutoNum type="alphaLcParenR"/></a:pPr>'
    kinds = ("", inner, inner, "", inner, "<a:pPr><a:buNone/></a:pPr>", "")
    body = slide(layout=1).placeholders[1]._element.txBody
    body.extend(parsed("".join(f"<a:p>{kind}{r('x')}</a:p>" for kind in kinds)))
    assert shown()[0][0].text == "3. x\na) x\nb) x\n4. x\na) x\nx\n3. x"


def test_what_is_hidden_is_reported_and_footers_come_once(slide, shown):
    footer = shape(f"<a:p>{r('Acme')}</a:p>", '<p:nvPr><p:ph type="ftr"/></p:nvPr>')
    slide(footer, 5, "Secret")._element.set("show", "0")
    slide(footer + shape(f"<a:p>{r('Unseen')}</a:p>", '<p:cNvPr hidden="1"/>'), 5, "Ropes")
    slide(footer, 5, "Thanks")
    documents, warnings = shown()
    assert [(d.page, d.text) for d in documents] == [(2, "Ropes\n\nAcme"), (3, "Thanks")]
    assert "Ropes" not in documents[1].title
    assert warnings == ["Left out: hidden slides.", "Left out: hidden shapes."]


def test_alternate_content_smart_art_and_picture_placeholders(slide, shown):
    box = shape(f"<a:p>{r('Once')}</a:p>")
    first = slide(
        f"<mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent>"
    )
    points = "".join(f'<d:pt modelId="{t}"><d:t><a:p>{r(t)}</a:p></d:t></d:pt>' for t in "BA")
    links = '<d:cxn srcId="0" destId="B" srcOrd="1"/><d:cxn srcId="0" destId="A" srcOrd="0"/>'
    model = f'<d:ptLst><d:pt modelId="0" type="doc"/>{points}</d:ptLst><d:cxnLst>{links}</d:cxnLst>'
    key = attach(first, "diagramData", model)
    first.shapes._spTree.extend(
        parsed(f'<p:graphicFrame><d:relIds r:dm="{key}"/></p:graphicFrame>')
    )
    slide(layout=8).placeholders[1].insert_picture(png())
    text, picture = shown()[0]
    assert (text.text, len(picture.pictures)) == ("Once\n\nA\nB", 1)


def test_links_and_comments(deck, slide, shown):
    first = slide()
    run = first.shapes.add_textbox(0, 0, 9, 9).text_frame.paragraphs[0].add_run()
    run.text, run.hyperlink.address = "site", "https://example.org"
    attach(deck, "commentAuthors", '<p:cmAuthor id="0" name="Ilse Varn"/>')
    attach(first, "comments", '<p:cm authorId="0"><p:text>Too long?</p:text></p:cm>')
    (document,), _ = shown()
    assert document.text == "site\n\nIlse Varn: Too long?"
    assert (document.links, document.speakers) == (
        (Link("site", "https://example.org"),),
        ("Ilse Varn",),
    )


@pytest.mark.parametrize("where", ["cells", "labels", "axis"])
def test_a_chart_s_values_are_as_displayed(slide, shown, where):
    data = CategoryChartData(number_format="0.0%" if where == "cells" else "General")
    data.categories = ["Orin", "Kell", "Ettrey"]
    data.add_series("Growth", (0.045, None, 0.125))
    chart = slide().shapes.add_chart(XL_CHART_TYPE.BAR_CLUSTERED, 0, 0, 9, 9, data).chart
    if where == "labels":
        chart.plots[0].has_data_labels = True
        chart.plots[0].data_labels.number_format = "0.0%"
    elif where == "axis":
        chart.value_axis.tick_labels.number_format = "0%"
    assert shown()[0][0].tables[0].rows == (("Orin", "4.5%"), ("Ettrey", "12.5%"))


def test_merged_cells(slide, shown):
    table = slide().shapes.add_table(3, 3, 0, 0, 99, 99).table
    for at, text in enumerate(["Site", "Sales", "", "", "2023", "2024", "North", "1", "2"]):
        table.cell(*divmod(at, 3)).text = text
    table.cell(0, 0).merge(table.cell(1, 0))
    table.cell(0, 1).merge(table.cell(0, 2))
    expected = Table("", ("Site", "Sales 2023", "Sales 2024"), (("North", "1", "2"),))
    assert shown()[0][0].tables == (expected,)


INCH = 914_400


def box(slide, text, x, y, width=3):
    made = slide.shapes.add_textbox(x * INCH, y * INCH, width * INCH, INCH // 2)
    made.text = text
    return made


@pytest.mark.parametrize(
    ("texts", "order"),
    [
        (["Rope", "Sail", "It is laid by hand here.", "It is sewn by two men."], [0, 2, 1, 3]),
        (["Owner", "The harbour board of old Veldor", "Built", "1890"], [0, 1, 2, 3]),
    ],
)
def test_columns_of_prose_are_read_down_and_labels_across(slide, shown, texts, order):
    made = slide()
    for at, text in enumerate(texts):
        box(made, text, 1 + at % 2 * 4, 1 + at // 2)
    assert shown()[0][0].text.split("\n\n") == [texts[at] for at in order]


def test_text_outside_a_slide_or_in_its_colour_is_left_out(slide, shown):
    plain, dark = slide(), slide()
    dark.background.fill.solid()
    dark.background.fill.fore_color.rgb = RGBColor(0, 0, 80)
    plain.shapes.add_shape(1, 0, 4 * INCH, 9 * INCH, INCH)
    box(plain, "Parked", -9, 1)
    for made in (
        box(plain, "Unseen", 1, 1),
        box(plain, "On a bar", 1, 4),
        box(dark, "Night", 1, 1),
    ):
        made.text_frame.paragraphs[0].runs[0].font.color.rgb = RGBColor(255, 255, 255)
    documents, warnings = shown()
    assert [each.text for each in documents] == ["On a bar", "Night"]
    assert {*warnings} == {
        "Left out: hidden text.",
        "Left out: shapes that lie outside their slide.",
    }
