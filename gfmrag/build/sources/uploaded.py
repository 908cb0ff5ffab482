"""The files that were sent to a server, of which the index's folder has the only copy."""

from collections.abc import Iterable
from pathlib import Path

from gfmrag.readers.media.sidecars import sidecars
from gfmrag.settings import UPLOAD_MARKS, UPLOADS


def discard_uploads(index: Path, sources: Iterable[Path]) -> None:
    """Delete those that were sent, each with a caption or subtitles that bear its whole name.

    The folder may be a project's, so a file with no mark stays.
    """
    folder = index.resolve() / UPLOADS
    for source in (path for path in sources if path.parent == folder):
        for path in [*(each for each in sidecars(source) if each.stem == source.name), source]:
            if (mark := index / UPLOAD_MARKS / path.name).exists():
                path.unlink(missing_ok=True)
                mark.unlink()
