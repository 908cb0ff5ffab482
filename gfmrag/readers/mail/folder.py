"""The mail beside a file, which is gone through once for all the files of a folder."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from gfmrag.readers.formats import is_mail
from gfmrag.readers.mail.body import BodyReader
from gfmrag.readers.mail.mailbox import letters_in
from gfmrag.readers.mail.quotes import Voice, voiced
from gfmrag.readers.mail.threads import Entry, Threads
from gfmrag.readers.noise import Surroundings
from gfmrag.readers.source import Source
from gfmrag.settings import MAX_BINARY_BYTES


class Folder:
    """A file is parsed again only when it has changed."""

    def __init__(self) -> None:
        self._state: object = None
        self._files: dict[Path, tuple[tuple[int, ...], list[Entry]]] = {}
        self._threads = Threads([])

    def threads(self, source: Source) -> Threads:
        state = _state(source.path.parent), source.root, source.excluded
        if state != self._state or not self.is_current([source.path]):
            self.refresh(source)
            self._state = state
        return self._threads

    def is_current(self, paths: Iterable[Path]) -> bool:
        """Writing to a file does not change its folder's time."""
        return all(each in self._files and self._files[each][0] == _state(each) for each in paths)

    def refresh(self, source: Source) -> None:
        paths, files = [*dict.fromkeys([*_indexed_beside(source), source.path])], {}
        for path in paths:
            is_known = self.is_current([path])
            files[path] = self._files[path] if is_known else (_state(path), _entries(path, source))
        if files != self._files:
            self._files = files
            self._threads = Threads(each for _, entries in files.values() for each in entries)


@lru_cache(maxsize=8)
def folder_at(path: Path) -> Folder:
    return Folder()


def _state(path: Path) -> tuple[int, ...]:
    with suppress(OSError):
        found = path.stat()
        return found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return ()


def _indexed_beside(source: Source) -> Iterator[Path]:
    """A file that stays out of the index cannot stand for a quotation."""
    folder, around = source.path.parent, Surroundings.above(source.root)
    for each in reversed([folder, *folder.parents]):
        if each.is_relative_to(source.root):
            around = around.inside(each, each == source.root)
    with suppress(OSError):
        for path in folder.iterdir():
            if (
                is_mail(path.name)
                and not (path.name.startswith((".", "~$")) or path.is_symlink())
                and path.is_file()
                and path.stat().st_size <= MAX_BINARY_BYTES
                and not (source.excluded.covers(path) or around.against(path))
            ):
                yield path


def _entries(path: Path, reading: Source) -> list[Entry]:
    entries, unreported = [], Source(path, path.name, path.parent, hides_keys=True)
    with suppress(Exception), path.open("rb") as file:  # a fault is reported when it is read
        for number, letter in enumerate(letters_in(file, path.name), 1):
            reading.tick(0, 1)
            lines = BodyReader(unreported, letter).lines()
            blocks = voiced(lines, Voice(is_own=True), letter.is_forward)
            entries.append(Entry.of(path, number, letter, blocks))
        return entries
    return []
