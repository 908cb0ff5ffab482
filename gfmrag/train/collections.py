"""The folders of files that are trained on: those in data/training, and parts of packages."""

import hashlib
import io
import shutil
import tarfile
import tomllib
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

import regex
from PIL import Image

from gfmrag.errors import InputError
from gfmrag.train.lessons import Lesson, written_lessons

_PYPI = "https://pypi.org/simple/"


class Collections:
    """Reads the `folder` data/training, and lays each collection's files out in `cache`."""

    def __init__(self, folder: Path, cache: Path) -> None:
        self._folder, self._cache = folder, cache
        listed = tomllib.loads((folder / "packages" / "sources.toml").read_text())
        self._digests: dict[str, str] = listed["sha256"]
        self._parts: dict[str, list[str]] = listed["files"]
        self.written = sorted(path.parent.name for path in folder.glob("*/questions.jsonl"))
        self.packaged = sorted(self._parts)

    def lessons(self, name: str) -> list[Lesson]:
        own = f"packages/{name}.jsonl" if name in self._parts else f"{name}/questions.jsonl"
        return written_lessons(self._folder / own)

    def files(self, name: str) -> Path:
        """Each caption in pictures/ gets a blank picture to belong to."""
        shutil.rmtree(copy := self._cache / name, ignore_errors=True)
        if name not in self._parts:
            shutil.copytree(self._folder / name / "files", copy)
        for pattern in self._parts.get(name, ()):
            root = self._unpacked(pattern.partition("/")[0]).parent
            for path in root.glob(pattern):
                (target := copy / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)
        for number, caption in enumerate(sorted(copy.glob("pictures/*.txt"))):
            Image.new("L", (64 + number // 256, 64), number % 256).save(caption.with_suffix(".png"))
        return copy

    def _unpacked(self, release: str) -> Path:
        """Download a source release, whose code is read and never run."""
        if not (folder := self._cache / "packages" / release).is_dir():
            page = f"{_PYPI}{release.rpartition('-')[0].lower()}/"
            try:
                links = _fetched(page).decode()
                (link,) = regex.findall(f'href="([^"]+#sha256={self._digests[release]})"', links)
                packed = _fetched(urljoin(page, link))
            except (OSError, ValueError) as error:
                raise InputError(f"Cannot get {release} from PyPI: {error}. Try again.") from error
            if hashlib.sha256(packed).hexdigest() != self._digests[release]:
                raise InputError(f"The download of {release} is damaged. Try again.")
            with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
                archive.extractall(folder.parent, filter="data")
        return folder


def _fetched(url: str) -> bytes:
    with urlopen(url, timeout=60) as reply:
        return bytes(reply.read())
