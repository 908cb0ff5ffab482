"""The queries that the writer shares with a reader that must derive the arrays for itself."""

import json
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gfmrag.graph.pixels import Pixels
from gfmrag.graph.ragged import Array
from gfmrag.records import Document, Omission, SourceReport
from gfmrag.store import codec

ARRAYS = "arrays"
PASSAGES = "passages"
"""The vector space of the documents' titles and text."""
NEXT_PASSAGES = "next passages"
"""The same by another encoder, until all are there and they take its place."""
NAMES = "names"
"""The vector space of the names' tokens, for late interaction."""
PICTURES = "pictures"
"""The vector space of the pictures, in which descriptions can be placed too."""
RECORDS = "record:"
"""The root of a source that is a caller's record, and the start of its path."""
OUTDATED = "outdated "
"""With a source's name after it, the state of a source whose file has changed since it was read."""
PROBLEM = "problem "
"""With a file's path after it, the state that holds the last report on a file that was not read, or
on which a model left something out."""
STATUSES = "statuses"
"""The state that changes whenever what is said of a file does, even if no document changes."""
REMOVALS = "removals"
"""The state that changes whenever something goes that a cached entry may be made of."""

Statement = tuple[str, str, str, str, str]
"""A fact's head, relation, tail, modality and origin."""

_BATCH = 1_000


@dataclass(frozen=True, slots=True)
class StoredSource:
    """A file or dataset. `root` is the widest folder that it was indexed as a part of."""

    path: Path
    name: str
    root: Path


@dataclass(frozen=True, slots=True)
class Linking:
    """How the published graph was derived, which later changes keep to.

    Attributes:
        linker: the model that aligned names, or "" for none.
        without_micro: the kinds of document that were left out of the micro graph.
    """

    linker: str
    without_micro: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Published:
    """A state's name, which a merge leaves as it is, and the names of its segments."""

    name: str
    segments: tuple[str, ...]

    def is_of_version(self, version: str) -> bool:
        """Tell whether this version of the code made it."""
        return bool(re.fullmatch(re.escape(version) + "-[0-9a-f]+", self.name))


def listed(values: Array | Iterable[object]) -> str:
    """Pack the values of `json_each(?)`, which gives them in order to a CROSS JOIN."""
    return json.dumps(values.tolist() if isinstance(values, np.ndarray) else list(values))


def storable(text: Path | str) -> str:
    """What is not valid Unicode is no source's path or name, and SQLite would refuse it."""
    return str(text).encode(errors="replace").decode()


def problem_state(path: Path) -> str:
    """The path is written as JSON, since one that is not valid Unicode is a problem too."""
    return PROBLEM + json.dumps(str(path))


class Tables:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._ask = connection.execute

    def state(self, name: str) -> str | None:
        row = self._ask("SELECT value FROM state WHERE name = ?", [name]).fetchone()
        return str(row[0]) if row else None

    def published(self) -> Published | None:
        row = self._ask("SELECT name, segments FROM manifest").fetchone()
        return Published(row[0], tuple(row[1].split())) if row else None

    def runs(self) -> bytes:
        """Return the published `Manifest.runs`."""
        return bytes(self._ask("SELECT runs FROM manifest").fetchone()[0])

    def listed(self, name: str) -> list[str]:
        """Return a state that is a list."""
        return list(json.loads(self.state(name) or "[]"))

    def source_names(self) -> dict[str, Path]:
        return {name: Path(path) for name, path in self._ask("SELECT name, path FROM sources")}

    def states(self, start: str) -> dict[str, str]:
        """Return the states whose names start so, by the rest of their names."""
        query = "SELECT name, value FROM state WHERE name BETWEEN ?1 AND ?1 || char(0x10FFFF)"
        return {name.removeprefix(start): value for name, value in self._ask(query, [start])}

    def problems(self) -> dict[Path, SourceReport]:
        found = {}
        for path, report in self.states(PROBLEM).items():
            values = json.loads(report)
            omissions = tuple(Omission(**each) for each in values.pop("omissions"))
            found[Path(json.loads(path))] = SourceReport(**values, omissions=omissions)
        return found

    def warnings(self) -> dict[str, str]:
        """Return what readers said of the files that they read, by the sources' names."""
        query = """SELECT name, json_extract(stamp, '$.warning')
                   FROM stamps CROSS JOIN sources ON path = source
                   WHERE NOT instr(stamp, '"warning": ""') AND instr(source, ?) != 1"""
        return {name: warning for name, warning in self._ask(query, [RECORDS]) if warning}

    def source_named(self, name: str) -> Path | None:
        row = self._ask("SELECT path FROM sources WHERE name = ?", [storable(name)]).fetchone()
        return Path(row[0]) if row else None

    def empty_sources(self) -> dict[str, Path]:
        """Return those that have no documents, by name."""
        query = """SELECT name, path FROM sources
                   WHERE NOT EXISTS (SELECT 1 FROM live WHERE source = path)"""
        return {name: Path(path) for name, path in self._ask(query)}

    def consulting(self, path: Path, folder: Path) -> list[Path]:
        """Return the sources in a folder whose readers looked for another file of this name."""
        query = """SELECT source FROM stamps WHERE source BETWEEN ?1 AND ?1 || char(0x10FFFF)
                   AND instr(stamp, ?2) AND source != ?3"""
        values = [f"{folder}{os.sep}", json.dumps(os.sep + path.name)[1:], str(path)]
        return [Path(source) for (source,) in self._ask(query, values)]

    def roots(self) -> dict[Path, bool]:
        """Return the sources' roots, each with whether it has a source in a subfolder."""
        query = """SELECT root, max(instr(substr(path, length(root) + 2), ?))
                   FROM sources WHERE root != ? GROUP BY root"""
        return {Path(root): bool(is_deep) for root, is_deep in self._ask(query, [os.sep, RECORDS])}

    def sources_with_root(self, root: Path) -> list[Path]:
        rows = self._ask("SELECT path FROM sources WHERE root = ?", [str(root)])
        return [Path(path) for (path,) in rows]

    def stamps(self, sources: Iterable[Path]) -> dict[Path, str]:
        query = "SELECT source, stamp FROM json_each(?) CROSS JOIN stamps ON source = value"
        return {Path(path): stamp for path, stamp in self._ask(query, [listed(map(str, sources))])}

    def documents_of(self, source: Path) -> dict[str, int]:
        return dict(self._ask("SELECT id, document FROM live WHERE source = ?", [str(source)]))

    def linking(self) -> Linking:
        linker, kinds = (self.state(name) or "" for name in ("linker", "without_micro"))
        return Linking(linker, tuple(kinds.split()))

    def space_model(self, space: str) -> str | None:
        row = self._ask("SELECT model FROM spaces WHERE name = ?", [space]).fetchone()
        return str(row[0]) if row else None

    def record(self, row: int) -> str:
        return str(self._ask("SELECT record FROM documents WHERE row = ?", [row]).fetchone()[0])

    def document(self, row: int) -> Document:
        return codec.document_from_json(self.record(row))

    def holds(self, content: bytes) -> bool:
        """Tell whether a content is there, so that its cached work will go when it does."""
        query = """SELECT 1 FROM holdings WHERE key = ?1
                   UNION ALL SELECT 1 FROM documents WHERE content_key = ?1
                   UNION ALL SELECT 1 FROM documents WHERE read_from = ?1 LIMIT 1"""
        return bool(self._ask(query, [content]).fetchone())

    def live_document(self, id_: str) -> Document | None:
        row = self._ask("SELECT document FROM live WHERE id = ?", [id_]).fetchone()
        return self.document(row[0]) if row else None

    def unanalysed(self, rows: Array | Iterable[int], rules: int) -> list[int]:
        query = """SELECT value FROM json_each(?) LEFT JOIN analyses ON document = value
                   WHERE rules IS NOT ?"""
        return sorted(row for (row,) in self._ask(query, [listed(rows), rules]))

    def names_in(self, rows: Iterable[int]) -> set[str]:
        """Return the ends of the documents' facts, and their titles, which may be in no fact."""
        query = """SELECT head, tail FROM facts WHERE document = ?1 UNION ALL
                   SELECT json_extract(record, '$.title'), '' FROM documents WHERE row = ?1"""
        return {name for row in rows for ends in self._ask(query, [row]) for name in ends}

    def digests(self) -> tuple[Array, Array]:
        """Return the rows of all stored documents, and 64 bits of the digest of each's record."""
        found = self._ask("SELECT row, digest FROM documents").fetchall()
        digests = np.frombuffer(b"".join([digest for _, digest in found]), "<u8")[::2]
        return np.array([row for row, _ in found], np.int64), digests

    def statements(self, row: int) -> list[Statement]:
        query = """SELECT head, relation, tail, modality, origin FROM facts
                   WHERE document = ? ORDER BY number"""
        return self._ask(query, [row]).fetchall()

    def wording(self, rows: Array, places: Array) -> list[str]:
        """Place 3n is the head of a document's fact n, and its relation and tail come next."""
        query = """SELECT CASE (value & 0xFFFFFFFF) % 3
                   WHEN 0 THEN head WHEN 1 THEN relation ELSE tail END
                   FROM json_each(?) CROSS JOIN facts
                   ON document = value >> 32 AND number = (value & 0xFFFFFFFF) / 3"""
        return [text for (text,) in self._ask(query, [listed(rows.astype(int) << 32 | places)])]

    def titles(self, rows: Array) -> list[str]:
        query = """SELECT json_extract(record, '$.title')
                   FROM json_each(?) CROSS JOIN documents ON row = value"""
        return [title for (title,) in self._ask(query, [listed(rows)])]

    def with_media(self) -> Array:
        """Return the rows of the stored documents that have pictures or sound."""
        query = """SELECT document FROM pictures
                   UNION SELECT row FROM documents WHERE kind IN ('audio', 'video')"""
        return np.fromiter((row for (row,) in self._ask(query)), np.int64)

    def vector(self, space: str, key: bytes) -> Array | None:
        query = "SELECT vector FROM vectors WHERE space = ? AND key = ?"
        row = self._ask(query, [space, key]).fetchone()
        return np.frombuffer(row[0], codec.VECTOR) if row else None

    def pixels(self, rows: Array) -> Pixels:
        """Number the documents in the order given."""
        query = """SELECT given.key, vector FROM json_each(?) AS given
                   CROSS JOIN pictures ON document = given.value
                   CROSS JOIN vectors ON space = ? AND vectors.key = pictures.key"""
        found = self._ask(query, [listed(rows), PICTURES])
        return Pixels.of((at, np.frombuffer(packed, codec.VECTOR)) for at, packed in found)

    def live_rows(self) -> Array:
        """Return the live documents' rows, in the order of their ids."""
        rows = self._ask("SELECT document FROM live ORDER BY id")
        return np.fromiter((row for (row,) in rows), np.int64)

    def analyses(self, rows: Array) -> Sequence[bytes]:
        query = "SELECT packed FROM json_each(?) CROSS JOIN analyses ON document = value"
        return [packed for (packed,) in self._ask(query, [listed(rows)])]

    def vectors(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        """Yield batches of vectors, and which are later windows of the document before them.

        A window's key is its document's with a number after it, so it sorts just behind.
        """
        query = """SELECT length(vectors.key) > length(content_key), vector
                   FROM json_each(?) CROSS JOIN documents ON row = value CROSS JOIN vectors
                   ON space = ?
                   AND vectors.key BETWEEN content_key AND CAST(content_key || ? AS BLOB)"""
        found = self._ask(query, [listed(rows), PASSAGES, codec.PAST_WINDOWS])
        while some := found.fetchmany(_BATCH):
            is_window, packed = zip(*some, strict=True)
            vectors = np.frombuffer(b"".join(packed), codec.VECTOR).reshape(len(some), -1)
            yield vectors, np.array(is_window, bool)
