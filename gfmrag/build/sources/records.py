"""Keep a caller's records. Each is a source, whose stamp is the record itself."""

import json
from collections.abc import Collection, Mapping
from dataclasses import asdict
from pathlib import Path

from gfmrag.build.context import Build
from gfmrag.build.embedding import note_if_new
from gfmrag.build.pipeline import apply_changes
from gfmrag.build.sources.removal import erased, removals
from gfmrag.build.sources.sync import PATIENCE_SECONDS
from gfmrag.errors import UsageError
from gfmrag.readers.given import record_documents
from gfmrag.records import Record, SourceReport, Status
from gfmrag.store import codec
from gfmrag.store.tables import RECORDS, StoredSource, Tables
from gfmrag.store.writer import Writer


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
    with writer.transaction():
        for name, record in records.items():
            path, documents = record_path(name), record_documents(record, name)
            stamp, old = json.dumps(asdict(record), ensure_ascii=False), writer.documents_of(path)
            _check_free(writer, name, [each.id for each in documents if each.id not in old])
            rows = {document.id: writer.stage(document, document) for document in documents}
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


def _check_free(writer: Writer, name: str, ids: Collection[str]) -> None:
    is_taken = writer.source_named(name) not in (None, record_path(name))
    if is_taken or any(map(writer.source_of, ids)):
        raise UsageError(
            f"The id {name!r} is taken by a file, or by a dataset's document. Give the record "
            "another. Nothing was changed."
        )
