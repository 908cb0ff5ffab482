import pytest

from gfmrag import InputError
from gfmrag.records import Link, Table
from readers.samples import png

HEAD = (
    r"{\rtf1\ansi\ansicpg1252\deff0{\fonttbl{\f0 Arial;}{\f1\fcharset2 Symbol;}"
    r"{\f2\fcharset204 Arial Cyr;}{\f3\fcharset128 Mincho;}}{\stylesheet{\s1 heading 1;}}"
    r"{\*\listtable{\list{\listlevel\levelnfc1{\leveltext\'02\'00.;}}\listid7}}"
    r"{\*\listoverridetable{\listoverride\listid7\ls1}}"
)


@pytest.fixture
def rtf(read, write):
    return lambda body: read(write("a.rtf", HEAD + body + "}"))


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        (r"caf\'e9 \'a35 {\f2\'c4\'e0} {\f3\'93\'fa\'96\{}", "café £5 Да 日本"),
        (r"5 \u181?g {\uc2\u26085\'93\'fa} \u-10179?\uc1\u-8704?", "5 µg 日 😀"),
        (r"10{\super 6} 10\up6 3\up0  101\sub 2\nosupersub .", "10^6 10^3 101_2."),
        (r"{\strike 90}80{\v secret} {\deleted 1}2", "80 2"),
        (r"5 {\f1 m}g {\f1\'b1}1", "5 µg ±1"),
        (r"co\-op A\_1 {\*\unknown x}\{\}", "coop A-1 {}"),
        (r"{\listtext 2.1\tab}Notice\par{\listtext\f1\'b7\tab}Keys", "2.1 Notice\n\nKeys"),
        (r"\ls1 Rent\par Keys\par", "I. Rent\n\nII. Keys"),
        (r"1{\mmath{\*\moMath{\mf{\mfPr{\mctrlPr}}{\mnum{\mr 3}}{\mden{\mr 4}}}}}", "1 3/4"),
        (
            r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\fftype1\ffres1}}}{\fldrslt}} Yes",
            "☒ Yes",
        ),
        (r"{\shp{\*\shpinst{\shptxt Boxed\par}}{\shprslt Boxed}}", "Boxed"),
    ],
)
def test_text_reads_as_it_is_shown(rtf, body, shown):
    assert [d.text for d in rtf(body)[0]] == [shown]


def test_headings_links_notes_headers_and_pictures(rtf):
    documents, warnings = rtf(
        r"{\header QT-5521\par}{\headerl QT-5521\par}{\footer Page \chpgn\par}\pard\s1 Rent\par"
        r'\pard\outlinelevel1 Due\par\pard{\field{\*\fldinst HYPERLINK "https://example.org"}'
        r"{\fldrslt site}}{\super\chftn}{\footnote\chftn Net.}{\v x}\par"
        rf"{{\*\shppict{{\pict\pngblip {png().read().hex()}}}}}{{\nonshppict{{\pict 00}}}}\par"
    )
    assert [(d.title, d.place, d.text) for d in documents] == [
        ("a (Rent, Due)", "paragraph 3", "site[1]"),
        ("a (Rent, Due)", "paragraph 4", "site[1]"),
        ("a (Footnotes)", "footnote 1", "[1] Net."),
        ("a", "header", "QT-5521"),
    ]
    assert documents[0].links == (Link("site", "https://example.org"),)
    assert documents[1].pictures
    assert warnings == ["Left out: hidden text."]


def test_cells_span_by_their_edges(rtf):
    documents, _ = rtf(
        r"\trowd\trhdr\clvmgf\cellx900\cellx2700\pard\intbl Site\cell Sales\cell\row"
        r"\trowd\trhdr\clvmrg\cellx900\cellx1800\cellx2700\cell 2023\cell 2024\cell\row"
        r"\trowd\cellx900\cellx1800\cellx2700 North\cell 1\cell 2\cell\row\pard After\par"
    )
    expected = Table("", ("Site", "Sales 2023", "Sales 2024"), (("North", "1", "2"),))
    assert (documents[0].tables, documents[1].text) == ((expected,), "After")


@pytest.mark.parametrize(("text", "cause"), [("Plain", "not a .rtf"), (HEAD + "{" * 200, "nested")])
def test_bad_files_are_refused(read, write, text, cause):
    with pytest.raises(InputError, match=cause):
        read(write("a.rtf", text))


def test_white_text_is_read_only_on_a_colour(rtf):
    colours = r"{\colortbl;\red255\green255\blue255;\red0\green0\blue80;}"
    (document,), warnings = rtf(colours + r"A {\cf1 no}{\cf1\chcbpat2 B}\par\cbpat2\cf1 C\par")
    assert (document.text, warnings) == ("A B\n\nC", ["Left out: hidden text."])


def test_word_art_is_read(rtf):
    (document,), _ = rtf(r"{\shp{\*\shpinst{\sp{\sn gtextUNICODE}{\sv Open day}}}}")
    assert document.text == "Open day"


def test_a_file_that_is_cut_short_is_reported(read, write):
    (document,), (warning,) = read(write("a.rtf", HEAD + "The fee is 4"))
    assert document.text == "The fee is 4"
    assert "ends too early" in warning
