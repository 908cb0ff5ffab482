"""Add and remove on a client's behalf. A client sends files; it never names one on the server."""

import json
import os
from contextlib import AbstractContextManager, suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import regex

from gfmrag.browse.statuses import plainly
from gfmrag.build.sources.stamps import file_state
from gfmrag.build.sources.uploaded import discard, upload_folder, was_sent, writers_folder
from gfmrag.errors import ForbiddenError, GfmragError, InputError, NotFoundError, UsageError
from gfmrag.index import Index
from gfmrag.keys import KEY_FILES
from gfmrag.readers.datasets.raw import CORPUS, MULTIMODAL
from gfmrag.readers.formats import reader_for
from gfmrag.readers.media.sidecars import sidecars
from gfmrag.readers.noise import by_content
from gfmrag.readers.walk import conversion, has_reader, source_path
from gfmrag.records import SourceReport
from gfmrag.settings import UPLOAD_MARKS, UPLOADS
from gfmrag.store.tables import RECORDS

_MAX_NAME_BYTES = 200
_MAX_PATH_BYTES = 700
_MAX_DEPTH = 16
_NAME_FAULTS = {
    r"\A\Z": "is empty",
    r"[\p{Cc}\p{Cs}]": "has a character that cannot be shown",
    r"\\": "has a slash that leans backwards",
    r":": "has a colon",
    r"\A[. ]": "starts with a dot or a space",
    r"\A~\$": "starts with ~$, as Office's temporary files do",
}
_INDEX_ENTRY = regex.compile(
    r"(gfmrag|replies|vectors)\.(sqlite(-\w+)?|lock|unswept|unpurged)|arrays|pictures|uploads"
    r"|(compact|facts)\.safetensors|unit_titles\.json|\.(?!git$).*|lost\+found"
)


class NameTakenError(UsageError):
    """An upload would replace another, and its sender asked that it should not."""


class Uploads:
    """Keeps the files in the index's own folder, with a mark for each.

    That folder may be a project's, so a file with no mark is never replaced or deleted. A
    restricted writer's mark holds the metadata that its file is indexed with.

    Attributes:
        top: the folder that holds everyone's files.
        folder: the one that has the caller's.
    """

    def __init__(self, index: Index, folder: Path, writing: AbstractContextManager[object]) -> None:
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
        """Refuse a name under which no file can be kept or read."""
        _check_name(name)
        path = self._path(name)
        if not has_reader(path):
            raise InputError(_unreadable(path))
        if os.path.lexists(path) and not self._was_sent(path):
            if path.is_dir():
                raise UsageError(f"There is already a folder named {name}. Rename the file.")
            raise UsageError(f"The server has a file of its own named {name}. Rename yours.")
        for above in path.parents[: name.count("/")]:
            if above.is_symlink() or above.is_file():
                shown = above.relative_to(self.folder).as_posix()
                raise UsageError(f"There is already a file named {shown}. Rename the folder.")

    def add(self, name: str, received: Path, replaces: bool = True) -> list[SourceReport]:
        """Index a file under a name. If it cannot be read, the earlier one of that name stays."""
        with self._writing:
            self.check(name)
            path = self._path(name)
            if not replaces and path.exists() and not _are_same(path, received):
                raise NameTakenError(f"A different file named {name} is already here.")
            if path.exists() and path.stat().st_size and not received.stat().st_size:
                raise InputError(f"{name} is empty, so the earlier one stays. Save it again.")
            earlier = path.with_name(".earlier")
            for each in (path, self._mark(path)):
                each.parent.mkdir(parents=True, exist_ok=True)
            self._mark(path).write_text(json.dumps(self._view.permission.stamp))
            if had_one := path.exists():
                path.replace(earlier)
            received.replace(path)
            try:
                if "/" in name and (reason := _screened(path)):
                    raise InputError(f"{name} was left out. {reason} To add it, send it alone.")
                reports = self._indexed(path)
                if failed := [report for report in reports if report.status == "failed"]:
                    raise InputError(plainly(failed[0].message))
            except BaseException:
                if had_one:
                    earlier.replace(path)
                    with suppress(GfmragError):
                        self._indexed(path)  # so that it no longer counts as out of date
                else:
                    discard(self._home, path)
                raise
            earlier.unlink(missing_ok=True)
            return reports

    def remove(self, source: str) -> list[SourceReport]:
        """Take out one source, by the name that hits give it or that it was sent under."""
        with self._writing:
            path = self._meant(source)
            if str(path).startswith(RECORDS):
                return self._view.delete(self._record_id(source))
            is_own = writers_folder(self._home, path) == self.folder and self._was_sent(path)
            if self._is_restricted and not is_own:
                raise ForbiddenError(
                    f"{source!r} was not sent with this key's filter, and so is read-only here. "
                    "Ask the server's owner to remove it."
                )
            if path.is_symlink():
                raise UsageError(f"{source} is a link to another file. Delete it in its folder.")
            beside = [*filter(self._was_sent, sidecars(path))] if self._was_sent(path) else []
            try:
                reports = self._index.remove(path, exclude=True)  # which deletes it, if it was sent
            except InputError:
                if not is_own:
                    raise
                discard(self._home, path)  # the server was stopped before it was indexed
                return [SourceReport(source, "removed")]
            if path == self.folder:  # a dataset that the uploads were once taken for
                for each in filter(self._was_sent, (path / CORPUS, path / MULTIMODAL)):
                    discard(self._home, each)
            for each in beside:
                if each.stem != path.name and each.suffix == ".txt":  # a caption only by its name
                    reports += self._indexed(each)
            return reports

    @property
    def _is_restricted(self) -> bool:
        return self.folder != self.top

    def _path(self, name: str) -> Path:
        """A Mac writes "é" as two characters, and other systems as one. Both are one name."""
        path = self.folder / name
        return path if self._was_sent(path) else self.folder / normalize("NFC", name)

    def _meant(self, source: str) -> Path:
        try:
            return self._view.locate(source)
        except NotFoundError:
            with suppress(UsageError):
                _check_parts(source)
                if self._was_sent(sent := self._path(source)):
                    return sent
                if not self._is_restricted and sent in self._view.sources().values():
                    return sent
            raise

    def _record_id(self, source: str) -> str:
        prefix = self._view.permission.prefix
        if not source.startswith(prefix) and prefix + source in self._view.sources():
            raise UsageError(f"Two records have the id {source!r}. Delete {prefix}{source} first.")
        return source.removeprefix(prefix)

    def _indexed(self, path: Path) -> list[SourceReport]:
        """Return the reports on the file, and on any caption that it has taken in."""
        folder = writers_folder(self._home, path)
        stamp = None if folder == self.top else json.loads(self._mark(path).read_text())
        reports = [r for r in self._index.add(path, metadata=stamp) if r.status != "missing"]
        own = source_path(path)

        def is_told(report: SourceReport) -> bool:
            with suppress(NotFoundError):
                return self._index.locate(report.source) == own
            return report.status in ("removed", "failed")

        return [
            replace(report, message=report.message.replace(f"{folder}{os.sep}", ""))
            for report in sorted(
                filter(is_told, reports), key=lambda each: each.status == "removed"
            )
        ]

    def _mark(self, path: Path) -> Path:
        return self._home / UPLOAD_MARKS / path.relative_to(self.top)

    def _was_sent(self, path: Path) -> bool:
        return was_sent(self._home, path)


def _are_same(one: Path, other: Path) -> bool:
    return file_state(one, None)[1] == file_state(other, None)[1]


def _check_name(name: str) -> None:
    _check_parts(name)
    if not regex.fullmatch(r".+\.\w+", last := name.rpartition("/")[2]):
        raise UsageError(
            "The file's name does not end in the file's type, such as .pdf. Rename it."
        )
    if last.casefold() in (CORPUS, MULTIMODAL):
        raise UsageError(
            f"{name} is a part of a dataset, and cannot be sent alone. Index the dataset on "
            "the server, or send its documents as JSON Lines."
        )


def _check_parts(name: str) -> None:
    """A name that passes stays inside the folder that it is joined to."""
    parts = name.split("/")
    for at, part in enumerate(parts, 1):
        whose = "The file's name" if at == len(parts) else "The name of a folder that it is in"
        for pattern, fault in _NAME_FAULTS.items():
            if regex.search(pattern, part):
                raise UsageError(f"{whose} {fault}. Rename it.")
        if len(part.encode()) > _MAX_NAME_BYTES:
            raise UsageError(f"{whose} is over {_MAX_NAME_BYTES} bytes long. Shorten it.")
    if len(parts) > _MAX_DEPTH + 1:
        raise UsageError(f"The file lies over {_MAX_DEPTH} folders deep. Move it up.")
    if len(name.encode()) > _MAX_PATH_BYTES:
        raise UsageError(
            f"With its folders, the file's name is over {_MAX_PATH_BYTES} bytes long. Move it up."
        )


def _unreadable(path: Path) -> str:
    if reader_for(path):
        return (
            f"{path.name} cannot be added, as this server is not set up for {path.suffix} files. "
            "Ask whoever runs it to add them."
        )
    remedy = conversion(path) or "Save it as a PDF, a Word document or plain text."
    return f"{path.name} cannot be added, as {path.suffix} files cannot be read. {remedy}"


def _screened(path: Path) -> str:
    """Whoever sends a whole folder has not chosen each file, so keys stay out as in a walk."""
    reader = reader_for(path)
    return by_content(path) if reader and reader.is_screened else ""


def _holds_only_an_index(folder: Path) -> bool:
    is_worked_in = Path.cwd().is_relative_to(folder)
    return not is_worked_in and all(_INDEX_ENTRY.fullmatch(e.name) for e in folder.iterdir())
