"""What a list of files needs beyond one view: the rights to each, and whether any has changed."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from gfmrag.browse.files import File, FileList, list_files
from gfmrag.browse.originals import original_file
from gfmrag.browse.statuses import FileStatus, statuses
from gfmrag.build.sources.relocation import following
from gfmrag.build.sources.uploaded import upload_folder, was_sent, writers_folder
from gfmrag.engine.core import Engine
from gfmrag.engine.records import may_delete
from gfmrag.errors import ForbiddenError, NotFoundError
from gfmrag.filters import Filter
from gfmrag.retrieve.filtering import narrowed
from gfmrag.store import codec
from gfmrag.store.tables import RECORDS, STATUSES, Tables
from gfmrag.store.view import View

_VERSION_BYTES = 6
"""JavaScript's numbers hold so many exactly."""
_MOST_VERSIONS = 10_000


def files(
    engine: Engine, offset: int, k: int, where: Filter | None, find: str, problems: bool
) -> FileList:
    with engine.view() as view:
        part = narrowed(view, where) if where and not where.allows_all else view
        said = _statuses(engine, view) if part is view else statuses(part, lambda _: False)
        found = list_files(part, said, offset, k, find, problems)
        moved, unread = following(view.tables, engine.folder), _unread(view.tables)

        def with_rights(file: File) -> File:
            path = _present(view.tables.source_named(file.source) or unread[file.source], moved)
            return replace(
                file,
                uploaded=was_sent(engine.folder, path),
                removable=_may_remove(engine, view.tables, file.source, path),
                downloadable=_may_have(engine, path) and file.documents > 0 and not file.outdated,
            )

        return replace(found, files=tuple(map(with_rights, found.files)))


def locate(engine: Engine, name: str) -> Path:
    with engine.view() as view:
        tables = view.tables
        path = tables.source_named(name) or _unread(tables).get(name)
        if not (path and (view.ids_in(name) or name in _statuses(engine, view))):
            raise NotFoundError(f"The index has no source {name!r}. Give a hit's source.")
        return _present(path, following(tables, engine.folder))


def has_original(engine: Engine, name: str) -> bool:
    return _may_have(engine, locate(engine, name))


def original(engine: Engine, name: str) -> BinaryIO:
    if not has_original(engine, name):
        raise ForbiddenError(f"{name} cannot be downloaded. Ask whoever added it for a copy.")
    with engine.view() as view:
        return original_file(view, name)


def version(engine: Engine) -> int:
    """Return a number that changes with the documents and statuses that the caller can see."""
    with engine.tables() as tables:
        whole = _number((tables.published(), tables.state(STATUSES)) if tables else None)
    if engine.permission.sees_all:
        return whole
    seen_at, own = engine.versions.get(key := repr(engine.permission), (None, 0))
    if seen_at != whole:
        with engine.view() as view:
            content = int(np.bitwise_xor.reduce(view.fingerprints()))
            own = _number((content, sorted(_statuses(engine, view).items())))
        if len(engine.versions) >= _MOST_VERSIONS:
            engine.versions.clear()
        engine.versions[key] = whole, own
    return own


def _statuses(engine: Engine, view: View) -> dict[str, FileStatus]:
    """A file with no documents has no metadata either, so a filter passes only a writer's own."""
    if engine.permission.sees_all:
        return statuses(view, lambda _: True)
    moved = following(view.tables, engine.folder)
    return statuses(view, lambda path: _is_own_upload(engine, _present(path, moved)))


def _is_own_upload(engine: Engine, path: Path) -> bool:
    index, permission = engine.folder, engine.permission
    is_inside = writers_folder(index, path) == upload_folder(index, permission)
    return permission.writable and is_inside and was_sent(index, path)


def _may_remove(engine: Engine, tables: Tables, name: str, path: Path) -> bool:
    """To remove a link would be to remove what it points to."""
    permission = engine.permission
    if str(path).startswith(RECORDS):
        return permission.writable and may_delete(tables, permission, name)
    if permission.sees_all:
        return permission.writable and not os.path.islink(path)  # noqa: PTH114
    return _is_own_upload(engine, path)


def _may_have(engine: Engine, path: Path) -> bool:
    """A file holds what was never indexed, such as hidden text, so it takes a writer's rights."""
    if engine.permission.sees_all:
        return engine.permission.writable and os.path.isfile(path)  # noqa: PTH113
    return _is_own_upload(engine, path)


def _unread(tables: Tables) -> dict[str, Path]:
    return {report.source: path for path, report in tables.problems().items()}


def _present(path: Path, moved: Callable[[Path], Path]) -> Path:
    """The index may have moved since its last change, and the file with it."""
    return now if (now := moved(path)) != path and os.path.lexists(now) else path


def _number(value: object) -> int:
    return int.from_bytes(codec.digest(ascii(value))[:_VERSION_BYTES])
