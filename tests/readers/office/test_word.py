import io
import zipfile
from pathlib import Path

import docx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from gfmrag import InputError
from gfmrag.records import Link, Table
from readers.samples import png

NAMES = (
    nsdecls("w", "m", "r", "a", "wp", "c", "w14")
    + ' xmlns:v="urn:schemas-microsoft-com:vml" xmlns:o="urn:schemas-microsoft-com:office:office"'
    + ' xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)
RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"


def parsed(xml):
    return list(parse_xml(f"<w:body {NAMES}>{xml}</w:body>"))


def r(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def p(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content if '<' in content else r(content)}</w:p>"


def field(code, result="", form=""):
    def mark(kind, inside=""):
        return f'<w:r><w:fldChar w:fldCharType="{kind}">{inside}</w:fldChar></w:r>'

    begin = mark("begin", f"<w:ffData>{form}</w:ffData>")
    instruction = f"<w:r><w:instrText>{code}</w:instrText></w:r>"
    return begin + instruction + mark("separate") + r(result) + mark("end")


def attach(file, name, kind, data):
    part = Part(PackURI(f"/word/{name}"), "application/octet-stream", data, file.part.package)
    return file.part.relate_to(part, RELATION + kind)


@pytest.fixture
def file():
    return docx.Document()


@pytest.fixture
def word(file, read):
    def read_body(body="", styles="", numbering=""):
        file.element.body[-1:-1] = parsed(body)
        file.styles.element.extend(parsed(styles))
        file.part.numbering_part.element.extend(parsed(numbering))
        file.save("a.docx")
        return read(Path("a.docx"))

    return read_body


def lines(result):
    return [line for each in result[0] for line in each.text.splitlines() if line]


UP = '<w:vertAlign w:val="superscript"/>'
STYLES = (
    f'<w:style w:styleId="Up"><w:rPr>{UP}</w:rPr></w:style>'
    '<w:style w:styleId="Power"><w:basedOn w:val="Up"/></w:style>'
    '<w:style w:styleId="Gone"><w:basedOn w:val="Gone"/><w:rPr><w:vanish/></w:rPr></w:style>'
)


@pytest.mark.parametrize(
    ("runs", "shown", "left_out"),
    [
        (r("10") + r("-", UP) + r("6", UP), "10^-6", ""),
        (r("10") + r("6", '<w:rStyle w:val="Power"/>'), "10^6", ""),
        (r("10") + r("6", '<w:position w:val="8"/>'), "10^6", ""),
        (r("101") + r("2", '<w:vertAlign w:val="subscript"/>'), "101_2", ""),
        (r("5 ") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + r("g"), "5 µg", ""),
        (r("3 ") + r("W", '<w:rFonts w:ascii="Symbol"/>'), "3 Ω", ""),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>' + r(" Yes"), "☑ Yes", ""),
        (r("90", "<w:dstrike/>") + r("80", '<w:strike w:val="0"/>'), "80", "struck-out text"),
        (r("a") + r("b", '<w:rStyle w:val="Gone"/>'), "a", "hidden text"),
        (r("co\xadop A") + "<w:r><w:noBreakHyphen/></w:r>" + r("1\u20112"), "coop A-1-2", ""),
        (r("19") + f"<w:del>{r('8')}</w:del><w:ins>{r('95')}</w:ins>", "1995", "tracked deletions"),
        (field("FORMTEXT", "Ilse"), "Ilse", ""),
        (field("FORMCHECKBOX", "", "<w:checkBox><w:checked/></w:checkBox>"), "☒", ""),
        (field("FORMCHECKBOX", "", '<w:checkBox><w:default w:val="0"/></w:checkBox>'), "☐", ""),
        (
            field(
                "FORMDROPDOWN",
                "",
                '<w:ddList><w:result w:val="1"/><w:listEntry w:val="Red"/>'
                '<w:listEntry w:val="Blue"/></w:ddList>',
            ),
            "Blue",
            "",
        ),
        (r("1") + field(r"EQ \f(3,4)"), "1 3/4", ""),
        (r("5 ") + field(r'SYMBOL 109 \f "Symbol"') + r("g"), "5 µg", ""),
        (
            f"<w:sdt><w:sdtContent>{r('Ilse')}</w:sdtContent></w:sdt><w:sdt><w:sdtPr>"
            f"<w:showingPlcHdr/></w:sdtPr><w:sdtContent>{r('Click here')}</w:sdtContent></w:sdt>",
            "Ilse",
            "",
        ),
        (r("See") + "<w:r><w:object><o:OLEObject/></w:object></w:r>", "See", "embedded objects"),
    ],
)
def test_runs_read_as_they_are_shown(word, runs, shown, left_out):
    result = word(p(runs), STYLES)
    assert (lines(result), result[1]) == ([shown], [f"Left out: {left_out}."] * bool(left_out))


def m(name, **parts):
    inside = (f"<m:{k}>{v if '<' in v else term(v)}</m:{k}>" for k, v in parts.items())
    return f"<m:{name}>{''.join(inside)}</m:{name}>"


def term(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


@pytest.mark.parametrize(
    ("math", "shown"),
    [
        (term("1") + m("f", num="3", den="4"), "1 3/4"),
        (m("f", num="a+b", den="2c"), "(a+b)/(2c)"),
        (m("f", num="1", den="2") + term("3"), "1/2 3"),
        (m("sSup", e="𝑥", sup="n+1"), "x^(n+1)"),
        (m("sSup", e=m("d", e="1+r"), sup="2"), "(1+r)^2"),
        (m("rad", deg="", e="2y") + term("+") + m("rad", deg="5", e="32"), "√(2y)+32^(1/5)"),
        (m("nary", naryPr='<m:chr m:val="∑"/>', sub="i=1", sup="n", e="i"), "∑_(i=1)^n i"),
        (m("d", dPr='<m:begChr m:val="|"/><m:endChr m:val="|"/>', e="x"), "|x|"),
    ],
)
def test_equations(word, math, shown):
    assert lines(word(p(f"<m:oMath>{math}</m:oMath>"))) == [shown]


def test_automatic_numbers(word):
    def level(at, kind, pattern, more=""):
        return (
            f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/>{more}'
            f'<w:lvlText w:val="{pattern}"/></w:lvl>'
        )

    def item(at, number=90):
        return p("x", f'<w:numPr><w:ilvl w:val="{at}"/><w:numId w:val="{number}"/></w:numPr>')

    levels = level(0, "upperRoman", "Article %1")
    levels += level(1, "decimal", "%1.%2", '<w:pStyle w:val="Clause"/><w:isLgl/>')
    levels += level(2, "lowerLetter", "(%3)", '<w:lvlRestart w:val="1"/>')
    numbering = (
        f'<w:abstractNum w:abstractNumId="90">{levels}</w:abstractNum>'
        '<w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num>'
        '<w:num w:numId="91"><w:abstractNumId w:val="90"/><w:lvlOverride w:ilvl="0">'
        '<w:startOverride w:val="7"/></w:lvlOverride></w:num>'
    )
    listed = '<w:numPr><w:numId w:val="90"/></w:numPr>'
    style = f'<w:style w:styleId="Clause"><w:pPr>{listed}</w:pPr></w:style>'
    clause = p("x", '<w:pStyle w:val="Clause"/>')
    body = [item(0), clause, item(2), clause, item(2), item(0), clause, item(2), item(0, 0)]
    found = lines(word("".join([*body, item(0, 91), item(0, 91)]), style, numbering))
    assert "|".join(line[:-1].strip() for line in found) == (
        "Article I|1.1|(a)|1.2|(b)|Article II|2.1|(a)||Article VII|Article VIII"
    )


def test_headers_and_footers_are_kept_once(file, word):
    for section in (file.sections[0], file.add_section()):
        section.header.is_linked_to_previous = False
        section.header.paragraphs[0].text = "QT-5521"
    file.sections[0].first_page_header.paragraphs[0].text = "Never shown"
    file.sections[0].footer._element.extend(parsed(p(r("Page ") + field("PAGE", "7"))))
    assert [(d.place, d.text) for d in word()[0]] == [("header", "QT-5521")]


def test_notes_comments_and_links(file, word):
    notes = f'<w:footnotes {NAMES}><w:footnote w:id="5">{p("Net.")}</w:footnote></w:footnotes>'
    attach(file, "footnotes.xml", "footnotes", notes.encode())
    file.add_comment(file.add_paragraph().add_run("Rent"), "Too high?", "Ilse Varn")
    site = file.part.relate_to("https://example.org", RELATION + "hyperlink", True)
    links = (
        f'<w:hyperlink r:id="{site}">{r("site")}</w:hyperlink>{r(" ")}{field("REF _Ref1", "2.1")}'
    )
    body, note, comment = word(p(links + '<w:r><w:footnoteReference w:id="5"/></w:r>'))[0]
    assert body.text == "Rent\n\nsite 2.1[1]"
    assert body.links == (Link("site", "https://example.org"), Link("2.1", "#_Ref1"))
    assert (note.place, note.text) == ("footnote 1", "[1] Net.")
    assert (comment.text, comment.speakers) == ("Ilse Varn: Too high?", ("Ilse Varn",))


def test_boxes_and_pictures_in_other_markup_come_once(file, word):
    key, _ = file.part.get_or_add_image(png())
    box = f"<w:txbxContent>{p('Boxed')}</w:txbxContent>"
    both = (
        f'<mc:AlternateContent><mc:Choice Requires="wps"><w:drawing>{box}</w:drawing></mc:Choice>'
        f"<mc:Fallback><w:pict>{box}</w:pict></mc:Fallback></mc:AlternateContent>"
    )
    old = f'<w:pict><v:shape alt="A pier"><v:imagedata r:id="{key}"/></v:shape></w:pict>'
    documents, _ = word(p(f"<w:r>{both}{old}</w:r>"))
    assert [(d.text, len(d.pictures)) for d in documents] == [("Boxed", 0), ("A pier", 1)]


def test_a_chart_is_read_once_however_often_it_is_drawn(file, word):
    chart = (
        f"<c:chartSpace {NAMES}><c:chart><c:plotArea><c:pieChart><c:ser><c:val><c:numLit>"
        '<c:formatCode>0.0%</c:formatCode><c:pt idx="0"><c:v>0.045</c:v></c:pt></c:numLit></c:val>'
        "</c:ser></c:pieChart></c:plotArea></c:chart></c:chartSpace>"
    )
    key = attach(file, "chart.xml", "chart", chart.encode())
    (document,), _ = word(p(f'<w:r><w:drawing><c:chart r:id="{key}"/></w:drawing></w:r>') * 2)
    assert document.tables[0].rows == (("1", "4.5%"),)


def test_inserted_files(file, word):
    inner, saved = docx.Document(), io.BytesIO()
    inner.add_paragraph("Inner")
    inner.save(saved)
    chunks = {"a.html": b"<p>10<sup>6</sup>", "b.rtf": rb"{\rtf1 Rich}", "c.docx": saved.getvalue()}
    keys = [attach(file, name, "aFChunk", data) for name, data in chunks.items()]
    result = word("".join(f'<w:altChunk r:id="{key}"/>' for key in [*keys, "lost"]))
    assert (lines(result), result[1]) == (
        ["10^6", "Rich", "Inner"],
        ["Left out: embedded objects."],
    )


def test_merged_and_nested_tables(file, word):
    table = file.add_table(4, 3)
    for at, text in enumerate(
        ["Site", "Sales", "", "", "2023", "2024", "North", "1", "2", "", "3", ""]
    ):
        table.cell(*divmod(at, 3)).text = text
    for first, last in (((0, 0), (1, 0)), ((0, 1), (0, 2)), ((2, 0), (3, 0))):
        table.cell(*first).merge(table.cell(*last))
    for row in table.rows[:2]:
        row._tr.get_or_add_trPr().extend(parsed("<w:tblHeader/>"))
    inner = table.cell(2, 2).add_table(2, 2)
    for at, text in enumerate(("Month", "Sum", "May", "7")):
        inner.cell(*divmod(at, 2)).text = text
    assert [d.tables[0] for d in word()[0]] == [
        Table(
            "",
            ("Site", "Sales 2023", "Sales 2024"),
            (("North", "1", "2 Month Sum; May 7"), ("North", "3", "")),
        ),
        Table("North", ("Month", "Sum"), (("May", "7"),)),
    ]


def test_strict_open_xml(word, read):
    word(p("Noon"))
    with zipfile.ZipFile("a.docx") as old, zipfile.ZipFile("b.docx", "w") as new:
        for name in old.namelist():
            data = old.read(name)
            for area in (b"officeDocument", b"wordprocessingml"):
                usual = b"http://schemas.openxmlformats.org/%s/2006/" % area
                data = data.replace(usual, b"http://purl.oclc.org/ooxml/%s/" % area)
            new.writestr(name, data)
    assert lines(read(Path("b.docx"))) == ["Noon"]


@pytest.mark.parametrize("name", ["a.docx", "a.pptx", "a.odt"])
def test_another_kind_of_archive_is_refused(read, name):
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("a.txt", "a")
    with pytest.raises(InputError, match="is damaged, or is not a"):
        read(Path(name))


WHITE, DARK = '<w:color w:val="FFFFFF"/>', '<w:shd w:val="clear" w:fill="203040"/>'


def cell(content, properties="", of_table=""):
    row = f"<w:tr><w:tc><w:tcPr>{properties}</w:tcPr>{content}</w:tc></w:tr>"
    return f"<w:tbl><w:tblPr>{of_table}</w:tblPr>{row}</w:tbl>"


@pytest.mark.parametrize("look", [WHITE, '<w:sz w:val="2"/>'])
@pytest.mark.parametrize("around", [str, cell])
def test_text_too_pale_or_too_small_to_see_is_left_out(word, look, around):
    result = word(around(p(r("Seen.") + r("Unseen", look))))
    assert (lines(result), result[1]) == (["Seen."], ["Left out: hidden text."])


@pytest.mark.parametrize(
    "body",
    [
        p(r("Seen", WHITE + DARK)),
        p(r("Seen", WHITE), DARK),
        cell(p(r("Seen", WHITE)), DARK),
        cell(p(r("Seen", WHITE)), "", '<w:tblStyle w:val="DarkList"/>'),
        p("<w:r><w:drawing><wp:anchor/></w:drawing></w:r>") + p(r("Seen", WHITE)),
    ],
)
def test_white_text_that_may_lie_on_a_colour_is_read(word, body):
    assert lines(word(body)) == ["Seen"]


def test_a_factor_after_a_fraction_stays_out_of_its_denominator(word):
    one, two, five = (f"<m:r><m:t>{n}</m:t></m:r>" for n in (1, 2, 5))
    half = f"<m:f><m:num>{one}</m:num><m:den>{two}</m:den></m:f>"
    assert lines(word(p(f"<m:oMath>{half}<m:rad><m:e>{five}</m:e></m:rad></m:oMath>"))) == [
        "1/2 √5"
    ]
