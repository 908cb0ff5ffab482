"""Run one query in an in-memory database. It is a program of its own, on the standard library.

SQLite's limit on memory holds for a whole process, and one call of a function cannot be
interrupted. In a process of its own, a query can be capped and killed, and sees no index.
"""

import json
import sqlite3
import sys
import time
from typing import Any

_FUNCTIONS = frozenset(
    """abs avg ceil ceiling coalesce count cume_dist date datetime dense_rank exp first_value floor
    glob group_concat ifnull iif instr julianday lag last_value lead length like ln log log10 lower
    ltrim max min mod nth_value ntile nullif percent_rank pow power rank replace round row_number
    rtrim sign sqrt strftime substr substring sum time total trim typeof upper""".split()  # noqa: SIM905
)
_STEPS_BETWEEN_CHECKS = 10_000


def run(job: dict[str, Any]) -> dict[str, Any]:
    """Return the `columns`, at most `rows` rows, and the tables and columns that were `read`."""
    database = sqlite3.connect(":memory:", isolation_level=None)
    database.execute(f"PRAGMA hard_heap_limit = {job['bytes']:d}")
    database.execute("PRAGMA temp_store = MEMORY")
    for name, columns in job["tables"].items():
        declared = ", ".join(f'"{own}" {each["type"]}' for own, each in columns.items())
        database.execute(f'CREATE TABLE "{name}" ({declared})')
        database.executemany(
            f'INSERT INTO "{name}" VALUES ({", ".join("?" * len(columns))})',
            zip(*(each["values"] for each in columns.values()), strict=True),
        )
    database.execute("PRAGMA query_only = ON")
    database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, job["characters"])
    read: set[tuple[str, str]] = set()

    def authorize(action: int, table: str | None, name: str | None, *_: str | None) -> int:
        table, name = (table or "").lower(), name or ""
        if action == sqlite3.SQLITE_READ and table in job["tables"]:
            read.add((table, name))
            return sqlite3.SQLITE_OK
        # Counting the rows of a WITH clause is reported as a read of no column.
        is_own = not name and not table.startswith(("sqlite_", "pragma_"))
        is_allowed = (
            action == sqlite3.SQLITE_SELECT
            or (action == sqlite3.SQLITE_READ and is_own)
            or (action == sqlite3.SQLITE_FUNCTION and name.lower() in _FUNCTIONS)
        )
        return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY

    database.set_authorizer(authorize)
    deadline = time.monotonic() + job["seconds"]
    database.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS)
    cursor = database.execute(job["sql"])
    rows = cursor.fetchmany(job["rows"])
    if sum(len(str(value)) for row in rows for value in row) > job["characters"]:
        return {"error": "its result was too large"}
    names = [each[0] for each in cursor.description or ()]
    return {"columns": names, "rows": rows, "read": sorted(read)}


def main() -> None:
    try:
        outcome = run(json.loads(sys.stdin.buffer.read()))
    except MemoryError:
        outcome = {"error": "it needed too much memory"}
    except (sqlite3.Error, ValueError) as error:
        outcome = {"error": "it took too long" if str(error) == "interrupted" else str(error)}
    json.dump(outcome, sys.stdout, default=bytes.hex)


if __name__ == "__main__":
    main()
