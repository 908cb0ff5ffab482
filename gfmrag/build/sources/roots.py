"""Remember which folders were given whole, since a file given alone has its folder for root."""

from collections.abc import Sequence
from pathlib import Path

from gfmrag.build.sources.departures import under
from gfmrag.build.sources.relocation import WALKED, following
from gfmrag.readers.walk import Found
from gfmrag.settings import UPLOADS
from gfmrag.store.tables import Tables
from gfmrag.store.writer import Writer


def keep_walked(writer: Writer, found: Found) -> None:
    earlier = set(writer.listed(WALKED))
    is_filled = found.sources or found.unread
    if is_filled and (new := {str(root) for root in found.roots if root.is_dir()} - earlier):
        writer.set_listed(WALKED, earlier | new)


def forget_walked(writer: Writer, removed: Sequence[Path]) -> None:
    earlier = {*map(Path, writer.listed(WALKED))}
    if gone := under(earlier, removed):
        writer.set_listed(WALKED, {*map(str, earlier - gone)})


def given_roots(tables: Tables, index: Path) -> list[Path]:
    """Return the folders, datasets and single files that the index was given, but no uploads.

    Where there is no record, a root is known to have been walked if it has a source in a subfolder.
    """
    moved, walked = following(tables, index), {*map(Path, tables.listed(WALKED))}
    roots: set[Path] = set()
    for root, is_deep in tables.roots().items():
        roots.update([root] if is_deep or root in walked else tables.sources_with_root(root))
    roots.update(folder for folder in walked if moved(folder).is_dir())  # it may hold only datasets
    roots = {moved(root) if moved(root).exists() else root for root in roots}
    return sorted(roots - under(roots, [index / UPLOADS]))
