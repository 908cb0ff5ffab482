"""Change an index: stage documents durably, then publish them all at once."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from gfmrag import kept_pictures
from gfmrag.graph.dual import DualGraph
from gfmrag.graph.ragged import Array
from gfmrag.records import Document, Reading
from gfmrag.store import codec
from gfmrag.store.arrays import UNREADABLE, check_arrays, drop_damaged, save_arrays
from gfmrag.store.sweeping import sweep_arrays, sweep_pictures
from gfmrag.store.tables import (
    ARRAYS,
    NAMES,
    OUTDATED,
    PASSAGES,
    PICTURES,
    Linking,
    StoredSource,
    Tables,
    is_of_version,
)

_CACHE_KILOBYTES = 128 * 1024  # for the indexes of digests, which come in random order


class Writer(Tables):
    """The one writer of an index. Get it from `Store.write`."""

    def __init__(self, connection: sqlite3.Connection, folder: Path, version: str) -> None:
        super().__init__(connection)
        self.folder = folder
        self._version = version
        self._ask(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._ask("BEGIN IMMEDIATE")
        with self._connection:
            yield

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
        return self._ask(statement, values).lastrowid or 0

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

    def unembedded(self, space: str) -> set[int]:
        query = """SELECT row FROM documents WHERE NOT EXISTS
                   (SELECT 1 FROM vectors WHERE space = ? AND key = content_key)"""
        return {row for (row,) in self._ask(query, [space])}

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
        if is_outdated:
            self.set_state(OUTDATED + source.name, "")
        else:
            self._ask("DELETE FROM state WHERE name = ?", [OUTDATED + source.name])

    def sources(self) -> dict[Path, StoredSource]:
        rows = self._ask("SELECT path, name, root FROM sources")
        return {Path(path): StoredSource(Path(path), name, Path(root)) for path, name, root in rows}

    def knowledge_graphs(self) -> set[Path]:
        """Return the sources that were read as triples."""
        query = """SELECT path FROM sources JOIN live ON id = name || '#1'
                   JOIN documents ON row = document WHERE json_type(record, '$.triples') NOT NULL"""
        return {Path(path) for (path,) in self._ask(query)}

    def stamps(self) -> dict[Path, str]:
        return {Path(path): stamp for path, stamp in self._ask("SELECT source, stamp FROM stamps")}

    def put_stamps(self, stamps: Mapping[Path, str]) -> None:
        rows = [(str(source), stamp) for source, stamp in stamps.items()]
        self._connection.executemany("REPLACE INTO stamps VALUES (?, ?)", rows)

    def documents_of(self, source: Path) -> dict[str, int]:
        return dict(self._ask("SELECT id, document FROM live WHERE source = ?", [str(source)]))

    def source_of(self, document: str) -> Path | None:
        row = self._ask("SELECT source FROM live WHERE id = ?", [document]).fetchone()
        return Path(row[0]) if row else None

    def has_readings(self, source: Path) -> bool:
        query = """SELECT 1 FROM live JOIN documents ON row = document
                   WHERE source = ? AND read_from NOT NULL"""
        return bool(self._ask(query, [str(source)]).fetchone())

    # Publishing: call these inside one transaction, and `sweep` after it.

    def drop_source(self, path: Path) -> None:
        marks = "DELETE FROM state WHERE name IN (SELECT ? || name FROM sources WHERE path = ?)"
        self._ask(marks, [OUTDATED, str(path)])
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

    def settle_pictures(self, drops_unused: bool) -> None:
        """Name the model of the live pictures' vectors, and perhaps delete all other vectors."""
        sights = [sight for _, sight in self.live_sights()]
        if sights:
            self._ask("UPDATE spaces SET model = ? WHERE name = ?", [sights[0].model, PICTURES])
        if drops_unused:
            self._keep(PICTURES, (codec.picture_key(s.model, d) for s in sights for d in s.digests))
            if not sights:
                self.drop_space(PICTURES)

    def promote_space(self, space: str, over: str, model: str) -> None:
        self.drop_space(over)
        self._ask("INSERT INTO spaces VALUES (?, ?)", [over, model])
        self._ask("UPDATE vectors SET space = ? WHERE space = ?", [over, space])
        self.drop_space(space)

    def is_published(self) -> bool:
        """Tell whether there are arrays, and this version of the code made them."""
        return is_of_version(self.state(ARRAYS) or "", self._version)

    def check_published(self) -> bool:
        """Read the arrays through, and tell if they are whole. Damaged extras are deleted."""
        if not self.is_published():
            return False
        folder = self.folder / ARRAYS / str(self.state(ARRAYS))
        try:
            check_arrays(folder, thorough=True)
        except UNREADABLE:
            return False
        drop_damaged(folder)
        return True

    def publish(self, graph: DualGraph, linking: Linking) -> None:
        name = f"{self._version}-{uuid4().hex}"
        (self.folder / ARRAYS).mkdir(exist_ok=True)
        save_arrays(graph, self.folder / ARRAYS / name)
        self.set_state(ARRAYS, name)
        self.set_state("linker", linking.linker)
        self.set_state("without_micro", " ".join(linking.without_micro))
        if not linking.linker:
            self.drop_space(NAMES)

    def drop_unused(self, names: Iterable[str]) -> None:
        """Delete the documents that are not live, with their facts, and all other vectors."""
        self._ask("DELETE FROM documents WHERE row NOT IN (SELECT document FROM live)")
        self._ask(
            """DELETE FROM vectors WHERE space = ?
               AND NOT EXISTS (SELECT 1 FROM documents WHERE content_key = substr(key, 1, ?))""",
            [PASSAGES, len(codec.digest(""))],
        )
        self._keep(NAMES, map(codec.digest, names))

    def _keep(self, space: str, keys: Iterable[bytes]) -> None:
        stored = {key for (key,) in self._ask("SELECT key FROM vectors WHERE space = ?", [space])}
        self._connection.executemany(
            "DELETE FROM vectors WHERE space = ? AND key = ?",
            [(space, key) for key in stored.difference(keys)],
        )

    def sweep(self) -> None:
        """Delete the arrays and the kept pictures that are no longer in use."""
        sweep_arrays(self.folder / ARRAYS, self.state(ARRAYS))
        if (pictures := self.folder / kept_pictures.FOLDER).exists():
            query = """SELECT value FROM documents, json_each(record, '$.pictures')
                       WHERE kind IN ('image', 'video')"""
            sweep_pictures(pictures, {self.folder / path for (path,) in self._ask(query)})
