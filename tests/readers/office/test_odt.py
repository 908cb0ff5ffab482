import zipfile
from pathlib import Path

import pytest

from gfmrag import InputError
from gfmrag.records import Link, Table
from readers.samples import png

AREAS = {"o": "office", "t": "text", "s": "style", "b": "table", "d": "drawing"}
NAMES = " ".join(
    f'xmlns:{k}="urn:oasis:names:tc:opendocument:xmlns:{v}:1.0"' for k, v in AREAS.items()
)
NAMES += ' xmlns:x="http://www.w3.org/1999/xlink" xmlns:dc="http://purl.org/dc/elements/1.1/"'
LOOKS = {
    "up": 's:text-position="super 58%"',
    "out": 's:text-line-through-style="solid"',
    "gone": 't:display="none"',
    "white": 's:color="#ffffff"',
    "inverse": 's:color="#ffffff" s:background-color="#000000"',
    "greek": 's:font-name="Symbol"',
}
STYLES = "".join(
    f'<s:style s:name="{name}" s:family="text"><s:text-properties {look}/></s:style>'
    for name, look in LOOKS.items()
) + (
    '<s:style s:name="power" s:family="text" s:parent-style-name="up"/>'
    '<t:outline-style><t:outline-level-style t:level="1" s:num-format="I"/></t:outline-style>'
    '<t:list-style s:name="L"><t:list-level-style-number t:level="1" s:num-format="1"/>'
    '<t:list-level-style-number t:level="2" s:num-format="a" s:num-suffix=")"'
    ' t:display-levels="2"/>'
    "</t:list-style>"
)


@pytest.fixture
def odt(read):
    def read_body(body, pages="", others=()):
        with zipfile.ZipFile("a.odt", "w") as file:
            file.writestr(
                "content.xml", f"<o:c {NAMES}><o:body><o:text>{body}</o:text></o:body></o:c>"
            )
            styles = f"<o:styles>{STYLES}</o:styles><o:master-styles>{pages}</o:master-styles>"
            file.writestr("styles.xml", f"<o:s {NAMES}>{styles}</o:s>")
            for name, data in others:
                file.writestr(name, data)
        return read(Path("a.odt"))

    return read_body


def span(style, text):
    return f'<t:span t:style-name="{style}">{text}</t:span>'


def cell(text, more=""):
    return f"<b:table-cell {more}><t:p>{text}</t:p></b:table-cell>"


def test_text_reads_as_it_is_shown(odt):
    (document,), warnings = odt(
        "<t:tracked-changes><t:deletion><t:p>Old</t:p></t:deletion></t:tracked-changes>"
        f"<t:p>10{span('power', 6)}<t:s t:c='99999999'/>{span('out', 90)}80{span('gone', 1)} "
        f"{span('greek', 'm')}g <t:a x:href='b.odt'>next</t:a></t:p>"
        "<t:section t:display='none'><t:p>Secret</t:p></t:section>"
    )
    assert (document.text, document.links) == ("10^6 80 µg next", (Link("next", "b.odt"),))
    assert warnings == [
        f"Left out: {what}." for what in ("tracked deletions", "struck-out text", "hidden text")
    ]


def test_automatic_numbers(odt):
    item = "<t:list-item><t:p>x</t:p></t:list-item>"
    (document,), _ = odt(
        f"<t:h t:outline-level='1'>Rent</t:h><t:list t:style-name='L'>{item}<t:list-item>"
        f"<t:p>x</t:p><t:p>y</t:p><t:list>{item}</t:list></t:list-item></t:list>"
        f"<t:list t:style-name='L' t:continue-numbering='true'>{item}</t:list>"
        f"<t:list t:style-name='L'>{item}</t:list>"
    )
    assert document.title == "a (I Rent)"
    assert document.text.split("\n\n") == ["1 x", "2 x", "y", "2.a) x", "3 x", "1 x"]


def test_notes_frames_formulas_and_headers(odt):
    math = '<math xmlns="http://www.w3.org/1998/Math/MathML"><mfrac><mn>3</mn><mn>4</mn></mfrac></math>'
    documents, _ = odt(
        "<t:p>1<d:frame><d:object x:href='./F'/><d:image x:href='F.svm'/></d:frame><t:note>"
        "<t:note-citation>1</t:note-citation><t:note-body><t:p>Net.</t:p></t:note-body></t:note>"
        "<o:annotation><dc:creator>Ilse</dc:creator><t:p>Why?</t:p></o:annotation>"
        "<d:frame><d:text-box><t:p>Boxed</t:p></d:text-box></d:frame>"
        "<d:frame><d:image x:href='p.png'/><d:desc>A pier</d:desc></d:frame></t:p>",
        "<s:master-page s:name='Standard'><s:header><t:p>QT-5521</t:p></s:header>"
        "<s:footer><t:p>Page <t:page-number>1</t:page-number></t:p></s:footer></s:master-page>",
        [("F/content.xml", math), ("p.png", png().read())],
    )
    texts = ["1 3/4[1]\n\nBoxed", "A pier", "[1] Net.", "Ilse: Why?", "QT-5521"]
    assert [d.text for d in documents] == texts
    assert documents[1].pictures


def test_spans_and_repeats(odt):
    rows = (
        cell("Site", "b:number-rows-spanned='2'") + cell("Sales", "b:number-columns-spanned='2'"),
        "<b:covered-table-cell/>" + cell("2023") + cell("2024"),
        cell("North") + cell("1", "b:number-columns-repeated='2'"),
    )
    body = "".join(f"<b:table-row>{row}</b:table-row>" for row in rows)
    expected = Table("", ("Site", "Sales 2023", "Sales 2024"), (("North", "1", "1"),))
    assert odt(f"<b:table>{body}</b:table>")[0][0].tables == (expected,)


def test_repeats_are_bounded(odt):
    row = cell("x", "b:number-columns-repeated='999999'")
    documents, warnings = odt(
        f"<b:table><b:table-row b:number-rows-repeated='999999'>{row}</b:table-row></b:table>"
    )
    assert sum(len(d.text) for d in documents) < 50_000
    assert "repeats of table cells" in warnings[0]


def test_an_encrypted_file_is_refused(odt):
    with pytest.raises(InputError, match="encrypted"):
        odt("", others=[("META-INF/manifest.xml", "<m><encryption-data/></m>")])


def test_white_text_is_read_only_on_a_colour(odt):
    spans = '<t:span t:style-name="white">no</t:span><t:span t:style-name="inverse">B</t:span>'
    (document,), warnings = odt(f"<t:p>A {spans}</t:p>")
    assert (document.text, warnings) == ("A B", ["Left out: hidden text."])
