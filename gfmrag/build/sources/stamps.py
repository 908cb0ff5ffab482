"""Tell, without parsing it, that a source would give the documents that it gave before."""

import hashlib
import json
import stat
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from gfmrag.readers.datasets.raw import dataset_files
from gfmrag.readers.formats import READERS_VERSION, reader_for
from gfmrag.readers.pdf import ocr
from gfmrag.readers.source import Source
from gfmrag.settings import MAX_BINARY_BYTES

_SETTLING_NANOSECONDS = 3 * 10**9
"""Some file systems keep times so coarsely that a file this new could change and keep its own."""

State = tuple[list[int], str]
"""A file's size (-1 if its times cannot be trusted yet), times of writing and of change, and inode;
then its digest, or "" if it is absent."""


@dataclass(frozen=True, slots=True)
class Stamp:
    """How a source was when it was read.

    Attributes:
        files: the source, and each file that its reader consulted.
        reading: all else that its documents depend on, apart from models.
        enriched: identifies the models' work that is complete for it.
        begun: identifies work that is complete but for the documents whose ids are `due`.
        given: identifies the metadata that the caller gave it.
        folder_time: when its folder last changed, if a new file there can change its documents.
    """

    files: dict[str, State]
    reading: str
    enriched: str = ""
    warning: str = ""
    lacks_ocr: bool = False
    heard: str = ""
    folder_time: int = 0
    begun: str = ""
    due: list[str] = field(default_factory=list)
    given: str = ""

    @classmethod
    def of(cls, source: Source, as_graph: bool, own: State) -> "Stamp":
        """`own` is the source's state from before it was read, in case it changed meanwhile."""
        files = {str(path): file_state(path) for path in dict.fromkeys(source.consulted)}
        warning = " ".join(dict.fromkeys(source.warnings))
        return cls(
            files | {str(source.path): own},
            _reading(source, as_graph, files, source.watches_folder),
            "",
            warning,
            source.lacks_ocr,
            source.heard,
            _folder_time(source.path) if source.watches_folder else 0,
        )

    @classmethod
    def from_json(cls, text: str) -> "Stamp":
        values = json.loads(text)
        return cls(**values | {"files": {path: tuple(s) for path, s in values["files"].items()}})

    @property
    def digests(self) -> dict[str, str]:
        return {path: digest for path, (_, digest) in self.files.items() if digest}

    def fingerprint(self, source: Path) -> str:
        """Return what `fingerprint` gave for the source when it was read."""
        return _fingerprint(source, lambda path: self.files.get(str(path), ([], ""))[1])

    def is_of_file(self, source: Path, path: Path) -> bool:
        """Tell whether `path` is the very file or dataset that was read as `source`, not a copy."""
        pairs = zip((source, *dataset_files(source)), (path, *dataset_files(path)), strict=True)
        states = ((self.files.get(str(old), ([], ""))[0], new) for old, new in pairs)
        # A deleted file's inode is soon given to another, so the time of writing must agree too.
        return any(state and state[1::2] == file_state(new)[0][1::2] for state, new in states)

    def is_rereading_of(self, earlier: "Stamp") -> bool:
        """Tell whether all that was read then is as it was, and none of it has been excluded."""
        barred, before = (_barred(stamp.reading) for stamp in (self, earlier))
        return earlier.digests.items() <= self.digests.items() and barred <= before

    def moved(self, move: Callable[[Path], Path]) -> "Stamp":
        return replace(self, files={str(move(Path(p))): state for p, state in self.files.items()})

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def renewed(self, source: Source, as_graph: bool) -> "Stamp | None":
        """Return the stamp with the files' present times, or None if the source must be read."""
        if self.reading != _reading(source, as_graph, self.files, bool(self.folder_time)):
            return None
        if (self.lacks_ocr and ocr.available()) or self.folder_time not in (
            0,
            _folder_time(source.path),
        ):
            return None
        return self.if_unchanged()

    def if_unchanged(self) -> "Stamp | None":
        """Return the stamp with the files' present times, or None if any has other content."""
        files = {}
        for path, old in self.files.items():
            files[path] = file_state(Path(path), old)
            if files[path][1] != old[1]:
                return None
        return replace(self, files=files)


def fingerprint(source: Path) -> str:
    """Identify a file or a dataset by its content, wherever it lies. "" if it cannot be read."""
    return _fingerprint(source, lambda path: file_state(path)[1])


def _fingerprint(source: Path, digest: Callable[[Path], str]) -> str:
    return digest(source) or "".join(map(digest, dataset_files(source)))


def file_state(path: Path, old: State | None = None) -> State:
    """A file is hashed only if its size or times differ from those in `old`."""
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            return [], ""
        times = [found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino]
        if old and old[0] == times:
            return old
        if found.st_size > MAX_BINARY_BYTES:  # too large to be read, or to be hashed quickly
            return times, str(times)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return [], ""
    is_new = abs(time.time_ns() - max(times[1:3])) < _SETTLING_NANOSECONDS
    return [-1, *times[1:]] if is_new else times, digest


def _folder_time(path: Path) -> int:
    """A folder that changed so lately that a further change might not show never has one time."""
    try:
        changed = path.parent.stat().st_mtime_ns
    except OSError:
        return -1
    return -time.time_ns() if time.time_ns() - changed < _SETTLING_NANOSECONDS else changed


def _reading(source: Source, as_graph: bool, consulted: Iterable[str], watches_folder: bool) -> str:
    barred = sorted(path.name for path in map(Path, consulted) if source.excluded.covers(path))
    if watches_folder and (patterns := source.excluded.patterns):
        barred.append(hashlib.sha256(json.dumps(patterns).encode()).hexdigest())
    reader = None if as_graph else reader_for(source.path)
    revision = [reader.revision] if reader and reader.revision else []
    return json.dumps(
        [READERS_VERSION, source.name, str(source.root), as_graph, *revision, *barred]
    )


def _barred(reading: str) -> set[str]:
    return {each for each in json.loads(reading)[4:] if isinstance(each, str)}
