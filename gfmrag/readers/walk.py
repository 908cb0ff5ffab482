"""Find the sources under some paths."""

import errno
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gfmrag.errors import InputError
from gfmrag.readers.datasets.raw import DATASET_FOLDERS, dataset_folder
from gfmrag.readers.formats import READERS
from gfmrag.readers.media import decoding
from gfmrag.readers.media.sidecars import (
    CLIP_SUFFIXES,
    PICTURE_SUFFIXES,
    SUBTITLES,
    owner,
    sidecars,
)
from gfmrag.records import SourceReport


@dataclass(frozen=True, slots=True)
class Found:
    """The outcome of a walk. `sources` gives each file or dataset the folder it must stay in.

    `graphs` are the sources to be read as triples, whatever their suffix.
    """

    roots: list[Path] = field(default_factory=list)
    sources: dict[Path, Path] = field(default_factory=dict)
    graphs: set[Path] = field(default_factory=set)
    captions: set[Path] = field(default_factory=set)
    unreadable: list[Path] = field(default_factory=list)
    reports: list[SourceReport] = field(default_factory=list)

    def skip(self, path: Path, reason: str) -> None:
        self.reports.append(SourceReport(display_name(path), "skipped", message=reason))

    def add_graph(self, path: Path, root: Path) -> None:
        self.graphs.add(path)
        self.sources.setdefault(path, root)
        self.reports[:] = [each for each in self.reports if each.source != display_name(path)]

    def fail(self, path: Path, reason: str) -> None:
        self.unreadable.append(path)
        self.reports.append(SourceReport(display_name(path), "failed", message=reason))


def display_name(path: Path) -> str:
    """Name a source from the working directory if it lies below it, and else in full."""
    here = Path.cwd().resolve()
    name = path.relative_to(here) if here in path.parents else path
    return os.fsencode(name.as_posix()).decode(errors="replace")


def source_path(given: Path) -> Path:
    """A dataset's file stands for the dataset, and a sidecar for its picture or clip."""
    path = Path(os.path.realpath(given))
    media = PICTURE_SUFFIXES + CLIP_SUFFIXES * decoding.available()
    return dataset_folder(path) or owner(path, media) or path


def find_sources(paths: Sequence[Path], ignore: Path, graphs: Sequence[Path] = ()) -> Found:
    """Walk folders, passing over hidden entries, lock files, links and the folder `ignore`."""
    found = Found()
    for given in paths:
        if not os.path.exists(given):  # noqa: PTH110 (unlike Path.exists, it never raises)
            raise InputError(
                f"{given} does not exist. Check the path; to take a deleted source out of the "
                f"index: gfmrag remove {shlex.quote(str(given))}"
            )
        path = source_path(given)
        if not (path.is_dir() or _has_reader(path)):
            raise InputError(f"Cannot index {given}. {_unsupported(path)}")
        found.roots.append(path)
        root, waiting, own = path if path.is_dir() else path.parent, [path], ignore.resolve()
        while waiting:  # a stack, since folders nest without limit
            waiting += reversed(_visit(waiting.pop(), root, own, found))
    found.captions.update(each for path in found.sources for each in sidecars(path))
    beside = set(map(display_name, found.captions))
    found.reports[:] = [report for report in found.reports if report.source not in beside]
    for caption in found.captions:
        found.sources.pop(caption, None)
    for given in graphs:
        if not os.path.isfile(given):  # noqa: PTH113
            raise InputError(f"{given} is not a file. Give a file with a triple on each line.")
        found.add_graph(given.resolve(), given.resolve().parent)
    return found


def _visit(path: Path, root: Path, ignore: Path, found: Found) -> list[Path]:
    """Note a source, or return what a folder holds."""
    try:
        str(path).encode()
        if path.is_symlink():
            found.skip(path, "Links are not followed. Index what it points to.")
        elif not path.is_dir():
            if _has_reader(path) and path.is_file():
                found.sources[path] = root
            else:
                if path.suffix.lower() in CLIP_SUFFIXES:  # it stays, if it was indexed before
                    found.unreadable.append(path)
                found.skip(path, _unsupported(path))
        elif dataset_folder(path):
            found.sources[path] = path
            for entry in sorted(path.iterdir()):
                readable = entry.is_dir() or entry.suffix.lower() in READERS
                if (
                    readable
                    and entry.name[0] != "."
                    and entry.name not in DATASET_FOLDERS
                    and entry != ignore
                ):
                    found.skip(entry, "It is not a part of the dataset. Index it on its own.")
        else:
            shown = (entry for entry in path.iterdir() if not entry.name.startswith((".", "~$")))
            return sorted(entry for entry in shown if entry != ignore)
    except UnicodeEncodeError:
        found.fail(path, "Its name is not valid UTF-8. Rename it.")
    except OSError as error:
        remedy = "Move it up" if error.errno == errno.ENAMETOOLONG else "Check its permissions"
        found.fail(path, f"Cannot read it: {error.strerror}. {remedy}.")
    return []


def _has_reader(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in READERS and (suffix not in CLIP_SUFFIXES or decoding.available())


def _unsupported(path: Path) -> str:
    if path.suffix.lower() in CLIP_SUFFIXES and not decoding.available():
        return decoding.REMEDY
    if path.suffix.lower() in SUBTITLES:
        return "Subtitles are read with their clip, one file for each. Give them the clip's name."
    kind = f"{path.suffix.lower()} files" if path.suffix else "files without a suffix"
    return f"There is no reader for {kind}. Save it as PDF, .docx, .pptx, .xlsx, text or a picture."
