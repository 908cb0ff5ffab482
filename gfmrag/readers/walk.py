"""Find the sources under some paths."""

import errno
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gfmrag.errors import InputError
from gfmrag.models.pictures import extra
from gfmrag.readers.datasets.raw import CORPUS, DATASET_FOLDERS, MULTIMODAL, dataset_folder
from gfmrag.readers.exclusions import Exclusions
from gfmrag.readers.formats import reader_for
from gfmrag.readers.media import decoding
from gfmrag.readers.media.sidecars import (
    CLIP_SUFFIXES,
    PICTURE_SUFFIXES,
    owner,
    sidecars,
)
from gfmrag.readers.noise import Surroundings
from gfmrag.records import SourceReport

EXCLUDED = "An exclusion leaves it out."
_TO_UNDO = " To forget it, index the folder that it was given with again, with --exclude none."
QUESTION_FILES = ("test.json", "train.json")
_CONVERTED = {
    **dict.fromkeys((".doc", ".docm", ".pages", ".wpd"), ".docx"),
    **dict.fromkeys((".ppt", ".pptm", ".odp"), ".pptx"),
    **dict.fromkeys((".avif", ".svg", ".psd"), "PNG or JPEG"),
    ".numbers": ".xlsx",
    ".pst": ".mbox",
}
_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".xz", ".bz2", ".7z", ".rar")


@dataclass(frozen=True, slots=True)
class Found:
    """The outcome of a walk. `sources` gives each file or dataset the folder it must stay in.

    `graphs` are the sources to be read as triples, whatever their suffix. What is `left_out` was
    passed over on purpose, and so leaves the index. `unread` has the reports on the rest of what
    was not taken, which someone may miss.
    """

    roots: list[Path] = field(default_factory=list)
    sources: dict[Path, Path] = field(default_factory=dict)
    graphs: set[Path] = field(default_factory=set)
    captions: set[Path] = field(default_factory=set)
    unreadable: list[Path] = field(default_factory=list)
    reports: list[SourceReport] = field(default_factory=list)
    left_out: list[Path] = field(default_factory=list)
    excluded: Exclusions = field(default_factory=Exclusions)
    unread: dict[Path, SourceReport] = field(default_factory=dict)

    def skip(self, path: Path, reason: str) -> None:
        self.unread[path] = SourceReport(display_name(path), "skipped", message=reason)
        self.reports.append(self.unread[path])

    def leave_out(self, path: Path, reason: str) -> None:
        self.left_out.append(path)
        self.reports.append(SourceReport(display_name(path), "skipped", message=reason))

    def add_graph(self, path: Path, root: Path) -> None:
        self.graphs.add(path)
        self.unread.pop(path, None)
        self.sources.setdefault(path, root)
        self.reports[:] = [each for each in self.reports if each.source != display_name(path)]

    def excluding(self, excluded: Exclusions) -> "Found":
        """Apply patterns that came to light after the walk."""
        for path in [path for path in self.sources if excluded.covers(path, path.is_dir())]:
            del self.sources[path]
            self.leave_out(path, EXCLUDED)
        return replace(self, excluded=excluded)

    def fail(self, path: Path, reason: str) -> None:
        self.unreadable.append(path)
        self.unread[path] = SourceReport(display_name(path), "failed", message=reason)
        self.reports.append(self.unread[path])


def display_name(path: Path) -> str:
    """Name a source from the working directory if it lies below it, and else in full."""
    here = Path.cwd().resolve()
    name = path.relative_to(here) if here in path.parents else path
    return os.fsencode(name.as_posix()).decode(errors="replace")


def source_path(given: Path) -> Path:
    """A dataset's file stands for the dataset, and a sidecar for its picture or clip."""
    path = Path(os.path.realpath(given))
    pictures = (suffix for suffix in PICTURE_SUFFIXES if not _lacking(suffix))
    media = (*pictures, *CLIP_SUFFIXES * decoding.available())
    return dataset_folder(path) or owner(path, media) or path


def find_sources(
    paths: Sequence[Path],
    ignore: Path,
    graphs: Sequence[Path] = (),
    excluded: Exclusions | None = None,
) -> Found:
    """Walk folders, passing over hidden entries, links and the folder `ignore`."""
    found = Found(excluded=excluded or Exclusions())
    for given in paths:
        if not os.path.exists(given):  # noqa: PTH110 (unlike Path.exists, it never raises)
            raise InputError(
                f"{given} does not exist. Check the path; to take a deleted source out of the "
                f"index: gfmrag remove {shlex.quote(str(given))}"
            )
        path = source_path(given)
        if not (path.is_dir() or has_reader(path)):
            raise InputError(f"Cannot index {given}. {_unsupported(path)}")
        found.roots.append(path)
        root = path if path.is_dir() else path.parent
        walk = _Walk(path, root, ignore.resolve(), found)
        waiting = [(path, Surroundings.above(path) if path == root else Surroundings())]
        while waiting:  # a stack, since folders nest without limit
            waiting += reversed(walk.visit(*waiting.pop()))
    found.captions.update(each for path in found.sources for each in sidecars(path))
    beside = {display_name(each) for each in found.captions if not found.excluded.covers(each)}
    found.reports[:] = [report for report in found.reports if report.source not in beside]
    for caption in found.captions:
        found.sources.pop(caption, None)
        found.unread.pop(caption, None)
    for given in graphs:
        if not os.path.isfile(given):  # noqa: PTH113
            raise InputError(f"{given} is not a file. Give a file with a triple on each line.")
        found.add_graph(given.resolve(), given.resolve().parent)
    return found


@dataclass(frozen=True, slots=True)
class _Walk:
    """What the user has `given` by name is never taken for noise."""

    given: Path
    root: Path
    ignore: Path
    found: Found

    def visit(self, path: Path, around: Surroundings) -> list[tuple[Path, Surroundings]]:
        """Note a source, or return what a folder holds."""
        found = self.found
        try:
            if found.excluded.covers(path, is_folder := path.is_dir()):
                found.leave_out(path, EXCLUDED + _TO_UNDO * (path == self.given))
                return []
            str(path).encode()
            if path.is_symlink():
                found.skip(path, "Links are not followed. Index what it points to.")
            elif not is_folder:
                self._file(path, around)
            elif dataset_folder(path):
                self._dataset(path)
            else:
                shown = (each for each in path.iterdir() if not each.name.startswith((".", "~$")))
                entries = sorted(entry for entry in shown if entry != self.ignore)
                inside = around.inside(path, path == self.given)
                return [(entry, inside) for entry in entries]
        except UnicodeEncodeError:
            found.fail(path, "Its name is not valid UTF-8. Rename it.")
        except OSError as error:
            remedy = "Move it up" if error.errno == errno.ENAMETOOLONG else "Check its permissions"
            found.fail(path, f"Cannot read it: {error.strerror}. {remedy}.")
        return []

    def _file(self, path: Path, around: Surroundings) -> None:
        reader, found = reader_for(path), self.found
        is_screened = path != self.given and (not reader or reader.is_screened)
        if is_screened and (reason := around.against(path)):
            found.leave_out(path, reason)
        elif has_reader(path) and path.is_file():
            found.sources[path] = self.root
        else:
            if _lacking(path.suffix.lower()):  # it stays, if it was indexed before
                found.unreadable.append(path)
            found.skip(path, _unsupported(path))

    def _dataset(self, path: Path) -> None:
        self.found.sources[path] = path
        for entry in sorted(path.iterdir()):
            is_own = entry.name in (*DATASET_FOLDERS, CORPUS, MULTIMODAL, *QUESTION_FILES)
            is_passed = is_own or entry.name[0] == "." or entry == self.ignore
            if not is_passed and (entry.is_dir() or reader_for(entry)):
                self.found.skip(entry, "It is not a part of the dataset. Index it on its own.")


def has_reader(path: Path) -> bool:
    return reader_for(path) is not None and not _lacking(path.suffix.lower())


def _lacking(suffix: str) -> str:
    """Say how to get the extra that such files need, if it is not installed."""
    if suffix in CLIP_SUFFIXES and not decoding.available():
        return decoding.remedy()
    if suffix in extra.HEIF_SUFFIXES and not extra.has_pictures_extra():
        return f"HEIC photos need the pictures extra. {extra.remedy()}"
    return ""


def _unsupported(path: Path) -> str:
    if remedy := _lacking(suffix := path.suffix.lower()):
        return remedy
    kind = f"{suffix} files" if suffix else "files without a suffix"
    return f"There is no reader for {kind}. {conversion(path)}".strip()


def conversion(path: Path) -> str:
    """Say how a file of a well-known format that has no reader can be made one that has."""
    if (suffix := path.suffix.lower()) in _CONVERTED:
        return f"Save it as {_CONVERTED[suffix]}."
    return "Unpack it." * (suffix in _ARCHIVES)
