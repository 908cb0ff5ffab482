"""Add and remove on a client's behalf. A client sends files; it never names one on the server."""

import json
import os
import threading
from contextlib import suppress
from copy import copy
from pathlib import Path

import regex

from gfmrag.build.sources.uploaded import mark_of, upload_folder
from gfmrag.errors import ForbiddenError, GfmragError, InputError, NotFoundError, UsageError
from gfmrag.index import Index
from gfmrag.keys import KEY_FILES
from gfmrag.readers.datasets.raw import CORPUS, MULTIMODAL
from gfmrag.readers.media.sidecars import sidecars
from gfmrag.records import SourceReport
from gfmrag.settings import UPLOAD_MARKS, UPLOADS
from gfmrag.store.tables import RECORDS

_MAX_NAME_BYTES = 200
_NAME_FAULTS = {
    r"[\p{Cc}\p{Cs}]": "has a character that cannot be shown",
    r"[/\\]": "has a slash",
    r":": "has a colon",
    r"\A[. ]": "starts with a dot or a space",
    r"\A~\$": "starts with ~$, as Office's temporary files do",
    r"\A(?!.+\.\w+\Z)": "does not end in the file's type, such as .pdf",
}
_INDEX_ENTRY = regex.compile(
    r"(gfmrag|replies|vectors)\.(sqlite(-\w+)?|lock|unswept|unpurged)|arrays|pictures|uploads"
    r"|(compact|facts)\.safetensors|unit_titles\.json|\.(?!git$).*|lost\+found"
)


class Uploads:
    """Keeps the files in the index's own folder, with a mark for each.

    That folder may be a project's, so a file with no mark is never replaced or deleted. A
    restricted writer's mark holds the metadata that its file is indexed with.

    Attributes:
        top: the folder that holds everyone's files.
        folder: the one that has the caller's.
    """

    def __init__(self, index: Index, folder: Path, writing: threading.Lock) -> None:
        self._home = Path(os.path.realpath(os.path.expanduser(folder)))  # noqa: PTH111
        self.top = self.folder = self._home / UPLOADS
        self._index = self._view = index
        self._writing = writing

    def within(self, view: Index) -> "Uploads":
        """Return the uploads of the caller who has this view, which may write."""
        own = copy(self)
        own._view, own.folder = view, upload_folder(self._home, view.permission)
        return own

    def prepare(self) -> None:
        """Make an empty index, if there is none."""
        if not self._home.exists():
            self._home.mkdir(parents=True)
        if all(entry.name.startswith(KEY_FILES) for entry in self._home.iterdir()):
            self._index.add(self._home)
        self._index.info()
        self.top.mkdir(exist_ok=True)
        if not (marks := self._home / UPLOAD_MARKS).exists():  # index format 1 began without marks
            is_ours = _holds_only_an_index(self._home)
            marks.mkdir()
            for path in self.top.iterdir() if is_ours else ():
                if path.is_file():
                    (marks / path.name).touch()

    def check(self, name: str) -> None:
        for pattern, fault in _NAME_FAULTS.items():
            if regex.search(pattern, name):
                raise UsageError(f"The file's name {fault}. Rename it.")
        if len(name.encode()) > _MAX_NAME_BYTES:
            raise UsageError(f"The file's name is over {_MAX_NAME_BYTES} bytes long. Shorten it.")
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
            self.folder.mkdir(exist_ok=True)
            self._mark(path).parent.mkdir(exist_ok=True)
            self._mark(path).write_text(json.dumps(self._view.permission.stamp))
            if had_one := path.exists():
                path.replace(earlier)
            received.replace(path)
            try:
                reports = self._indexed(path)
                if failed := [report for report in reports if report.status == "failed"]:
                    raise InputError(failed[0].message)
            except BaseException:
                if had_one:
                    earlier.replace(path)
                    with suppress(GfmragError):
                        self._indexed(path)  # so that it no longer counts as out of date
                else:
                    self._delete(path)
                raise
            earlier.unlink(missing_ok=True)
            return reports

    def remove(self, source: str) -> list[SourceReport]:
        """Take out one source, by the name that hits give it or that it was sent under."""
        with self._writing:
            known, sent = self._sources(), self.folder / source
            if not (path := known.get(source, sent if sent in known.values() else None)):
                raise NotFoundError(f"The index has no source {source!r}. Give a hit's source.")
            if str(path).startswith(RECORDS):
                return self._view.delete(self._record_id(source, known))
            if self._is_restricted and not (path.parent == self.folder and self._was_sent(path)):
                raise ForbiddenError(
                    f"{source!r} was not sent with this key's filter, and so is read-only here. "
                    "Ask the server's owner to remove it."
                )
            beside = [*filter(self._was_sent, sidecars(path))] if self._was_sent(path) else []
            reports = self._index.remove(path)  # which deletes it, if it was sent
            if path == self.folder:  # a dataset that the uploads were once taken for
                for each in filter(self._was_sent, (path / CORPUS, path / MULTIMODAL)):
                    self._delete(each)
            for each in beside:
                if each.stem != path.name and each.suffix == ".txt":  # a caption only by its name
                    reports += self._indexed(each)
            return reports

    @property
    def _is_restricted(self) -> bool:
        return self.folder != self.top

    def _sources(self) -> dict[str, Path]:
        """Return those that the caller can see, and those of its files that have no documents."""
        known = self._view.sources()
        for name, path in self._index.sources().items() if self._is_restricted else ():
            if path.parent.name == self.folder.name:  # the index may have moved since
                known[name] = self.folder / path.name
        return known

    def _record_id(self, source: str, known: dict[str, Path]) -> str:
        prefix = self._view.permission.prefix
        if not source.startswith(prefix) and prefix + source in known:
            raise UsageError(f"Two records have the id {source!r}. Delete {prefix}{source} first.")
        return source.removeprefix(prefix)

    def _indexed(self, path: Path) -> list[SourceReport]:
        """A client is not told of the server's other sources."""
        stamp = None if path.parent == self.top else json.loads(self._mark(path).read_text())
        return [
            report
            for report in self._index.add(path, metadata=stamp)
            if report.status != "missing"
            if not self._is_restricted or Path(report.source).parent.name == self.folder.name
        ]

    def _mark(self, path: Path) -> Path:
        return self._home / UPLOAD_MARKS / path.relative_to(self.top)

    def _was_sent(self, path: Path) -> bool:
        return bool((mark := mark_of(self._home, path)) and mark.is_file())

    def _delete(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        self._mark(path).unlink(missing_ok=True)


def _holds_only_an_index(folder: Path) -> bool:
    is_worked_in = Path.cwd().is_relative_to(folder)
    return not is_worked_in and all(_INDEX_ENTRY.fullmatch(e.name) for e in folder.iterdir())
