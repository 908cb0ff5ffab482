"""An index folder: any number of readers, each seeing one whole state, and one writer."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from gfmrag.errors import BusyError, NoIndexError, StoreError
from gfmrag.graph.segments.claims import LinkedSegment
from gfmrag.store import codec, database
from gfmrag.store.arrays import UNREADABLE
from gfmrag.store.derived import Derived
from gfmrag.store.log import Log
from gfmrag.store.manifest import Manifest, SegmentFiles
from gfmrag.store.migration import migrate
from gfmrag.store.publisher import Publisher
from gfmrag.store.state import State
from gfmrag.store.tables import ARRAYS, Published, Tables
from gfmrag.store.turns import file_lock, turn
from gfmrag.store.view import Analyse, View
from gfmrag.store.writer import Writer

_POLL_SECONDS = 0.1
_MIGRATION_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Derivation:
    """How this version of the code gets from stored documents to arrays.

    Attributes:
        version, rules: name the arrays and the analyses that it makes.
        derive: makes one segment of the live documents, and writes nothing.
    """

    version: str
    rules: int
    analyse: Analyse
    derive: Callable[[Tables], LinkedSegment]


@dataclass(frozen=True, slots=True)
class _Mapped:
    """The arrays that serve for what is published."""

    published: Published
    manifest: Manifest
    state: State
    analyse: Analyse | None = None


class Store:
    """Opens its folder on first use. Reading takes the writer's lock only to migrate."""

    def __init__(self, folder: Path, derivation: Derivation) -> None:
        self.folder = folder
        self._derivation = derivation
        self._files = SegmentFiles(folder / ARRAYS)
        self._opening = threading.Lock()
        self._idle: list[sqlite3.Connection] = []
        self._mapped: _Mapped | None = None
        self._copy: TemporaryDirectory[str] | None = None
        self._file = 0

    def close(self) -> None:
        with self._opening:
            self._disconnect()
            self._files.close()

    @contextmanager
    def read(self, or_empty: bool = False) -> Iterator[View]:
        """Hold the newest published state, which no writer can change under the caller.

        Each reader has a connection of its own, so a look-up never waits for a search.

        Args:
            or_empty: whether an index that has published nothing yet is read as an empty one.
        """
        with ExitStack() as stack:
            try:
                view = stack.enter_context(self._published())
            except NoIndexError:
                if not or_empty:
                    raise
                view = self._empty(stack.enter_context(closing(database.in_memory())))
            yield view

    def _empty(self, connection: sqlite3.Connection) -> View:
        manifest = Manifest.of(self._derivation.derive(Tables(connection)))
        state = State(manifest.selection, Derived(self.folder / ARRAYS / "empty").part())
        return View(state.graph, manifest, state, connection, self.folder)

    @contextmanager
    def _published(self) -> Iterator[View]:
        with self._translated(), ExitStack() as stack:
            with self._opening:
                path = self.folder / database.DATABASE
                if (file := path.exists() and path.stat().st_ino) != self._file:
                    self._disconnect()  # the index was deleted, or built anew
                    self._file = file
                idle = self._idle
                connection = idle.pop() if idle else self._connect()
                stack.callback(self._release, connection, idle)
                stack.callback(connection.rollback)
                mapped = self._mapped = self._begin(connection)
            state = mapped.state
            yield View(state.graph, mapped.manifest, state, connection, self.folder, mapped.analyse)

    @contextmanager
    def tables(self) -> Iterator[Tables | None]:
        """Read the `state` table, with no arrays and whether or not a build has finished."""
        with self._translated(), ExitStack() as stack:
            try:
                connection = stack.enter_context(closing(database.connect(self.folder, False)))
            except StoreError:  # there is none yet, or the writer will say what is wrong
                connection = None
            yield Tables(connection) if connection else None

    @contextmanager
    def write(self, create: bool = False) -> Iterator[Publisher]:
        with self._translated():
            if create:
                database.check_folder(self.folder)
                self.folder.mkdir(parents=True, exist_ok=True)
            else:
                database.connect(self.folder, create=False).close()
            with (
                turn(self.folder),
                closing(database.connect(self.folder, create)) as connection,
                closing(Log(connection, self.folder)) as log,
            ):
                migrate(connection)
                writer = Writer(connection, self.folder)
                yield Publisher(writer, log, self._files, self._derivation.version)

    def _connect(self) -> sqlite3.Connection:
        """An older format is migrated; or if the index cannot be written, a copy of it is."""
        with ExitStack() as stack:
            folder = Path(self._copy.name) if self._copy else self.folder
            connection = stack.enter_context(closing(database.connect(folder, create=False)))
            if database.format_of(connection) < database.FORMAT:
                if not all(os.access(p, os.W_OK) for p in (folder, folder / database.DATABASE)):
                    self._copy = _migrated_copy(connection)
                    return self._connect()
                self._migrate(connection)
            stack.pop_all()
            return connection

    def _migrate(self, connection: sqlite3.Connection) -> None:
        """Whoever has the lock migrates first, and may then go on to write for long."""
        for polls_left in reversed(range(round(_MIGRATION_SECONDS / _POLL_SECONDS))):
            try:
                with file_lock(self.folder, _POLL_SECONDS), closing(Log(connection, self.folder)):
                    return migrate(connection)
            except BusyError:
                if database.format_of(connection) == database.FORMAT:
                    return None
                if not polls_left:
                    raise
        return None

    def _release(self, connection: sqlite3.Connection, idle: list[sqlite3.Connection]) -> None:
        with self._opening:
            if idle is self._idle:
                idle.append(connection)
            else:  # the store was closed meanwhile
                connection.close()

    def _disconnect(self) -> None:
        for connection in self._idle:
            connection.close()
        if self._copy:
            self._copy.cleanup()
        self._idle, self._mapped, self._copy = [], None, None

    def _begin(self, connection: sqlite3.Connection) -> _Mapped:
        tables, tried = Tables(connection), None
        while True:
            connection.execute("BEGIN")
            if not (published := tables.published()):
                raise NoIndexError(
                    f"The first build of the index at {self.folder} has not finished. Wait for "
                    "it, or if it has stopped, run gfmrag index again."
                )
            if self._mapped and self._mapped.published == published:
                return self._mapped
            if published == tried or not published.is_of_version(self._derivation.version):
                return self._stand_in(published, tables)
            try:
                manifest = self._files.manifest(published.segments, tables.runs())
            except UNREADABLE:
                # A writer may just have replaced them, so look once more.
                connection.rollback()
                tried = published
            else:
                derived = Derived(self.folder / ARRAYS / published.name)
                segments = codec.digest(" ".join(published.segments)).hex()
                return _Mapped(published, manifest, State(manifest.selection, derived, segments))

    def _stand_in(self, published: Published, tables: Tables) -> _Mapped:
        """Derive arrays in place of published ones that are lost, damaged or of another version.

        They are kept for other readers if the folder can be written, until a writer publishes.
        """
        how = self._derivation
        aside = Derived(
            self.folder / ARRAYS / f"{how.version}-{codec.digest(published.name).hex()}"
        )
        with suppress(OSError):
            aside.folder.mkdir(parents=True, exist_ok=True)
        stored = aside.get(LinkedSegment, "whole", lambda: how.derive(tables))
        state = State((manifest := Manifest.of(stored)).selection, aside, "whole")
        is_stale = bool(tables.unanalysed(state.graph.rows, how.rules))
        return _Mapped(published, manifest, state, how.analyse if is_stale else None)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise StoreError(
                f"Cannot use the index at {self.folder}: {error}. Check that the folder can be "
                "written and its disk has room, then try again. The last finished state is kept."
            ) from error
        except sqlite3.DatabaseError as error:
            raise StoreError(
                f"The index at {self.folder} is damaged or is not a gfmrag index ({error}). "
                "Restore it from a copy, or index the sources into a new folder."
            ) from error


def _migrated_copy(connection: sqlite3.Connection) -> TemporaryDirectory[str]:
    folder = TemporaryDirectory(ignore_cleanup_errors=True)
    path = Path(folder.name, database.DATABASE)
    with closing(sqlite3.connect(path, isolation_level=None)) as copy:
        connection.backup(copy)
        migrate(copy)
    return folder
