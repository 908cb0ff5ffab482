"""Compare files and folders with what an index holds of them, and make the index match."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gfmrag.build.context import Build
from gfmrag.build.embedding import WINDOWS, embed_missing_windows
from gfmrag.build.enrich.enricher import Enricher, is_same_work
from gfmrag.build.executor import LocalExecutor
from gfmrag.build.pipeline import apply_changes
from gfmrag.build.seeing import Viewer
from gfmrag.build.sources.departures import Departures, under
from gfmrag.build.sources.excluding import after_moves, keep_exclusions, with_unindexed_mail
from gfmrag.build.sources.metadata import keep_metadata
from gfmrag.build.sources.naming import named
from gfmrag.build.sources.problems import keep_problems
from gfmrag.build.sources.reading import Read, groups, read_all
from gfmrag.build.sources.relocation import known_sources
from gfmrag.build.sources.removal import removals
from gfmrag.build.sources.roots import keep_walked
from gfmrag.build.sources.speech import Listener
from gfmrag.build.sources.staging import Staging
from gfmrag.build.sources.stamps import Stamp
from gfmrag.models.owners import content_key
from gfmrag.readers.formats import is_mail
from gfmrag.readers.media.sidecars import CLIP_SUFFIXES
from gfmrag.readers.source import Source
from gfmrag.readers.walk import Found, display_name
from gfmrag.records import Document, Estimate, Progress, SourceReport
from gfmrag.store.tables import StoredSource
from gfmrag.store.writer import Writer

PATIENCE_SECONDS = 0.5
"""How long searches of the old state are waited for, so that what it alone held can be erased."""


def sync_sources(
    build: Build,
    found: Found,
    enricher: Enricher,
    listener: Listener,
    viewer: Viewer,
    metadata: Mapping[str, Any] | None = None,
) -> list[SourceReport]:
    """Add and update what was found, and drop what has gone from the folders that were walked.

    `metadata` goes from now on with all that is in those.
    """
    writer = build.writer
    known = _concerned(writer, found)
    for path in under(writer.knowledge_graphs(known), found.roots):  # graphs until removed
        if path.is_file() and not (path.is_symlink() or found.excluded.covers(path)):
            found.add_graph(path, known[path].root)
    earlier = {path: Stamp.from_json(text) for path, text in writer.stamps(known).items()}
    departures = Departures.of(known, earlier, found, writer.folder)
    if (followed := after_moves(found.excluded, departures.moved)) != found.excluded:
        found = found.excluding(followed)
        departures = Departures.of(known, earlier, found, writer.folder)
    keep_exclusions(writer, found.excluded)
    keep_walked(writer, found)
    given = keep_metadata(writer, [*found.roots, *found.graphs], metadata, departures.moved)
    found = replace(found, excluded=with_unindexed_mail(found, known.keys() - departures.gone))

    unread = {report.source: path for path, report in writer.problems().items()}

    def is_taken(name: str, by_other_than: Path) -> bool:
        owner = writer.source_named(name) or unread.get(name)
        return owner not in (None, by_other_than) and owner not in departures.gone

    sources = named(found, known, writer.folder, is_taken)
    staging = Staging(writer, enricher, known, earlier, departures.moved)
    staging.reports |= {report.source: report for report in found.reports}
    fresh = _unchanged(earlier, sources, found, staging.work, listener)
    fresh = {path: stamp for path, stamp in fresh.items() if stamp.given == given.digest(path)}
    for path, stamp in fresh.items():
        staging.keep(sources[path], stamp)

    def hear(source: Source, parts: list[Document]) -> list[Document]:
        old = earlier.get(departures.moved.get(source.path, source.path))
        with writer.transaction():
            writer.holdings.hold(source.path, [content_key(p.clip.digest) for p in parts if p.clip])
        return listener.hear(source, parts, old.heard if old else "")

    changed = [source for path, source in sources.items() if path not in fresh]
    reads: Iterable[Read] = read_all(
        changed, found, writer.folder, staging.reports, build.executor, build.progress, hear
    )
    reads = map(given.applied, reads)
    others: list[SourceReport] = []
    if enricher.imported:  # its ids are checked before any call is paid for
        reads = list(reads)
        ids = [id_ for path in fresh for id_ in writer.documents_of(path)]
        others = enricher.check_import([*ids, *(d.id for read in reads for d in read.documents)])
    for group in groups(reads):
        staging.stage(group, build.progress)

    gone = staging.settle(departures.gone)
    others += _removals(writer, known, gone, {o: sources[n] for n, o in departures.moved.items()})
    looked_for = under(known, [*found.roots, *found.graphs]) - gone
    _mark_outdated(writer, [known[path] for path in looked_for], staging)
    _publish(build, staging, gone, viewer.see(staging.put, gone))
    keep_problems(writer, found, sources, staging)
    build.sweep(PATIENCE_SECONDS)
    for name, warning in viewer.warnings.items():
        report = staging.reports.get(name) or SourceReport(name, "unchanged")
        staging.reports[name] = replace(report, message=f"{report.message} {warning}".strip())
    reports = [*staging.reports.values(), *others, *departures.reports(found.roots)]
    return sorted(reports, key=lambda report: (report.status == "missing", report.source))


def estimate_sync(found: Found, enricher: Enricher, progress: Progress) -> Estimate:
    """Count the model calls that syncing would make. Files that cannot be read need none."""
    with TemporaryDirectory() as scratch, closing(LocalExecutor()) as executor:
        sources = list(named(found, {}, Path(scratch), lambda *_: False).values())
        reads = read_all(sources, found, Path(scratch), {}, executor, progress)
        documents = [d.located(Path(scratch)) for read in reads for d in read.documents]
        return replace(enricher.estimate(documents), sources=len({d.source for d in documents}))


def _concerned(writer: Writer, found: Found) -> dict[Path, StoredSource]:
    """Return the sources that were looked for, those elsewhere that have gone, and the mail beside
    any that was given by its name."""
    folders = {path.parent for path in found.roots if is_mail(path.name)}
    known = known_sources(writer, {*found.roots, *folders})
    missing = (Path(path) for path in writer.file_paths() if not os.access(path, os.F_OK))
    others = {*found.sources, *found.graphs, *found.captions, *missing} - known.keys()
    return known | writer.sources(others)


def _unchanged(
    stamps: Mapping[Path, Stamp],
    sources: Mapping[Path, StoredSource],
    found: Found,
    work: str,
    listener: Listener,
) -> dict[Path, Stamp]:
    """Return the sources that need no reading, with their stamps brought up to date."""
    renewed = {
        path: old.renewed(
            Source(path, stored.name, stored.root, excluded=found.excluded), path in found.graphs
        )
        for path, old in stamps.items()
        if (stored := sources.get(path)) and (not work or is_same_work(old.enriched, work))
        if path.suffix.lower() not in CLIP_SUFFIXES or listener.model(old.heard) == old.heard
    }
    return {path: stamp for path, stamp in renewed.items() if stamp}


def _removals(
    writer: Writer,
    known: Mapping[Path, StoredSource],
    gone: set[Path],
    targets: Mapping[Path, StoredSource],
) -> list[SourceReport]:
    said = {
        known[old].name: f"It has moved to {display_name(new.path)}."
        for old, new in targets.items()
    }
    return [replace(r, message=said.get(r.source, "")) for r in removals(writer, known, gone)]


def _mark_outdated(writer: Writer, sources: Sequence[StoredSource], staging: Staging) -> None:
    """Mark those that stay as they were though their files do not, and unmark the others."""
    with writer.transaction():
        for source in sources:
            if source not in staging.put:  # those lose their mark when they are published
                old, is_read = staging.earlier.get(source.path), source.path in staging.stamps
                writer.set_outdated(source, not (is_read or (old and old.if_unchanged())))


def _publish(build: Build, staging: Staging, gone: set[Path], swaps: Mapping[int, int]) -> None:
    writer, has_windows = build.writer, build.writer.state(WINDOWS) is not None
    if not (has_windows or build.changes_encoder):
        embed_missing_windows(build)
    stamps = {p: s.to_json() for p, s in staging.stamps.items() if staging.must_store(p)}
    is_same = (
        not (staging.put or gone or swaps or build.changes_encoder)
        and writer.linking() == build.linking
    )
    if is_same and has_windows and build.publisher.check():
        with writer.transaction():
            writer.put_stamps(stamps)
    else:
        is_repair = is_same or not has_windows
        apply_changes(build, staging.put, gone, stamps, swaps, is_repair, staging.unedited())
        if not has_windows:
            writer.set_state(WINDOWS, "")
    with writer.transaction():
        unpublished = writer.holdings.unpublished()
        writer.holdings.release(path for path in unpublished if not os.access(path, os.F_OK))
