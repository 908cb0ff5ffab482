"""Keep a caller's records. Each is a source, whose stamp is the record itself."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from gfmrag.build.context import Build
from gfmrag.build.embedding import embedding_meanwhile, note_if_new
from gfmrag.build.pipeline import analyse_all, apply_changes
from gfmrag.build.sources.removal import erased, removals
from gfmrag.build.sources.sync import PATIENCE_SECONDS
from gfmrag.errors import UsageError
from gfmrag.readers.given import record_documents
from gfmrag.records import Document, Record, SourceReport, Status, no_progress
from gfmrag.store import codec
from gfmrag.store.tables import RECORDS, StoredSource, Tables
from gfmrag.store.writer import Writer

_GROUP = 250


def record_path(name: str) -> Path:
    return Path(RECORDS + codec.digest(name).hex())


def stored_record(tables: Tables, name: str) -> Record | None:
    stamps = tables.stamps([record_path(name)])
    return next((Record(**json.loads(stamp)) for stamp in stamps.values()), None)


def put_records(build: Build, records: Mapping[str, Record]) -> list[SourceReport]:
    """Take records by the names of their sources. Readers see all of them change, or none."""
    writer, reports = build.writer, []
    put: dict[StoredSource, dict[str, int]] = {}
    stamps: dict[Path, str] = {}
    note_if_new(writer)
    for name, rows in _staged(build, records).items():
        path, stamp = record_path(name), json.dumps(asdict(records[name]), ensure_ascii=False)
        old = writer.documents_of(path)
        is_same = rows == old and writer.stamps([path]) == {path: stamp}
        if not is_same:
            put[StoredSource(path, name, Path(RECORDS))], stamps[path] = rows, stamp
        status: Status = "unchanged" if is_same else "updated" if old else "added"
        reports.append(SourceReport(name, status, len(rows)))
    if put or not writer.published():
        apply_changes(build, put, (), stamps)
    is_edit = any(report.status == "updated" for report in reports)
    build.sweep(PATIENCE_SECONDS * is_edit)
    return reports


def drop_records(build: Build, names: Collection[str]) -> list[SourceReport]:
    """Pass over those that are not there."""
    if not (known := build.writer.sources(map(record_path, names))):
        return []
    reports = removals(build.writer, known, known)
    apply_changes(build, {}, known)
    order = {name: at for at, name in enumerate(names)}
    return erased(build, sorted(reports, key=lambda report: order[report.source]))


def _staged(build: Build, records: Mapping[str, Record]) -> dict[str, dict[str, int]]:
    """Return each source's rows by id. As a group is embedded, it is analysed and the next cut."""
    writer, quietly = build.writer, replace(build, progress=no_progress)
    staged: dict[str, dict[str, int]] = {}
    groups = (
        {name: record_documents(records[name], name) for name in names}
        for names in build.batches([*records], "Adding records", _GROUP)
    )
    cut = next(groups, None)
    while cut:
        for name, documents in cut.items():
            _check_free(writer, name, documents)
        with embedding_meanwhile(build, [each for own in cut.values() for each in own]):
            with writer.transaction():
                staged |= {n: {d.id: writer.stage(d, d) for d in own} for n, own in cut.items()}
            analyse_all(quietly, [row for name in cut for row in staged[name].values()])
            cut = next(groups, None)
    return staged


def _check_free(writer: Writer, name: str, documents: Sequence[Document]) -> None:
    holders = [writer.source_named(name), *(writer.source_of(each.id) for each in documents)]
    if set(holders) - {None, record_path(name)}:
        raise UsageError(
            f"The id {name!r} is taken by a file, or by a dataset's document. Give the record "
            "another. Nothing was changed."
        )
