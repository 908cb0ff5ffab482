"""Open an index's SQLite database, which holds the truth that all else is derived from."""

import os
import shlex
import sqlite3
from pathlib import Path, PurePath

from gfmrag.errors import NoIndexError, StoreError

FORMAT = 2
DATABASE = "gfmrag.sqlite"
LOCK = "gfmrag.lock"
_APPLICATION = int.from_bytes(b"GFMR")

# `manifest` has one row. It names the published state, and lists its segments and the runs of their
# live documents. `staged` are the documents that have not been live yet. `labels` and `pictures`
# repeat what the records say, so that no filter or change has to read them all. `holdings` are the
# contents for which a file has work in the caches, whether or not it has been published.
SINCE_FORMAT_2 = """
CREATE TABLE manifest (name TEXT NOT NULL, segments TEXT NOT NULL, runs BLOB NOT NULL);
CREATE TABLE staged (document INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE);
CREATE TABLE labels (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (document, key, value)
) WITHOUT ROWID;
CREATE INDEX labels_by_value ON labels (key, value);
CREATE TABLE pictures (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    number INTEGER NOT NULL,
    path TEXT NOT NULL,
    model TEXT,
    key BLOB,
    is_read INTEGER NOT NULL,
    PRIMARY KEY (document, number)
) WITHOUT ROWID;
CREATE TABLE holdings (source TEXT, key BLOB, PRIMARY KEY (source, key)) WITHOUT ROWID;
CREATE INDEX holdings_by_key ON holdings (key);
"""

# A document's row never changes: an edit makes a new one. Rows are staged in small transactions,
# so a killed run loses little, and stay invisible until `live` points at them. `live`, `sources`
# and `manifest` change together, in the one transaction that publishes. `content_key` is the
# digest of what is embedded, and `read_from` of the content that a model's reading was made from.
_SCHEMA = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE sources (
    path TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    root TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE stamps (
    source TEXT PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
    stamp TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE documents (
    row INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    content_key BLOB NOT NULL,
    read_from BLOB,
    kind TEXT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX documents_by_content ON documents (content_key);
CREATE INDEX documents_by_reading ON documents (read_from) WHERE read_from IS NOT NULL;
CREATE TABLE live (
    id TEXT PRIMARY KEY,
    document INTEGER NOT NULL REFERENCES documents,
    source TEXT NOT NULL REFERENCES sources ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX live_by_source ON live (source);
CREATE INDEX live_by_document ON live (document);
CREATE TABLE analyses (
    document INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE,
    rules INTEGER NOT NULL,
    facts INTEGER NOT NULL,
    packed BLOB NOT NULL
);
CREATE TABLE facts (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    number INTEGER NOT NULL,
    head TEXT NOT NULL,
    relation TEXT NOT NULL,
    tail TEXT NOT NULL,
    modality TEXT NOT NULL,
    origin TEXT NOT NULL,
    span_start INTEGER,
    span_end INTEGER,
    cell_row INTEGER,
    cell_column INTEGER,
    PRIMARY KEY (document, number)
) WITHOUT ROWID;
CREATE TABLE spaces (name TEXT PRIMARY KEY, model TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE vectors (
    space TEXT NOT NULL REFERENCES spaces ON DELETE CASCADE,
    key BLOB NOT NULL,
    vector BLOB NOT NULL,
    UNIQUE (space, key)
);
{SINCE_FORMAT_2}
COMMIT;
"""


def check_folder(folder: Path) -> None:
    """Refuse a place that holds something other than an index."""
    if folder.exists() and not (folder / DATABASE).is_file():
        if not folder.is_dir():
            raise StoreError(f"{folder} is a file, not an index. Give a folder as the index.")
        if any(entry.name != LOCK and entry.name[0] != "." for entry in folder.iterdir()):
            raise StoreError(
                f"{folder} is not a gfmrag index, and holds other files. Give the folder of an "
                "index, or a new or empty folder to build one in."
            )


def connect(folder: Path, create: bool) -> sqlite3.Connection:
    """Open the database, of this format or an older one, with no transaction begun.

    To `create` it, hold the writer's lock.
    """
    check_folder(folder)
    path = folder / DATABASE
    command = f"gfmrag index SOURCE --index {shlex.quote(str(folder))}"
    missing = NoIndexError(f"There is no index at {folder}. Build one with: {command}")
    if not create and not path.exists():
        raise missing
    # A write-ahead log needs files beside the database, which a read-only folder cannot take.
    frozen = not os.access(folder, os.W_OK) and not (folder / f"{DATABASE}-wal").exists()
    connection = sqlite3.connect(
        sqlite_uri(path.resolve()) + "?immutable=1" * frozen,
        uri=True,
        timeout=30,
        isolation_level=None,
        check_same_thread=False,
    )
    try:
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            if not create:
                raise missing
            connection.execute("PRAGMA page_size = 8192")  # many rows take half of a smaller one
            connection.execute("PRAGMA journal_mode = WAL")
            connection.executescript(_SCHEMA)
        _check_format(connection, folder)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")  # which only some builds default to
    except BaseException:
        connection.close()
        raise
    return connection


def in_memory() -> sqlite3.Connection:
    """Return an empty database."""
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    connection.executescript(_SCHEMA)
    return connection


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def sqlite_uri(path: PurePath) -> str:
    """SQLite refuses a host in a URI, so that of a Windows share goes into the URI's path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def _check_format(connection: sqlite3.Connection, folder: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
        raise StoreError(
            f"{folder / DATABASE} is another program's database. Choose another index folder."
        )
    if (version := format_of(connection)) > FORMAT:
        raise StoreError(
            f"The index at {folder} has format {version}, and this gfmrag reads up to {FORMAT}. "
            "Upgrade gfmrag."
        )
