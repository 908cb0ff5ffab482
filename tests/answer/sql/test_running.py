from pathlib import Path

import pytest

from gfmrag.answer.sql import running
from gfmrag.answer.sql.gathering import WholeTable
from gfmrag.answer.sql.mending import mended
from gfmrag.answer.sql.running import QueryError, run_query
from gfmrag.answer.sql.schema import relations
from gfmrag.answer.sql.writing import read_query
from gfmrag.records import Document, Table


def loaded(*rows, name="Sales"):
    hit = Document("s#1", "table", "", "", "s")
    return relations([WholeTable(hit, Table(name, rows[0], rows[1:]))])


SALES = loaded(
    ("Town", "Paid", "Order", "Day"),
    ("Leeds", "$1,200", "1", "3 March 2020"),
    ("Oslo", "$900.50", "2", "1 April 2019"),
    ("O'Hare", "unknown", "4", "9 January 2021"),
)
MANY = loaded(("n",), *((str(n),) for n in range(2000)))


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("SELECT SUM(paid) FROM sales;", 2100.5),
        ("SELECT town FROM sales ORDER BY paid DESC LIMIT 1", "Leeds"),
        ("SELECT town FROM sales ORDER BY day LIMIT 1", "Oslo"),
        ("SELECT COUNT(*) FROM Sales WHERE paid > '$1,000'", 1),
        ("SELECT COUNT(*) FROM sales WHERE paid BETWEEN '900' AND '1,300' AND town = 'oslo'", 1),
        ("SELECT COUNT(*) FROM sales WHERE day > '1 May 2019'", 2),
        ("SELECT town FROM sales WHERE paid_text = 'unknown'", "O'Hare"),
        ("SELECT order_ / 8 FROM sales WHERE town = 'O''Hare'", 0.5),
        ("SELECT paid / 1000 * 1000 FROM sales LIMIT 1", 1000),
        ('SELECT \'a/b\' || "town" FROM sales WHERE town = "Oslo"', "a/bOslo"),
        ("WITH big AS (SELECT DISTINCT town FROM sales) SELECT COUNT(*) FROM big", 3),
        ("SELECT RANK() OVER (ORDER BY paid) FROM sales ORDER BY 1 DESC LIMIT 1", 3),
    ],
)
def test_a_query_means_what_a_person_would_expect(sql, value):
    assert run_query(mended(sql, SALES), SALES).rows == ((value,),)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT SUM(town) FROM sales",
        "SELECT COUNT(*) FROM sales WHERE town > 5",
        "SELECT COUNT(*) FROM sales WHERE day > 2020",
        "SELECT COUNT(*) FROM sales WHERE paid = 'lots'",
        'SELECT "city" FROM sales',
        "SELECT town FROM sales WHERE town = '",
        "SELECT '\0' FROM sales",
    ],
)
def test_a_query_that_could_only_mislead_is_refused(sql):
    with pytest.raises(QueryError):
        run_query(mended(sql, SALES), SALES)


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM sales",
        "UPDATE sales SET paid = 0",
        "WITH a AS (SELECT 1) INSERT INTO sales (town) SELECT * FROM a",
        "DROP TABLE sales",
        "CREATE TEMP TABLE t (a)",
        "SELECT 1 FROM sales; DROP TABLE sales",
        "ATTACH 'made.db' AS made",
        "VACUUM INTO 'made.db'",
        "PRAGMA query_only = OFF",
        "SELECT * FROM pragma_database_list",
        "SELECT COUNT(*) FROM sqlite_master",
        "SELECT sql FROM sqlite_schema",
        "SELECT load_extension('made') FROM sales",
        "SELECT randomblob(9) FROM sales",
        "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c",
    ],
)
def test_a_query_can_only_read_its_tables(sql):
    with pytest.raises(QueryError):
        run_query(sql, SALES)
    assert list(Path().iterdir()) == []


def test_names_and_cells_are_never_read_as_sql():
    attack = "x\"); ATTACH 'made.db' AS made; --"
    (table,) = tables = loaded((attack, attack, "", "2020"), (attack,) * 4, name=f"sqlite_{attack}")
    assert run_query(f"SELECT * FROM {table.name}", tables).rows == ((attack,) * 4,)
    assert list(Path().iterdir()) == []


def test_time_memory_rows_and_size_are_limited(monkeypatch):
    found = run_query("SELECT n FROM sales", MANY)
    assert (len(found.rows), found.has_more) == (running.MOST_ROWS, True)
    with pytest.raises(QueryError, match="too big"):
        run_query("SELECT group_concat(a.n) FROM sales a, sales b", MANY)
    with pytest.raises(QueryError, match="too large"):
        run_query("SELECT (SELECT group_concat(n) FROM sales) FROM sales", MANY)
    monkeypatch.setattr(running, "MOST_BYTES", 4 * 2**20)
    with pytest.raises(QueryError, match="too much memory"):
        run_query("SELECT a.n FROM sales a, sales b ORDER BY a.n * b.n", MANY)
    monkeypatch.setattr(running, "SECONDS", 0.1)
    with pytest.raises(QueryError, match="too long"):
        run_query("SELECT COUNT(*) FROM sales a, sales b, sales c", MANY)


def test_rows_that_total_others_are_left_out_but_a_firm_called_total_is_not():
    rows = [("Shell", "10"), ("Eni", "20"), ("Total", "7"), ("Subtotal", "37"), ("BP", "5")]
    (table,) = loaded(("Firm", "Wells"), *rows, ("Grand total", "42"))
    assert table.columns["wells"].values == (10, 20, 7, 5)
    assert "total the others" in table.notes[0]


@pytest.mark.parametrize(
    "reply",
    ['{"sql": "SELECT 1"}', "SELECT 1", "Here:\n```sql\nSELECT 1\n```", "<think>x</think>SELECT 1"],
)
def test_a_query_is_read_however_it_is_wrapped(reply):
    assert read_query(reply) == "SELECT 1"
