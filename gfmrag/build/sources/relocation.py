"""Follow the sources that were moved or copied along with their index."""

from pathlib import Path

from gfmrag.build.sources.stamps import Stamp
from gfmrag.store.tables import StoredSource
from gfmrag.store.writer import Writer

_HOME = "home"
"""Where the index was when its sources' paths were last checked."""


def known_sources(writer: Writer) -> dict[Path, StoredSource]:
    """Return the sources, by their present paths."""
    home, now = writer.state(_HOME), writer.folder.resolve()
    if home != str(now):
        with writer.transaction():
            if home:
                _follow(writer, Path(home), now)
            writer.set_state(_HOME, str(now))
    return writer.sources()


def _follow(writer: Writer, before: Path, now: Path) -> None:
    def moved(path: Path) -> Path:
        for old, new in ((before, now), (before.parent, now.parent)):
            if path.is_relative_to(old):
                return new / path.relative_to(old)
        return path

    sources, stamps = writer.sources(), writer.stamps()
    for source in sources.values():
        path, root = moved(source.path), moved(source.root)
        if root != source.root and root.exists() and path not in sources:
            documents, is_outdated = writer.documents_of(source.path), writer.is_outdated(source)
            writer.drop_source(source.path)
            writer.add_source(followed := StoredSource(path, source.name, root), documents)
            writer.set_outdated(followed, is_outdated)
            if stamp := stamps.get(source.path):
                writer.put_stamps({path: Stamp.from_json(stamp).moved(moved).to_json()})
