"""Arrays that are made on first need, and kept beside those that they are made from."""

import os
import shutil
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar, cast
from uuid import uuid4

from gfmrag.graph.ragged import Array
from gfmrag.store.arrays import UNREADABLE, check_arrays, load_arrays, save_arrays

T = TypeVar("T")

LASTING = ".lasting"
"""After a version of the arrays, it names the folder of what outlives that version's states."""
_PARTS_KEPT = 8


class Derived:
    """What is derived from one published state, or from a part of it.

    `get` keeps records in the state's folder, which only a writer makes, so none outlives the
    state. `renew` keeps them in a folder that all states share. Any thread may call either.

    Attributes:
        folder: identifies the state and the part, whether or not it exists.
    """

    def __init__(self, folder: Path, whole: "Derived | None" = None) -> None:
        self.folder = folder
        self._is_part = whole is not None
        self._shared: Path = whole._shared if whole else folder.with_name(lasting_name(folder.name))
        self._lasting: Path = whole._lasting / folder.name if whole else self._shared
        self._held: dict[Path, Any] = {}
        self._making: dict[Path, threading.Lock] = {}

    def part(self, name: str | None = None) -> "Derived":
        """Return the place for what is derived from some of the documents.

        That of the last few names stays on disk, and that of a part with no name never does.
        """
        kind = Derived if name and not isinstance(self, _Unkept) else _Unkept
        return kind(self.folder / f"part-{name or uuid4().hex}", self)

    def get(self, kind: type[T], version: str, make: Callable[[], T], keep: int = 2) -> T:
        """Only the last `keep` versions of each kind stay on disk. Where none can, none does."""
        place = self.folder / f"{kind.__name__}-{version}"
        with self._making.setdefault(place, threading.Lock()):
            if place not in self._held:
                if (record := _load(kind, place)) is None:
                    record = self._keep(make(), place, self.folder / uuid4().hex, keep)
                self._held[place] = record
        return cast(T, self._held[place])

    def renew(
        self, kind: type[T], version: str, basis: str, make: Callable[[T | None], T], keep: int = 2
    ) -> T:
        """Return a record that outlives writes, and so must hold no text of any document.

        Args:
            basis: a digest of all that the record is made from.
            make: is given the record of another basis, if there is one: this part's, or else the
                whole index's. It may return that, but must copy nothing that is no longer needed.
        """
        stem = f"{kind.__name__}-{version}"
        place = self._lasting / f"{stem}-{basis}"
        if (record := _load(kind, place)) is not None:
            return record
        own = [path for path in self._lasting.glob(f"{stem}-*") if path != place]
        wider = [*self._shared.glob(f"{stem}-*")] if self._is_part else []
        earlier = _first_intact(kind, own + wider)
        if (record := make(earlier)) is earlier:
            return record
        # It is named as a state is, so that the next writer deletes it if this process is killed.
        partial = self._shared.with_name(f"{self._shared.stem}-{uuid4().hex}")
        return self._keep(record, place, partial, keep, own)

    def drop_lasting(self) -> None:
        """Call this once no reader of an earlier state is left, as one could still add to it."""
        delete(self._shared)

    def drop_damaged(self) -> None:
        """Read everything through, and delete what is damaged."""
        paths = [*self.folder.glob("**/*-*"), *self._lasting.glob("**/*-*")]
        for path in filter(Path.is_file, paths):
            try:
                check_arrays(path)
            except UNREADABLE:
                delete(path)

    def _keep(
        self, record: T, place: Path, partial: Path, keep: int, replaced: Sequence[Path] = ()
    ) -> T:
        """Return the record, mapped from the disk if it could be saved, which frees its memory."""
        try:
            if place.parent == self._lasting:
                self._shared.mkdir(exist_ok=True)
            if self._is_part:
                _make_room(place.parent, _PARTS_KEPT)
                place.parent.mkdir(exist_ok=True)
            save_arrays(record, partial)
            partial.replace(place)
            for path in replaced:
                delete(path)
            _make_room(place, keep)
        except OSError:  # a read-only or full disk, or the state has been replaced
            delete(partial)
            return record
        saved = _load(type(record), place)
        return record if saved is None else saved


class _Unkept(Derived):
    def _keep(
        self, record: T, place: Path, partial: Path, keep: int, replaced: Sequence[Path] = ()
    ) -> T:
        return record


def basis_of(*arrays: Array) -> str:
    digest = blake2b(digest_size=12)
    for array in arrays:
        digest.update(array.nbytes.to_bytes(8) + array.tobytes())
    return digest.hexdigest()


def lasting_name(name: str) -> str:
    """Take the name of a state or a segment, which starts with its version."""
    return name.partition("-")[0] + LASTING


def delete(path: Path) -> None:
    """Where a file that a reader has mapped cannot be deleted, a later writer tries again."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()


def _load(kind: type[T], path: Path) -> T | None:
    with suppress(*UNREADABLE):
        return load_arrays(kind, path, True)  # PyTorch takes only arrays that it could write
    return None


def _first_intact(kind: type[T], paths: Sequence[Path]) -> T | None:
    """Each is read through, since damage would otherwise be copied under new checksums."""
    for path in paths:
        with suppress(*UNREADABLE):
            check_arrays(path)
            return load_arrays(kind, path, True)
    return None


def _make_room(place: Path, keep: int) -> None:
    kind = place.name.partition("-")[0]
    others = (path for path in place.parent.glob(f"{kind}-*") if path != place)
    for old in sorted(others, key=os.path.getmtime, reverse=True)[keep - 1 :]:
        delete(old)
