"""The files that were sent to a server, of which the index's folder has the only copy."""

from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from gfmrag.filters import Permission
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
    return path.parent.name.startswith(_PRIVATE) and path.parent.parent == index / UPLOADS


def mark_of(index: Path, path: Path) -> Path | None:
    """Return the file that exists if this one was sent, or None if none is ever sent there."""
    if path.parent == index / UPLOADS or is_private(index, path):
        return index / UPLOAD_MARKS / path.relative_to(index / UPLOADS)
    return None


def discard_uploads(index: Path, sources: Iterable[Path]) -> None:
    """Delete those that were sent, each with a caption or subtitles that bear its whole name.

    The folder may be a project's, so a file with no mark stays.
    """
    index = index.resolve()
    for source in (path for path in sources if mark_of(index, path)):
        for path in [*(each for each in sidecars(source) if each.stem == source.name), source]:
            if (mark := mark_of(index, path)) and mark.is_file():
                path.unlink(missing_ok=True)
                mark.unlink()
