"""Follow the sources that were moved or copied along with their index."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path

from gfmrag.build.sources.stamps import Stamp
from gfmrag.settings import UPLOADS
from gfmrag.store.tables import StoredSource, Tables
from gfmrag.store.writer import Writer

EXCLUDED = "excluded"
"""The state that holds the patterns of exclusions, by the path of their source."""
METADATA = "metadata"
"""The state that holds the metadata which callers gave, by the path of its file or folder."""
WALKED = "walked"
"""The state that lists the folders which were given whole."""
BACKUP = "backup"
"""The state that a backup has until its paths are first checked. Only uploads came along."""
_HOME = "home"
"""Where the index was when its sources' paths were last checked."""


def known_sources(writer: Writer, within: Iterable[Path]) -> dict[Path, StoredSource]:
    """Return the sources at or under some paths, by their present paths."""
    home, now = writer.state(_HOME), writer.folder.resolve()
    if home != str(now) or writer.state(BACKUP):
        with writer.transaction():
            if home:
                _follow(writer, following(writer, now))
            writer.set_state(_HOME, str(now))
            writer.set_state(BACKUP, "")
    return writer.sources(within)


def following(tables: Tables, index: Path) -> Callable[[Path], Path]:
    """Return where a path is now, if it came along with the index."""
    now = index.resolve()
    before = Path(tables.state(_HOME) or now)
    moves = [(before, now), (before.parent, now.parent)]
    if tables.state(BACKUP):
        moves = [(before / UPLOADS, now / UPLOADS)]

    def moved(path: Path) -> Path:
        for old, new in moves:
            if path.is_relative_to(old):
                return new / path.relative_to(old)
        return path

    return moved


def _follow(writer: Writer, moved: Callable[[Path], Path]) -> None:
    for name in (EXCLUDED, METADATA):
        stored = json.loads(writer.state(name) or "{}")
        writer.set_state(
            name, json.dumps(stored | {str(moved(Path(p))): stored[p] for p in stored})
        )
    walked = writer.listed(WALKED)
    writer.set_listed(
        WALKED, {str(moved(Path(p))) if moved(Path(p)).exists() else p for p in walked}
    )
    stamps = writer.stamps(sources := writer.sources())
    for source in sources.values():
        path, root = moved(source.path), moved(source.root)
        if root != source.root and root.exists() and path not in sources:
            documents, is_outdated = writer.documents_of(source.path), writer.is_outdated(source)
            writer.drop_source(source.path)
            writer.add_source(followed := StoredSource(path, source.name, root), documents)
            writer.holdings.move(source.path, path)
            writer.set_outdated(followed, is_outdated)
            if stamp := stamps.get(source.path):
                writer.put_stamps({path: Stamp.from_json(stamp).moved(moved).to_json()})
