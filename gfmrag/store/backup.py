"""Copy an index, whose writer's turn is held, while its readers go on.

The folder may be a project's own, so only what bears our names or marks is copied. The database
gets its name last: until then the copy is refused as no index.
"""

import hashlib
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from gfmrag import kept_pictures
from gfmrag.atomic import flush_path
from gfmrag.errors import StoreError, UsageError
from gfmrag.settings import UPLOAD_MARKS, UPLOADS
from gfmrag.store.caches import REPLIES, VECTORS
from gfmrag.store.database import DATABASE, sqlite_uri
from gfmrag.store.derived import delete, lasting_name
from gfmrag.store.manifest import SUFFIX
from gfmrag.store.tables import ARRAYS, Published
from gfmrag.store.writer import Writer

UNFINISHED = "unfinished-backup"
"""The database's name until all else has been copied."""
_TO_ERASE = "gfmrag.unswept", "gfmrag.unpurged"
_PICTURES = Path(kept_pictures.FOLDER)
_REPLACED_UPLOAD = ".earlier"


def check_destination(index: Path, destination: Path) -> None:
    """Both are real paths."""
    remedy = "Give a new or empty folder outside the index."
    if destination.is_relative_to(index):
        raise UsageError(f"{destination} is inside the index at {index}. {remedy}")
    with _translated(destination):
        if destination.exists() and not destination.is_dir():
            raise UsageError(f"{destination} is a file. {remedy}")
        if destination.exists() and any(destination.iterdir()):
            raise UsageError(f"{destination} is not empty. {remedy}")


def back_up(
    writer: Writer,
    destination: Path,
    files: Iterable[str],
    uploads: Mapping[Path, str],
    state: Mapping[str, str],
) -> None:
    """Leave a whole copy at `destination`, or else nothing.

    Args:
        files: the names of what other parts keep beside the database, if they are there.
        uploads: the SHA-256 of each upload as it was indexed, by its path.
        state: what to set in the copy's `state` table.
    """
    index, published = writer.folder, writer.published()
    assert published
    check_destination(index, destination)
    with _translated(destination), _claimed(destination, like=index) as unfinished:
        _copy_database(index / DATABASE, unfinished, state)
        for cache in (REPLIES, VECTORS):
            if (index / cache).exists():
                _copy_database(index / cache, destination / cache, {})
        pictures = (p for p in map(Path, writer.picture_paths()) if p.parent == _PICTURES)
        for name in (*_arrays(index, published), *pictures, *map(Path, (*files, *_TO_ERASE))):
            _copy(index / name, destination / name)
        # Readers keep what they derive only if the state has a folder.
        (destination / ARRAYS / published.name).mkdir(parents=True, exist_ok=True)
        _copy_uploads(index, destination, uploads)
        for path in destination.rglob("*"):
            _flush(path)
        _flush(destination)
        unfinished.rename(destination / DATABASE)
        _flush(destination)


@contextmanager
def _claimed(destination: Path, like: Path) -> Iterator[Path]:
    """Yield the unfinished database, which only one backup can make. A failure undoes all."""
    if is_new := not destination.exists():
        destination.mkdir(like.stat().st_mode & 0o777 | 0o700, parents=True)
    (unfinished := destination / UNFINISHED).touch(0o600, exist_ok=False)
    try:
        yield unfinished
    except BaseException:
        delete(destination / DATABASE)
        for path in [destination] if is_new else [*destination.iterdir()]:
            delete(path)
        raise


def _copy_database(source: Path, target: Path, state: Mapping[str, str]) -> None:
    """Only SQLite may open the source: closing it as a plain file would drop our locks on it."""
    with (
        closing(sqlite3.connect(f"{sqlite_uri(source)}?mode=rw", 30, uri=True)) as live,
        closing(sqlite3.connect(target, isolation_level=None)) as copy,
    ):
        shutil.copymode(source, target)
        live.backup(copy)
        for name, value in state.items():
            copy.execute("REPLACE INTO state VALUES (?, ?)", [name, value])


def _arrays(index: Path, published: Published) -> Iterator[Path]:
    """Yield the segments and what was derived from them. Half-written records have no hyphen."""
    yield from (Path(ARRAYS, name + SUFFIX) for name in published.segments)
    for derived in (published.name, lasting_name(published.name)):
        for folder, _, names in os.walk(index / ARRAYS / derived):
            yield from (Path(folder, name).relative_to(index) for name in names if "-" in name)


def _copy_uploads(index: Path, destination: Path, indexed: Mapping[Path, str]) -> None:
    """A server replaces a file before it waits its turn, and keeps the indexed one aside."""
    if not (marks := index / UPLOAD_MARKS).is_dir():
        return
    for folder in (UPLOADS, UPLOAD_MARKS):
        (destination / folder).mkdir()
    for mark in filter(Path.is_file, [*marks.rglob("*")]):
        name = mark.relative_to(marks)
        sent, target = index / UPLOADS / name, destination / UPLOADS / name
        for source in (sent, sent.with_name(_REPLACED_UPLOAD), sent):  # it may just be put back
            target.unlink(missing_ok=True)
            _copy(source, target)
            if sent not in indexed or (target.exists() and _digest(target) == indexed[sent]):
                break
        if target.exists():
            _copy(mark, destination / UPLOAD_MARKS / name)


def _copy(source: Path, target: Path) -> None:
    """Keep the time too, by which a large segment is known to be unchanged."""
    try:
        if source.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, target)
    except FileNotFoundError:
        if source.exists():
            raise
        target.unlink(missing_ok=True)  # a reader or a server has just dropped it


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _flush(path: Path) -> None:
    """Windows can flush neither a folder nor a read-only file."""
    with suppress(PermissionError):
        flush_path(path)


@contextmanager
def _translated(destination: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise StoreError(
            f"Cannot back up to {destination}: {error}. Check that it can be written and its disk "
            f"has room, then try again. If {REPLIES} or {VECTORS} is damaged, delete it: the "
            "index does not depend on them."
        ) from error
