"""Change an index: stage documents durably, then publish them all at once."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from gfmrag.graph.ragged import Array
from gfmrag.records import Document, Reading, SourceReport
from gfmrag.store import codec
from gfmrag.store.holdings import Holdings
from gfmrag.store.tables import (
    NAMES,
    OUTDATED,
    PASSAGES,
    PICTURES,
    RECORDS,
    STATUSES,
    Linking,
    StoredSource,
    Tables,
    listed,
    problem_state,
    storable,
)

_CACHE_KILOBYTES = 128 * 1024  # for the indexes of digests, which come in random order


def describe(connection: sqlite3.Connection, row: int, document: Document) -> None:
    """Fill the tables that repeat what a document's record says."""
    labels = [(row, key, value) for key, values in document.labels.items() for value in values]
    connection.executemany("INSERT INTO labels VALUES (?, ?, ?)", labels)
    for number, path in enumerate(document.pictures):
        seen: tuple[object, ...] = None, None, False
        if sight := document.sight:
            key = codec.picture_key(sight.model, sight.digests[number])
            seen = sight.model, key, sight.is_read
        statement = "INSERT INTO pictures VALUES (?, ?, ?, ?, ?, ?)"
        connection.execute(statement, [row, number, path, *seen])


class Writer(Tables):
    """The one writer of an index's database. Get it from `Store.write`."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        super().__init__(connection)
        self.folder = folder
        self.holdings = Holdings(connection, folder)
        self._ask(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._ask("BEGIN IMMEDIATE")
        with self._connection:
            yield
            self.holdings.flush()

    # Staging: nothing here is visible to readers.

    def stage(self, document: Document, read_from: Document) -> int:
        """Return the document's row, adding one unless the very same document is there.

        `read_from` is the document as it was before it got its reading.
        """
        record = codec.document_to_json(document)
        digest = codec.digest(record)
        if found := self._ask("SELECT row FROM documents WHERE digest = ?", [digest]).fetchone():
            return int(found[0])
        plain = codec.digest(read_from.content) if document.reading else None
        values = [digest, codec.digest(document.content), plain, document.kind, record]
        statement = """INSERT INTO documents (digest, content_key, read_from, kind, record)
                       VALUES (?, ?, ?, ?, ?)"""
        row = self._ask(statement, values).lastrowid or 0
        self._ask("INSERT INTO staged VALUES (?)", [row])
        describe(self._connection, row, document)
        return row

    def unseen(self, model: str | None, with_ocr: bool) -> list[int]:
        """Return the documents, live or staged, whose pictures were not looked at in this way."""
        query = "SELECT DISTINCT document FROM pictures WHERE model IS NOT ? OR is_read < ?"
        return [row for (row,) in self._ask(query, [model, with_ocr and model is not None])]

    def readings(self, document: Document) -> list[Reading]:
        """Return the live readings of a document's content, its own first."""
        query = """SELECT record FROM documents JOIN live ON document = row
                   WHERE read_from = ? ORDER BY id != ?, id LIMIT 8"""
        rows = self._ask(query, [codec.digest(document.content), document.id])
        return [r for (record,) in rows if (r := codec.document_from_json(record).reading)]

    def put_analysis(
        self, row: int, rules: int, packed: bytes, facts: Sequence[codec.FactRow]
    ) -> None:
        self._ask("REPLACE INTO analyses VALUES (?, ?, ?, ?)", [row, rules, len(facts), packed])
        self._ask("DELETE FROM facts WHERE document = ?", [row])
        self._connection.executemany(
            "INSERT INTO facts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(row, number, *fact) for number, fact in enumerate(facts)],
        )

    def embedded(self, space: str) -> list[int]:
        query = "SELECT row FROM documents JOIN vectors ON space = ? AND key = content_key"
        return sorted(row for (row,) in self._ask(query, [space]))

    def unembedded(self, rows: Iterable[int], space: str) -> list[int]:
        query = """SELECT row FROM json_each(?) CROSS JOIN documents ON row = value WHERE NOT EXISTS
                   (SELECT 1 FROM vectors WHERE space = ? AND vectors.key = content_key)"""
        return sorted(row for (row,) in self._ask(query, [listed(rows), space]))

    def put_vectors(
        self, space: str, model: str, keys: Sequence[bytes], vectors: Iterable[Array]
    ) -> None:
        """Keys go by text, so that a moved or renamed passage is not embedded again."""
        self._ask("INSERT OR IGNORE INTO spaces VALUES (?, ?)", [space, model])
        self._connection.executemany(
            "INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)",
            [
                (space, key, vector.astype(codec.VECTOR).tobytes())
                for key, vector in zip(keys, vectors, strict=True)
            ],
        )

    def drop_space(self, space: str) -> None:
        self._ask("DELETE FROM spaces WHERE name = ?", [space])

    # What is live.

    def set_state(self, name: str, value: str) -> None:
        self._ask("REPLACE INTO state VALUES (?, ?)", [name, value])

    def set_listed(self, name: str, values: Iterable[str]) -> None:
        self.set_state(name, json.dumps(sorted(values)))

    def is_outdated(self, source: StoredSource) -> bool:
        return self.state(OUTDATED + source.name) is not None

    def set_outdated(self, source: StoredSource, is_outdated: bool) -> None:
        if is_outdated != self.is_outdated(source):
            self._set_status(OUTDATED + source.name, "" if is_outdated else None)

    def set_problem(self, path: Path, report: SourceReport | None) -> None:
        self._set_status(problem_state(path), json.dumps(asdict(report)) if report else None)

    def note_new_status(self) -> None:
        count = "INSERT INTO state VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1"
        self._ask(count, [STATUSES])

    def _set_status(self, name: str, value: str | None) -> None:
        if value is None:
            self._ask("DELETE FROM state WHERE name = ?", [name])
        else:
            self.set_state(name, value)
        self.note_new_status()

    def sources(self, within: Iterable[Path] | None = None) -> dict[Path, StoredSource]:
        """Return all, or those that are at or under some paths."""
        query = "SELECT path, name, root FROM sources"
        rows: Iterable[tuple[str, str, str]] = self._ask(query) if within is None else ()
        if within is not None:
            query += " WHERE path = ?1 OR path BETWEEN ?2 AND ?2 || char(0x10FFFF)"
            bounds = ((path, os.path.join(path, "")) for path in map(storable, within))  # noqa: PTH118
            rows = (row for each in bounds for row in self._ask(query, each))
        found = (StoredSource(Path(path), name, Path(root)) for path, name, root in rows)
        return {source.path: source for source in found}

    def file_paths(self) -> list[str]:
        query = "SELECT path FROM sources WHERE path < ?1 OR path > ?1 || char(0x10FFFF)"
        return [path for (path,) in self._ask(query, [RECORDS])]

    def knowledge_graphs(self, among: Iterable[Path]) -> set[Path]:
        """Return the sources that were read as triples."""
        query = """SELECT sources.path FROM json_each(?) CROSS JOIN sources ON sources.path = value
                   CROSS JOIN live ON live.id = name || '#1' CROSS JOIN documents ON row = document
                   WHERE json_type(record, '$.triples') NOT NULL"""
        return {Path(path) for (path,) in self._ask(query, [listed(map(str, among))])}

    def put_stamps(self, stamps: Mapping[Path, str]) -> None:
        rows = [(str(source), stamp) for source, stamp in stamps.items()]
        self._connection.executemany("REPLACE INTO stamps VALUES (?, ?)", rows)

    def source_of(self, document: str) -> Path | None:
        row = self._ask("SELECT source FROM live WHERE id = ?", [document]).fetchone()
        return Path(row[0]) if row else None

    def has_readings(self, source: Path) -> bool:
        query = """SELECT 1 FROM live JOIN documents ON row = document
                   WHERE source = ? AND read_from NOT NULL"""
        return bool(self._ask(query, [str(source)]).fetchone())

    def live_among(self, rows: Iterable[int]) -> set[int]:
        query = "SELECT document FROM json_each(?) CROSS JOIN live ON document = value"
        return {row for (row,) in self._ask(query, [listed(rows)])}

    def with_predecessors(self, rows: Iterable[int]) -> list[tuple[int, int]]:
        """Return live documents in the order of their ids, each with the one before it, or 0."""
        query = """SELECT document, ifnull((SELECT document FROM live AS other
                   WHERE other.id < live.id ORDER BY other.id DESC LIMIT 1), 0)
                   FROM json_each(?) CROSS JOIN live ON document = value ORDER BY live.id"""
        return self._ask(query, [listed(rows)]).fetchall()

    def picture_paths(self) -> set[str]:
        return {path for (path,) in self._ask("SELECT path FROM pictures")}

    # Publishing: call these inside one transaction.

    def put_manifest(self, name: str, segments: Sequence[str], runs: bytes) -> None:
        self._ask("DELETE FROM manifest")
        self._ask("INSERT INTO manifest VALUES (?, ?, ?)", [name, " ".join(segments), runs])

    def set_linking(self, linking: Linking) -> None:
        self.set_state("linker", linking.linker)
        self.set_state("without_micro", " ".join(linking.without_micro))
        if not linking.linker:
            self.drop_space(NAMES)

    def drop_source(self, path: Path) -> None:
        marks = "DELETE FROM state WHERE name IN (SELECT ? || name FROM sources WHERE path = ?)"
        self._ask(marks, [OUTDATED, str(path)])
        self._ask("DELETE FROM state WHERE name = ?", [problem_state(path)])
        self._ask("DELETE FROM sources WHERE path = ?", [str(path)])

    def add_source(self, source: StoredSource, documents: Mapping[str, int]) -> None:
        path = str(source.path)
        self._ask("INSERT INTO sources VALUES (?, ?, ?)", [path, source.name, str(source.root)])
        self._connection.executemany(
            "INSERT INTO live VALUES (?, ?, ?)", [(*item, path) for item in documents.items()]
        )

    def swap(self, rows: Mapping[int, int]) -> None:
        """Put staged documents in the places of live ones, given by row."""
        pairs = [(new, old) for old, new in rows.items()]
        self._connection.executemany("UPDATE live SET document = ? WHERE document = ?", pairs)

    def promote_space(self, space: str, over: str, model: str) -> None:
        self.drop_space(over)
        self._ask("INSERT INTO spaces VALUES (?, ?)", [over, model])
        self._ask("UPDATE vectors SET space = ? WHERE space = ?", [over, space])
        self.drop_space(space)

    def drop_unused(self, left: Collection[int], names: Iterable[str]) -> None:
        """Delete the documents that have `left` or were never live, with their facts and vectors.

        Args:
            names: those whose vectors a linker still needs.
        """
        staged = (row for (row,) in self._ask("SELECT document FROM staged"))
        live = self.live_among(rows := {*left, *staged})
        self.holdings.release_documents(unused := rows - live, live)
        query = "SELECT 1 FROM json_each(?) CROSS JOIN pictures ON document = value"
        is_pictured = bool(self._ask(query, [listed(rows)]).fetchone())
        statement = "DELETE FROM documents WHERE row IN (SELECT value FROM json_each(?))"
        keys = self._ask(f"{statement} RETURNING content_key", [listed(unused)]).fetchall()
        self._ask("DELETE FROM staged")
        self._connection.executemany(
            """DELETE FROM vectors WHERE space = ?1 AND key BETWEEN ?2 AND CAST(?2 || ?3 AS BLOB)
               AND NOT EXISTS (SELECT 1 FROM documents WHERE content_key = ?2)""",
            [(PASSAGES, key, codec.PAST_WINDOWS) for (key,) in keys],
        )
        self._keep(NAMES, map(codec.digest, names))
        if is_pictured:
            self._settle_pictures()

    def _settle_pictures(self) -> None:
        """Name the model of the live pictures' vectors, and delete all other vectors."""
        if sights := self._ask("SELECT model, key FROM pictures WHERE key NOT NULL").fetchall():
            self._ask("UPDATE spaces SET model = ? WHERE name = ?", [sights[0][0], PICTURES])
            self._keep(PICTURES, (key for _, key in sights))
        else:
            self.drop_space(PICTURES)

    def _keep(self, space: str, keys: Iterable[bytes]) -> None:
        stored = {key for (key,) in self._ask("SELECT key FROM vectors WHERE space = ?", [space])}
        self._connection.executemany(
            "DELETE FROM vectors WHERE space = ? AND key = ?",
            [(space, key) for key in stored.difference(keys)],
        )
