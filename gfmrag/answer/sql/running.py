"""Run a query that no one has vetted, so that it can only read its tables, and only for a while."""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gfmrag.answer.sql.schema import Relation
from gfmrag.text.values import Value

SECONDS = 5.0
MOST_BYTES = 256 * 2**20
MOST_ROWS = 100
MOST_CHARACTERS = 20_000

_LOADING_SECONDS = 20
_TYPES = {"number": "NUMERIC", "date": "TEXT", "time": "TEXT", "text": "TEXT COLLATE NOCASE"}


class QueryError(Exception):
    """A query was refused, failed, or gave nothing that answers."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """A query's first `MOST_ROWS` rows, and each table and column that it `read`."""

    columns: tuple[str, ...]
    rows: tuple[tuple[Value, ...], ...]
    has_more: bool
    read: frozenset[tuple[str, str]]


def run_query(sql: str, tables: Sequence[Relation]) -> Outcome:
    job = {
        "sql": sql,
        "tables": {
            table.name: {
                name: {"type": _TYPES[column.kind], "values": column.values}
                for name, column in table.columns.items()
            }
            for table in tables
        },
        "seconds": SECONDS,
        "bytes": MOST_BYTES,
        "rows": MOST_ROWS + 1,
        "characters": MOST_CHARACTERS,
    }
    try:
        done = subprocess.run(
            [sys.executable, "-I", "-S", str(Path(__file__).with_name("worker.py"))],
            input=json.dumps(job).encode(),
            capture_output=True,
            timeout=SECONDS + _LOADING_SECONDS,
            check=True,
        )
        reply = json.loads(done.stdout)
    except subprocess.TimeoutExpired:
        raise QueryError("it took too long") from None
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        raise QueryError(f"its process failed with {type(error).__name__}") from error
    if "error" in reply:
        raise QueryError(reply["error"])
    rows, read = tuple(map(tuple, reply["rows"])), frozenset(map(tuple, reply["read"]))
    return Outcome(tuple(reply["columns"]), rows[:MOST_ROWS], len(rows) > MOST_ROWS, read)
