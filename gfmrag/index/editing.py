"""The methods of `Index` that change or describe what it holds."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from gfmrag.build.enrich import JOBS, Enricher
from gfmrag.build.removal import remove_sources
from gfmrag.build.sync import estimate_sync
from gfmrag.errors import UsageError
from gfmrag.index.base import Base, Given, user_path
from gfmrag.models.chat_model import ChatModel
from gfmrag.readers.glossary import read_glossary
from gfmrag.readers.openie import read_openie
from gfmrag.readers.walk import Found, find_sources
from gfmrag.records import Estimate, Fact, IndexInfo, SourceReport
from gfmrag.retrieve.export import export


class Editing(Base):
    def add(
        self,
        *sources: Given,
        model: ChatModel | None = None,
        extract: Collection[str] = JOBS,
        openie: Given | None = None,
        linker: str | None = None,
        triples: Given | Iterable[Given] = (),
        speech: str | None = None,
        glossary: Given | None = None,
        ray: str | None = None,
    ) -> list[SourceReport]:
        """Bring the index in line with files, folders or datasets, and report on each.

        A file that cannot be read is reported as failed, and does not stop the rest.

        Args:
            model: adds its facts and captions to those of the rules, for the jobs in `extract`.
            openie: a file of triples by document id, used in place of the model's.
            linker: a ColBERT model that links variant names from now on, or "none" to stop.
            triples: files of knowledge graphs, with a head, a relation and a tail on each line.
            speech: the Whisper model that transcribes clips, or "none".
            glossary: a JSON file of terms and their meanings, for the job "concepts".
            ray: the HOST:PORT of a Ray cluster that is to do the work, or "auto".
        """
        found = self._find(sources, triples)
        enricher = self._enricher(model, extract, openie)
        if glossary is not None:
            enricher = replace(enricher, glossary=read_glossary(user_path(glossary)))
        with self._engine.executor(ray) as executor:
            enricher = replace(enricher, caller=self._engine.caller(model, executor))
            return self._engine.sync(found, enricher, linker, speech=speech, executor=executor)

    def estimate(
        self,
        *sources: Given,
        model: ChatModel,
        extract: Collection[str] = JOBS,
        openie: Given | None = None,
    ) -> Estimate:
        """Count the calls and tokens that `add` would spend, and change nothing."""
        enricher = self._enricher(model, extract, openie)
        return estimate_sync(self._find(sources, ()), enricher, self._engine.progress)

    def remove(self, *sources: Given) -> list[SourceReport]:
        """Take files, folders or datasets out of the index. They need not exist any more."""
        with self._engine.building() as build:
            return remove_sources(build, _paths(sources))

    def export(self, file: Given) -> None:
        """Write the graph to a .graphml file, or the facts to a .csv file."""
        with self._engine.view() as view:
            export(view, user_path(file))

    def facts_in(self, document: str) -> list[Fact]:
        """Return the facts that a document states, by its id."""
        with self._engine.view() as view:
            return view.facts(document)

    def info(self) -> IndexInfo:
        with self._engine.view() as view:
            return replace(view.info(), trained=self._engine.adapted.present)

    def _find(self, sources: tuple[Given, ...], triples: Given | Iterable[Given]) -> Found:
        files = (triples,) if isinstance(triples, str | PathLike) else tuple(triples)
        graphs = _paths(files) if files else []
        paths = _paths(sources) if sources or not (graphs or self._names_encoder) else []
        return find_sources(paths, self._engine.folder, graphs)

    def _enricher(
        self, model: ChatModel | None, jobs: Collection[str], openie: Given | None
    ) -> Enricher:
        imported = None if openie is None else read_openie(user_path(openie))
        return Enricher(self._engine.caller(model), jobs, imported)


def _paths(sources: tuple[Given, ...]) -> list[Path]:
    if not sources or not all(map(str, sources)):
        raise UsageError("A source is missing or empty. Give a file, a folder or a dataset.")
    return [user_path(source) for source in sources]
