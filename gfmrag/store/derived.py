"""Arrays that are made on first need, and kept beside those that they are made from."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from gfmrag.store.arrays import UNREADABLE, check_arrays, load_arrays, save_arrays

T = TypeVar("T")

_PARTS_KEPT = 8


class Derived:
    """A published state's folder, which only a writer makes. So nothing outlives the state."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def part(self, name: str) -> "Derived":
        """Return the place for what is derived from some of the documents. The last few stay."""
        return _Part(self.folder / f"part-{name}")

    def get(self, kind: type[T], version: str, make: Callable[[], T], keep: int = 2) -> T:
        """Only the last `keep` versions of each kind stay on disk. Where none can, none does."""
        place = self.folder / f"{kind.__name__}-{version}"
        with suppress(*UNREADABLE):
            return load_arrays(kind, place, True)  # PyTorch takes only arrays that it could write
        record = make()
        partial = self.folder / uuid4().hex
        try:
            self._make_room(place, keep)
            save_arrays(record, partial)
            partial.replace(place)
        except OSError:  # a read-only or full disk, or the state has been replaced
            delete(partial)
        return record

    def drop_damaged(self) -> None:
        """Read everything through, and delete what is damaged."""
        for path in filter(Path.is_file, [*self.folder.glob("**/*-*")]):
            try:
                check_arrays(path)
            except UNREADABLE:
                delete(path)

    def _make_room(self, place: Path, keep: int) -> None:
        kind = place.name.partition("-")[0]
        others = (path for path in place.parent.glob(f"{kind}-*") if path != place)
        for old in sorted(others, key=os.path.getmtime, reverse=True)[keep - 1 :]:
            delete(old)


class _Part(Derived):
    def _make_room(self, place: Path, keep: int) -> None:
        super()._make_room(self.folder, _PARTS_KEPT)
        self.folder.mkdir(exist_ok=True)
        super()._make_room(place, keep)


class Unkept(Derived):
    """For a part of an index that is searched once. The whole index's arrays do not fit it."""

    def get(self, kind: type[T], version: str, make: Callable[[], T], keep: int = 2) -> T:
        return make()


def delete(path: Path) -> None:
    """Where a file that a reader has mapped cannot be deleted, a later writer tries again."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()
