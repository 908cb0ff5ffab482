"""Tell which owners of cached work have gone from an index (see `models.owners`).

A content is held while a document has it, or a source is noted as having it. That note is made
before a model is paid, so the work of a run that was stopped is kept, and yet goes with its source.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import combinations
from pathlib import Path

from gfmrag.atomic import flush
from gfmrag.models.owners import ALL_FACTS, ANY_DOCUMENT, KEY_BYTES, document_key, terms_key
from gfmrag.store.caches import VECTORS
from gfmrag.store.tables import REMOVALS, Tables, listed

_UNPURGED = "gfmrag.unpurged"
"""This file lists the keys that may have gone. It is written before the change is committed, and
deleted when the caches have forgotten them."""
_DOCUMENTS = """
SELECT json_extract(gone.record, '$.id'), gone.content_key, gone.read_from, (
    SELECT source FROM live JOIN documents AS same ON same.row = document
    WHERE id = json_extract(gone.record, '$.id')
    AND ifnull(same.read_from, same.content_key) = ifnull(gone.read_from, gone.content_key)
) FROM json_each(?) CROSS JOIN documents AS gone ON gone.row = value"""
"""The last column has the source in which a document's text stays under its id, if any."""
_IN_SAME_SOURCES = """SELECT document FROM live WHERE source IN
                      (SELECT source FROM json_each(?) CROSS JOIN live ON document = value)"""


class Holdings:
    """A part of the `Writer`. Make changes inside its transactions."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._connection, self._ask = connection, connection.execute
        self._unpurged = folder / _UNPURGED
        self._vectors = folder / VECTORS
        self._noted: defaultdict[Path, set[bytes]] = defaultdict(set)
        self._released: set[str] = set()
        self._going: set[bytes] = set()

    def hold(self, source: Path, contents: Collection[bytes]) -> None:
        self._noted[source].update(contents)
        rows = [(str(source), key) for key in contents]
        self._connection.executemany("INSERT OR IGNORE INTO holdings VALUES (?, ?)", rows)

    def move(self, old: Path, new: Path) -> None:
        statement = "UPDATE OR REPLACE holdings SET source = ? WHERE source = ?"
        self._ask(statement, [str(new), str(old)])

    def unpublished(self) -> list[Path]:
        """Return the files that a run began to pay for, and that are no sources."""
        query = "SELECT DISTINCT source FROM holdings EXCEPT SELECT path FROM sources"
        return [Path(path) for (path,) in self._ask(query)]

    def release(self, sources: Iterable[Path]) -> None:
        """Let go of all that these held before this run. Call it before they are replaced."""
        for source in sources:
            path = str(source)
            held = self._ask("SELECT key FROM holdings WHERE source = ?", [path])
            stale = {key for (key,) in held}.difference(self._noted.get(source, ()))
            statement = "DELETE FROM holdings WHERE source = ? AND key = ?"
            self._connection.executemany(statement, [(path, key) for key in stale])
            self._going |= stale
            if stale:  # a picture's pixels can change while its document stays the same
                query = "SELECT id FROM live JOIN pictures USING (document) WHERE source = ?"
                self._going.update(document_key(id_) for (id_,) in self._ask(query, [path]))
            if self._ask("SELECT 1 FROM sources WHERE path = ?", [path]).fetchone():
                self._going.add(ANY_DOCUMENT)
                self._released.add(path)

    def release_documents(self, rows: Collection[int], entering: Collection[int]) -> None:
        """Call it before the rows are deleted.

        Terms are kept if the sources of those `entering` still state them. To look in all others
        would cost more than to embed the terms again.
        """
        for id_, content, read_from, source in self._ask(_DOCUMENTS, [listed(rows)]):
            self._going |= {content, read_from or content}
            if not source or source in self._released:
                self._going.add(document_key(id_))
        if rows and self._vectors.exists():
            terms = set(self._terms(rows))
            beside = (row for (row,) in self._ask(_IN_SAME_SOURCES, [listed(entering)]))
            terms.difference_update(self._terms(beside))
            self._going.update(map(terms_key, terms))
        elif rows:  # at most a search that is under way has a vector to lose
            self.release_facts()

    def release_facts(self) -> None:
        self._going.add(ALL_FACTS)

    def flush(self) -> None:
        """List what has been let go. Call it before the commit."""
        if self._going:
            with self._unpurged.open("ab") as file:
                padding = bytes(-file.tell() % KEY_BYTES)  # after a write that was cut short
                file.write(padding + b"".join(self._going))
                flush(file)
            count = "INSERT INTO state VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1"
            self._ask(count, [REMOVALS])
            self._going.clear()

    def is_purged(self) -> bool:
        return not self._unpurged.exists()

    def gone(self) -> set[bytes]:
        """Return the owners that the caches are still to forget."""
        data, tables = self._unpurged.read_bytes(), Tables(self._connection)
        keys = {data[at : at + KEY_BYTES] for at in range(0, len(data), KEY_BYTES)}
        return {key for key in keys if not tables.holds(key)}

    def set_purged(self) -> None:
        self._unpurged.unlink()

    def _terms(self, rows: Iterable[int]) -> Iterator[tuple[str, ...]]:
        query = "SELECT head, relation, tail FROM json_each(?) CROSS JOIN facts ON document = value"
        facts = self._ask(query, [listed(rows)])
        return (terms for fact in facts for n in (1, 2) for terms in combinations(fact, n))
