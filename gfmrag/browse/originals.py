"""Give the very files that were indexed, and tell when one has changed since."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from gfmrag.build.sources.stamps import Stamp, State, file_state
from gfmrag.errors import NotFoundError
from gfmrag.readers.datasets.raw import dataset_files
from gfmrag.records import Document, Hit, Table
from gfmrag.store.tables import RECORDS
from gfmrag.store.view import View

_VERSION_DIGITS = 12
_MAX_HASHED = 4_096
_HASHED: dict[Path, State] = {}
"""How files were when last hashed here, so that one whose times are not its stamp's, such as an
upload, is not hashed for every hit."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """A document in the parts in which it is shown.

    Attributes:
        has_page: whether its PDF page can be drawn.
        version: the start of its file's SHA-256, as that was read.
        changed: whether its file differs now, or has gone. Like `version`, it is not given for
            a record, nor for a file that is partly hidden.
    """

    document: Hit
    prose: str
    tables: tuple[Table, ...]
    has_page: bool
    version: str = ""
    changed: bool = False


@dataclass(frozen=True, slots=True)
class _Origin:
    """A source, and how it was when read, with each file that its reader consulted."""

    path: Path
    files: dict[str, State]

    @classmethod
    def of(cls, view: View, id_: str) -> "_Origin":
        path, stamp = view.origin(id_)
        is_record = str(path).startswith(RECORDS)
        return cls(path, Stamp.from_json(stamp).files if stamp and not is_record else {})

    @property
    def digests(self) -> dict[Path, str]:
        """The file's own, or those of a dataset's documents. A record has none."""
        paths = (path for path in (self.path, *dataset_files(self.path)) if str(path) in self.files)
        return {path: digest for path in paths if (digest := self.files[str(path)][1])}

    @property
    def is_file(self) -> bool:
        return self.path in self.digests

    @property
    def version(self) -> str:
        digest = "".join(self.digests.values())
        if digest and not (len(digest) == 64 and digest.isalnum()):  # not one file's
            digest = hashlib.sha256(digest.encode()).hexdigest()
        return digest[:_VERSION_DIGITS]

    @property
    def is_changed(self) -> bool:
        return any(self._now(path)[1] != digest for path, digest in self.digests.items())

    def checked(self, path: Path) -> State:
        """Whatever has taken a file's place since, such as a link, is no part of the index."""
        state = self._now(path)
        if not state[1] or all(state[1] != known for _, known in self.files.values()):
            raise _changed(path)
        return state

    def _now(self, path: Path) -> State:
        stamped = self.files.get(str(path))
        if (state := file_state(path, _HASHED.get(path, stamped))) != stamped:
            if len(_HASHED) >= _MAX_HASHED:
                _HASHED.clear()
            _HASHED[path] = state
        else:
            _HASHED.pop(path, None)
        return state


def evidence_of(view: View, id_: str) -> Evidence:
    document = view.document_with(id_)
    parts = Hit.of(document, 1.0), document.prose, document.tables
    if view.hides_part_of(document.source):
        return Evidence(*parts, has_page=False)
    origin = _Origin.of(view, id_)
    changed = origin.is_changed
    return Evidence(*parts, _is_paged(document, origin) and not changed, origin.version, changed)


def picture_file(view: View, id_: str, number: int) -> Path:
    pictures = view.document_with(id_).pictures
    if not 0 <= number < len(pictures):
        raise NotFoundError(f"{id_} has {len(pictures)} pictures, counted from 0.")
    _Origin.of(view, id_).checked(path := Path(pictures[number]))
    return path


def page_file(view: View, id_: str, number: int | None = None) -> tuple[Path, int]:
    """Return a document's PDF, and the number of the page to draw: its own, unless one is given.

    A page shows all that is on it, so none is drawn of a file that is partly hidden.
    """
    document, origin = view.document_with(id_), _Origin.of(view, id_)
    if view.hides_part_of(document.source) or not _is_paged(document, origin):
        raise NotFoundError(
            f"{id_} is not from a PDF that can be shown, so it has no page to draw."
        )
    if origin.is_changed:
        raise _changed(origin.path)
    return origin.path, (document.page or 1) if number is None else number


def original_file(view: View, source: str) -> BinaryIO:
    """Open a source's file by its name. It stays that file, whatever then takes its place."""
    ids = [] if view.hides_part_of(source) else view.ids_in(source)
    if not ids or not (origin := _Origin.of(view, ids[0])).is_file:
        raise NotFoundError(f"The index has no file {source!r} that can be downloaded.")
    times, digest = origin.checked(origin.path)
    with suppress(OSError):
        file = origin.path.open("rb")
        opened = os.fstat(file.fileno())
        is_same = [opened.st_mtime_ns, opened.st_ctime_ns, opened.st_ino] == times[1:]
        if is_same and digest == origin.digests[origin.path]:
            return file
        file.close()
    raise _changed(origin.path)


def _is_paged(document: Document, origin: _Origin) -> bool:
    """An attachment has pages too, but no file of its own."""
    return bool(document.page) and origin.is_file and origin.path.suffix.lower() == ".pdf"


def _changed(path: Path) -> NotFoundError:
    return NotFoundError(
        f"{path.name} has changed or gone since it was indexed, so it is not shown. "
        "Index it again to see it as it is now."
    )
