"""The parts of an Office file, and the relationships between them."""

import posixpath
import zipfile
from dataclasses import dataclass
from functools import cached_property
from typing import IO, NamedTuple
from urllib.parse import unquote

from lxml import etree

from gfmrag.errors import InputError
from gfmrag.readers.office.elements import Element, descendant, find, find_all, parse, text_of
from gfmrag.readers.office.flow import LINKED_PICTURES, UNREADABLE_PICTURES
from gfmrag.readers.source import Source

_RELATIONSHIPS = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_COMPATIBILITY = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
_READABLE = ("t", "blip", "imagedata", "chart", "relIds", "sym")
_VECTORS = (".emf", ".wmf", ".emz", ".wmz", ".svg", ".svm", ".eps", ".pict", ".pct", ".pdf")


class Archive:
    """A zipped document. Names in it are matched whatever their case, as Office does.

    Attributes:
        anchors: how a link to each part is written.
    """

    def __init__(self, source: Source, file: IO[bytes]) -> None:
        self.source = source
        self._zip = zipfile.ZipFile(file)
        self._names = {name.lower().replace("\\", "/"): name for name in self._zip.namelist()}
        self._pictures: dict[str, str | None] = {}
        self.anchors: dict[str, str] = {}
        self._taken: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._names

    def read(self, name: str) -> bytes:
        return self._zip.read(self._names[name.lower()])

    def open(self, name: str) -> IO[bytes]:
        return self._zip.open(self._names[name.lower()])

    def xml(self, name: str) -> Element:
        return parse(self.read(name)) if name in self else None

    def take(self, name: str) -> bool:
        """Tell whether a part is asked for the first time. Repeats could make a small file huge."""
        is_new = name.lower() not in self._taken
        self._taken.add(name.lower())
        return is_new

    def picture(self, name: str) -> str | None:
        if name not in self:
            self.source.omit(LINKED_PICTURES)
        elif name.lower().endswith(_VECTORS):
            self.source.omit(UNREADABLE_PICTURES)
        elif name not in self._pictures:
            self._pictures[name] = self.source.keep_picture(self.read(name))
        return self._pictures.get(name)

    def wrong_format(self) -> InputError:
        name, suffix = self.source.name, self.source.path.suffix.lower()
        return InputError(
            f"{name} is damaged, or is not a {suffix} file. Open it, and save it again."
        )


class Relationship(NamedTuple):
    kind: str
    target: str
    is_external: bool


@dataclass(frozen=True)
class Part:
    archive: Archive
    name: str = ""

    @cached_property
    def root(self) -> Element:
        if (root := self.archive.xml(self.name)) is not None:
            _choose_alternatives(root)
        return root

    @cached_property
    def relationships(self) -> dict[str, Relationship]:
        folder, name = posixpath.split(self.name)
        listed = self.archive.xml(posixpath.join(folder, "_rels", f"{name}.rels"))
        found = {}
        for each in find_all(listed, "Relationship"):
            target, is_external = each.get("Target", ""), each.get("TargetMode") == "External"
            if not is_external:
                target = posixpath.normpath(posixpath.join("/", folder, target)).lstrip("/")
                target = target if target in self.archive else unquote(target)
            kind = each.get("Type", "").rpartition("/")[2]
            found[each.get("Id")] = Relationship(kind, target, is_external)
        return found

    def relationship(self, element: Element, key: str = "id") -> Relationship | None:
        return self.relationships.get(element.get(_RELATIONSHIPS + key))

    def referred(self, element: Element, key: str = "id") -> "Part | None":
        """Return the part that an attribute names. What is outside the file is not fetched."""
        found = self.relationship(element, key)
        is_there = found and not found.is_external and found.target in self.archive
        return Part(self.archive, found.target) if found and is_there else None

    def related(self, kind: str) -> "Part":
        """Return the first part of a kind. If there is none, its `root` is None."""
        own = (r for r in self.relationships.values() if r.kind == kind and not r.is_external)
        return Part(self.archive, next((each.target for each in own), "/"))


def described(package: Part) -> str:
    """Note a file's author and subject, and return the title that it states."""
    root = package.related("core-properties").root
    author, subject, title = (text_of(find(root, n)) for n in ("creator", "subject", "title"))
    package.archive.source.describe(author=author, subject=subject)
    return title


def _choose_alternatives(root: Element) -> None:
    """Of content that is written in several ways, keep the first that has something to read."""
    for alternatives in list(root.iter(f"{_COMPATIBILITY}AlternateContent")):
        if ways := list(alternatives):
            chosen = next((w for w in ways if descendant(w, *_READABLE) is not None), ways[-1])
            for way in ways:
                if way is not chosen:
                    way.clear()
    etree.strip_tags(root, f"{_COMPATIBILITY}*")
