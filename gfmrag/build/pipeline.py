"""Bring an index in line with a set of changes: analyse, embed, align, derive, publish."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from gfmrag.build.alignment import THRESHOLD, alignable, candidate_pairs, late_interaction
from gfmrag.build.analysis import EQUIVALENCE
from gfmrag.build.context import STAGE_BATCH, Build
from gfmrag.build.derive import ARRAYS_VERSION, derive_graph
from gfmrag.build.embedding import embed_documents
from gfmrag.build.rules.extraction import RULES_VERSION, extract
from gfmrag.graph.dual import DualGraph
from gfmrag.graph.ragged import Array
from gfmrag.graph.vectors import Vectors
from gfmrag.models.word_table import word_table
from gfmrag.records import Document, Fact, Progress, no_progress
from gfmrag.store import codec
from gfmrag.store.store import Derivation
from gfmrag.store.tables import NAMES, NEXT_PASSAGES, PASSAGES, StoredSource, Tables
from gfmrag.store.writer import Writer

BUILD_VERSION = f"{RULES_VERSION}.{ARRAYS_VERSION}"

DERIVE_BATCH = 1_000


def derivation(progress: Progress = no_progress) -> Derivation:
    return Derivation(BUILD_VERSION, RULES_VERSION, _analyse, partial(_derive_aside, progress))


def apply_changes(
    build: Build,
    put: Mapping[StoredSource, Mapping[str, int]],
    drop: Collection[Path],
    stamps: Mapping[Path, str] | None = None,
    swaps: Mapping[int, int] | None = None,
) -> None:
    """Replace and drop sources, so that readers see all of the change or none of it.

    `put` gives each source the staged row of each of its documents, by id, and `swaps` gives
    rows that take the places of others. Work that an interrupted run finished is not done again.
    """
    writer, table = build.writer, word_table()
    leaving = [*drop, *(source.path for source in put)]
    swaps = swaps or {}
    rows = {swaps.get(row, row) for row in rows_after(writer, put, drop)}

    _analyse_all(build, sorted(rows & writer.unanalysed(RULES_VERSION)))
    space = NEXT_PASSAGES if build.changes_encoder else PASSAGES
    if (put or drop or build.changes_encoder) and writer.space_model(
        NEXT_PASSAGES
    ) != build.encoder_name:
        writer.drop_space(NEXT_PASSAGES)  # left by a change of encoder that was given up
    embed_documents(build, sorted(rows & writer.unembedded(space)), space)

    spellings = alignable(writer.names_in(rows)) if build.linker else {}
    pairs = _candidates(spellings)
    _embed_names(build, dict.fromkeys(name for pair in pairs for name in pair))
    variants = _variants(writer, pairs, spellings)

    build.progress("Linking", 0, 1)
    with writer.transaction():
        for path in leaving:
            writer.drop_source(path)
        for source, documents in put.items():
            writer.add_source(source, documents)
        writer.swap(swaps)
        writer.put_stamps(stamps or {})
        if space != PASSAGES:
            writer.promote_space(space, PASSAGES, build.encoder_name)
        live = writer.live_rows()
        graph = derive_graph(
            lambda: writer.live_analyses(DERIVE_BATCH),
            live,
            Vectors.of(writer.live_vectors()),
            writer.live_pixels(),
            variants,
            table,
            build.without_micro,
        )
        writer.publish(graph, build.linking)
        writer.settle_pictures(drops_unused=bool(put or drop or swaps))
        if put or drop or swaps:  # a mere repair keeps what an interrupted run has staged
            writer.drop_unused(spellings)
    writer.sweep()
    build.progress("Linking", 1, 1)


def rows_after(
    writer: Writer, put: Mapping[StoredSource, Mapping[str, int]], drop: Collection[Path]
) -> set[int]:
    """Return the rows that a change will leave live."""
    leaving = [*drop, *(source.path for source in put)]
    rows = set(writer.live_rows().tolist())
    rows -= {row for path in leaving for row in writer.documents_of(path).values()}
    return rows | {row for documents in put.values() for row in documents.values()}


def _derive_aside(progress: Progress, tables: Tables) -> DualGraph:
    """Derive what a writer would publish, from what is stored and with no model."""
    rows, linking = tables.live_rows(), tables.linking()
    batches = partial(tables.live_analyses, DERIVE_BATCH)
    names = tables.names_in(rows.tolist()) if linking.linker else ()
    if not tables.unanalysed(RULES_VERSION).isdisjoint(rows.tolist()):
        packed = []
        for row in rows.tolist():
            packed.append(_analyse(tables.document(row))[0])
            progress("Extracting facts", len(packed), len(rows))
        parts = [packed[at : at + DERIVE_BATCH] for at in range(0, len(packed), DERIVE_BATCH)]
        batches = partial(iter, parts)
    progress("Linking", 0, 1)
    spellings = alignable(names)
    variants = _variants(tables, _candidates(spellings), spellings)
    vectors = Vectors.of(tables.live_vectors()), tables.live_pixels()
    graph = derive_graph(batches, rows, *vectors, variants, word_table(), linking.without_micro)
    progress("Linking", 1, 1)
    return graph


def _analyse_all(build: Build, rows: Sequence[int]) -> None:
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


def _embed_names(build: Build, names: Collection[str]) -> None:
    if not (linker := build.linker):
        return
    writer = build.writer
    if writer.space_model(NAMES) not in (None, linker.name):
        writer.drop_space(NAMES)
    fresh = [name for name in names if writer.vector(NAMES, codec.digest(name)) is None]
    for batch in build.batches(sorted(fresh, key=len), "Embedding names"):
        # Names have different numbers of tokens, so each is stored flat, after its width.
        flat = [np.append(tokens.shape[1], tokens) for tokens in linker.encode(batch)]
        with writer.transaction():
            writer.put_vectors(NAMES, linker.name, [*map(codec.digest, batch)], flat)


def _candidates(spellings: Mapping[str, int]) -> list[tuple[str, str]]:
    """One spelling stands for all that have its key."""
    names = list({key: name for name, key in reversed(list(spellings.items()))}.values())
    return [(names[one], names[other]) for one, other in candidate_pairs(names)]


def _variants(tables: Tables, pairs: Sequence[tuple[str, str]], keys: Mapping[str, int]) -> Array:
    """Return the pairs of name keys that late interaction joins, in both directions."""
    stored = {name: tables.vector(NAMES, codec.digest(name)) for pair in pairs for name in pair}
    tokens = {
        k: flat[1:].reshape(-1, int(flat[0])) for k, flat in stored.items() if flat is not None
    }
    joined = [
        (keys[a], keys[b])
        for a, b in pairs
        if a in tokens and b in tokens and late_interaction(tokens[a], tokens[b]) >= THRESHOLD
    ]
    return np.array([*joined, *(pair[::-1] for pair in joined)], EQUIVALENCE)
