"""Take sources out of an index at the user's word, and no others."""

import os
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from gfmrag.build.context import Build
from gfmrag.build.pipeline import apply_changes
from gfmrag.build.sources.departures import under
from gfmrag.build.sources.excluding import keep_exclusions, remembered
from gfmrag.build.sources.relocation import known_sources
from gfmrag.errors import InputError
from gfmrag.readers.datasets.raw import dataset_folder
from gfmrag.records import SourceReport
from gfmrag.store import codec
from gfmrag.store.tables import StoredSource
from gfmrag.store.writer import Writer

_REMOVED = "removed namesakes"


def remove_sources(build: Build, given: Sequence[Path]) -> list[SourceReport]:
    """Drop sources, each given by its path or a folder above it, or else by a hit's source."""
    writer = build.writer
    known, removed = known_sources(writer), writer.listed(_REMOVED)
    gone = {path for each in given for path in _meant(each, known, removed)}
    reports = removals(writer, known, gone)
    apply_changes(build, {}, gone)
    places = [Path(os.path.realpath(each)) for each in given]
    keep_exclusions(writer, remembered(writer, writer.folder).without(places))
    return reports


def removals(
    writer: Writer, known: Mapping[Path, StoredSource], gone: Collection[Path]
) -> list[SourceReport]:
    """Report on sources that are about to be dropped.

    One whose path ends in the name of a source that stays is remembered, so that removing it a
    second time cannot be taken for that name.
    """
    if not gone:
        return []
    names = {Path(source.name).parts for path, source in known.items() if path not in gone}
    alike = [p for p in gone if any(p.parts[at:] in names for at in range(1, len(p.parts)))]
    if alike:
        writer.set_listed(_REMOVED, {*writer.listed(_REMOVED), *map(_mark, alike)})
    return [
        SourceReport(known[path].name, "removed", len(writer.documents_of(path)))
        for path in sorted(gone)
    ]


def _meant(given: Path, known: Mapping[Path, StoredSource], removed: list[str]) -> Iterable[Path]:
    path = Path(os.path.realpath(given))
    if path in known:
        return [path]
    if inside := under(known, [path]):
        return inside
    if (dataset := dataset_folder(path)) and dataset in known:
        return [dataset]
    remedy = "Give a file, folder or dataset that was indexed, or a hit's source."
    namesakes = [p for p, source in known.items() if Path(source.name).is_relative_to(given)]
    if namesakes:
        first = Path(known[namesakes[0]].name)
        if first == given and not os.path.lexists(given) and _mark(path) not in removed:
            return namesakes[:1]
        other = (namesakes[0], *namesakes[0].parents)[len(first.parts) - len(given.parts)]
        remedy = f"If you mean the one elsewhere: gfmrag remove {shlex.quote(str(other))}"
    raise InputError(f"The index holds nothing from {path}, so nothing was removed. {remedy}")


def _mark(path: Path) -> str:
    return codec.digest(ascii(path)).hex()
