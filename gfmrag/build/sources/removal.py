"""Take sources out of an index at the user's word, and no others."""

import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from gfmrag.build.context import Build
from gfmrag.build.pipeline import apply_changes
from gfmrag.build.sources.departures import under
from gfmrag.build.sources.excluding import keep_exclusions, remembered
from gfmrag.build.sources.metadata import forget_metadata
from gfmrag.build.sources.problems import forget_problems
from gfmrag.build.sources.relocation import known_sources
from gfmrag.build.sources.roots import forget_walked
from gfmrag.build.sources.uploaded import discard_uploads
from gfmrag.errors import InputError
from gfmrag.readers.datasets.raw import dataset_folder
from gfmrag.records import SourceReport
from gfmrag.store import codec
from gfmrag.store.tables import StoredSource
from gfmrag.store.writer import Writer

PATIENCE_SECONDS = 30
"""How long searches that began earlier are waited for, since they need the text until they end."""
_REMOVED = "removed namesakes"
_STILL_READ = (
    "A run that began earlier is still reading the index, so the text is not yet erased from its "
    "files. When that has ended: gfmrag merge"
)


def remove_sources(build: Build, given: Sequence[Path]) -> list[SourceReport]:
    """Drop sources, each given by its path or a folder above it, or else by a hit's source."""
    writer = build.writer
    known = {path: source for each in given for path, source in _meant(each, writer).items()}
    reports = removals(writer, known, known)
    places = [Path(os.path.realpath(each)) for each in given]
    begun = [p for p in writer.holdings.unpublished() if any(map(p.is_relative_to, places))]
    discard_uploads(writer.folder, known)  # first, or a kill would leave them with no source
    apply_changes(build, {}, [*known, *begun])
    keep_exclusions(writer, remembered(writer, writer.folder).without(places))
    forget_walked(writer, places)
    forget_metadata(writer, places)
    return erased(build, reports + forget_problems(writer, places))


def erased(build: Build, reports: list[SourceReport]) -> list[SourceReport]:
    """Erase what removed sources have left, or else have their reports say that it is there."""
    if build.sweep(PATIENCE_SECONDS):
        return reports
    return [replace(report, message=_STILL_READ) for report in reports]


def removals(
    writer: Writer, known: Mapping[Path, StoredSource], gone: Collection[Path]
) -> list[SourceReport]:
    """Report on sources that are about to be dropped.

    One whose path ends in the name of a source that stays is remembered, so that removing it a
    second time cannot be taken for that name.
    """

    def is_alike(path: Path) -> bool:
        ends = ("/".join(path.parts[at:]) for at in range(1, len(path.parts)))
        return any(other and other not in gone for other in map(writer.source_named, ends))

    if alike := [*filter(is_alike, gone)]:
        writer.set_listed(_REMOVED, {*writer.listed(_REMOVED), *map(_mark, alike)})
    return [
        SourceReport(known[path].name, "removed", len(writer.documents_of(path)))
        for path in sorted(gone)
    ]


def _meant(given: Path, writer: Writer) -> dict[Path, StoredSource]:
    path = Path(os.path.realpath(given))
    if inside := known_sources(writer, [path]):
        return {path: inside[path]} if path in inside else inside
    if under(writer.problems(), [path]):
        return {}
    known, removed = writer.sources(), writer.listed(_REMOVED)
    if (dataset := dataset_folder(path)) and dataset in known:
        return {dataset: known[dataset]}
    remedy = "Give a file, folder or dataset that was indexed, or a hit's source."
    namesakes = [p for p, source in known.items() if Path(source.name).is_relative_to(given)]
    if namesakes:
        first = Path(known[namesakes[0]].name)
        if first == given and not os.path.lexists(given) and _mark(path) not in removed:
            return {namesakes[0]: known[namesakes[0]]}
        other = (namesakes[0], *namesakes[0].parents)[len(first.parts) - len(given.parts)]
        remedy = f"If you mean the one elsewhere: gfmrag remove {shlex.quote(str(other))}"
    raise InputError(f"The index holds nothing from {path}, so nothing was removed. {remedy}")


def _mark(path: Path) -> str:
    return codec.digest(ascii(path)).hex()
