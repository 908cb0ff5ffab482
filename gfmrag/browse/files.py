"""Go through an index file by file, and through a file in the order in which it is read.

All starts from the ids that the view has. A document's own `previous` and `next` are not followed:
they may name a hidden one, and do not join the runs of a table.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from unicodedata import normalize

from gfmrag.browse.references import present_id
from gfmrag.browse.statuses import FileStatus, Outcome
from gfmrag.errors import NotFoundError, UsageError
from gfmrag.records import Document, Hit, Kind, Omission
from gfmrag.store.view import View

_NUMBER = re.compile(r"([0-9]{1,18})")
_FOLDER_END = re.compile(r"(?<=[^/])/(?!/)")
_MOST_FOLDERS = 20


@dataclass(frozen=True, slots=True)
class Surroundings:
    """A document between its neighbours in its file, in order, and whether the file goes on."""

    before: tuple[Hit, ...]
    document: Hit
    after: tuple[Hit, ...]
    more_before: bool
    more_after: bool


@dataclass(frozen=True, slots=True)
class File:
    """A file, a dataset or a record, with the title and the id of the `first` of its documents.

    One that was skipped, or failed and has no earlier version, has no documents, title or `first`.

    Attributes:
        message: why it was not read, or what its reader left out.
        omissions: what a model left out.
        uploaded: whether the index has the server's only copy, which a removal deletes.
        removable, downloadable: by this caller.
    """

    source: str
    title: str
    documents: int
    first: str
    outdated: bool
    status: Outcome = "indexed"
    message: str = ""
    omissions: tuple[Omission, ...] = ()
    uploaded: bool = False
    removable: bool = False
    downloadable: bool = False


@dataclass(frozen=True, slots=True)
class Folder:
    """What the names of so many files start with, up to a slash."""

    name: str
    files: int


@dataclass(frozen=True, slots=True)
class FileList:
    """Some of the `total` files that match, by name, and the shallowest `folders` that match.

    `problems` counts all the files that are not cleanly indexed, whether or not they match.
    """

    files: tuple[File, ...]
    total: int
    folders: tuple[Folder, ...] = ()
    problems: int = 0


@dataclass(frozen=True, slots=True)
class Section:
    """A run of documents of one kind under the same headings, or with none, on the same page.

    The last three fields count through the run. The others are those of its first document.
    """

    id: str
    reference: str
    kind: Kind
    title: str
    headings: tuple[str, ...]
    page: int | None
    place: str | None
    columns: tuple[str, ...]
    documents: int
    characters: int
    pictures: int


@dataclass(frozen=True, slots=True)
class FileOutline:
    """A source's number of documents, and some of its sections in order. There may be `more`."""

    source: str
    documents: int
    sections: tuple[Section, ...]
    more: bool


def list_files(
    view: View, said: Mapping[str, FileStatus], offset: int, k: int, find: str, problems: bool
) -> FileList:
    """`said` has the files that are not cleanly indexed. With `problems`, only those are listed."""
    check_at_least(offset=(offset, 0), k=(k, 1))
    sizes, words = view.source_sizes(), _folded(find).split()
    every = [*sizes, *(said.keys() - sizes.keys())]
    names = sorted(said if problems else every)
    if words:
        titles = view.source_titles()
        names = [name for name in names if _has(f"{name} {titles.get(name, '')}", words)]
    files = (_file(view, name, said.get(name, FileStatus())) for name in names[offset : offset + k])
    return FileList(tuple(files), len(names), _folders(every, words), len(said))


def outline_of(view: View, given: str, offset: int, k: int) -> FileOutline:
    """`given` is a source's name, or the id or reference of one of its documents."""
    check_at_least(offset=(offset, 0), k=(k, 1))
    source = given if view.ids_in(given) else _source_of(view, given)
    ids = sorted(view.ids_in(source), key=reading_order)
    runs = groupby(map(view.document_with, ids), _section_key)
    sections = [_section(run) for _, run in islice(runs, offset, offset + k + 1)]
    return FileOutline(source, len(ids), tuple(sections[:k]), len(sections) > k)


def surroundings(view: View, given: str, before: int, after: int) -> Surroundings:
    """A record's passages have only each other as neighbours, and a dataset's documents none."""
    check_at_least(before=(before, 0), after=(after, 0))
    document = view.document_with(present_id(view, given))
    whole, ids = document.id.rpartition("#")[0], [document.id]
    if document.is_part:
        ids = [id_ for id_ in view.ids_in(document.source) if id_.rpartition("#")[0] == whole]
        ids.sort(key=reading_order)
    at = ids.index(document.id)
    start, end = max(at - before, 0), at + after + 1
    earlier, later = (
        tuple(Hit.of(view.document_with(id_), 1.0) for id_ in part)
        for part in (ids[start:at], ids[at + 1 : end])
    )
    return Surroundings(earlier, Hit.of(document, 1.0), later, start > 0, end < len(ids))


def _file(view: View, name: str, said: FileStatus) -> File:
    status = said.status, said.message, said.omissions
    if not (ids := view.ids_in(name)):
        return File(name, "", 0, "", False, *status)
    first = view.document_with(min(ids, key=reading_order))
    return File(name, first.title, len(ids), first.id, first.outdated, *status)


def _folders(names: Iterable[str], words: Sequence[str]) -> tuple[Folder, ...]:
    """A folder that holds nothing but one other is left out."""
    sizes = Counter[str]()
    for folder, size in Counter(name[: name.rfind("/") + 1] for name in names).items():
        for slash in _FOLDER_END.finditer(folder):
            sizes[folder[: slash.end()]] += size
    parents = {name: name[: name.rfind("/", 0, -1) + 1] for name in sizes}
    own = sizes.keys() - {up for name, up in parents.items() if sizes[up] == sizes[name]}
    found = sorted((name.strip("/").count("/"), name) for name in own if _has(name, words))
    return tuple(Folder(name, sizes[name]) for _, name in found[:_MOST_FOLDERS])


def _has(text: str, words: Sequence[str]) -> bool:
    return all(map(_folded(text).__contains__, words))


def _folded(text: str) -> str:
    return normalize("NFC", text.casefold())


def _source_of(view: View, given: str) -> str:
    if view.number(id_ := present_id(view, given)) is None:
        raise NotFoundError(
            f"The index has no source or document {given!r}. Give a hit's source, or a name from "
            "the list of files."
        )
    return view.document_with(id_).source


def reading_order(id_: str) -> tuple[list[str | int], str]:
    """Put "a.md#2" before "a.md#10"."""
    return [int(part) if at % 2 else part for at, part in enumerate(_NUMBER.split(id_))], id_


def _section_key(document: Document) -> object:
    """Where there are no headings, each page is a section."""
    d = document
    whole = d.record if d.is_part else d.id
    return whole, d.title, d.headings, d.kind, _columns(d), None if d.headings else d.page


def _section(run: Iterable[Document]) -> Section:
    documents = list(run)
    first = documents[0]
    return Section(
        first.id,
        first.reference,
        first.kind,
        first.title,
        first.headings,
        first.page,
        first.place,
        _columns(first),
        documents=len(documents),
        characters=sum(len(each.text) for each in documents),
        pictures=sum(len(each.pictures) for each in documents),
    )


def _columns(document: Document) -> tuple[str, ...]:
    return document.tables[0].columns if document.tables else ()


def check_at_least(**bounds: tuple[int, int]) -> None:
    for name, (value, least) in bounds.items():
        if value < least:
            raise UsageError(f"{name} is {value}, and must be at least {least}.")
