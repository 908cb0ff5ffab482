"""Replace a file all at once, so that a killed run leaves the earlier one whole."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

PARTIAL = ".gfmrag-partial-"


@contextmanager
def replacing(path: Path, is_contended: bool = False) -> Iterator[Path]:
    """Yield the file to write. The next run reuses a killed one's, unless runs may overlap."""
    partial = path.with_name(PARTIAL + (uuid4().hex if is_contended else path.name))
    try:
        yield partial
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()
