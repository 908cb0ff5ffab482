"""What every reader is given, and the pieces from which it makes documents."""

import io
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from pathlib import Path

import regex

from gfmrag.errors import InputError
from gfmrag.kept_pictures import keep_picture
from gfmrag.models.pictures.extra import picture_formats
from gfmrag.readers.exclusions import Exclusions
from gfmrag.readers.files import decoded, read_bytes
from gfmrag.readers.noise import without_keys, without_tokens
from gfmrag.records import Document, Kind, Table
from gfmrag.settings import MAX_PAGES, MAX_PIXELS

_NO_TITLE = regex.compile(
    r"(?i).*\.\w{2,4}|\S*|microsoft \w+ - .*|untitled.*"
    r"|(powerpoint )?presentation.*|word document|slide \d+"
)
_MERE_CODE = regex.compile(r"(?i)[\da-f _-]{16,}|[^\p{L}]*|(scan|img|doc)[^\p{L}]*")
TITLE_CHARACTERS = 120
_LEAST_PICTURE_SIDE = 48
_MAX_WARNINGS = 20
_LEAST_METADATA, _METADATA_SHARE = 50_000, 8
"""Repeated metadata may take so many characters, or so many times those of the text."""


class AssetError(Exception):
    """A picture could not be written to the index, which is no fault of the file being read."""


def _unwatched(done: int, total: int) -> None:
    pass


@dataclass(slots=True)
class Source:
    """A file or dataset. Nothing outside `root` is read on its behalf.

    Attributes:
        assets: the folder that keeps the pictures which come out of it.
        tick: is told how far a long reading has come, as (done, total).
        consulted: the other files that its documents depend on, whether or not they exist.
        metadata: what the file says about itself, which each of its documents gets.
        lists: the items of those values that are lists.
        heard: the model that transcribed a clip.
        hides_keys: whether private keys are blanked in its `text`.
        watches_folder: whether a file that comes into its folder can change its documents.
    """

    path: Path
    name: str
    root: Path
    assets: Path | None = None
    tick: Callable[[int, int], None] = _unwatched
    warnings: list[str] = field(default_factory=list)
    consulted: list[Path] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)
    lists: dict[str, tuple[str, ...]] = field(default_factory=dict)
    lacks_ocr: bool = False
    heard: str = ""
    excluded: Exclusions = field(default_factory=Exclusions)
    hides_keys: bool = False
    watches_folder: bool = False

    def text(self) -> str:
        text, encoding = decoded(read_bytes(self.path), self.name)
        if not encoding.lower().startswith(("utf", "ascii")):
            self.warn(f"It was read as {encoding}. If letters look wrong, save it as UTF-8.")
        return self.safe(text)

    def safe(self, text: str) -> str:
        if self.hides_keys and "PRIVATE KEY" in text and (blanked := without_keys(text)) != text:
            self.omit("private keys")
            text = blanked
        if self.hides_keys and (blanked := without_tokens(text)) != text:
            self.omit("access tokens")
            text = blanked
        return text

    def warn(self, sentence: str) -> None:
        if sentence not in self.warnings and len(self.warnings) <= _MAX_WARNINGS:
            is_last = len(self.warnings) == _MAX_WARNINGS
            self.warnings.append("There are more such warnings." if is_last else sentence)

    def omit(self, what: str) -> None:
        """Report a part of the file that is not indexed, such as "hidden slides"."""
        self.warn(f"Left out: {what}.")

    @property
    def title(self) -> str:
        """The file's name, read as words."""
        return " ".join(regex.split(r"[_\s]+|(?<=\p{L})-(?=\p{L})", self.path.stem)).strip()

    def best_title(self, stated: str | None, heading: str = "") -> str:
        """Take the title that the file states; or its name; or if that is a code, its heading."""
        stated = tidy(stated or "")
        if not _NO_TITLE.fullmatch(stated):
            return opening(stated, TITLE_CHARACTERS)
        return heading if heading and _MERE_CODE.fullmatch(self.title) else self.title

    def describe(self, **values: str | None) -> None:
        self.metadata |= {name: text for name, v in values.items() if (text := tidy(v or ""))}

    def document(
        self,
        kind: Kind,
        title: str,
        text: str,
        place: str | None = None,
        tables: tuple[Table, ...] = (),
        pictures: tuple[str, ...] = (),
        page: int | None = None,
    ) -> Document:
        """Make a document that `numbered` will give an id."""
        return Document("", kind, title, text, self.name, page, place, tables, pictures)

    def described(self, documents: Sequence[Document]) -> list[Document]:
        """Give documents its metadata. Values too long to repeat go with the first alone."""
        room = max(_LEAST_METADATA, _METADATA_SHARE * sum(len(each.text) for each in documents))
        repeated: dict[str, str] = {}
        for key, value in sorted(self.metadata.items(), key=lambda item: len(item[1])):
            size = len(key) + len(value) * (1 + (key in self.lists))
            if (room := room - size * (len(documents) - 1)) >= 0:
                repeated[key] = value
        if len(repeated) < len(self.metadata):
            self.warn("Its longest metadata goes with its first passage only.")
        return [
            each.with_metadata(repeated if at else self.metadata, self.lists)
            for at, each in enumerate(documents)
        ]

    def numbered(self, documents: Iterable[Document], in_order: bool = True) -> list[Document]:
        """Give ids, and if the documents are read `in_order`, tell each its neighbours.

        Runs of a table's rows do not follow from each other, and neither do records. A record that
        has an id is numbered under it, so that edits to the others leave its ids as they are.
        """
        made, counts = [], Counter[str]()
        for each in documents:
            counts[whole := f"{self.name}#{each.record}" if each.record else self.name] += 1
            made.append(replace(each, id=f"{whole}#{counts[whole]}"))
        for at in range(1, len(made) * in_order):
            one, other = made[at - 1 : at + 1]
            if not (one.tables and other.tables):
                made[at - 1 : at + 1] = replace(one, next=other.id), replace(other, previous=one.id)
        return made

    def picture(self, candidates: Iterable[Path]) -> str | None:
        """Return the first of these files that exists inside `root`."""
        for path in candidates:
            try:
                if path.resolve().is_relative_to(self.root):
                    found = path.is_file()
                    self.consulted.append(path)
                    if found and not self.excluded.covers(path.resolve()):
                        return str(path.resolve())
            except (OSError, ValueError, RuntimeError):  # no path, such as a data: URL, or a loop
                continue
        return None

    def keep_picture(self, data: bytes) -> str | None:
        """Keep an embedded picture, and return its path from the index. Icons are not kept."""
        from PIL import Image

        try:
            with Image.open(io.BytesIO(data), formats=picture_formats()) as image:
                (width, height), suffix = image.size, (image.format or "").lower()
        except (OSError, ValueError, SyntaxError):
            return None
        if (
            not self.assets
            or min(width, height) < _LEAST_PICTURE_SIDE
            or width * height > MAX_PIXELS
        ):
            return None
        try:
            name = keep_picture(self.assets, data, suffix)
        except OSError as error:
            raise AssetError(str(error)) from error
        self.consulted.append(self.assets / name)
        return name


def tidy(text: str) -> str:
    return " ".join(text.split())


def opening(text: str, size: int) -> str:
    return text if len(text) <= size else text[:size].rsplit(" ", 1)[0]


def cell_text(value: object) -> str:
    """Write a typed cell as a person would read it."""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 2**53 else f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return "" if value is None else tidy(str(value))


def check_pages(source: Source, pages: int) -> None:
    if pages > MAX_PAGES:
        raise InputError(
            f"{source.name} has {pages:,} pages, and the limit is {MAX_PAGES:,}. Split it."
        )


def encrypted(source: Source, or_else: str = "") -> InputError:
    return InputError(f"{source.name} is encrypted{or_else}. Save a copy without a password.")
