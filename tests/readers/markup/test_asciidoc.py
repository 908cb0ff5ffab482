import pytest

from gfmrag import InputError
from gfmrag.records import Link


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("10^6^ in H~2~O, 2*3*4 and a_b_c", "10^6 in H2O, 2*3*4 and a_b_c"),
        ("Pay [.line-through]#90# *80* `now`", "Pay  80 now"),
        ("Pay [line-through]##90##80", "Pay 80"),
        (":rate: 4.5%\n\nIt is {rate}, not {other}.", "It is 4.5%, not {other}."),
        ("[start=3]\n. Pay\n.. Cash\n. Leave", "3. Pay\n\na. Cash\n\n4. Leave"),
        ("// no\nYes\n\n////\nno\n////\nifdef::x[]\nno\nendif::[]", "Yes"),
        ("[source,c]\n----\na = *b*;\n----", "a = *b*;"),
        ("Cost:: 5 &#181;g.footnote:[Net.]", "Cost: 5 µg. (Net.)"),
        ("stem:[a^2^ * b_1_] and +5 or +7", "a^2^ * b_1_ and +5 or +7"),
        (".5 mg is enough", ".5 mg is enough"),
    ],
)
def test_markup_reads_as_it_is_shown(read, write, written, shown):
    assert [each.text for each in read(write("a.adoc", written))[0]] == [shown]


def test_sections_links_and_lines(read, write):
    text = "= Piers\n:sectnums:\n\n[[iron]]\n== Iron\n\nSee https://k.example[Kell], <<a,tides>>."
    (document,), _ = read(write("a.adoc", text))
    assert (document.title, document.place) == ("Piers (1. Iron)", "line 7")
    assert document.links == (Link("Kell", "https://k.example"), Link("tides", "a"))


@pytest.mark.parametrize(
    "body",
    [
        "|===\n.2+|Lake 2+|Depth\n|lo |hi\n|Orin |4 |40\n|===",
        '[cols="3*"]\n|===\n|Lake\n|Depth lo\n|Depth hi\n\na|Orin\n|4\n|40\n|===',
        ",===\nLake,Depth lo,Depth hi\nOrin,4,40\n,===",
    ],
)
def test_tables_keep_their_shape(read, write, body):
    (table,) = read(write("a.adoc", f".Lakes\n{body}"))[0][0].tables
    assert (table.name, table.columns) == ("Lakes", ("Lake", "Depth lo", "Depth hi"))
    assert table.rows == (("Orin", "4", "40"),)


def test_includes_are_reported_and_attributes_bounded(read, write):
    assert read(write("a.adoc", "include::b.txt[]"))[1] == ["Left out: the files that it includes."]
    with pytest.raises(InputError, match="expand to over 4 times"):
        read(write("a.adoc", ":a: x\n" + ":a: {a}{a}\n" * 40))
    with pytest.raises(InputError, match="expand to over 4 times"):
        read(write("a.adoc", "|===\n" + "99*|some words\n" * 100))
