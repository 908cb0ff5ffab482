"""The files beside a picture or a clip that caption it, and are not indexed on their own."""

import shlex
from pathlib import Path

from gfmrag.models.pictures.extra import HEIF_SUFFIXES
from gfmrag.readers.source import Source

PICTURE_SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".webp",
    ".gif",
    ".bmp",
    ".tif",
    ".tiff",
    *HEIF_SUFFIXES,
)
CLIP_SUFFIXES = (
    *(".wav", ".mp3", ".ogg", ".oga", ".opus", ".flac", ".m4a", ".aac", ".aif", ".aiff", ".wma"),
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ogv", ".mpg", ".mpeg", ".wmv"),
)
SUBTITLES = (".srt", ".vtt")
_MAX_BYTES = {".txt": 2_000} | dict.fromkeys(SUBTITLES, 20 * 2**20)


def places(media: Path, *suffixes: str) -> list[Path]:
    """Return where a sidecar may be, best first: pier.jpg.txt, then pier.txt."""
    return [media.with_name(stem + s) for s in suffixes for stem in (media.name, media.stem)]


def sidecar(media: Path, *suffixes: str) -> Path | None:
    for path in places(media, *suffixes):
        is_plain_file = path.is_file() and not path.is_symlink()
        if is_plain_file and path.stat().st_size <= _MAX_BYTES[path.suffix]:
            return path
    return None


def sidecars(path: Path) -> list[Path]:
    suffix = path.suffix.lower()
    caption = sidecar(path, ".txt") if suffix in PICTURE_SUFFIXES + CLIP_SUFFIXES else None
    subtitles = sidecar(path, *SUBTITLES) if suffix in CLIP_SUFFIXES else None
    return [each for each in (caption, subtitles) if each]


def owner(path: Path, suffixes: tuple[str, ...]) -> Path | None:
    """Return the file with one of these suffixes that `path` is a sidecar of, if any."""
    if path.suffix not in _MAX_BYTES:
        return None
    for suffix in ("", *suffixes, *map(str.upper, suffixes)):
        media = path.with_name(path.stem + suffix)
        if media.suffix.lower() in suffixes and media.is_file():
            return media if path in sidecars(media) else None
    return None


def read_beside(source: Source, *suffixes: str) -> Path | None:
    """Return the sidecar that a picture or a clip is to be read with, and report a doubtful one."""
    source.consulted += places(source.path, *suffixes)
    if not (path := sidecar(source.path, *suffixes)) or source.excluded.covers(path):
        return None
    if path.name == f"{source.path.stem}.txt":
        name = shlex.quote(Path(source.name).with_name(path.name).as_posix())
        source.warn(f"{path.name} was taken as its caption. If it is not: gfmrag remove {name}")
    return path
