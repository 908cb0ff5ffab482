"""Read sources into documents, as many at once as the executor allows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from gfmrag.build.executor import Executor
from gfmrag.build.sources.stamps import Stamp, State, file_state
from gfmrag.errors import InputError
from gfmrag.readers.formats import read_source
from gfmrag.readers.isolated import ReaderProcess
from gfmrag.readers.source import Source
from gfmrag.readers.walk import Found
from gfmrag.records import Document, Progress, SourceReport
from gfmrag.store.tables import StoredSource

_GROUP = 2_000

Job = tuple[Source, bool]
"""A source, and whether it is a knowledge graph."""
Outcome = tuple[Source, State, list[Document] | InputError]


@dataclass(frozen=True, slots=True)
class Read:
    source: StoredSource
    documents: list[Document]
    stamp: Stamp


def read_all(
    sources: Sequence[StoredSource],
    found: Found,
    assets: Path,
    failures: dict[str, SourceReport],
    executor: Executor,
    progress: Progress,
    hear: Callable[[Source, list[Document]], list[Document]] = lambda source, parts: parts,
) -> Iterator[Read]:
    graphs = found.graphs

    def watched(source: Source) -> Source:
        return replace(source, tick=partial(progress, f"Reading {source.name}"))

    jobs = (
        (Source(s.path, s.name, s.root, assets, excluded=found.excluded), s.path in graphs)
        for s in sources
    )
    with closing(ReaderProcess()) as process:
        outcomes = executor.map(_read, jobs, lambda job: _read((watched(job[0]), job[1]), process))
        progress("Reading", 0, len(sources))
        for done, (stored, (source, before, read)) in enumerate(
            zip(sources, outcomes, strict=True), 1
        ):
            try:
                if isinstance(read, InputError):
                    raise read
                if read and read[0].clip:
                    read = hear(source := watched(source), read)
            except InputError as error:
                failures[stored.name] = SourceReport(stored.name, "failed", message=str(error))
            else:
                yield Read(stored, read, Stamp.of(source, stored.path in graphs, before))
            progress("Reading", done, len(sources))


def groups(reads: Iterable[Read]) -> Iterator[list[Read]]:
    """Gather small files, so that a model has many documents to work on at once."""
    group: list[Read] = []
    size = 0
    for read in reads:
        group.append(read)
        if (size := size + len(read.documents)) >= _GROUP:
            yield group
            group, size = [], 0
    yield group


def _read(job: Job, process: ReaderProcess | None = None) -> Outcome:
    source, as_graph = job
    before = file_state(source.path)
    try:
        return source, before, read_source(source, process or _workers_process(), as_graph)
    except InputError as error:
        return source, before, error


@cache
def _workers_process() -> ReaderProcess:
    """It ends when its worker does, and closes its input."""
    return ReaderProcess()
