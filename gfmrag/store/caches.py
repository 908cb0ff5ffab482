"""Caches of what models have computed: successful replies, and vectors.

Each is a database of its own, so that a search can add to it while a writer holds the index, and
so that it can be deleted with no harm to the index.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from gfmrag.errors import StoreError

T = TypeVar("T", str, bytes)


class _Cache(Generic[T]):
    """Makes its file only when there is something to keep. A read-only folder keeps nothing."""

    def __init__(self, folder: Path, table: str, column: str, column_type: str) -> None:
        self._path = folder / f"{table}.sqlite"
        self._table = table
        self._column = column
        self._schema = f"{table} (key BLOB PRIMARY KEY, {column} {column_type})"
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def get(self, key: bytes) -> T | None:
        return self.get_many([key]).get(key)

    def put(self, key: bytes, value: T) -> None:
        self.put_many({key: value})

    def get_many(self, keys: Sequence[bytes]) -> dict[bytes, T]:
        if not self._path.exists():
            return {}
        query = f"SELECT key, {self._column} FROM {self._table} WHERE key = ?"
        with self._transaction("DEFERRED") as connection:
            return dict(row for key in keys for row in connection.execute(query, [key]))

    def put_many(self, values: Mapping[bytes, T]) -> None:
        if self._is_writable():
            with self._transaction("IMMEDIATE") as connection:
                connection.executemany(f"REPLACE INTO {self._table} VALUES (?, ?)", values.items())

    def clear(self) -> None:
        self.close()
        self._path.unlink(missing_ok=True)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _is_writable(self) -> bool:
        path = self._path
        return os.access(path.parent, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                if not self._connection:
                    self._connection = sqlite3.connect(
                        self._path, 30, isolation_level=None, check_same_thread=False
                    )
                    self._connection.execute(f"CREATE TABLE IF NOT EXISTS {self._schema}")
                self._connection.execute(f"BEGIN {kind}")
                with self._connection:
                    yield self._connection
        except sqlite3.Error as error:
            raise StoreError(
                f"Cannot use the {self._column} cache {self._path}: {error}. Check that the disk "
                "has room. If the file is damaged, delete it; the index does not depend on it."
            ) from error


class ReplyStore(_Cache[str]):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "replies", "reply", "TEXT")

    def move(self, old: bytes, new: bytes) -> bool:
        if not self._is_writable():
            return False
        with self._transaction("IMMEDIATE") as connection:
            statement = "UPDATE OR REPLACE replies SET key = ? WHERE key = ?"
            return connection.execute(statement, [new, old]).rowcount > 0


class VectorStore(_Cache[bytes]):
    """Holds the vectors that searches for facts and foundation checkpoints have needed."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "vectors", "vector", "BLOB")
