"""Add and remove on a client's behalf. A client sends files; it never names one on the server."""

import os
import threading
from contextlib import suppress
from pathlib import Path

import regex

from gfmrag.errors import GfmragError, InputError, NotFoundError, UsageError
from gfmrag.index import Index
from gfmrag.readers.datasets.raw import CORPUS, MULTIMODAL
from gfmrag.readers.media.sidecars import sidecars
from gfmrag.records import SourceReport
from gfmrag.settings import UPLOAD_MARKS, UPLOADS

_FILE_NAME = regex.compile(r"(?![. ]|~\$)[^/\\:\p{Cc}\p{Cs}]+\.\w+")
_MAX_NAME_BYTES = 200
_INDEX_ENTRY = regex.compile(
    r"(gfmrag|replies|vectors)\.(sqlite(-\w+)?|lock|unswept|unpurged)|arrays|pictures|uploads"
    r"|(compact|facts)\.safetensors|unit_titles\.json|\.(?!git$).*|lost\+found"
)


class Uploads:
    """Keeps the files in the index's own folder, with a mark for each.

    That folder may be a project's, so a file with no mark is never replaced or deleted.
    """

    def __init__(self, index: Index, folder: Path, writing: threading.Lock) -> None:
        self.folder = Path(os.path.realpath(os.path.expanduser(folder)), UPLOADS)  # noqa: PTH111
        self._marks = self.folder.with_name(UPLOAD_MARKS)
        self._index = index
        self._writing = writing

    def prepare(self) -> None:
        """Make an empty index, if there is none."""
        if not self.folder.parent.exists():
            self.folder.parent.mkdir(parents=True)
        if not any(self.folder.parent.iterdir()):
            self._index.add(self.folder.parent)
        self._index.info()
        self.folder.mkdir(exist_ok=True)
        if not self._marks.exists():  # index format 1 began without marks
            is_ours = _holds_only_an_index(self.folder.parent)
            self._marks.mkdir()
            for path in self.folder.iterdir() if is_ours else ():
                if path.is_file():
                    (self._marks / path.name).touch()

    def check(self, name: str) -> None:
        if not _FILE_NAME.fullmatch(name) or len(name.encode()) > _MAX_NAME_BYTES:
            raise UsageError(
                f"A file's name must have a suffix, no folder, no leading dot, and at most "
                f"{_MAX_NAME_BYTES} bytes. Rename it."
            )
        if name.casefold() in (CORPUS, MULTIMODAL):
            raise UsageError(
                f"{name} is a part of a dataset, and cannot be sent alone. Index the dataset on "
                "the server, or send its documents as JSON Lines."
            )
        if os.path.lexists(self.folder / name) and not self._was_sent(self.folder / name):
            raise UsageError(f"The server has a file of its own named {name}. Rename yours.")

    def add(self, name: str, received: Path) -> list[SourceReport]:
        """Index a file under a name. If it cannot be read, the earlier one of that name stays."""
        path, earlier = self.folder / name, self.folder / ".earlier"
        with self._writing:
            if had_one := path.exists():
                path.replace(earlier)
            (self._marks / name).touch()
            received.replace(path)
            try:
                reports = self._indexed(path)
                if failed := [report for report in reports if report.status == "failed"]:
                    raise InputError(failed[0].message)
            except BaseException:
                if had_one:
                    earlier.replace(path)
                    with suppress(GfmragError):
                        self._index.add(path)  # so that it no longer counts as out of date
                else:
                    self._delete(path)
                raise
            earlier.unlink(missing_ok=True)
            return reports

    def remove(self, source: str) -> list[SourceReport]:
        """Take out one source, by the name that hits give it or that it was sent under."""
        with self._writing:
            known, sent = self._index.sources(), self.folder / source
            if not (path := known.get(source, sent if sent in known.values() else None)):
                raise NotFoundError(f"The index has no source {source!r}. Give a hit's source.")
            beside = [*filter(self._was_sent, sidecars(path))] if self._was_sent(path) else []
            reports = self._index.remove(path)  # which deletes it, if it was sent
            if path == self.folder:  # a dataset that the uploads were once taken for
                for each in filter(self._was_sent, (path / CORPUS, path / MULTIMODAL)):
                    self._delete(each)
            for each in beside:
                if each.stem != path.name and each.suffix == ".txt":  # a caption only by its name
                    reports += self._indexed(each)
            return reports

    def _indexed(self, path: Path) -> list[SourceReport]:
        """A client is not told of the server's other sources."""
        return [report for report in self._index.add(path) if report.status != "missing"]

    def _was_sent(self, path: Path) -> bool:
        return path.parent == self.folder and (self._marks / path.name).exists()

    def _delete(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        (self._marks / path.name).unlink(missing_ok=True)


def _holds_only_an_index(folder: Path) -> bool:
    is_worked_in = Path.cwd().is_relative_to(folder)
    return not is_worked_in and all(_INDEX_ENTRY.fullmatch(e.name) for e in folder.iterdir())
