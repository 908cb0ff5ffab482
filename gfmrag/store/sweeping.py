"""Delete the files that an index no longer needs.

The index's folder may be a project's own, so nothing goes unless it bears our marks.
"""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from gfmrag.kept_pictures import FOLDER, is_kept_picture
from gfmrag.store.derived import LASTING, delete, lasting_name
from gfmrag.store.manifest import SUFFIX

_ARRAYS_NAME = re.compile(
    rf"\d+\.\d+(?:-[0-9a-f]{{32}}(?:{re.escape(SUFFIX)})?|{re.escape(LASTING)})"
)


def sweep_arrays(folder: Path, used: Collection[str]) -> None:
    """Delete old and half-written arrays. A reader that has mapped them keeps its map."""
    used = {*used, *map(lasting_name, used)}
    for entry in folder.glob("*"):
        if entry.name.removesuffix(SUFFIX) not in used and _ARRAYS_NAME.fullmatch(entry.name):
            delete(entry)


def sweep_pictures(index: Path, used: Collection[str]) -> None:
    """`used` are paths from the index's folder."""
    for name in os.listdir(index / FOLDER):  # noqa: PTH208
        with suppress(OSError):
            if f"{FOLDER}/{name}" not in used and is_kept_picture(entry := index / FOLDER / name):
                entry.unlink()
