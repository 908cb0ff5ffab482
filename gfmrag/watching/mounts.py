"""Tell what is mounted in and around a folder. Only Linux says, so elsewhere little is known."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

_TABLE = Path("/proc/self/mounts")
_REMOTE = re.compile(r"nfs\d?|cifs|smb\w*|9p|afs|ceph|lustre|gpfs|vboxsf|virtiofs|fuse(\..+)?")

Mounts = Mapping[Path, str]
"""The type of the file system at each mount point."""


def read_mounts() -> Mounts:
    try:
        rows = [line.split() for line in _TABLE.read_bytes().splitlines()]
    except OSError:
        return {}
    return {Path(os.fsdecode(_unescaped(row[1]))): os.fsdecode(row[2]) for row in rows}


def concerning(folder: Path, mounts: Mounts) -> Mounts:
    """Return the mount that the folder is on, and those inside it."""
    own = next((each for each in (folder, *folder.parents) if each in mounts), None)
    return {at: kind for at, kind in mounts.items() if at == own or at.is_relative_to(folder)}


def is_remote(folder: Path, mounts: Mounts) -> bool:
    """A network drive sends no word of the changes that other machines make."""
    is_share = folder.drive.startswith("\\\\")
    return is_share or any(map(_REMOTE.fullmatch, concerning(folder, mounts).values()))


def _unescaped(field: bytes) -> bytes:
    return re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), field)
