"""Bring a database of format 1 to format 2. Documents, facts and vectors stay as they are."""

import sqlite3

from gfmrag.store import codec
from gfmrag.store.database import FORMAT, SINCE_FORMAT_2, format_of
from gfmrag.store.writer import describe


def migrate(connection: sqlite3.Connection) -> None:
    """Hold the writer's lock. A run that is killed leaves format 1, whole.

    Its arrays are of another version, and so are derived again like any such.
    """
    if format_of(connection) == FORMAT:
        return
    connection.execute("VACUUM")  # format 1 may have left removed text in its free pages
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        for statement in SINCE_FORMAT_2.split(";"):
            connection.execute(statement)
        for row, record in connection.execute("SELECT row, record FROM documents"):
            describe(connection, row, codec.document_from_json(record))
        for statement in (
            "INSERT INTO staged SELECT row FROM documents EXCEPT SELECT document FROM live",
            "INSERT INTO manifest SELECT value, '', x'' FROM state WHERE name = 'arrays'",
            "DELETE FROM state WHERE name = 'arrays'",
            f"PRAGMA user_version = {FORMAT}",
        ):
            connection.execute(statement)
