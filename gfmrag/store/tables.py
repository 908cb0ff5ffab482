"""The queries that the writer shares with a reader that must derive the arrays for itself."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gfmrag.graph.pixels import Pixels
from gfmrag.graph.ragged import Array
from gfmrag.records import Document, Sight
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
OUTDATED = "outdated "
"""With a source's name after it, the state of a source whose file has changed since it was read."""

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


def is_of_version(arrays: str, version: str) -> bool:
    """Tell whether this version of the code gave the arrays their folder's name."""
    return bool(re.fullmatch(re.escape(version) + "-[0-9a-f]+", arrays))


class Tables:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._ask = connection.execute

    def state(self, name: str) -> str | None:
        row = self._ask("SELECT value FROM state WHERE name = ?", [name]).fetchone()
        return str(row[0]) if row else None

    def listed(self, name: str) -> list[str]:
        """Return a state that is a list."""
        return list(json.loads(self.state(name) or "[]"))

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

    def unanalysed(self, rules: int) -> set[int]:
        query = """SELECT row FROM documents LEFT JOIN analyses ON document = row
                   WHERE rules IS NOT ?"""
        return {row for (row,) in self._ask(query, [rules])}

    def names_in(self, rows: Iterable[int]) -> set[str]:
        """Return the ends of the documents' facts, and their titles, which may be in no fact."""
        query = """SELECT head, tail FROM facts WHERE document = ?1 UNION ALL
                   SELECT json_extract(record, '$.title'), '' FROM documents WHERE row = ?1"""
        return {name for row in rows for ends in self._ask(query, [row]) for name in ends}

    def vector(self, space: str, key: bytes) -> Array | None:
        query = "SELECT vector FROM vectors WHERE space = ? AND key = ?"
        row = self._ask(query, [space, key]).fetchone()
        return np.frombuffer(row[0], codec.VECTOR) if row else None

    def pictured(self) -> list[int]:
        """Return the rows of the documents that have pictures, live or staged."""
        query = """SELECT row FROM documents WHERE instr(record, '"pictures": ["') ORDER BY row"""
        return [row for (row,) in self._ask(query)]

    def live_sights(self) -> Iterator[tuple[int, Sight]]:
        """Yield those that there are, each with its document's place in the order of the ids."""
        if self.space_model(PICTURES):
            rows = self.live_rows()
            for number in np.flatnonzero(np.isin(rows, self.pictured())).tolist():
                if sight := self.document(int(rows[number])).sight:
                    yield number, sight

    def live_pixels(self) -> Pixels:
        return Pixels.of(
            (number, row)
            for number, sight in self.live_sights()
            for digest in sight.digests
            if (row := self.vector(PICTURES, codec.picture_key(sight.model, digest))) is not None
        )

    def live_rows(self) -> Array:
        """Return the live documents' rows, in the order of their ids."""
        rows = self._ask("SELECT document FROM live ORDER BY id")
        return np.fromiter((row for (row,) in rows), np.int64)

    def live_analyses(self, batch: int) -> Iterator[list[bytes]]:
        """Yield the live documents' packed analyses; one empty batch if there are none."""
        rows = self._ask("SELECT packed FROM live JOIN analyses USING (document) ORDER BY id")
        yield [packed for (packed,) in rows.fetchmany(batch)]
        while more := rows.fetchmany(batch):
            yield [packed for (packed,) in more]

    def live_vectors(self) -> Iterator[tuple[Array, Array]]:
        """Yield batches of vectors, and which are later windows of the document before them.

        A window's key is its document's with a number after it, so it sorts just behind.
        """
        query = """SELECT length(key) > length(content_key), vector
                   FROM live CROSS JOIN documents ON row = document CROSS JOIN vectors
                   ON space = ? AND key BETWEEN content_key AND CAST(content_key || ? AS BLOB)
                   ORDER BY id, key"""
        rows = self._ask(query, [PASSAGES, codec.PAST_WINDOWS])
        while some := rows.fetchmany(_BATCH):
            is_window, packed = zip(*some, strict=True)
            vectors = np.frombuffer(b"".join(packed), codec.VECTOR).reshape(len(some), -1)
            yield vectors, np.array(is_window, bool)
