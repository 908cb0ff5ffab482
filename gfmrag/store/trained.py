"""Write the files that an index keeps beside its database: weights, and titles."""

from pathlib import Path

from gfmrag.atomic import PARTIAL, replacing
from gfmrag.errors import StoreError


def write_trained(path: Path, data: bytes | None) -> None:
    """Replace the file whole, or with None, remove it and what a killed run wrote of it."""
    try:
        if data is None:
            path.unlink(missing_ok=True)
            path.with_name(PARTIAL + path.name).unlink(missing_ok=True)
        else:
            with replacing(path) as partial:
                partial.write_bytes(data)
    except OSError as error:
        raise StoreError(
            f"Cannot change {path}: {error.strerror}. Check that the folder can be "
            "written and its disk has room."
        ) from error
