"""The tables of a cache, in which a value can be erased at a cost that does not grow with them.

When SQLite moves a row it may leave a copy behind, even with `secure_delete` (see `gaps`). So a
value lies in a slot that never moves: slots are only added at the end, and are overwritten in
place, with zeros or with the next value that fits. The other tables hold only hashes and numbers.
"""

import sqlite3
from collections.abc import Iterable

from gfmrag.models.owners import Owners

_SCHEMA = """
CREATE TABLE slots (slot INTEGER PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE free (size INTEGER, slot INTEGER, PRIMARY KEY (size, slot)) WITHOUT ROWID;
CREATE TABLE entries (slot INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, size INTEGER NOT NULL);
CREATE TABLE owners (
    slot INTEGER,
    owner BLOB,
    is_needed INTEGER NOT NULL,
    PRIMARY KEY (slot, owner)
) WITHOUT ROWID;
CREATE INDEX owners_by_key ON owners (owner);
"""


class Slots:
    """Use it within one transaction, on a connection with `secure_delete`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._ask = connection, connection.execute

    def create(self) -> None:
        for statement in _SCHEMA.split(";"):
            self._ask(statement)

    def get(self, key: bytes) -> bytes | None:
        query = "SELECT value, size FROM entries JOIN slots USING (slot) WHERE key = ?"
        row = self._ask(query, [key]).fetchone()
        return bytes(row[0][: row[1]]) if row else None

    def put(self, key: bytes, value: bytes, owners: Owners) -> None:
        self._drop(key)
        query = "SELECT size, slot FROM free WHERE size BETWEEN ?1 AND 2 * ?1 ORDER BY size LIMIT 1"
        if free := self._ask(query, [len(value)]).fetchone():
            self._ask("DELETE FROM free WHERE size = ? AND slot = ?", free)
            with self._connection.blobopen("slots", "value", slot := free[1]) as blob:
                blob.write(value)
        else:
            slot = self._ask("INSERT INTO slots (value) VALUES (?)", [value]).lastrowid
        self._ask("INSERT INTO entries VALUES (?, ?, ?)", [slot, key, len(value)])
        self._own(slot, owners)

    def is_owned(self, key: bytes, owners: Owners) -> bool:
        query = "SELECT 1 FROM entries JOIN owners USING (slot) WHERE key = ? AND owner = ?"
        return all(self._ask(query, [key, owner]).fetchone() for owner in owners.keys)

    def adopt(self, key: bytes, owners: Owners) -> bool:
        """Add to an entry's owners, and tell whether there is such an entry."""
        if slot := self._slot(key):
            self._own(slot, owners)
        return bool(slot)

    def move(self, old: bytes, new: bytes) -> bool:
        if (slot := self._slot(old)) and old != new:
            self._drop(new)
            self._ask("UPDATE entries SET key = ? WHERE slot = ?", [new, slot])
        return bool(slot)

    def forget(self, gone: Iterable[bytes]) -> None:
        """Erase the entries that need one of these owners, or have no other."""
        statement = "DELETE FROM owners WHERE owner = ? RETURNING slot, is_needed"
        query = "SELECT 1 FROM owners WHERE slot = ?"
        for owner in gone:
            for slot, is_needed in self._ask(statement, [owner]).fetchall():
                if is_needed or not self._ask(query, [slot]).fetchone():
                    self._erase(slot)

    def _slot(self, key: bytes) -> int | None:
        row = self._ask("SELECT slot FROM entries WHERE key = ?", [key]).fetchone()
        return int(row[0]) if row else None

    def _own(self, slot: int, owners: Owners) -> None:
        rows = [(slot, owner, owners.needs_all) for owner in owners.keys]
        self._connection.executemany("INSERT OR IGNORE INTO owners VALUES (?, ?, ?)", rows)

    def _drop(self, key: bytes) -> None:
        if slot := self._slot(key):
            self._erase(slot)

    def _erase(self, slot: int) -> None:
        with self._connection.blobopen("slots", "value", slot) as blob:
            blob.write(bytes(size := len(blob)))
        self._ask("INSERT INTO free VALUES (?, ?)", [size, slot])
        self._ask("DELETE FROM entries WHERE slot = ?", [slot])
        self._ask("DELETE FROM owners WHERE slot = ?", [slot])
