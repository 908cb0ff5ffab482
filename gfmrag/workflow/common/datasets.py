"""A dataset's folder: its raw files, its index, and what stage 1 wrote."""

import logging
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from gfmrag.build.enrich.enricher import JOBS, Enricher
from gfmrag.engine.core import Engine
from gfmrag.errors import InputError
from gfmrag.models.chat_model import ChatModel
from gfmrag.readers.datasets.raw import CORPUS, MULTIMODAL, Media, dataset_folder, read_media
from gfmrag.readers.walk import find_sources
from gfmrag.records import Progress, SourceReport
from gfmrag.workflow.common.questions import Asked, read_asked
from gfmrag.workflow.common.stage1_files import EXPORT_MARK, KG, read_mark, read_readings

_LOG = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Dataset:
    root: Path
    name: str

    @classmethod
    def of(cls, keys: Any) -> Self:
        """Take anything with a `root` and a `data_name`."""
        if isinstance(keys, Mapping):
            return cls(Path(keys["root"]), str(keys["data_name"]))
        return cls(Path(keys.root), str(keys.data_name))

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

    def need_raw(self) -> None:
        if not self.has_raw:
            raise InputError(
                f"{self.raw / CORPUS} is missing. Check dataset.root and dataset.data_name."
            )

    def media(self) -> dict[str, Media]:
        return read_media(path) if (path := self.raw / MULTIMODAL).exists() else {}

    def question_file(self, split: str) -> Path:
        return (self.stage1 if self.has_own_graph else self.raw) / f"{split}.json"

    def test_questions(self) -> list[Asked]:
        """Their entities are set only where a model or another program has linked them."""
        path = self.question_file("test")
        asked = read_asked(path if path.exists() else self.raw / path.name)
        if not self.has_own_graph:
            links = read_mark(self.stage1).question_entities
            for each in asked:
                each.question_entities = links.get(each.question)
        return asked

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

    @contextmanager
    def searchable(self, progress: Progress) -> Iterator[Engine]:
        self.need_raw()
        with self.engine(progress) as engine:
            with self.alone():
                self.sync(engine)
            yield engine

    def sync(
        self,
        engine: Engine,
        model: ChatModel | None = None,
        jobs: Collection[str] = JOBS,
        linker: str | None = None,
        without_micro: tuple[str, ...] | None = None,
        keep: Collection[str] = JOBS,
    ) -> list[SourceReport]:
        """Bring the index in line with the raw files, and with the dataset's own graph if any.

        What models have read in the documents is kept, for the jobs in `keep`.
        """
        found = find_sources([self.folder], engine.folder, excluded=engine.exclusions())
        found.reports.clear()  # other files lie beside a dataset as a matter of course
        imported = read_readings(self.stage1) if self.has_own_graph else None
        enricher = Enricher(engine.caller(model), jobs, imported, keep)
        pictures = os.environ.get("GFMRAG_PICTURES") or None
        reports = engine.sync(found, enricher, linker, without_micro, pictures=pictures)
        for report in reports:
            if report.status == "failed":
                raise InputError(report.message)
            if report.message and report.status != "unchanged":
                _LOG.warning(report.message)
        return reports
