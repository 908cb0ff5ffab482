"""Delete the files that an index no longer needs.

The index's folder may be a project's own, so nothing goes unless it bears our marks.
"""

import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from gfmrag.kept_pictures import is_kept_picture

_ARRAYS_NAME = re.compile(r"\d+\.\d+-[0-9a-f]{32}")


def sweep_arrays(folder: Path, current: str | None) -> None:
    """Delete old and half-written arrays. A reader that has mapped them keeps its map."""
    for entry in folder.glob("*"):
        if entry.name != current and _ARRAYS_NAME.fullmatch(entry.name):
            shutil.rmtree(entry, ignore_errors=True)


def sweep_pictures(folder: Path, used: Collection[Path]) -> None:
    for entry in folder.glob("*"):
        with suppress(OSError):
            if entry not in used and is_kept_picture(entry):
                entry.unlink()
