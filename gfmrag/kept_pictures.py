"""The pictures that come out of files. The index keeps each under the digest of its bytes."""

import re
from hashlib import blake2b
from pathlib import Path

from gfmrag.atomic import PARTIAL, replacing

FOLDER = "pictures"
_NAME = re.compile(r"[0-9a-f]{32}\.\w+")


def keep_picture(index: Path, data: bytes, suffix: str) -> str:
    """Write a picture unless it is there and whole, and return its path from the index."""
    name = f"{FOLDER}/{_digest(data)}.{suffix}"
    if not (path := index / name).exists() or path.read_bytes() != data:
        path.parent.mkdir(exist_ok=True)
        with replacing(path, is_contended=True) as partial:
            partial.write_bytes(data)
    return name


def is_kept_picture(path: Path) -> bool:
    """Other programs name files by their hashes too, so the name must be our digest of it."""
    if path.name.startswith(PARTIAL):
        return True
    return bool(_NAME.fullmatch(path.name)) and path.stem == _digest(path.read_bytes())


def _digest(data: bytes) -> str:
    return blake2b(data, digest_size=16).hexdigest()
