"""Bring an index in line with a set of changes: analyse, embed, align, link, publish, merge."""

import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from gfmrag.build.alignment import alignable
from gfmrag.build.context import STAGE_BATCH, Build
from gfmrag.build.derive import ARRAYS_VERSION, Deriver
from gfmrag.build.embedding import embed_documents
from gfmrag.build.merging import merged, with_due_merge
from gfmrag.build.relinking import Change, with_change
from gfmrag.build.rules.extraction import RULES_VERSION, extract
from gfmrag.build.variants import candidates, embed_names, variants
from gfmrag.graph.ragged import Array
from gfmrag.graph.segments.claims import LinkedSegment
from gfmrag.models.word_table import word_table
from gfmrag.records import Document, Fact, Progress, no_progress
from gfmrag.store import codec
from gfmrag.store.manifest import Manifest
from gfmrag.store.store import Derivation
from gfmrag.store.tables import NEXT_PASSAGES, PASSAGES, StoredSource, Tables
from gfmrag.store.writer import Writer

BUILD_VERSION = f"{RULES_VERSION}.{ARRAYS_VERSION}"

Put = Mapping[StoredSource, Mapping[str, int]]
"""Gives each source the staged row of each of its documents, by id."""


def derivation(progress: Progress = no_progress) -> Derivation:
    return Derivation(BUILD_VERSION, RULES_VERSION, _analyse, partial(_derive_aside, progress))


def apply_changes(
    build: Build,
    put: Put,
    drop: Collection[Path],
    stamps: Mapping[Path, str] | None = None,
    swaps: Mapping[int, int] | None = None,
    is_repair: bool = False,
    unedited: Collection[Path] = (),
) -> None:
    """Replace and drop sources, so that readers see all of the change or none of it.

    `swaps` gives rows that take the places of others. The `unedited` sources were only read again,
    and keep all their cached work. Work that an interrupted run finished is not done again. Sweep
    the index afterwards.
    """
    writer, swaps = build.writer, swaps or {}
    leaving, entering = changed_rows(writer, put, drop, swaps)
    # A linker compares each name with its neighbours among all, so with one, all is linked again.
    is_whole = (
        is_repair or build.changes_encoder or build.linker or writer.linking() != build.linking
    )
    old = None if is_whole else build.publisher.manifest()
    due = entering if old else (set(writer.live_rows().tolist()) - leaving) | entering

    if writer.live_among(writer.unanalysed(due | leaving, RULES_VERSION)):
        with writer.transaction():  # other rules gave other facts, which will be known no more
            writer.holdings.release_facts()
    analyse_all(build, due)
    space = NEXT_PASSAGES if build.changes_encoder else PASSAGES
    is_given_up = writer.space_model(NEXT_PASSAGES) != build.encoder_name
    if is_given_up and (put or drop or build.changes_encoder):
        writer.drop_space(NEXT_PASSAGES)
    embed_documents(build, writer.unembedded(due, space), space)

    spellings = alignable(writer.names_in(due)) if build.linker else {}
    embed_names(build, pairs := candidates(spellings))
    aligned = variants(writer, pairs, spellings)
    deriver = Deriver(writer, writer.analyses, build.without_micro, aligned)

    build.progress("Linking", 0, 1)
    with writer.transaction():
        replaced = [*drop, *(source.path for source in put)]
        writer.holdings.release(path for path in replaced if path not in unedited)
        for path in replaced:
            writer.drop_source(path)
        for source, documents in put.items():
            writer.add_source(source, documents)
        writer.swap(swaps)
        writer.put_stamps(stamps or {})
        if space != PASSAGES:
            writer.promote_space(space, PASSAGES, build.encoder_name)
        if old:
            placed = np.array(writer.with_predecessors(entering), np.int64).reshape(-1, 2)
            change = Change(np.array(sorted(leaving), np.int64), *placed.T)
            manifest = with_due_merge(with_change(old, change, deriver), if_quick=True)
        else:
            manifest = Manifest.of(deriver.whole(writer.live_rows()))
        build.publisher.publish(manifest)
        writer.set_linking(build.linking)
        if put or drop or swaps:  # a mere repair keeps what an interrupted run has staged
            writer.drop_unused(leaving, spellings)
    build.progress("Linking", 1, 1)
    with suppress(
        OSError, sqlite3.OperationalError
    ):  # the change is made, and a merge that finds no room can wait
        merge(build)


def merge(build: Build, is_full: bool = False) -> None:
    """Merge what is due, or all segments into one. Searches go on meanwhile."""
    if not (old := build.publisher.manifest()):
        return
    is_merged = len(old.segments) == 1 and len(old.slots) == len(old.segments[0].segment)
    new = (
        merged(old, range(len(old.segments))) if is_full and not is_merged else with_due_merge(old)
    )
    if new is not old:
        build.publisher.publish_merge(new)


def changed_rows(
    writer: Writer, put: Put, drop: Collection[Path], swaps: Mapping[int, int]
) -> tuple[set[int], set[int]]:
    """Return the rows that a change takes out of the live ones, and those that it puts in."""
    paths = [*drop, *(source.path for source in put)]
    old = {row for path in paths for row in writer.documents_of(path).values()}
    new = {row for documents in put.values() for row in documents.values()}
    swapped = writer.live_among(swaps) - old
    old, new = old | swapped, {swaps.get(row, row) for row in new | swapped}
    return old - new, new - old


def _derive_aside(progress: Progress, tables: Tables) -> LinkedSegment:
    """Derive what a writer would publish, from what is stored and with no model."""
    rows, linking = tables.live_rows(), tables.linking()
    packed: dict[int, bytes] = {}
    for row in rows.tolist() if tables.unanalysed(rows, RULES_VERSION) else ():
        packed[row] = _analyse(tables.document(row))[0]
        progress("Extracting facts", len(packed), len(rows))

    def analyses(own: Array) -> Sequence[bytes]:
        return [packed[row] for row in own.tolist()] if packed else tables.analyses(own)

    progress("Linking", 0, 1)
    spellings = alignable(tables.names_in(rows.tolist()) if linking.linker else ())
    aligned = variants(tables, candidates(spellings), spellings)
    stored = Deriver(tables, analyses, linking.without_micro, aligned).whole(rows)
    progress("Linking", 1, 1)
    return stored


def analyse_all(build: Build, wanted: Iterable[int]) -> None:
    """Analyse those of some documents that this version's rules have not."""
    rows = build.writer.unanalysed(wanted, RULES_VERSION)
    writer, starts = build.writer, range(0, len(rows), STAGE_BATCH)
    jobs = ([*map(writer.record, rows[start : start + STAGE_BATCH])] for start in starts)
    results = build.executor.map(_analyse_records, jobs)
    for batch, found in zip(build.batches(rows, "Extracting facts"), results, strict=True):
        with writer.transaction():
            for row, (packed, facts) in zip(batch, found, strict=True):
                writer.put_analysis(row, RULES_VERSION, packed, facts)


def _analyse(document: Document) -> tuple[bytes, list[Fact]]:
    analysis, facts = extract(document, word_table())
    return analysis.to_bytes(), facts


def _analyse_records(records: Sequence[str]) -> list[tuple[bytes, list[codec.FactRow]]]:
    """Records come and go in their stored forms, which leaves the writer least to do."""
    found = map(_analyse, map(codec.document_from_json, records))
    return [(packed, [*map(codec.fact_to_row, facts)]) for packed, facts in found]
