"""An index folder: any number of readers, each seeing one whole state, and one writer."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from gfmrag.errors import BusyError, StoreError
from gfmrag.graph.dual import DualGraph
from gfmrag.store import codec, database
from gfmrag.store.arrays import UNREADABLE, Derived, load_arrays
from gfmrag.store.tables import ARRAYS, Tables, is_of_version
from gfmrag.store.view import Analyse, View
from gfmrag.store.writer import Writer


@dataclass(frozen=True, slots=True)
class Derivation:
    """How this version of the code gets from stored documents to arrays.

    Attributes:
        version, rules: name the arrays and the analyses that it makes.
        derive: makes the arrays of the live documents, and writes nothing.
    """

    version: str
    rules: int
    analyse: Analyse
    derive: Callable[[Tables], DualGraph]


@dataclass(frozen=True, slots=True)
class _Mapped:
    """The arrays that serve for the published state of this name."""

    name: str
    graph: DualGraph
    derived: Derived
    analyse: Analyse | None = None


class Store:
    """Opens its folder on first use. Reading never takes the writer's lock."""

    def __init__(self, folder: Path, derivation: Derivation) -> None:
        self.folder = folder
        self._derivation = derivation
        self._opening = threading.Lock()
        self._idle: list[sqlite3.Connection] = []
        self._mapped: _Mapped | None = None
        self._file = 0

    def close(self) -> None:
        with self._opening:
            self._disconnect()

    @contextmanager
    def read(self) -> Iterator[View]:
        """Hold the newest published state, which no writer can change under the caller.

        Each reader has a connection of its own, so a look-up never waits for a search.
        """
        with self._translated(), ExitStack() as stack:
            with self._opening:
                path = self.folder / database.DATABASE
                if (file := path.exists() and path.stat().st_ino) != self._file:
                    self._disconnect()  # the index was deleted, or built anew
                    self._file = file
                idle = self._idle
                connection = idle.pop() if idle else database.connect(self.folder, create=False)
                stack.callback(self._release, connection, idle)
                stack.callback(connection.rollback)
                mapped = self._mapped = self._begin(connection)
            yield View(mapped.graph, mapped.derived, connection, self.folder, mapped.analyse)

    @contextmanager
    def tables(self) -> Iterator[Tables | None]:
        """Read what is stored, with no arrays and whether or not a build has finished."""
        with self._translated(), ExitStack() as stack:
            try:
                connection = stack.enter_context(closing(database.connect(self.folder, False)))
            except StoreError:  # there is none yet, or the writer will say what is wrong
                connection = None
            yield Tables(connection) if connection else None

    @contextmanager
    def write(self, create: bool = False) -> Iterator[Writer]:
        from filelock import FileLock, Timeout

        with self._translated():
            if create:
                database.check_folder(self.folder)
                self.folder.mkdir(parents=True, exist_ok=True)
            else:
                database.connect(self.folder, create=False).close()
            try:
                lock = FileLock(self.folder / database.LOCK).acquire(timeout=0)
            except Timeout:
                raise BusyError(
                    f"Another run is writing to the index at {self.folder}. "
                    "Try again when it has finished."
                ) from None
            with lock, closing(database.connect(self.folder, create)) as connection:
                yield Writer(connection, self.folder, self._derivation.version)
        self.close()  # the folder may have been made anew since it was last read

    def _release(self, connection: sqlite3.Connection, idle: list[sqlite3.Connection]) -> None:
        with self._opening:
            if idle is self._idle:
                idle.append(connection)
            else:  # the store was closed meanwhile
                connection.close()

    def _disconnect(self) -> None:
        for connection in self._idle:
            connection.close()
        self._idle, self._mapped = [], None

    def _begin(self, connection: sqlite3.Connection) -> _Mapped:
        tables, tried = Tables(connection), None
        while True:
            connection.execute("BEGIN")
            if not (name := tables.state(ARRAYS)):
                raise StoreError(
                    f"The first build of the index at {self.folder} has not finished. Wait for "
                    "it, or if it has stopped, run gfmrag index again."
                )
            if self._mapped and self._mapped.name == name:
                return self._mapped
            if name == tried or not is_of_version(name, self._derivation.version):
                return self._stand_in(name, tables)
            try:
                folder = self.folder / ARRAYS / name
                return _Mapped(name, load_arrays(DualGraph, folder), Derived(folder))
            except UNREADABLE:
                # A writer may just have replaced them, so look once more.
                connection.rollback()
                tried = name

    def _stand_in(self, name: str, tables: Tables) -> _Mapped:
        """Derive arrays in place of published ones that are lost, damaged or of another version.

        They are kept for other readers if the folder can be written, until a writer publishes.
        """
        how = self._derivation
        aside = Derived(self.folder / ARRAYS / f"{how.version}-{codec.digest(name).hex()}")
        with suppress(OSError):
            aside.folder.mkdir(parents=True, exist_ok=True)
        graph = aside.get(DualGraph, "whole", lambda: how.derive(tables))
        is_stale = not tables.unanalysed(how.rules).isdisjoint(graph.rows.tolist())
        analyse = how.analyse if is_stale else None
        return _Mapped(name, graph, aside.inside(DualGraph, "whole"), analyse)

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
