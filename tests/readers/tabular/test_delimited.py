import pytest

from gfmrag.readers.tabular.delimited import is_table
from gfmrag.records import Table
from readers.samples import COLUMNS, ROWS


def test_notes_above_a_header_are_not_the_header(read, write):
    (notes, document), _ = read(
        write("a.csv", "Staff\nBy,Ann\n\nName,Role,City\nBo,Cook,Orin\nAl,Mate,Quillon")
    )
    assert document.tables[0].columns == ("Name", "Role", "City")
    assert (notes.text, notes.place, document.tables[0].name) == ("By: Ann", "line 2", "Staff")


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
        (
            "Where,,Size,\nA,B,C,D\nw,x,1,2\n",
            Table("", ("Where A", "Where B", "Size C", "Size D"), (tuple("wx12"),)),
        ),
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


@pytest.mark.parametrize(
    ("saved", "rows"),
    [
        ('Pipe\t3"\nRod\t4"\n', [("Pipe", '3"'), ("Rod", '4"')]),
        ('"Pipe\t3\nRod\t4"\n', [('"Pipe', "3"), ("Rod", '4"')]),
        ('Pipe\t"\nRod\t"\n', [("Pipe", '"'), ("Rod", '"')]),
        ('Pipe\t"3 wide\nRod\t4\n', [("Pipe", '"3 wide'), ("Rod", "4")]),
        ('Pipe\t"3"" by\n4"\n"Rod\tend"\t="007"', [("Pipe", '3" by 4'), ("Rod end", "007")]),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_inch_mark_merges_no_rows(saved, rows, encoding, write, read):
    (document,), _ = read(write("t.tsv", f"Part\tSize\n{saved}".encode(encoding)))
    assert document.tables == (Table("", ("Part", "Size"), tuple(rows)),)


def test_a_column_of_names_is_not_cut_at_their_commas(write, read):
    (document,), _ = read(write("t.csv", "Name\nVarn, Ilse\nEk, Bo\n"))
    assert document.tables == (Table("", ("Name",), (("Varn, Ilse",), ("Ek, Bo",))),)


def test_stacked_tables_are_cited_by_their_own_lines(write, read):
    documents, _ = read(write("t.csv", 'Lake,Depth\n"Loch\nOrin",4\nSarn,3\n\nPier,Cost\nKell,9'))
    assert [(d.tables[0].columns[0], d.place) for d in documents] == [
        ("Lake", "lines 2-4"),
        ("Pier", "lines 7-7"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Name\tTown\nAnn\tVeldor\n", True),
        ("Staff\n\nName\tTown\nAnn\tVeldor\nBo\t\nCy\tOrin\n", True),
        ("\tIt was late.\n\tThe tide turned.\n", False),
        ("1.\tMoor the boat.\n2.\tPay the fee.\n", False),
        ("Dear Ann,\nthe fees:\nRope\t4\nTar\t5\nYours,\nBo", False),
        ("", False),
    ],
)
def test_text_with_tabs_is_told_from_prose(text, expected):
    assert is_table(text) is expected
