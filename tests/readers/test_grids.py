import random
from itertools import count

import pytest

from gfmrag.readers.blocks import Grid
from gfmrag.readers.grids import Cell, grid_blocks
from gfmrag.records import Link


def shapes(text):
    """Cells are parted by commas and rows by slashes. A table is its name, header and rows."""
    return written(grid_blocks([row.split(",") for row in text.split("/")]))


def written(blocks):
    return [
        f"{b.table.name}: " + "/".join(map(",".join, (b.table.columns, *b.table.rows)))
        if isinstance(b, Grid)
        else b.text
        for b in blocks
    ]


@pytest.mark.parametrize(
    "table",
    [
        "Lake,Depth/Orin,40/Ettrey,12",
        "Lake,Town/Orin,Veldor/Ettrey,Quillon",
        "Field,Value/Name,Orin Pier/Length,210 m",
        "Metric,2023,2024/Revenue,5,6/Cost,3,4",
        "Metric,Actual/Revenue,5/Cost,3",
        ",North,South/Orin,yes,no/Ettrey,no,no",
        "Name,,Town/Ann,Lee,Veldor/Bo,Ek,Quillon",
        "Name,Town,/Ann,Veldor,late/Bo,Quillon,",
        "Name,Town,/Ann,Veldor,/Bo,Quillon,late/Cy,Orin,",
        "Lake,Depth,Area/Orin,40,3/Ettrey,,/Sarn,12,1",
        "Lake,Depth,Area/Orin,unknown,dry/Ettrey,9,2/Sarn,12,1",
        "Year,Score,Score/2000,Meath,Carlow/2001,Down,Louth",
        "Size,10,20/Veldor,100,120/Quillon,80,90",
    ],
)
def test_an_ordinary_table_is_left_as_it_is(table):
    assert shapes(table) == [f": {table}"]


@pytest.mark.parametrize(
    "table",
    [
        "Name,Team/Ann,Deck/Bo,Deck//Cy,Galley/Di,Galley",
        "Name,Town/Ann,Veldor/Bo,Orin//Cy,Quillon/Di,Sarn",
        "Lake,Depth/Orin,40/Sarn,3//Ettrey,n.a./Kell,12//Total,55",
    ],
)
def test_an_empty_row_alone_starts_no_table(table):
    assert shapes(table) == [": " + table.replace("//", "/")]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Firm,2023,,2024,/,Sales,Profit,Sales,Profit", "Firm,2023 Sales,2023 Profit,2024 Sales"),
        (",2023,,2024,/Firm,Sales,Profit,Sales,Profit", "Firm,2023 Sales,2023 Profit,2024 Sales"),
        (",Sales,Sales,Staff,Staff/Firm,Q1,Q2,Q1,Q2", "Firm,Sales Q1,Sales Q2,Staff Q1,Staff Q2"),
        ("Firm,Sales,,,Staff/,2022,2023,2024,", "Firm,Sales 2022,Sales 2023,Sales 2024,Staff"),
        ("Firm,Bolts,,Nuts,/,10,20,10,20", "Firm,Bolts 10,Bolts 20,Nuts 10,Nuts 20"),
        ("Firm,A,B,C,D/,kg,m,s,km", "Firm,A kg,B m,C s,D km"),
        (
            "Firm,2024,,,/,H1,,H2,/,Plan,Actual,Plan,Actual",
            "Firm,2024 H1 Plan,2024 H1 Actual,2024 H2 Plan,2024 H2 Actual",
        ),
    ],
)
@pytest.mark.parametrize("title", ["", "Results/", "Results//"])
def test_a_header_of_several_rows_is_joined(title, header, names):
    (table,) = shapes(f"{title}{header}/Sable,1,2,3,4/Corvane,5,6,7,8")
    assert table.startswith(f"{title.strip('/')}: {names}")
    assert table.split("/")[1:] == ["Sable,1,2,3,4", "Corvane,5,6,7,8"]


def test_merged_cells_name_their_columns_and_fill_their_rows():
    rows = [
        [Cell("Crews", columns=4)],
        [Cell("Boat", rows=2), Cell("Day", columns=2), Cell("Berth", rows=2)],
        ["Helm", "Mate"],
        [Cell("Tern", rows=2), "Ann", "Bo", "East"],
        ["Cy", "Di", "West"],
        [Cell("All are volunteers.", columns=4)],
    ]
    assert written(grid_blocks(rows)) == [
        "Crews: Boat,Day Helm,Day Mate,Berth/Tern,Ann,Bo,East/Tern,Cy,Di,West",
        "All are volunteers.",
    ]


def test_a_header_cell_over_two_columns_takes_no_row_of_data():
    rows = [[Cell("Name", columns=2), "Town"], ["Ann", "Lee", "Veldor"], ["Bo", "Ek", "Orin"]]
    assert written(grid_blocks(rows)) == [": Name,Name,Town/Ann,Lee,Veldor/Bo,Ek,Orin"]


@pytest.mark.parametrize(
    ("above", "text"),
    [
        ("Report,Price list/Printed,2024-01-05/", "Report: Price list\nPrinted: 2024-01-05"),
        ("Skipper,Ann/Hull,Tern//", "Skipper: Ann\nHull: Tern"),
        ("Printed,2024-01-05,/", "Printed: 2024-01-05"),
        ("Client:,Ann,Date:,5 May/", "Client: Ann Date: 5 May"),
    ],
)
@pytest.mark.parametrize("table", ["Name,Town,Price/Orin,Veldor,40", "Pier,2023,2024/Orin,3,4"])
def test_keys_and_values_above_a_header_are_text(above, text, table):
    assert shapes(above + table) == [text, f": {table}"]


@pytest.mark.parametrize(
    ("grid", "found"),
    [
        ("Prices/Size,10,20/Orin,1,2/Sarn,3,4", ["Prices: Size,10,20/Orin,1,2/Sarn,3,4"]),
        ("By,Ann//Size,10,20/Orin,1,2", ["By: Ann", ": Size,10,20/Orin,1,2"]),
        (
            "Lake,Depth/Orin,40/Sarn,3//Pier,Built,Length/Kell,1901,9 m",
            [": Lake,Depth/Orin,40/Sarn,3", ": Pier,Built,Length/Kell,1901,9 m"],
        ),
        (
            "Name,Town/Ann,Veldor//Pier,Owner/Kell,Bo",
            [": Name,Town/Ann,Veldor", ": Pier,Owner/Kell,Bo"],
        ),
        (
            "Birds/Bird,Nest/Tern,Sand//Fish/Fish,Bait/Cod,Worm",
            ["Birds: Bird,Nest/Tern,Sand", "Fish: Fish,Bait/Cod,Worm"],
        ),
        ("Lake,Depth/Orin,40/Item,Price/Rope,$5", [": Lake,Depth/Orin,40", ": Item,Price/Rope,$5"]),
        (
            "Lake,Depth,,Pier,Length/Orin,40,,Kell,9/Sarn,3",
            [": Lake,Depth/Orin,40/Sarn,3", ": Pier,Length/Kell,9"],
        ),
        ("Name,Score,Name,Score/Ann,1,Bo,2", [": Name,Score/Ann,1", ": Name,Score/Bo,2"]),
        ("Item,Q1,,Q2,Q3/Rope,1,,2,3/Tar,4,,5,6", [": Item,Q1,Q2,Q3/Rope,1,2,3/Tar,4,5,6"]),
        (
            "Pier,Orin,Kell/Length,210,90/Town,Veldor,Sarn",
            [": Pier,Length,Town/Orin,210,Veldor/Kell,90,Sarn"],
        ),
        ("Name,Orin Pier/Town,Veldor/Length,210 m", [": Name,Town,Length/Orin Pier,Veldor,210 m"]),
        ("Hull:,Tern/Rig:,Ketch", [": Hull,Rig/Tern,Ketch"]),
        ("Pump/Weight,40 kg/Power,3 kW", ["Pump: ,/Weight,40 kg/Power,3 kW"]),
        (
            "Town,Sales/North/Orin,1/Kell,2/South/Sarn,3/Total,6",
            [": Town,Sales,Group/Orin,1,North/Kell,2,North/Sarn,3,South/Total,6,"],
        ),
        ("Only/one/column", ["Only\none\ncolumn"]),
    ],
)
def test_tables_of_other_shapes(grid, found):
    assert shapes(grid) == found


def test_each_link_goes_with_its_own_table():
    rows = [["Lake", "Depth"], ["Orin", "4"], [], ["Pier", "Length"], ["Kell", "9"]]
    links = Link("Orin", "orin.html"), Link("Kell", "kell.html")
    assert [block.links for block in grid_blocks(rows, links=links)] == [links[:1], links[1:]]


@pytest.mark.parametrize(
    "rows",
    [
        [["A", "B"], [Cell("long " * 2_000, rows=2_000), "1"], *[["1"]] * 2_000],
        [[f"c{n}" for n in range(2_000)], *[["x", "1"]] * 2_000],
        [[f"c{n}" for n in range(400)], *([""] * n + ["x", "1"] for n in range(399))],
    ],
)
def test_neither_spans_nor_gaps_make_a_huge_text(rows):
    texts = (getattr(block, "table", block).text for block in grid_blocks(rows))
    assert sum(map(len, texts)) < 100_000


@pytest.mark.parametrize("seed", range(20))
def test_no_cell_of_any_grid_is_lost(seed):
    chance = random.Random(seed)
    kinds = ["", "", "", "word{}x", "word{}x", "{}.5", "Key{}:", "Name", "Price"]
    for _ in range(100):
        width, numbers = chance.randint(1, 6), count(1_000)
        rows = [
            [
                Cell(
                    chance.choice(kinds).format(next(numbers)),
                    *chance.choices([1, 2, 3], [12, 1, 1], k=2),
                    is_header=n < seed % 3,
                )
                for _ in range(chance.choice([0, 1, 2, width, width, width]))
            ]
            for n in range(chance.randint(0, 9))
        ]
        text = " ".join(written(grid_blocks(rows)))
        assert [c.text for row in rows for c in row if c.text.rstrip(":") not in text] == []


def test_scattered_notes_are_no_header():
    notes, table = shapes("See,,the,wiki/or,ask,,Ann/Name,Age,Town,Role/Bo,40,Orin,Cook")
    assert (notes.count("\n"), table) == (1, ": Name,Age,Town,Role/Bo,40,Orin,Cook")


@pytest.mark.parametrize(
    "table",
    [
        "Column,Explanation/id,Unique key/name,Full legal name/date,When made",
        "Parameter,Default/name,any/size,large/color,red",
        "Position,Holder/Manager,Ann/Director,Bo/Owner,Cy",
        "Position,Holder,Base/Manager,Ann,Orin/Director,Bo,Kell/Owner,Cy,Sarn",
        "Task,Ann,Bo/Report,yes,no/Invoice,no,yes/Order,yes,yes",
        "Metric,Q1,Q2/Revenue,10,20/Cost,5,6/Owner,Ann,Bo",
        "Code,Name,Price/,Rope,free/A2,Sail,3/A3,Mast,5",
        "Name,Role,Town/Ann,Clerk,Orin/Bo,Cook,Kell//Cy,Manager,Sarn/Di,Pilot,Veldor",
        "Ship,Tons,Port/Tern,12,Orin/Gull,14,Kell//Auk,,Sarn/Skua,,Veldor",
    ],
)
def test_values_that_read_like_column_names_change_no_shape(table):
    assert shapes(table) == [": " + table.replace("//", "/")]


@pytest.mark.parametrize(
    ("above", "table"),
    [
        ("Client,Marlow/Order no,5521/Prepared by,Ann", "Artikel,Menge,Preis/Seil,1,2/Tau,3,4"),
        ("Source,Harbour office/Compiled by,Ann", "Pier,Keeper,Port/Orin,Bo,Kell/Sarn,Cy,Veldor"),
        ("Exported,2024-01-05/Filter,all", "Pier,Fee/Orin,40/Sarn,55"),
    ],
)
def test_a_header_with_few_signs_is_found_under_keys_and_values(above, table):
    text = above.replace(",", ": ").replace("/", "\n")
    assert shapes(f"{above}/{table}") == [text, f": {table}"]
