"""Give each source that was found its name, which no other has, and its root."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path, PurePosixPath

from gfmrag.build.sources.uploaded import sent_as
from gfmrag.readers.walk import Found, display_name
from gfmrag.store.tables import StoredSource


def named(
    found: Found,
    known: Mapping[Path, StoredSource],
    index: Path,
    is_taken: Callable[[str, Path], bool],
) -> dict[Path, StoredSource]:
    """A known source keeps its name. `is_taken` tells if a name is another's than that path's."""
    sources: dict[Path, StoredSource] = {}
    given: set[str] = set()
    for path, root in found.sources.items():
        if old := known.get(path):
            sources[path] = replace(old, root=min(old.root, root))  # the wider: one holds the other
            continue
        if sent := sent_as(index, path):
            names, root = _numbered(sent[0]), sent[1]
        else:  # a name is relative to where the command ran, so another file may have it
            names = iter([display_name(path)])
        free = (name for name in names if name not in given and not is_taken(name, path))
        given.add(name := next(free, path.as_posix()))
        sources[path] = StoredSource(path, name, root)
    return sources


def _numbered(name: str) -> Iterator[str]:
    """Yield report.pdf, report (2).pdf, and so on."""
    yield name
    suffix = PurePosixPath(name).suffix
    yield from (f"{name.removesuffix(suffix)} ({number}){suffix}" for number in count(2))
