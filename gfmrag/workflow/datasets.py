"""A dataset's folder: its raw files, its index, and what stage 1 wrote."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from gfmrag.build.enrich import Enricher
from gfmrag.engine import Engine
from gfmrag.errors import InputError
from gfmrag.readers.dataset import dataset_folder
from gfmrag.readers.walk import find_sources
from gfmrag.records import Progress, SourceReport
from gfmrag.workflow.stage1_files import EXPORT_MARK, KG

_LOG = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Dataset:
    root: Path
    name: str

    @property
    def folder(self) -> Path:
        return (self.root.expanduser() / self.name).resolve()

    @property
    def raw(self) -> Path:
        return self.folder / "raw"

    @property
    def stage1(self) -> Path:
        return self.folder / "processed" / "stage1"

    @property
    def index(self) -> Path:
        return self.folder / "processed" / "index"

    @property
    def has_raw(self) -> bool:
        return dataset_folder(self.raw) is not None

    @property
    def has_own_graph(self) -> bool:
        """Whether its stage-1 folder is the truth, and not an export of its index."""
        exported = self.has_raw and (self.stage1 / EXPORT_MARK).exists()
        return (self.stage1 / KG).exists() and not exported

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Make the ranks of a run take turns, so that the first does the work for all."""
        (self.folder / "processed").mkdir(exist_ok=True)
        with FileLock(self.folder / "processed" / "gfmrag.lock"):
            yield

    @contextmanager
    def engine(self, progress: Progress, encoder: str | None = None) -> Iterator[Engine]:
        with closing(Engine(self.index.resolve(), encoder, progress=progress)) as engine:
            yield engine

    def sync(
        self, engine: Engine, enricher: Enricher | None = None, linker: str | None = None
    ) -> list[SourceReport]:
        """Bring the index in line with the raw files. What models have read in them is kept."""
        found = find_sources([self.folder], engine.folder)
        found.reports.clear()  # other files lie beside a dataset as a matter of course
        reports = engine.sync(found, enricher or Enricher(), linker)
        for report in reports:
            if report.status == "failed":
                raise InputError(report.message)
            if report.message and report.status != "unchanged":
                _LOG.warning(report.message)
        return reports
