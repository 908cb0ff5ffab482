"""Notice which paths change under some roots, from the system's events or else by looking."""

import os
import stat
import threading
import time
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import suppress
from pathlib import Path

import watchfiles
from watchfiles._rust_notify import WatchfilesRustInternalError

from gfmrag.readers.media.sidecars import CLIP_SUFFIXES, PICTURE_SUFFIXES, SUBTITLES, places
from gfmrag.watching.mounts import Mounts, concerning, is_remote, read_mounts

TICK_SECONDS = 0.2
POLL_SECONDS = 1.0
_REST_PER_WORK = 20
"""Looking through a large or slow folder takes at most one part in so many of the time."""

_Listing = dict[Path, tuple[int, ...]]
_Events = Generator[set[tuple[watchfiles.Change, str]], None, None]


class Changes:
    """A root that goes, comes back or is mounted anew is itself given as changed.

    Single files, network drives and folders for which the system refuses events are polled. That
    is not left to watchfiles, whose poller enters hidden and excluded folders, and links.

    Args:
        poll: whether to poll every root.
        is_passed_over: tells the folders that polling need not enter.
    """

    def __init__(self, poll: bool, is_passed_over: Callable[[Path], bool]) -> None:
        self._poll = poll
        self._is_passed_over = is_passed_over
        self._identities: dict[Path, object] = {}
        self._listings: dict[Path, _Listing] = {}
        self._notified: list[Path] = []
        self._events: _Events | None = None
        self._is_deaf = False
        self._next_look = 0.0

    def next(self, roots: Collection[Path], stop: threading.Event) -> set[Path]:
        """Wait for a moment, and return what has changed since the last call. A new root has."""
        changed: set[Path] = set()
        if (start := time.monotonic()) >= self._next_look or self._identities.keys() != set(roots):
            changed = self._look(roots)
            now = time.monotonic()
            self._next_look = now + max(POLL_SECONDS, _REST_PER_WORK * (now - start))
        if self._events:
            return changed | self._heard(self._events)
        stop.wait(TICK_SECONDS)
        return changed

    def close(self) -> None:
        if self._events:
            self._events.close()
        self._events = None

    def _look(self, roots: Collection[Path]) -> set[Path]:
        mounts = read_mounts()
        identities = {root: _identity(root, mounts) for root in roots}
        changed = {root for root in roots if identities[root] != self._identities.get(root, ())}
        self._identities = identities
        folders = [] if self._poll else sorted(root for root in roots if identities[root])
        notified = [folder for folder in folders if not is_remote(folder, mounts)]
        if self._is_deaf or notified != self._notified or changed.intersection(notified):
            changed.update(notified)  # their events are lost meanwhile
            self._listen(notified)
        earlier = self._listings
        polled = set(roots).difference(self._notified)
        self._listings = {root: dict(self._list(root)) for root in polled}
        for root, now in self._listings.items():
            differing = now.items() ^ earlier.get(root, {}).items()
            is_folder = identities[root] and root in earlier
            changed.update(path if is_folder else root for path, _ in differing)
        return changed

    def _listen(self, folders: list[Path]) -> None:
        self.close()
        self._notified, self._is_deaf = folders, False
        if folders:
            tick = round(1_000 * TICK_SECONDS)
            self._events = watchfiles.watch(
                *folders,
                watch_filter=None,
                debounce=tick,
                rust_timeout=tick,
                yield_on_timeout=True,
                ignore_permission_denied=False,
            )

    def _heard(self, events: _Events) -> set[Path]:
        try:
            heard = {(kind, Path(path)) for kind, path in next(events)}
        except (OSError, WatchfilesRustInternalError) as error:
            # Such as the limit on watches, a folder that cannot be read, or a name that is no text.
            self._poll |= not isinstance(error, FileNotFoundError)
            self._is_deaf = True
            self.close()
            return self._look(list(self._identities))
        # A folder that is made again may get the inode that it had, and its watch is gone.
        self._is_deaf |= any(
            (watchfiles.Change.deleted, folder) in heard for folder in self._notified
        )
        modified = watchfiles.Change.modified
        return {path for kind, path in heard if kind != modified or not os.path.isdir(path)}  # noqa: PTH112

    def _list(self, root: Path) -> Iterator[tuple[Path, tuple[int, ...]]]:
        waiting = [root]
        if root.suffix.lower() in PICTURE_SUFFIXES + CLIP_SUFFIXES:
            waiting += places(root, ".txt", *SUBTITLES)
        while waiting:
            with suppress(OSError):
                found = (path := waiting.pop()).lstat()
                if not stat.S_ISDIR(found.st_mode):
                    yield path, (found.st_size, found.st_mtime_ns, found.st_ctime_ns)
                elif path == root or not self._is_passed_over(path):
                    waiting += path.iterdir()


def _identity(root: Path, mounts: Mounts) -> object:
    """Return what tells a folder from another in its place, or None if it is no folder."""
    with suppress(OSError):
        if stat.S_ISDIR((found := root.stat()).st_mode):
            return found.st_dev, found.st_ino, concerning(root, mounts)
    return None
