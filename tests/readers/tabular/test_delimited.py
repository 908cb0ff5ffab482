import pytest

from gfmrag.records import Table
from readers.samples import COLUMNS, ROWS


def test_notes_above_a_header_are_not_the_header(read, write):
    (document,), _ = read(
        write("a.csv", "Staff\nBy,Ann\n\nName,Role,City\nBo,Cook,Orin\nAl,Mate,Quillon")
    )
    assert document.tables[0].columns == ("Name", "Role", "City")


@pytest.mark.parametrize(
    "saved",
    [
        "Lake,Depth\nOrin,40\nEttrey,12\n",
        "\ufeffLake,Depth\r\nOrin,40\r\nEttrey,12",
        "Lake,Depth\rOrin,40\rEttrey,12\r",
        "Lake;Depth\nOrin;40\nEttrey;12\n",
        "sep=;\nLake;Depth\nOrin;40\nEttrey;12\n",
        "Lake\tDepth\nOrin\t40\nEttrey\t12\n",
        '"Lake", "Depth"\n"Orin", "40"\n Ettrey ,12\n',
        "\n,,,\n,Lake,Depth,\n,Orin,40,\n,,,\n\n,Ettrey,12,\n",
    ],
)
def test_csv_as_people_save_it(saved, write, read):
    (document,), _ = read(write("lakes.CSV", saved))
    assert document.tables == (Table("", COLUMNS, ROWS),)
    assert (document.kind, document.title) == ("table", "lakes")


@pytest.mark.parametrize(
    ("saved", "table"),
    [
        ("Our lakes,\n\nLake,Depth\nOrin,40\nEttrey,12\n", Table("Our lakes", COLUMNS, ROWS)),
        ("Where,,Size,\nA,B,C,D\nw,x,1,2\n", Table("Where Size", tuple("ABCD"), (tuple("wx12"),))),
        ("name,,\nAda,1,2\n", Table("", ("name", "", ""), (("Ada", "1", "2"),))),
        ('A\tB\n"Big" Apple\t"x" \n', Table("", ("A", "B"), (("Big Apple", "x"),))),
        pytest.param(
            "A,B\nx," + "y" * 150_000, Table("", ("A", "B"), (("x", "y" * 150_000),)), id="long"
        ),
        ("Lake;Depth, m\nOrin;40,5\n", Table("", ("Lake", "Depth, m"), (("Orin", "40,5"),))),
        (",2019\nSales,3\nCosts,2\n", Table("", ("", "2019"), (("Sales", "3"), ("Costs", "2")))),
        ("Lake\nLake Orin\nEttrey\n", Table("", ("Lake",), (("Lake Orin",), ("Ettrey",)))),
        ('A,A\n"x\ny",2,3\n', Table("", ("A", "A", ""), (("x y", "2", "3"),))),
        (
            "A,B,C\nx,,\ny,,\nz,1,2\n",
            Table("", tuple("ABC"), (("x", "", ""), ("y", "", ""), ("z", "1", "2"))),
        ),
    ],
)
def test_csv_with_titles_decimal_commas_and_odd_shapes(saved, table, write, read):
    assert read(write("t.csv", saved))[0][0].tables == (table,)


def test_every_run_of_rows_keeps_its_header_and_lines(write, read):
    documents, _ = read(write("t.csv", "Lake,Depth\n" + "".join(f"L{n},{n}\n" for n in range(500))))
    assert len(documents) > 1
    assert {document.tables[0].columns for document in documents} == {COLUMNS}
    assert [row[1] for d in documents for row in d.tables[0].rows] == [*map(str, range(500))]
    assert documents[0].place.startswith("lines 2-")
    assert documents[-1].place.endswith("-501")
