"""Go through an index file by file, and through a file in the order in which it is read.

All starts from the ids that the view has. A document's own `previous` and `next` are not followed:
they may name a hidden one, and do not join the runs of a table.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, islice

from gfmrag.browse.references import present_id
from gfmrag.errors import NotFoundError, UsageError
from gfmrag.records import Document, Hit, Kind
from gfmrag.store.view import View

_NUMBER = re.compile(r"([0-9]{1,18})")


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
    """A file, a dataset or a record, with the title and the id of the `first` of its documents."""

    source: str
    title: str
    documents: int
    first: str
    outdated: bool


@dataclass(frozen=True, slots=True)
class FileList:
    """Some of the `total` files, by name."""

    files: tuple[File, ...]
    total: int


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


def list_files(view: View, offset: int, k: int) -> FileList:
    _check_at_least(offset=(offset, 0), k=(k, 1))
    sizes, files = view.source_sizes(), []
    for name in sorted(sizes)[offset : offset + k]:
        first = view.document_with(min(view.ids_in(name), key=_reading_order))
        files.append(File(name, first.title, sizes[name], first.id, first.outdated))
    return FileList(tuple(files), len(sizes))


def outline_of(view: View, given: str, offset: int, k: int) -> FileOutline:
    """`given` is a source's name, or the id or reference of one of its documents."""
    _check_at_least(offset=(offset, 0), k=(k, 1))
    source = given if view.ids_in(given) else _source_of(view, given)
    ids = sorted(view.ids_in(source), key=_reading_order)
    runs = groupby(map(view.document_with, ids), _section_key)
    sections = [_section(run) for _, run in islice(runs, offset, offset + k + 1)]
    return FileOutline(source, len(ids), tuple(sections[:k]), len(sections) > k)


def surroundings(view: View, given: str, before: int, after: int) -> Surroundings:
    """A record's passages have only each other as neighbours, and a dataset's documents none."""
    _check_at_least(before=(before, 0), after=(after, 0))
    document = view.document_with(present_id(view, given))
    whole, ids = document.id.rpartition("#")[0], [document.id]
    if document.is_part:
        ids = [id_ for id_ in view.ids_in(document.source) if id_.rpartition("#")[0] == whole]
        ids.sort(key=_reading_order)
    at = ids.index(document.id)
    start, end = max(at - before, 0), at + after + 1
    earlier, later = (
        tuple(Hit.of(view.document_with(id_), 1.0) for id_ in part)
        for part in (ids[start:at], ids[at + 1 : end])
    )
    return Surroundings(earlier, Hit.of(document, 1.0), later, start > 0, end < len(ids))


def _source_of(view: View, given: str) -> str:
    if view.number(id_ := present_id(view, given)) is None:
        raise NotFoundError(
            f"The index has no source or document {given!r}. Give a hit's source, or a name from "
            "the list of files."
        )
    return view.document_with(id_).source


def _reading_order(id_: str) -> tuple[list[str | int], str]:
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


def _check_at_least(**bounds: tuple[int, int]) -> None:
    for name, (value, least) in bounds.items():
        if value < least:
            raise UsageError(f"{name} is {value}, and must be at least {least}.")
