"""The files that were sent to a server, of which the index's folder has the only copy."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from gfmrag.filters import Filter, Permission
from gfmrag.readers.media.sidecars import sidecars
from gfmrag.settings import UPLOAD_MARKS, UPLOADS

_PRIVATE = ".for-"
"""Starts the name of a restricted writer's folder. It is hidden, so that no walk enters it."""


def upload_folder(index: Path, permission: Permission) -> Path:
    """Return where a writer's files are kept. It is their root, outside which nothing is read."""
    if not permission.prefix:
        return index / UPLOADS
    return index / UPLOADS / f"{_PRIVATE}{sha256(permission.prefix.encode()).hexdigest()[:32]}"


def is_private(index: Path, path: Path) -> bool:
    """Tell whether a file lies in a restricted writer's folder."""
    return writers_folder(index, path) not in (None, index / UPLOADS)


def writers_folder(index: Path, path: Path) -> Path | None:
    """Return the `upload_folder` that a file lies in, at any depth."""
    if (top := index / UPLOADS) not in path.parents:
        return None
    first, *rest = path.relative_to(top).parts
    return top / first if rest and first.startswith(_PRIVATE) else top


def mark_of(index: Path, path: Path) -> Path | None:
    """Return the file that exists if this one was sent, or None if none is ever sent there."""
    if writers_folder(index, path):
        return index / UPLOAD_MARKS / path.relative_to(index / UPLOADS)
    return None


def was_sent(index: Path, path: Path) -> bool:
    return bool((mark := mark_of(index, path)) and os.path.isfile(mark))  # noqa: PTH113


def sent_as(index: Path, path: Path) -> tuple[str, Path] | None:
    """Return an upload's name and its root. A restricted writer's is named as its records are."""
    mark, folder = mark_of(index, path), writers_folder(index, path)
    if not (mark and folder and mark.is_file()):
        return None
    stamp = json.loads(mark.read_text() or "{}") if is_private(index, path) else {}
    prefix = Permission((Filter(metadata=stamp),)).prefix
    return prefix + path.relative_to(folder).as_posix(), folder


def discard(index: Path, path: Path) -> None:
    """Delete an upload and its mark, and the folders that this leaves empty."""
    mark, folder = mark_of(index, path), writers_folder(index, path)
    if not (mark and folder):
        return
    depth = len(path.relative_to(folder).parts) - 1
    for file in (path, mark):
        file.unlink(missing_ok=True)
        with suppress(OSError):
            for above in file.parents[:depth]:
                above.rmdir()


def discard_uploads(index: Path, sources: Iterable[Path]) -> None:
    """Delete those that were sent, each with a caption or subtitles that bear its whole name.

    The folder may be a project's, so a file with no mark stays.
    """
    index = index.resolve()
    for source in (path for path in sources if mark_of(index, path)):
        for path in [*(each for each in sidecars(source) if each.stem == source.name), source]:
            if was_sent(index, path):
                discard(index, path)
