"""Replace a file all at once, so that a killed run leaves the earlier one whole."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

PARTIAL = ".gfmrag-partial-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield the file to write. Its name is its own, since processes may write the same path."""
    partial = path.with_name(PARTIAL + uuid4().hex)
    try:
        yield partial
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()
