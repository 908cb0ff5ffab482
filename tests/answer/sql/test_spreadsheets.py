"""Tables as people keep them, and queries as models write them."""

import pytest

from gfmrag.answer.sql.gathering import WholeTable
from gfmrag.answer.sql.mending import absent_value, mended
from gfmrag.answer.sql.running import QueryError, run_query
from gfmrag.answer.sql.schema import relations
from gfmrag.records import Document, Table


def table(text):
    """Rows are parted by "|" and cells by ";". The columns are a, b, c and d."""
    rows = tuple(tuple(row.split(";")) for row in text.split("|"))
    hit, columns = Document("t#1", "table", "", "", "t"), tuple("abcd"[: len(rows[0])])
    return relations([WholeTable(hit, Table("t", columns, rows))])[0]


def value(sql, text):
    tables = [table(text)]
    ((found,),) = run_query(mended(sql, tables), tables).rows
    return found


def last_column(own):
    return [*own.columns.values()][-1].values


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("N;x;1|N;y;2|N Total;;3|S;z;4|S;w;5|S Total;;9|Grand Total;;12", (1, 2, 4, 5)),
        ("N;x;1|N Total;;1|S;z;4|S;w;5|S Total;;9|Grand Total;;10", (1, 4, 5)),
        ("x;1|y;2|Subtotal;3|z;4|Subtotal;4|UK total;7|w;9|v;2|Subtotal;11", (1, 2, 4, 9, 2)),
        ("x;100|y;250|z;50|Sum;400", (100, 250, 50)),
        ("x;100|y;250|z;50|;400", (100, 250, 50)),
        ("2019;100|2020;250|;350", (100, 250)),
        ("x;1|y;2|;3|z;4|w;5|;9", (1, 2, 4, 5)),
        ("x;£10|y;£40|Total;£50|VAT 20%;£10|Total due;£60", (10, 40)),
        ("1;x;10|2;y;40|Total;;50|Carriage;;5|To pay;;55", (10, 40)),
        ("x;30|y;28|z;25|Total;83|Average;27.7|Source: the office;", (30, 28, 25)),
        ("x;30|y;28|z;25|Average;27.7", (30, 28, 25)),
        ("x;Paid;1|y;Due;2|Total;;3|z;Paid;4|w;Due;5", (1, 2, 4, 5)),
        ("x;1|y;2|Subtotal;3|Road tax;4|Land tax;5|Subtotal;9|Total;12", (1, 2, 4, 5)),
        ("x;;1|y;late;2|Total;;3|z;;4|w;;5", (1, 2, 4, 5)),
        ("x;3|y;4|Total;", (3, 4)),
        ("Total;7|x;3|y;4", (3, 4)),
    ],
)
def test_summary_rows_are_left_out(text, values):
    own = table(text)
    assert last_column(own) == values
    assert ["left out" in note for note in own.notes] == [True]


@pytest.mark.parametrize(
    ("text", "noted"),
    [
        ("x;10|y;20|z;30", ""),
        ("10;10|20;20|30;30", ""),
        ("x;10|;20|;30", ""),
        ("x;10|y;20|Max;20", ""),
        ("x;Good;10|y;Poor;30|z;Average;20", ""),
        ("x;10|y;20|;30|z;5", "one with no label"),
        ("Shell;10|Eni;20|Total Energies;30|BP;5", '"Total Energies"'),
        ("1;Alien;117|2;Heat;170|3;Total Recall;113", '"Total Recall"'),
        ("x;10|y;20|Total;95", '"Total"'),
    ],
)
def test_data_is_kept_and_noted_if_it_looks_like_a_summary(text, noted):
    own = table(text)
    assert own.size == text.count("|") + 1
    assert [note.partition("counted as data: ")[2] for note in own.notes] == [f"{noted}."] * bool(
        noted
    )


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("3/14/25|12/1/24|1/5/68", ("2025-03-14", "2024-12-01", "1968-01-05")),
        ("14-Mar-25|1-Dec-24|Jan 5, 25", ("2025-03-14", "2024-12-01", "2025-01-05")),
        ("14.03.25|01.12.24", ("2025-03-14", "2024-12-01")),
        ("3/14/25 9:30|3/14/25 1:05 PM", ("2025-03-14 09:30", "2025-03-14 13:05")),
        ("1.2.10|1.3.11", ("1.2.10", "1.3.11")),
        ("9|TBC|TBC|12|TBC", (9, None, None, 12, None)),
        ("9:30|10:15|100:00", ("009:30", "010:15", "100:00")),
        ("12:10 am|1:05 PM", ("00:10", "13:05")),
        ("$(25.00)|15.00-|$ (1,000)|$ -|$3", (-25, -15, -1000, None, 3)),
        ("(2,50) €|15,00- €|3,00 €", (-2.5, -15, 3)),
        ("2019-|2020|2021", (None, 2020, 2021)),
        ("5.00|7.00|2.00 CR", (5, 7, None)),
        ("1.200|350|2.400|80", (1200, 350, 2400, 80)),
        ("1.125|350", (1.125, 350)),
        ("1.200|2.400", (1.2, 2.4)),
        ("1.125;3,50|2.375;4,00", (1125, 2375)),
    ],
)
def test_cells_are_read_as_they_were_meant(cells, values):
    assert table(cells).columns["a"].values == values


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        ("1.200|350", "In a, the point in 1.200 was read as marking thousands."),
        ("1.200|2.400", "In a, the point in 1.200 was read as marking a decimal fraction."),
        ("1,859;3,50", "In a, 1,859 was read as 1859."),
        ("14-Mar-25", "In a, 14-Mar-25 was read as 2025-03-14."),
        ("1,200|350", ""),
        ("1.200|0.350", ""),
    ],
)
def test_a_reading_that_could_be_wrong_is_noted(cells, note):
    assert " ".join(table(cells).column_notes["a"]) == note


@pytest.mark.parametrize(
    "cells",
    [
        "3 kg|500 g",
        "1 July|2 June",
        "Mar-25|Dec-24",
        "59:30|1:02:03",
        "Week 9|Week 10",
        "9|12|x|y|z",
        "April|March",
    ],
)
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT MAX(t.a) FROM t",
        "SELECT rowid FROM t ORDER BY a DESC LIMIT 1",
        "SELECT rowid, a FROM t ORDER BY 2 LIMIT 1",
        "SELECT a AS own FROM t ORDER BY own LIMIT 1",
        "SELECT rowid FROM t ORDER BY CAST(a AS REAL) LIMIT 1",
        "SELECT COUNT(*) FROM t WHERE a > '5'",
    ],
)
def test_figures_that_could_not_be_read_are_not_ranked(sql, cells):
    with pytest.raises(QueryError, match="ranks by a"):
        mended(sql, [table(cells)])


PAY = "x;30|y;|z;20"
BANK = "2025-01-31 09:15|2025-02-28 14:02|2025-02-10 08:00|2025-03-01 00:00"
ISSUED = "14/01/2018|03/02/2025|04/03/2025|21/03/2025"


@pytest.mark.parametrize(
    ("sql", "text", "expected"),
    [
        ("SELECT MIN(a) FROM t", "Bo|3M|Ada|Cy", "3M"),
        ("SELECT MAX(a) FROM t", "007|012", "012"),
        ("SELECT MAX(a) FROM t", "1999–2000|2000–01", "2000–01"),
        ("SELECT a FROM t GROUP BY a ORDER BY COUNT(a) DESC, a LIMIT 1", "3 kg|5 g|5 g", "5 g"),
        ("SELECT MAX(a) FROM t", "9:30|10:15", "10:15"),
        ("SELECT COUNT(*) FROM t WHERE a > '9:45'", "9:30|10:15", 1),
        ("SELECT a FROM t ORDER BY b LIMIT 1", PAY, "z"),
        ("SELECT a FROM t ORDER BY b / 2 ASC, a -- lowest\nLIMIT 1", PAY, "z"),
        ("SELECT a FROM t ORDER BY b NULLS FIRST LIMIT 1", PAY, "y"),
        ("SELECT a FROM (SELECT a, RANK() OVER (ORDER BY b) r FROM t) WHERE r = 1", PAY, "z"),
        ("SELECT SUM(b) OVER (ORDER BY b ROWS 1 PRECEDING) FROM t LIMIT 1", PAY, 20),
        ("SELECT COUNT(*) FROM t WHERE a > '1.000'", "1.200|350", 1),
    ],
)
def test_ranking_follows_values_and_puts_blanks_last(sql, text, expected):
    assert value(sql, text) == expected


@pytest.mark.parametrize(
    ("where", "text", "count"),
    [
        ("strftime('%Y', a) = 2018", ISSUED, 1),
        ("strftime('%Y', a) = '2018'", ISSUED, 1),
        ("2020 < strftime('%Y', a)", ISSUED, 3),
        ("strftime('%m', a) IN (1, '02')", ISSUED, 2),
        ("strftime('%Y', a) || strftime('%m', a) = '202503'", ISSUED, 2),
        ("substr(a, 1, 4) BETWEEN 2017 AND 2019", ISSUED, 1),
        ("a > '01/03/2025'", ISSUED, 2),
        ("date(a) > date('01/03/2025')", ISSUED, 2),
        ("a <= '2025-02'", ISSUED, 2),
        ("a BETWEEN '2025-02-01' AND '2025-02-28'", BANK, 2),
        ("a NOT BETWEEN '2025-02-10 09:00' AND '2025-02-28'", BANK, 3),
        ("t.a <= date('2025-02-28')", BANK, 3),
        ("a > '28/02/2025'", BANK, 1),
        ("a = '2025-02-28'", BANK, 1),
        ("t.\"a\" = '2025-02-28'", BANK, 1),
    ],
)
def test_dates_compare_as_people_mean_them(where, text, count):
    assert value(f"SELECT COUNT(*) FROM t WHERE {where}", text) == count


@pytest.mark.parametrize("day", ["01/03/2025", "last week"])
def test_a_date_that_has_no_one_reading_is_refused(day):
    with pytest.raises(QueryError, match=day):
        mended(f"SELECT COUNT(*) FROM t WHERE a > '{day}'", [table(BANK)])


@pytest.mark.parametrize(
    ("where", "absent"),
    [
        ("a LIKE '%Leds%'", "%Leds%"),
        ("a IN ('Oslo', 'Leds')", "Leds"),
        ("a LIKE 'le_ds [%'", None),
        ("a NOT LIKE '%Leds%' AND a != 'Leds'", None),
    ],
)
def test_a_text_that_no_cell_has_is_found(where, absent):
    assert (
        absent_value(f"SELECT COUNT(*) FROM t WHERE {where}", [table("Leeds [UK]|Oslo")]) == absent
    )
