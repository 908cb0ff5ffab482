"""One state of an index, as a reader sees it."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from gfmrag.errors import NotFoundError
from gfmrag.filters import KINDS
from gfmrag.graph.dual import DualGraph
from gfmrag.graph.ragged import Array, distinct
from gfmrag.graph.segments.segment import Selection
from gfmrag.records import Document, Fact, IndexInfo
from gfmrag.store import codec, database
from gfmrag.store.derived import Derived
from gfmrag.store.manifest import Manifest
from gfmrag.store.state import State
from gfmrag.store.tables import OUTDATED, PICTURES, Linking, Statement, Tables, listed

Analyse = Callable[[Document], tuple[bytes, list[Fact]]]
"""Gives a document's packed analysis and its facts, by this version's rules."""


@dataclass(frozen=True, slots=True)
class View:
    """One published state of the index, or if it `is_part`, of the documents in its graph.

    It has `_analyse` where the stored analyses were made by other rules, and so cannot be used.
    If it has `_permitted`, then no document but that graph's can be reached, even by its id.
    `manifest` is always the whole state's.
    """

    graph: DualGraph
    manifest: Manifest
    _state: State
    _connection: sqlite3.Connection
    _folder: Path
    _analyse: Analyse | None = None
    is_part: bool = False
    _permitted: DualGraph | None = None

    @property
    def tables(self) -> Tables:
        return Tables(self._connection)

    @property
    def is_restricted(self) -> bool:
        return self._permitted is not None

    @property
    def derived(self) -> Derived:
        return self._state.derived

    def part(self, documents: Array) -> "View":
        """Hide all but some documents, given by rising number."""
        return self._of(self._state.part(documents))

    def named_part(self, name: str, choose: Callable[[], Array]) -> "View":
        """The same for a choice that is made again and again. A name always means one choice."""
        return self._of(self._state.named_part(name, choose))

    def permitted(self, name: str, choose: Callable[[], Selection]) -> "View":
        """Take the whole view. A name always means one choice."""
        state = self._state.permitted(name, choose)
        return replace(self._of(state), _permitted=state.graph)

    def _of(self, state: State) -> "View":
        return replace(self, graph=state.graph, _state=state, is_part=True)

    def document(self, number: int) -> Document:
        """Return a document by its number in the graph."""
        return self._decoded(self.tables.record(int(self.graph.rows[number])))

    def document_with(self, id_: str) -> Document:
        if not (row := self._row(id_)):
            raise NotFoundError(
                f"The index has no document {id_!r}. Give results that came from it."
            )
        return self._decoded(self.tables.record(row))

    def _row(self, id_: str) -> int | None:
        query = "SELECT document FROM live WHERE id = json_extract(?, '$')"
        found = self._connection.execute(query, [json.dumps(id_)]).fetchone()
        is_hidden = found and self._permitted and self._permitted.numbers(np.array(found))[0] < 0
        return None if is_hidden or not found else int(found[0])

    def analyses(self, rows: Array) -> Sequence[bytes]:
        if self._analyse:
            return [self._analyse(self.tables.document(row))[0] for row in rows.tolist()]
        return self.tables.analyses(rows)

    def _decoded(self, record: str) -> Document:
        document = codec.document_from_json(record).located(self._folder)
        is_outdated = self.tables.state(OUTDATED + document.source) is not None
        return replace(document, outdated=True) if is_outdated else document

    def origin(self, id_: str) -> tuple[Path, str | None]:
        """Return the path of a document's source, and the stamp of how that was when read."""
        query = "SELECT source, stamp FROM live LEFT JOIN stamps USING (source) WHERE id = ?"
        path, stamp = self._connection.execute(query, [id_]).fetchone()
        return Path(path), stamp

    def ids(self) -> list[str]:
        """Return the documents' ids, by number."""
        return [id_ for (id_,) in self._each("id")]

    def numbers(self, ids: Iterable[str]) -> Array:
        """Return, in rising order, the numbers of those of these documents that it holds."""
        query = "SELECT document FROM json_each(?) CROSS JOIN live ON live.id = value"
        return self._numbers(query, listed(ids))

    def ids_with_content(self, digest: bytes) -> list[str]:
        """Return, in order, the documents whose content's digest starts with these bytes."""
        query = """SELECT id, row FROM documents JOIN live ON document = row
                   WHERE content_key BETWEEN ? AND ? ORDER BY id"""
        found = self._connection.execute(query, [digest, digest.ljust(16, b"\xff")])
        return [id_ for id_, row in found if self.graph.numbers(np.array([row]))[0] >= 0]

    def from_sources(self, paths: Iterable[str]) -> Array:
        """Return, in rising order, the numbers of some sources' documents."""
        query = "SELECT document FROM json_each(?) CROSS JOIN live ON source = value"
        return self._numbers(query, listed(paths))

    def label_values(self, key: str) -> list[str]:
        """Return the values that a key has in the metadata of any document, even a hidden one."""
        query = "SELECT DISTINCT value FROM labels WHERE key = json_extract(?, '$')"
        return [value for (value,) in self._connection.execute(query, [json.dumps(key)])]

    def labelled(self, key: str, values: Iterable[str]) -> Array:
        """Return, in rising order, the numbers of the documents with any of these values."""
        query = """SELECT document FROM json_each(?) AS given CROSS JOIN labels
                   ON labels.key = json_extract(?, '$') AND labels.value = given.value"""
        return self._numbers(query, listed(values), json.dumps(key))

    def _numbers(self, query: str, *values: str) -> Array:
        """One text of all the rows is read several times as quickly as the rows one by one."""
        packed = f"SELECT ifnull(group_concat(document, ' '), '') FROM ({query})"
        rows = np.fromstring(self._connection.execute(packed, values).fetchone()[0], int, sep=" ")
        numbers = distinct(self.graph.numbers(rows)).astype(np.intp)
        return numbers[numbers >= 0]

    def number(self, id_: str) -> int | None:
        """Return a document's number, if it holds that document."""
        return next(iter(self.numbers([id_]).tolist()), None) if id_ else None

    def sources(self) -> list[str]:
        """Return the name of each document's source, by number."""
        return [name for (name,) in self._each("name", "JOIN sources ON path = source")]

    def source_sizes(self) -> dict[str, int]:
        """Return how many documents it holds of each source that has any, by the source's name."""
        return dict(self._by_source("count(*) AS size", "size"))

    def source_titles(self) -> dict[str, str]:
        """Return the title of each source's document with the lowest id, by the source's name."""
        title = "(SELECT json_extract(record, '$.title') FROM documents WHERE row = document)"
        return dict(self._by_source("document, min(id)", title))

    def _by_source(self, gathered: str, shown: str) -> Iterator[tuple[str, Any]]:
        own = "WHERE document IN (SELECT value FROM json_each(?))" * self.is_part
        query = f"""SELECT name, {shown}
                    FROM (SELECT source, {gathered} FROM live {own} GROUP BY source)
                    CROSS JOIN sources ON path = source"""
        return self._connection.execute(query, [listed(self.graph.rows)] if own else [])

    def ids_in(self, source: str) -> list[str]:
        """Return, in no order, the ids of the documents that it holds of a source of this name."""
        found = self._of_source(source)
        numbers = self.graph.numbers(np.array([row for _, row in found], np.int64)).tolist()
        return [id_ for (id_, _), number in zip(found, numbers, strict=True) if number >= 0]

    def hides_part_of(self, source: str) -> bool:
        return self.is_part and len(self.ids_in(source)) < len(self._of_source(source))

    def _of_source(self, name: str) -> list[tuple[str, int]]:
        query = """SELECT id, document FROM sources JOIN live ON source = path
                   WHERE name = json_extract(?, '$')"""
        return self._connection.execute(query, [json.dumps(name)]).fetchall()

    def source_paths(self) -> dict[str, str]:
        """Return the path of each source that may be known of, by its name."""
        if not self._permitted:
            return dict(self._connection.execute("SELECT name, path FROM sources"))
        query = """SELECT DISTINCT name, sources.path FROM json_each(?)
                   CROSS JOIN live ON document = value
                   CROSS JOIN sources ON sources.path = source"""
        return dict(self._connection.execute(query, [listed(self._permitted.rows)]))

    def titles(self, numbers: Array | slice = slice(None)) -> list[str]:
        """Return the titles of some documents, or of all by number."""
        return self.tables.titles(self.graph.rows[numbers])

    def fingerprints(self) -> Array:
        """Return a hash of each document, by number. Unlike a row, it never means another one."""
        rows, digests = self.tables.digests()
        numbers, found = self.graph.numbers(rows), np.zeros(len(self.graph.rows), np.uint64)
        found[numbers[numbers >= 0]] = digests[numbers >= 0]
        return found

    def media(self) -> Iterator[tuple[int, Document]]:
        """Yield the documents that have pictures or sound, with their numbers."""
        numbers = np.sort(self.graph.numbers(self.tables.with_media()))
        return ((number, self.document(number)) for number in numbers[numbers >= 0].tolist())

    def _each(self, columns: str, joins: str = "", order: str = "") -> Iterator[tuple[Any, ...]]:
        own = "WHERE live.document IN (SELECT value FROM json_each(?))" * self.is_part
        query = f"SELECT {columns} FROM live {joins} {own} ORDER BY id{order}"
        return self._connection.execute(query, [listed(self.graph.rows)] if own else [])

    def all_facts(self) -> Iterator[Fact]:
        """Yield the facts that are in the graph, by document."""
        if self._analyse:
            facts = (fact for id_ in self.ids() for fact in self.facts(id_))
        else:
            rows = self._each("id, facts.*", "JOIN facts USING (document)", ", number")
            facts = (self._scored(codec.fact_from_row(row[3:], row[0])) for row in rows)
        left_out = self.linking().without_micro
        return (fact for fact in facts if fact.modality not in left_out)

    def statements(self, numbers: Array) -> Iterator[list[tuple[int, Statement]]]:
        """Yield each document's facts that are in the graph, with the place of each one's head."""
        left_out = self.linking().without_micro
        for number in numbers.tolist():
            own = self._statements(number)
            yield [(3 * at, fact) for at, fact in enumerate(own) if fact[3] not in left_out]

    def wording(self, numbers: Array, places: Array) -> list[str]:
        """Return the text at a place in each of some documents. A head's relation and tail are at
        the two places after it."""
        if not self._analyse:
            return self.tables.wording(self.graph.rows[numbers], places)
        stated, pairs = cache(self._statements), zip(numbers.tolist(), places.tolist(), strict=True)
        return [stated(number)[place // 3][place % 3] for number, place in pairs]

    def _statements(self, number: int) -> list[Statement]:
        if not self._analyse:
            return self.tables.statements(int(self.graph.rows[number]))
        facts = self._analyse(self.document(number))[1]
        return [(f.head, f.relation, f.tail, f.modality, f.origin) for f in facts]

    def linking(self) -> Linking:
        return self.tables.linking()

    def has_readings(self) -> bool:
        """Tell whether any document has something from a model or an import."""
        query = "SELECT 1 FROM documents JOIN live ON document = row WHERE read_from NOT NULL"
        return bool(self._connection.execute(query).fetchone())

    def holds(self, name: str) -> bool:
        """Tell whether a document has this id, or a source this name."""
        if self._row(name):
            return True
        found = self._connection.execute("SELECT path FROM sources WHERE name = ?", [name])
        return any(not self._permitted or len(self.from_sources(row)) for row in found.fetchall())

    def facts(self, document: str) -> list[Fact]:
        if not self._row(document):
            raise NotFoundError(f"The index has no document {document!r}. Give a hit's id.")
        if self._analyse:
            return self._analyse(self.document_with(document))[1]
        query = "SELECT facts.* FROM live JOIN facts USING (document) WHERE id = ? ORDER BY number"
        rows = self._connection.execute(query, [document])
        return [self._scored(codec.fact_from_row(row[2:], document)) for row in rows]

    def _scored(self, fact: Fact) -> Fact:
        """The scores of what was seen are kept in the document."""
        if fact.origin != "model" or fact.modality == "text" or fact.span:
            return fact
        confidence = self.document_with(fact.document).confidence_in(fact.relation, fact.tail)
        return replace(fact, confidence=confidence)

    def spaces(self) -> dict[str, str]:
        spaces = dict(self._connection.execute("SELECT name, model FROM spaces"))
        if self._permitted and not len(self._permitted.pixels):
            spaces.pop(PICTURES, None)
        return spaces

    def info(self) -> IndexInfo:
        ask, graph, sources = self._connection.execute, self.graph, "SELECT count(*) FROM sources"
        counts = np.bincount(graph.documents["kind"], minlength=len(KINDS)).tolist()
        return IndexInfo(
            documents=len(graph.rows),
            entities=int(np.count_nonzero(graph.macro.named)),
            facts=graph.facts,
            micro_facts=graph.micro.size,
            equivalences=len(graph.macro.equivalents.values),
            cross_tier_links=graph.count_cross_tier_links(),
            sources=len(self.source_paths()) if self._permitted else ask(sources).fetchone()[0],
            kinds={kind: n for kind, n in sorted(zip(KINDS, counts, strict=True)) if n},
            spaces=self.spaces(),
            format=database.FORMAT,
        )
