"""Remember which files were not read and why, until they are mended, gone or removed."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from gfmrag.build.sources.departures import under
from gfmrag.build.sources.staging import Staging
from gfmrag.build.sources.uploaded import was_sent
from gfmrag.readers.walk import Found
from gfmrag.records import SourceReport
from gfmrag.store.tables import StoredSource, storable
from gfmrag.store.writer import Writer


def keep_problems(
    writer: Writer, found: Found, sources: Mapping[Path, StoredSource], staging: Staging
) -> None:
    """Call it once a sync is published. A reader's warning is in its source's stamp instead."""
    earlier, now = writer.problems(), dict(found.unread)
    for path, source in sources.items():
        report = staging.reports[source.name]
        if report.status == "failed" or report.omissions:
            now[path] = report
    held = writer.sources([*earlier, *now])
    kept = {}
    for path, report in now.items():
        if path not in held and not was_sent(writer.folder, path):  # its sender is told instead
            kept[path] = _lasting(report, path, _name(writer, path, report))
        elif path in held and report.status != "skipped":  # or it was indexed in another way
            kept[path] = _lasting(report, path, held[path].name)
    walked = under(earlier, found.roots)
    for path, report in earlier.items():
        if path in held:  # a walk passes over some, and asks no model again for what is unchanged
            is_skipped = bool(report.omissions) and staging.is_kept(path)
            stands = path not in sources or is_skipped
        else:
            stands = path not in walked and path not in sources and os.path.lexists(path)
        if stands:
            kept.setdefault(path, report)
    warned = ((stamp, staging.earlier.get(path, stamp)) for path, stamp in staging.stamps.items())
    with writer.transaction():
        for path in earlier.keys() | kept.keys():
            if kept.get(path) != earlier.get(path):
                writer.set_problem(path, kept.get(path))
        if any(new.warning != old.warning for new, old in warned):
            writer.note_new_status()


def forget_problems(writer: Writer, removed: Sequence[Path]) -> list[SourceReport]:
    """Report on those that were no sources. Call it once the sources have been dropped."""
    problems = writer.problems()
    gone = sorted(under(problems, removed) - writer.sources(problems).keys())
    with writer.transaction():
        for path in gone:
            writer.set_problem(path, None)
    return [SourceReport(problems[path].source, "removed") for path in gone]


def _name(writer: Writer, path: Path, report: SourceReport) -> str:
    return storable(path.as_posix()) if writer.source_named(report.source) else report.source


def _lasting(report: SourceReport, path: Path, name: str) -> SourceReport:
    status = "unchanged" if report.omissions else report.status
    message = storable(report.message.replace(str(path), name))
    return replace(report, source=name, status=status, message=message)
