"""`Keys`: who may use an index's server, and for what."""

import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gfmrag.atomic import flush, flush_path, replacing
from gfmrag.errors import BusyError, NotFoundError, StoreError, UsageError
from gfmrag.filters import Filter, Permission
from gfmrag.records import Given, user_path
from gfmrag.settings import DEFAULT_INDEX
from gfmrag.store.database import check_folder

KEY_FILES = ".keys"
"""What starts the names of the files below."""
_TABLE = f"{KEY_FILES}.jsonl"
"""A line with the checksum of the next, which has each key's entry by the digest of its secret."""
_MARK = f"{KEY_FILES}.required"
"""Is made with the first key, so that a lost table is not taken for an index without keys."""
_LOCK = f"{KEY_FILES}.lock"
KEPT_FILES = _TABLE, _MARK

_NAME = re.compile(r"\w[\w.@-]{0,99}", re.ASCII)
_PATIENCE_SECONDS = 30

_Entries = dict[str, dict[str, Any]]


@dataclass(frozen=True, slots=True)
class Key:
    """All that is known of a key. Its secret is not kept."""

    name: str
    where: Filter
    writable: bool
    created: str

    @property
    def permission(self) -> Permission:
        return Permission(() if self.where.allows_all else (self.where,), self.writable)


class Keys:
    """The keys in an index's folder, which need hold no index yet. Threads may share one.

    Every call sees what other processes have added and revoked.
    """

    def __init__(self, path: Given = DEFAULT_INDEX) -> None:
        self._folder = Path(os.path.realpath(user_path(path)))
        self._were_required = False
        self._last: tuple[object, _Entries] = None, {}

    def add(self, name: str, where: Filter | None = None, *, writable: bool = False) -> str:
        """Make a key and return its secret, which cannot be had again.

        Args:
            where: all that exists for it, as in `Index.restricted`. By default the whole index.
        """
        entry = _entry(name, Filter() if where is None else where, writable)
        secret = f"gfmrag_{secrets.token_urlsafe(32)}"
        with self._changing() as entries:
            if any(each["name"] == name for each in entries.values()):
                raise UsageError(f"There is a key named {name}. Revoke it, or choose another name.")
            entries[_digest(secret)] = entry
        return secret

    def revoke(self, name: str) -> Key:
        """End a key. What was written with it stays, and so does the need for a key."""
        # The name is not repeated, since a secret may have been given in its place.
        missing = NotFoundError("No key has that name. See the names with: gfmrag keys list")
        if not self.are_required:
            raise missing
        with self._changing() as entries:
            if not (found := [own for own, each in entries.items() if each["name"] == name]):
                raise missing
            return _key(entries.pop(found[0]))

    def list(self) -> tuple[Key, ...]:
        """Return the keys in the order of their names."""
        return tuple(sorted(map(_key, self._entries().values()), key=lambda key: key.name))

    def find(self, secret: str) -> Key | None:
        """Return the key that has a secret. The time does not grow with the number of keys."""
        entry = self._entries().get(_digest(secret))
        return _key(entry) if entry else None

    @property
    def are_required(self) -> bool:
        """Whether a key was ever added. Once true, it stays so, whatever becomes of the files."""
        if not self._were_required and any(_may_exist(self._folder / n) for n in (_MARK, _TABLE)):
            self._were_required = True
        return self._were_required

    def _entries(self) -> _Entries:
        try:
            with (self._folder / _TABLE).open("rb") as file:
                # Its times are too coarse to tell two quick changes apart, unlike its checksum.
                status, heading = os.fstat(file.fileno()), file.readline(1_000)
                state, last = (heading, status.st_size, status.st_mtime_ns), self._last
                if last[0] != state:
                    if heading != _heading(body := file.read()):
                        raise StoreError(
                            f"{self._folder / _TABLE} is damaged, so no stored key is accepted. "
                            "Restore it from a backup, or delete it and add the keys again."
                        )
                    self._last = last = state, json.loads(body)
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            raise self._failure("read", error) from error
        self._were_required = True
        return last[1]

    @contextmanager
    def _changing(self) -> Iterator[_Entries]:
        try:
            if not self.are_required:
                check_folder(self._folder)
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder / _LOCK, timeout=_PATIENCE_SECONDS):
                yield (entries := dict(self._entries()))
                (self._folder / _MARK).touch()
                self._write(json.dumps(entries).encode() + b"\n")
        except Timeout:
            raise BusyError("Another run is changing the keys. Try again when it ends.") from None
        except OSError as error:
            raise self._failure("written", error) from error

    def _write(self, body: bytes) -> None:
        with replacing(self._folder / _TABLE, is_contended=True) as partial:
            partial.touch(0o600, exist_ok=False)
            with partial.open("wb") as file:
                file.write(_heading(body) + body)
                flush(file)
        if os.name == "posix":  # or a power cut could bring a revoked key back
            flush_path(self._folder)

    def _failure(self, done: str, error: OSError) -> StoreError:
        return StoreError(
            f"The keys in {self._folder} cannot be {done}: {error.strerror}. Check the disk, and "
            "run this as the user who added them."
        )


def _entry(name: str, where: Filter, writable: bool) -> dict[str, Any]:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise UsageError(
            "A key's name has up to 100 ASCII letters, digits and underscores, and after the "
            "first also . @ or -. Choose another."
        )
    if not isinstance(writable, bool):
        raise UsageError("writable must be True or False. Give one of those.")
    if not isinstance(where, Filter):
        raise UsageError("where takes a Filter, such as Filter(metadata={'customer': 'acme'}).")
    Permission((where,), writable)
    # Its sources are made absolute now, since the server may run in another folder.
    sources, kinds, conditions = where.terms
    if empty := [key for key, _, values in conditions if not all(map(str.strip, values))]:
        raise UsageError(f"The key's filter has an empty value for {empty[0]!r}. Give it one.")
    files = {} if where.files is None else {"files": where.file_names}
    return {
        "name": name,
        "where": {"source": sources, "kind": kinds, "metadata": where.metadata, **files},
        "writable": writable,
        "created": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    }


def _key(entry: dict[str, Any]) -> Key:
    return Key(entry["name"], Filter(**entry["where"]), entry["writable"], entry["created"])


def _digest(secret: str) -> str:
    """A secret has 256 random bits, so a slow or salted hash would add nothing."""
    return sha256(secret.encode(errors="replace")).hexdigest()


def _heading(body: bytes) -> bytes:
    return json.dumps({"format": 1, "sha256": sha256(body).hexdigest()}).encode() + b"\n"


def _may_exist(path: Path) -> bool:
    try:
        path.lstat()
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True
