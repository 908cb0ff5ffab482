"""Find what is to be indexed, take things out again, and merge or back up the index."""

import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path

from gfmrag import keys
from gfmrag.build import pipeline
from gfmrag.build.enrich.enricher import Enricher
from gfmrag.build.sources.excluding import NONE, keep_exclusions, keeping_out, with_patterns
from gfmrag.build.sources.relocation import BACKUP, known_sources
from gfmrag.build.sources.removal import PATIENCE_SECONDS, remove_sources
from gfmrag.build.sources.stamps import Stamp
from gfmrag.build.sources.uploaded import discard_uploads, sent_as, was_sent
from gfmrag.engine.core import Engine
from gfmrag.errors import BusyError, NoIndexError, UsageError
from gfmrag.readers.exclusions import ALL
from gfmrag.readers.media.sidecars import sidecars
from gfmrag.readers.walk import Found, display_name, find_sources, has_reader, source_path
from gfmrag.records import SourceReport
from gfmrag.retrieve.compact import adapted
from gfmrag.retrieve.kamr import trained
from gfmrag.retrieve.topics import titles
from gfmrag.settings import DEFAULT_INDEX, UPLOADS
from gfmrag.store.backup import back_up, check_destination
from gfmrag.store.tables import Tables, storable

_KEPT_FILES = adapted.FILE, trained.FILE, titles.FILE, *keys.KEPT_FILES


def find(
    engine: Engine, paths: Sequence[Path], graphs: Sequence[Path], exclude: str | Iterable[str]
) -> Found:
    excluded = with_patterns(engine.exclusions(), paths, exclude)
    found = find_sources(paths, engine.folder, graphs, excluded)
    for path in _referring(engine, found.roots):
        found.sources.setdefault(path, path.parent)
    return found


def _referring(engine: Engine, paths: Iterable[Path]) -> list[Path]:
    """No walk takes in uploads, so a note is read again when its picture comes or goes."""
    sent = {path: own[1] for path in paths if (own := sent_as(engine.folder, path))}
    if not sent:
        return []
    with engine.tables() as tables:
        found = {each for own in sent.items() for each in tables.consulting(*own)} if tables else ()
    return sorted(filter(Path.is_file, found))


def remove(engine: Engine, given: Sequence[Path]) -> list[SourceReport]:
    """A caption or subtitles are removed by reading their picture or clip again without them."""
    with engine.building() as build:
        given = [_upload_meant(engine.folder, build.writer, each) for each in given]
        real = {each: Path(os.path.realpath(each)) for each in given}
        known = known_sources(build.writer, {*real.values(), *map(source_path, real.values())})
        owners = {path: source_path(path) for path in real.values() if path not in known}
        owners = {
            p: media for p, media in owners.items() if media in known and p in sidecars(media)
        }
        referring = _referring(engine, [path for path in real.values() if path not in owners])
        rest = [each for each in given if real[each] not in owners]
        reports = remove_sources(build, rest) if rest else []
        owners = {path: media for path, media in owners.items() if build.writer.documents_of(media)}
    name = partial(_name_of, engine.folder)
    told = [
        SourceReport(name(path), "removed", 0, f"It was read with {name(media)}.")
        for path, media in owners.items()
    ]
    if owners:
        discard_uploads(engine.folder, owners)
        excluded = engine.exclusions().adding({str(path): [ALL] for path in owners})
        engine.sync(find_sources([*owners.values()], engine.folder, (), excluded), Enricher(), None)
    if referring := [*filter(Path.is_file, referring)]:
        engine.sync(
            find_sources(referring, engine.folder, (), engine.exclusions()), Enricher(), None
        )
    return reports + told


def remove_for_good(engine: Engine, given: Sequence[Path]) -> list[SourceReport]:
    """Also exclude what lies in an indexed folder, whose next sync would otherwise take it in."""
    roots, paths = set(engine.roots()), [Path(os.path.realpath(each)) for each in given]
    reports = remove(engine, given)
    inside = [p for p in paths if p.exists() and not roots.isdisjoint(p.parents)]
    if not (
        inside := [path for path in inside if not path.is_relative_to(engine.folder / UPLOADS)]
    ):
        return reports
    with engine.building() as build:
        keep_exclusions(build.writer, reduce(keeping_out, inside, engine.exclusions()))
    said = "The file is still in its folder, and is left out from now on."
    if words := [each for path in inside for each in _to_bring_back(path)]:
        words += ["--index", str(engine.folder)] * (engine.folder != Path(DEFAULT_INDEX).resolve())
        said += f" To bring it back, run: gfmrag index {storable(shlex.join(words))}"
    return [replace(each, message=f"{each.message} {said}".strip()) for each in reports]


def _to_bring_back(path: Path) -> list[str]:
    if path.is_dir():
        return [str(path.parent), "--exclude", NONE]
    return [str(path)] * has_reader(path)


def _upload_meant(index: Path, tables: Tables, given: Path) -> Path:
    """An uploaded caption is no source, and yet goes by the name that it was sent under."""
    is_other = os.path.lexists(given) or tables.source_named(given.as_posix())
    is_name = not (is_other or given.is_absolute() or ".." in given.parts)
    return sent if is_name and was_sent(index, sent := index / UPLOADS / given) else given


def _name_of(index: Path, path: Path) -> str:
    return sent[0] if (sent := sent_as(index, path)) else display_name(path)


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
