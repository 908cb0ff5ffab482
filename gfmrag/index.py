"""`Index`, the public face of the engine."""

import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Self

from gfmrag.answer.generate import generate_answer, with_picture
from gfmrag.answer.quotation import quote_answer
from gfmrag.build.enrich import JOBS, Enricher
from gfmrag.build.sync import estimate_sync, remove_sources
from gfmrag.engine import Engine
from gfmrag.errors import UsageError
from gfmrag.evaluate.recall import measure_recall
from gfmrag.models.calls import Caller
from gfmrag.models.chat import Picture
from gfmrag.models.chat_model import ChatModel
from gfmrag.models.encoder import TextEncoder
from gfmrag.models.extras import require
from gfmrag.readers.openie import read_openie
from gfmrag.readers.questions import read_questions
from gfmrag.readers.walk import Found, find_sources
from gfmrag.records import (
    Adaptation,
    Answer,
    Estimate,
    Fact,
    IndexInfo,
    Progress,
    Recall,
    SearchResult,
    SourceReport,
    Triple,
    no_progress,
)
from gfmrag.retrieve.export import export
from gfmrag.retrieve.model_patterns import parse_with_model
from gfmrag.retrieve.searcher import Request, Scorer, check_request, scorer_choice
from gfmrag.settings import DEFAULT_INDEX, AnswerOptions, Checkpoint, Filter

_SPARE_HITS = 10
_Given = str | PathLike[str]


class Index:
    """An index folder, which the first `add` creates. Threads may share one.

    Args:
        path: the folder.
        encoder: a hub id, a model folder, or an object with `name` and `encode`. By default an
            index keeps the encoder that built it; `add` with another embeds it again.
        encoder_url: the server of an encoder named "server:MODEL".
        progress: called with (task, done, total) during long work.
    """

    def __init__(
        self,
        path: str | PathLike[str] = DEFAULT_INDEX,
        *,
        encoder: str | TextEncoder | None = None,
        encoder_url: str | None = None,
        progress: Progress = no_progress,
    ) -> None:
        self._engine = Engine(Path(os.path.realpath(_path(path))), encoder, encoder_url, progress)
        self._names_encoder = encoder is not None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.close()

    def add(
        self,
        *sources: str | PathLike[str],
        model: ChatModel | None = None,
        extract: Collection[str] = JOBS,
        openie: str | PathLike[str] | None = None,
        linker: str | None = None,
        triples: _Given | Iterable[_Given] = (),
    ) -> list[SourceReport]:
        """Bring the index in line with files, folders or datasets, and report on each.

        A file that cannot be read is reported as failed, and does not stop the rest.

        Args:
            model: adds its facts and captions to those of the rules, for the jobs in `extract`.
            openie: a file of triples by document id, used in place of the model's.
            linker: a ColBERT model that links variant names from now on, or "none" to stop.
            triples: files of knowledge graphs, with a head, a relation and a tail on each line.
        """
        found = self._find(sources, triples)
        return self._engine.sync(found, self._enricher(model, extract, openie), linker)

    def estimate(
        self,
        *sources: str | PathLike[str],
        model: ChatModel,
        extract: Collection[str] = JOBS,
        openie: str | PathLike[str] | None = None,
    ) -> Estimate:
        """Count the calls and tokens that `add` would spend, and change nothing."""
        enricher = self._enricher(model, extract, openie)
        return estimate_sync(self._find(sources, ()), enricher, self._engine.progress)

    def remove(self, *sources: str | PathLike[str]) -> list[SourceReport]:
        """Take files, folders or datasets out of the index. They need not exist any more."""
        with self._engine.building() as build:
            return remove_sources(build, _paths(sources))

    def search(
        self,
        question: str,
        k: int = 5,
        *,
        scorer: str | Checkpoint = "compact",
        model: ChatModel | None = None,
        where: Filter | None = None,
    ) -> SearchResult:
        """Return the k best documents and the paths to them.

        Args:
            scorer: "compact"; "flat", which uses no graph; or a checkpoint, or its name.
            model: parses the question for pattern activation, in place of the rules.
            where: only these documents are searched, as if the index held no others.
        """
        check_request(question, k)
        loaded = self._scorer(scorer)
        request, notes = self._request(question, loaded, self._engine.caller(model))
        with self._engine.searcher(where=where) as searcher:
            (found,) = searcher.retrieve([request], k, loaded)
        return replace(found.result, notes=(*notes, *found.result.notes))

    def ask(
        self,
        question: str,
        k: int = 5,
        *,
        model: ChatModel | None = None,
        image: str | PathLike[str] | None = None,
        options: AnswerOptions | None = None,
        on_text: Callable[[str], None] | None = None,
        scorer: str | Checkpoint = "compact",
        where: Filter | None = None,
    ) -> Answer:
        """Have `model` answer from the evidence, or with none, quote the best sentence or cell.

        `on_text` is given the model's answer as it is written.
        """
        check_request(question, k)
        if not (caller := self._engine.caller(model)):
            if image is not None or options:
                raise UsageError("A picture or an answer option needs a model. Name one.")
            if scorer == "flat":
                raise UsageError("Flat search has no path to quote from. Name a model.")
            return quote_answer(self.search(question, k, scorer=scorer, where=where))
        picture = None if image is None else Picture.load(_path(image), caller.model.picture_side)
        loaded = self._scorer(scorer)
        query, seen = with_picture(question, picture, caller)
        request, notes = self._request(query, loaded, None if loaded == "flat" else caller)
        with self._engine.searcher(where=where) as searcher:
            # Extra hits take the places of pictures beyond the visual budget.
            (found,) = searcher.retrieve([request], k + _SPARE_HITS, loaded)
            documents = {hit.id: searcher.view.document_with(hit.id) for hit in found.result.hits}
        notes = (*seen, *notes, *found.result.notes)
        result = replace(found.result, question=question, notes=notes)
        return generate_answer(
            result, documents, k, picture, caller, options or AnswerOptions(), on_text or _ignore
        )

    def evaluate(
        self, questions: str | PathLike[str], *, scorer: str | Checkpoint = "compact"
    ) -> Recall:
        """Measure recall on a file of questions with `supporting_facts`."""
        asked, loaded = read_questions(Path(questions)), self._scorer(scorer)
        with self._engine.searcher() as searcher:
            return measure_recall(asked, loaded, searcher, self._engine.progress)

    def train(self, questions: str | PathLike[str] | None = None, *, seed: int = 0) -> Adaptation:
        """Adapt the compact scorer to this index, on labelled questions or on generated ones.

        Training starts from the shipped weights. Searches use the result if it does clearly better
        on the questions that were held out.
        """
        asked = None if questions is None else read_questions(_path(questions), "train")
        require("torch")
        from gfmrag.train.adapt import adapt

        with self._engine.searcher() as searcher:
            report, weights = adapt(searcher, asked, seed, self._engine.progress)
        if report.kept:
            self._engine.adapted.write(weights)
        return report

    def reset_training(self) -> None:
        """Go back to the shipped weights."""
        with self._engine.view():
            self._engine.adapted.write(None)

    def export(self, file: str | PathLike[str]) -> None:
        """Write the graph to a .graphml file, or the facts to a .csv file."""
        with self._engine.view() as view:
            export(view, _path(file))

    def facts_in(self, document: str) -> list[Fact]:
        """Return the facts that a document states, by its id."""
        with self._engine.view() as view:
            return view.facts(document)

    def info(self) -> IndexInfo:
        with self._engine.view() as view:
            return replace(view.info(), trained=self._engine.adapted.present)

    def _scorer(self, choice: str | Checkpoint) -> Scorer:
        """A missing index is reported before a model is loaded or a call is paid for."""
        choice = scorer_choice(choice)
        with self._engine.view():
            pass
        return self._engine.scorer(choice)

    def _request(
        self, question: str, scorer: Scorer, caller: Caller | None
    ) -> tuple[Request, tuple[str, ...]]:
        pattern: tuple[Triple, ...] = ()
        notes: tuple[str, ...] = ()
        if caller:
            if scorer == "flat":
                raise UsageError("Flat search uses no model. Leave out the model or the scorer.")
            with self._engine.searcher() as searcher:  # let go again, so no one waits on the call
                has_micro_facts = len(searcher.view.graph.micro.facts) > 0
            if has_micro_facts:
                pattern, notes = parse_with_model(question, caller)
        return Request(question, pattern), notes

    def _find(self, sources: tuple[_Given, ...], triples: _Given | Iterable[_Given]) -> Found:
        files = (triples,) if isinstance(triples, str | PathLike) else tuple(triples)
        graphs = _paths(files) if files else []
        paths = _paths(sources) if sources or not (graphs or self._names_encoder) else []
        return find_sources(paths, self._engine.folder, graphs)

    def _enricher(
        self, model: ChatModel | None, jobs: Collection[str], openie: str | PathLike[str] | None
    ) -> Enricher:
        imported = None if openie is None else read_openie(_path(openie))
        return Enricher(self._engine.caller(model), jobs, imported)


def _ignore(text: str) -> None:
    pass


def _paths(sources: tuple[str | PathLike[str], ...]) -> list[Path]:
    if not sources or not all(map(str, sources)):
        raise UsageError("A source is missing or empty. Give a file, a folder or a dataset.")
    return [_path(source) for source in sources]


def _path(given: str | PathLike[str]) -> Path:
    return Path(os.path.expanduser(given))  # noqa: PTH111 (pathlib raises on "~draft.txt")
