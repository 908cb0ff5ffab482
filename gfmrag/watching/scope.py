"""Tell which changes matter to an index, and the least sync that takes them in."""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gfmrag.readers.exclusions import Exclusions
from gfmrag.readers.formats import is_mail, reader_for
from gfmrag.readers.media.sidecars import CLIP_SUFFIXES, PICTURE_SUFFIXES
from gfmrag.readers.noise import by_name
from gfmrag.readers.walk import conversion, source_path

_GITIGNORE = ".gitignore"


@dataclass(frozen=True, slots=True)
class Plan:
    """What to give to one sync: roots to walk, or else known files."""

    paths: tuple[Path, ...]
    is_walk: bool

    @classmethod
    def walking(cls, roots: Collection[Path]) -> "Plan":
        """The widest come last, since a new file keeps the last root in which it is found."""
        return cls(tuple(sorted(roots, reverse=True)), is_walk=True)


@dataclass(frozen=True, slots=True)
class Scope:
    """The roots that are watched, and what the index in the folder `index` leaves out of them."""

    roots: frozenset[Path]
    index: Path
    excluded: Exclusions

    def is_passed_over(self, folder: Path) -> bool:
        return not self._roots_of(folder, is_folder=True)

    def may_matter(self, path: Path) -> bool:
        """Tell, without asking the index, whether a walk of a root could come upon this path."""
        return bool(self._roots_of(path)) and not _is_own_output(path)

    def plan(
        self, changed: Collection[Path], known: Collection[Path], unread: Collection[Path] = ()
    ) -> Plan:
        """`known` are the index's sources, and `unread` the files that it lists as problems."""
        holding = {*map(os.path.dirname, (*known, *unread))}
        occupied = {each for folder in map(Path, holding) for each in (folder, *folder.parents)}
        occupied.update(unread)
        mattering = [
            path
            for path in changed
            if path in known or path in occupied or path in self.roots or _may_be_read(path)
        ]
        if all(path in known and _stands_alone(path) for path in mattering):
            return Plan(tuple(sorted(mattering)), is_walk=False)
        return Plan.walking({root for path in mattering for root in self._roots_of(path)})

    def _roots_of(self, path: Path, is_folder: bool = False) -> set[Path]:
        above = self.roots.intersection((path, *path.parents))
        return {root for root in above if path == root or self._reaches(root, path, is_folder)}

    def _reaches(self, root: Path, path: Path, is_folder: bool) -> bool:
        if path.name == _GITIGNORE:
            path, is_folder = path.parent, True
        parts = path.relative_to(root).parts
        if any(part.startswith((".", "~$")) for part in parts):
            return False
        if path.is_relative_to(self.index) and not root.is_relative_to(self.index):
            return False
        return not self.excluded.covers(path, is_folder)


def _may_be_read(path: Path) -> bool:
    """Editors' backups and unfinished downloads have no reader, and no one misses them."""
    if conversion(path):
        return True
    return path.name == _GITIGNORE or reader_for(path) is not None or os.path.isdir(path)  # noqa: PTH112


def _stands_alone(path: Path) -> bool:
    """Tell whether a known source, given by its name, is synced just as a walk would sync it.

    Other sources may show a picture or quote a mail, a text may have become a caption, and only a
    walk screens a file for secrets.
    """
    is_shared = is_mail(path.name) or path.suffix.lower() in PICTURE_SUFFIXES + CLIP_SUFFIXES
    if is_shared or by_name(path.name) or not reader_for(path):
        return False
    return os.path.isfile(path) and source_path(path) == path  # noqa: PTH113


def _is_own_output(path: Path) -> bool:
    """If our reports go to a file in the folder, each sync would otherwise set off the next."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return True
    return False
