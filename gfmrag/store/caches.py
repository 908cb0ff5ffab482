"""Caches of what models have computed: successful replies, and vectors.

Each is a database of its own, so that a search can add to it while a writer holds the index, and
so that it can be deleted with no harm to the index.

Index format 1 kept entries in one table, with no owners. That table is still read, and an entry is
copied out of it when a caller says whose it is. The first removal drops it.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Self

from gfmrag.errors import StoreError
from gfmrag.models.owners import ANY_DOCUMENT, UNSTATED, Owners
from gfmrag.store.slots import Slots

REPLIES, VECTORS = "replies.sqlite", "vectors.sqlite"


class _File:
    """A cache's database, which threads use in turn."""

    def __init__(self, path: Path, holds: str) -> None:
        self.path = path
        self._holds = holds
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def is_writable(self) -> bool:
        path = self.path
        return os.access(path.parent, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def vacuum(self) -> None:
        with self._connected() as connection:
            connection.execute("VACUUM")

    @contextmanager
    def transaction(self, kind: str) -> Iterator[tuple[sqlite3.Connection, set[str]]]:
        """Yield the connection, and the names of the tables that it has."""
        with self._connected() as connection:
            connection.execute(f"BEGIN {kind}")
            with connection:
                names = connection.execute("SELECT name FROM sqlite_master")
                yield connection, {name for (name,) in names}

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                if not self._connection:
                    self._connection = sqlite3.connect(
                        self.path, 30, isolation_level=None, check_same_thread=False
                    )
                    self._connection.execute("PRAGMA secure_delete = ON")
                yield self._connection
        except sqlite3.Error as error:
            raise StoreError(
                f"Cannot use the {self._holds} cache {self.path}: {error}. Check that the disk "
                "has room. If the file is damaged, delete it; the index does not depend on it."
            ) from error


class _Cache:
    """Makes its file only when there is something to keep. A read-only folder keeps nothing."""

    def __init__(self, path: Path, column: str) -> None:
        self._file = _File(path, column)
        self._old_table = path.stem
        self._old_query = f"SELECT CAST({column} AS BLOB) FROM {path.stem} WHERE key = ?"
        self._is_current: Callable[[], bool] = lambda: True

    def only_while(self, is_current: Callable[[], bool]) -> Self:
        """Return the same cache, which takes nothing more once `is_current` is false.

        That is asked under the lock that `forget` needs, so no entry gets in between the two.
        """
        guarded = copy(self)
        guarded._is_current = is_current
        return guarded

    def get_many(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        if not self._file.path.exists():
            return {}
        with self._file.transaction("DEFERRED") as (connection, tables):
            slots, found = Slots(connection), {}
            for key in keys:
                value = slots.get(key) if "slots" in tables else None
                if value is None and self._old_table in tables:
                    (value,) = connection.execute(self._old_query, [key]).fetchone() or [None]
                if value is not None:
                    found[key] = value
            return found

    def put_many(
        self, values: Mapping[bytes, bytes], owners: Callable[[bytes], Owners] = lambda _: UNSTATED
    ) -> None:
        """`owners` gives those of each key."""
        if self._file.is_writable():
            entries = [(key, value, owners(key)) for key, value in values.items()]
            with self._writing() as (connection, _):
                for entry in entries if self._is_current() else ():
                    Slots(connection).put(*entry)

    def adopt(self, key: bytes, owners: Owners) -> None:
        """Note that an entry, if there is one, is work for these owners too."""
        if not (owners.may_adopt and self._file.path.exists() and self._file.is_writable()):
            return
        with self._writing() as (connection, tables):
            slots = Slots(connection)
            if slots.is_owned(key, owners) or not self._is_current() or slots.adopt(key, owners):
                return
            if self._old_table in tables:
                for (value,) in connection.execute(self._old_query, [key]).fetchall():
                    slots.put(key, value, owners)

    def forget(self, gone: Collection[bytes]) -> None:
        """Erase what these owners leave behind. It can be done again after a kill."""
        self.close()  # in case the file has been deleted and made anew
        if not (gone and self._file.path.exists()):
            return
        with self._writing() as (connection, tables):
            Slots(connection).forget(gone)
            if not (ANY_DOCUMENT in gone and self._old_table in tables):
                return
            connection.execute(f"DELETE FROM {self._old_table}")
        self._file.vacuum()  # format 1 may have left entries in pages that are no longer its own
        with self._writing() as (connection, _):
            connection.execute(f"DROP TABLE {self._old_table}")

    def compact(self) -> None:
        """Rewrite the file, which then keeps not even the hashes of what it has forgotten."""
        if self._file.path.exists() and self._file.is_writable():
            self._file.vacuum()

    def clear(self) -> None:
        self.close()
        self._file.path.unlink(missing_ok=True)

    def close(self) -> None:
        self._file.close()

    @contextmanager
    def _writing(self) -> Iterator[tuple[sqlite3.Connection, set[str]]]:
        with self._file.transaction("IMMEDIATE") as (connection, tables):
            if "slots" not in tables:
                Slots(connection).create()
            yield connection, tables


class ReplyStore(_Cache):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder / REPLIES, "reply")

    def get(self, key: bytes, owners: Owners = UNSTATED) -> str | None:
        if (value := self.get_many([key]).get(key)) is None:
            return None
        self.adopt(key, owners)
        return value.decode(errors="surrogatepass")

    def put(self, key: bytes, reply: str, owners: Owners = UNSTATED) -> None:
        self.put_many({key: reply.encode(errors="surrogatepass")}, lambda _: owners)

    def move(self, old: bytes, new: bytes) -> bool:
        if not self._file.is_writable():
            return False
        with self._writing() as (connection, tables):
            statement = "UPDATE OR REPLACE replies SET key = ? WHERE key = ?"
            return Slots(connection).move(old, new) or (
                "replies" in tables and connection.execute(statement, [new, old]).rowcount > 0
            )


class VectorStore(_Cache):
    """Holds the vectors that searches for facts, media and foundation checkpoints have needed."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder / VECTORS, "vector")
