"""Find what is to be indexed, take things out again, and merge or back up the index."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from gfmrag import keys
from gfmrag.build import pipeline
from gfmrag.build.enrich.enricher import Enricher
from gfmrag.build.sources.excluding import with_patterns
from gfmrag.build.sources.relocation import BACKUP, known_sources
from gfmrag.build.sources.removal import PATIENCE_SECONDS, remove_sources
from gfmrag.build.sources.stamps import Stamp
from gfmrag.build.sources.uploaded import discard_uploads
from gfmrag.engine.core import Engine
from gfmrag.errors import BusyError, NoIndexError, UsageError
from gfmrag.readers.exclusions import ALL
from gfmrag.readers.media.sidecars import sidecars
from gfmrag.readers.walk import Found, display_name, find_sources, source_path
from gfmrag.records import SourceReport
from gfmrag.retrieve.compact import adapted
from gfmrag.retrieve.kamr import trained
from gfmrag.retrieve.topics import titles
from gfmrag.settings import UPLOADS
from gfmrag.store.backup import back_up, check_destination

_KEPT_FILES = adapted.FILE, trained.FILE, titles.FILE, *keys.KEPT_FILES


def find(
    engine: Engine, paths: Sequence[Path], graphs: Sequence[Path], exclude: str | Iterable[str]
) -> Found:
    excluded = with_patterns(engine.exclusions(), paths, exclude)
    return find_sources(paths, engine.folder, graphs, excluded)


def remove(engine: Engine, given: Sequence[Path]) -> list[SourceReport]:
    """A caption or subtitles are removed by reading their picture or clip again without them."""
    with engine.building() as build:
        real = {each: Path(os.path.realpath(each)) for each in given}
        known = known_sources(build.writer, {*real.values(), *map(source_path, real.values())})
        owners = {path: source_path(path) for path in real.values() if path not in known}
        owners = {
            p: media for p, media in owners.items() if media in known and p in sidecars(media)
        }
        rest = [each for each in given if real[each] not in owners]
        reports = remove_sources(build, rest) if rest else []
        owners = {path: media for path, media in owners.items() if build.writer.documents_of(media)}
    if owners:
        discard_uploads(engine.folder, owners)
        excluded = engine.exclusions().adding({str(path): [ALL] for path in owners})
        engine.sync(find_sources([*owners.values()], engine.folder, (), excluded), Enricher(), None)
    said = {path: f"It was read with {display_name(media)}." for path, media in owners.items()}
    return reports + [SourceReport(display_name(p), "removed", 0, each) for p, each in said.items()]


def merge(engine: Engine) -> None:
    with engine.building() as build:
        if build.writer.published() and not build.publisher.check():
            pipeline.apply_changes(build, {}, (), is_repair=True)
        pipeline.merge(build, is_full=True)
        if not build.sweep(PATIENCE_SECONDS):
            raise BusyError(
                f"A run that began earlier is still reading the index at {engine.folder}, so "
                "removed text may still be in its files. Try again when that run has ended."
            )
        build.publisher.drop_lasting()
        engine.replies.compact()
        engine.vectors.compact()


def backup(engine: Engine, given: Path) -> None:
    engine.check_unrestricted("back up the index")
    check_destination(engine.folder, destination := Path(os.path.realpath(given)))
    _check_not_walked(engine, destination)
    with engine.building() as build:
        if not (writer := build.writer).published():
            raise NoIndexError(
                f"The first build of the index at {engine.folder} has not finished, so there is "
                "nothing to back up. Run gfmrag index again."
            )
        stamps = writer.stamps(known_sources(writer, [engine.folder / UPLOADS]))
        uploads = {
            Path(path): digest
            for stamp in stamps.values()
            for path, digest in Stamp.from_json(stamp).digests.items()
        }
        back_up(writer, destination, _KEPT_FILES, uploads, {BACKUP: "yes"})


def _check_not_walked(engine: Engine, destination: Path) -> None:
    """The next sync would take the copy's uploads and pictures for new files."""
    for root in filter(destination.is_relative_to, engine.roots()):
        is_hidden = any(part[0] == "." for part in destination.relative_to(root).parts)
        if not (is_hidden or engine.exclusions().covers(destination, is_folder=True)):
            raise UsageError(
                f"{destination} is inside {root}, so the backup would be indexed too. Give a "
                "folder elsewhere, or one that is hidden or excluded."
            )
