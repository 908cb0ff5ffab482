"""`Index`, the public face of the engine.

What answers or plans is imported where it is used, so that other commands do not wait for it.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from inspect import signature
from os import PathLike
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, BinaryIO, Self

from gfmrag.answer.facts import as_evidence
from gfmrag.browse.contents.groups import Group, group_of, members
from gfmrag.browse.files import (
    FileList,
    FileOutline,
    Surroundings,
    outline_of,
    surroundings,
)
from gfmrag.browse.neighbours import Entity, Name, entity_named, names_in
from gfmrag.browse.originals import Evidence, evidence_of, page_file, picture_file
from gfmrag.browse.pages import SIDE, PageMarks, draw_page, find_marks
from gfmrag.browse.references import present_id
from gfmrag.build.enrich.enricher import JOBS, Enricher
from gfmrag.build.sources.sync import estimate_sync
from gfmrag.engine import editing, facts, library
from gfmrag.engine import records as recorded
from gfmrag.engine.core import Engine
from gfmrag.engine.media import compares_pictures, given_media
from gfmrag.engine.records import GivenRecord
from gfmrag.engine.searching import Search, following_up, load_scorer, reader_if_any
from gfmrag.errors import NotFoundError, UsageError
from gfmrag.evaluate.answering import measure_answers
from gfmrag.evaluate.methods import Methods, check_method, method_recall
from gfmrag.evaluate.recall import (
    CUTOFFS,
    hit_recalls,
    measure_recall,
    summed_up,
    with_gold,
)
from gfmrag.filters import Filter, Permission
from gfmrag.models.chat import Picture
from gfmrag.models.chat_model import ChatModel
from gfmrag.models.encoder import TextEncoder
from gfmrag.models.extras import require
from gfmrag.plan_records import (
    SEARCHES,
    KnowledgeMap,
    PlannedAnswer,
    PlannerTraining,
    ReinforcedRun,
    SupervisedRun,
    Teaching,
)
from gfmrag.readers.datasets.glossary import read_glossary
from gfmrag.readers.datasets.openie import read_openie
from gfmrag.readers.datasets.plans import append_trajectories
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.readers.given import checked_metadata
from gfmrag.readers.walk import Found
from gfmrag.records import (
    Adaptation,
    Answer,
    AnswerScores,
    Estimate,
    Fact,
    FactTraining,
    Given,
    Hit,
    IndexInfo,
    Progress,
    Recall,
    Record,
    SearchResult,
    SourceReport,
    Sync,
    no_progress,
    user_path,
)
from gfmrag.retrieve.kamr.trained import remove_shift
from gfmrag.retrieve.query.history import History
from gfmrag.retrieve.searcher import check_request
from gfmrag.retrieve.topics.clusters import units_of
from gfmrag.retrieve.topics.knowledge_map import Outline
from gfmrag.retrieve.topics.titles import read_titles
from gfmrag.settings import (
    DEFAULT_FACTS,
    DEFAULT_INDEX,
    DEFAULT_READER,
    TRAINING_FACTS,
    AnswerOptions,
    Checkpoint,
    FactOptions,
    MediaOptions,
)

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData


_PICTURE_SIDE = 1_600


class Index:
    """An index folder, which the first `add` creates. Threads may share one.

    Args:
        path: the folder.
        encoder: a hub id, a model folder, or an object with `name` and `encode`. By default an
            index keeps the encoder that built it; `add` with another embeds it again.
        encoder_url: the server of an encoder named "server:MODEL".
        progress: called with (task, done, total) during long work.
        reader: the cross-encoder that reranks, and answers with no model: a hub id or a folder.
        must_exist: whether to raise `StoreError` where nothing has been added yet, and not just
            find nothing.
    """

    def __init__(
        self,
        path: Given = DEFAULT_INDEX,
        *,
        encoder: str | TextEncoder | None = None,
        encoder_url: str | None = None,
        progress: Progress = no_progress,
        reader: Given = DEFAULT_READER,
        must_exist: bool = False,
    ) -> None:
        self._engine = Engine(
            Path(os.path.realpath(user_path(path))),
            encoder,
            encoder_url,
            progress,
            os.path.expanduser(reader),  # noqa: PTH111
            must_exist,
        )
        self._names_encoder = encoder is not None
        self._is_view = False
        self._has_own_encoder = not isinstance(encoder, str | None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """Sent to another process, it opens the same folder there, and reports no progress."""
        opened = partial(type(self), **self._engine.choices())
        return opened, (self._engine.folder,), self._engine.permission

    def __setstate__(self, permission: Permission) -> None:
        self._engine.permission = permission

    def close(self) -> None:
        """A restricted view leaves its index open."""
        if not self._is_view:
            self._engine.close()

    def restricted(self, where: Filter, *, writable: bool = False) -> Self:
        """Return a view in which nothing but what passes a filter exists. It costs next to nothing.

        Args:
            writable: whether it may upsert and delete records. These get the filter's metadata.
        """
        return self._view(self._engine.restricted(Permission((where,), writable)))

    def reporting(self, progress: Progress) -> Self:
        """Return a view with the same rights, whose long work is also told to `progress`."""
        return self._view(self._engine.reporting(progress))

    def _view(self, engine: Engine) -> Self:
        view = object.__new__(type(self))
        vars(view).update(vars(self), _engine=engine, _is_view=True)
        return view

    @property
    def permission(self) -> Permission:
        return self._engine.permission

    # Changing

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
        exclude: str | Iterable[str] = (),
        pictures: str | None = None,
        metadata: Mapping[str, Any] | None = None,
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
            exclude: patterns as in .gitignore, which these sources keep; "none" forgets theirs.
            pictures: the SigLIP or CLIP model that embeds pictures from now on, or "none" to stop.
            metadata: for all that is in these sources, from now on; {} forgets theirs.
        """
        if metadata is not None:
            metadata = checked_metadata(metadata, "the sources")
            if not (sources or triples):
                raise UsageError("Metadata belongs to a source. Give the folder that it is for.")
        found, enricher = (
            self._find(sources, triples, exclude),
            self._enricher(model, extract, openie),
        )
        if glossary is not None:
            enricher = replace(enricher, glossary=read_glossary(user_path(glossary)))
        return self._engine.sync(found, enricher, linker, None, speech, ray, pictures, metadata)

    def upsert(self, records: GivenRecord | Iterable[GivenRecord]) -> list[SourceReport]:
        """Add one record or many, each in place of any that has its id. All change, or none."""
        return recorded.upsert(self._engine, records)

    def get(self, id_: str | int) -> Record:
        """Return a record as it was upserted."""
        return recorded.get(self._engine, id_)

    def delete(self, *ids: str | int) -> list[SourceReport]:
        """Take records out, as `remove` does files. An id that is not there is passed over."""
        return recorded.delete(self._engine, ids)

    def watch(
        self,
        *sources: Given,
        triples: Given | Iterable[Given] = (),
        stop: Event | None = None,
        poll: bool = False,
        lock: AbstractContextManager[object] | None = None,
        **options: Any,
    ) -> Iterator[Sync]:
        """Keep the index in line with sources, or with its `roots`, while this is iterated.

        The first sync gives all its reports, and later ones what is new. One that fails is given
        once and tried again; the first is so only for a busy index or a model, and else raises.

        Args:
            stop: ends the iteration when it is set, once any sync has finished.
            poll: look for changes, and do not rely on the system to tell of them.
            lock: is held during each sync, so that the caller's own writes can take turns.
            options: those of `add`, for every sync.
        """
        from gfmrag.watching.watcher import Watcher

        self._engine.check_unrestricted("watch files")
        signature(self.add).bind(**options)
        files = (triples,) if isinstance(triples, str | PathLike) else tuple(triples)
        paths, graphs = (_paths(each) if each else [] for each in (sources, files))
        watcher = Watcher(self._engine, self.add, paths, graphs, options, lock or nullcontext())
        return watcher.syncs(stop or Event(), poll)

    def estimate(
        self,
        *sources: Given,
        model: ChatModel,
        extract: Collection[str] = JOBS,
        openie: Given | None = None,
        exclude: str | Iterable[str] = (),
    ) -> Estimate:
        """Count the calls and tokens that `add` would spend, and change nothing."""
        enricher = self._enricher(model, extract, openie)
        return estimate_sync(self._find(sources, (), exclude), enricher, self._engine.progress)

    def remove(self, *sources: Given, exclude: bool = False) -> list[SourceReport]:
        """Take files, folders or datasets out of the index. They need not exist any more.

        Args:
            exclude: whether later syncs of the folder that they are in leave them out.
        """
        remove = editing.remove_for_good if exclude else editing.remove
        return remove(self._engine, _paths(sources))

    def merge(self) -> None:
        """Rewrite the index as one segment, which keeps no trace of removed documents."""
        editing.merge(self._engine)

    def backup(self, folder: Given) -> None:
        """Copy the index to a new or empty folder. Searches go on, and writers wait their turn."""
        if not (isinstance(folder, str | PathLike) and str(folder)):
            raise UsageError("The backup's folder is missing. Give a new or empty folder's path.")
        editing.backup(self._engine, user_path(folder))

    # Searching and answering

    def search(
        self,
        question: str = "",
        k: int = 5,
        *,
        scorer: str | Checkpoint = "compact",
        model: ChatModel | None = None,
        where: Filter | None = None,
        image: Given | None = None,
        audio: Given | None = None,
        video: Given | None = None,
        media: MediaOptions | None = None,
        rerank: bool = False,
        history: History | None = None,
    ) -> SearchResult:
        """Return the k best documents and the paths to them.

        Args:
            scorer: "compact"; "flat", which uses no graph; or a checkpoint, or its name.
            model: parses the question for pattern activation, and prunes the media's facts.
            where: only these documents are searched, and nothing of any other shows.
            image, audio, video: find what is like these first, with its facts. The question may
                then be left out.
            rerank: whether the reader's model orders the best hits again.
            history: the earlier turns of a conversation, each with a `role` and its `content`.
        """
        given = given_media(image, audio, video, media)
        check_request(question if question or not given else "?", k)
        loaded, caller = load_scorer(self._engine, scorer), self._engine.caller(model)
        search = Search(self._engine, loaded, caller, where, rerank, given, media)
        return following_up(question, history, lambda text: search.find(text, k))

    def search_many(
        self,
        questions: Iterable[str],
        k: int = 5,
        *,
        scorer: str | Checkpoint = "compact",
        model: ChatModel | None = None,
        where: Filter | None = None,
        rerank: bool = False,
        histories: Iterable[History | None] | None = None,
    ) -> Iterator[SearchResult]:
        """Yield what `search` gives for each question, in order. A long run uses the other cores.

        Args:
            histories: one for each question.
        """
        if isinstance(questions, str):
            raise UsageError("search_many takes a list of questions. For one, use search.")
        texts = list(questions)
        earlier = [None] * len(texts) if histories is None else list(histories)
        if len(earlier) != len(texts):
            raise UsageError(
                f"There are {len(texts)} questions and {len(earlier)} histories. Give each "
                "question its own, or None."
            )
        loaded, caller = load_scorer(self._engine, scorer), self._engine.caller(model)
        search = Search(self._engine, loaded, caller, where, rerank)
        return search.find_each([*zip(texts, earlier, strict=True)], k, self._has_own_encoder)

    def ask(
        self,
        question: str,
        k: int = 5,
        *,
        model: ChatModel | None = None,
        image: Given | None = None,
        options: AnswerOptions | None = None,
        on_text: Callable[[str], None] | None = None,
        scorer: str | Checkpoint = "compact",
        where: Filter | None = None,
        audio: Given | None = None,
        video: Given | None = None,
        media: MediaOptions | None = None,
        rerank: bool = True,
        min_confidence: float | None = None,
        history: History | None = None,
    ) -> Answer:
        """Have `model` answer from the evidence, or with none, quote what answers or decline.

        If the model fails, the error's `result` has the evidence that was found.

        Args:
            on_text: is given the model's answer as it is written.
            min_confidence: below this, the reader declines. 0 always gives its best guess.
        """
        from gfmrag.answer.reader.answering import check_answering

        check_request(question, k)
        check_answering(model, min_confidence, options)
        given = given_media(image, audio, video, media, model.picture_side if model else 0)
        loaded, caller = load_scorer(self._engine, scorer), self._engine.caller(model)
        search = Search(self._engine, loaded, caller, where, rerank, given, media)
        if caller:
            return following_up(
                question, history, lambda q: search.generate(q, k, options, on_text)
            )
        return following_up(question, history, lambda q: search.read(q, k, min_confidence))

    def facts(
        self,
        question: str,
        k: int = DEFAULT_FACTS,
        *,
        retrieval: FactOptions | None = None,
        where: Filter | None = None,
    ) -> SearchResult:
        """Return k `facts`, and as the one path, the chain of them that best fits the question."""
        check_request(question, k)
        with self._engine.searcher(where=where) as searcher:
            return facts.retrieve_facts(self._engine, question, k, retrieval, searcher)

    def ask_facts(
        self,
        question: str,
        k: int = DEFAULT_FACTS,
        *,
        model: ChatModel | None = None,
        options: AnswerOptions | None = None,
        on_text: Callable[[str], None] | None = None,
        retrieval: FactOptions | None = None,
        where: Filter | None = None,
        min_confidence: float | None = None,
    ) -> Answer:
        """Have `model` answer from k facts, or with none, quote from their documents.

        The hits are the facts' documents.
        """
        from gfmrag.answer.generate import generate_answer
        from gfmrag.answer.reader.answering import check_answering, read_answer

        check_request(question, k)
        check_answering(model, min_confidence, options)
        caller = self._engine.caller(model)
        with self._engine.searcher(where=where) as searcher:
            found = facts.retrieve_facts(self._engine, question, k, retrieval, searcher)
            result, documents = facts.fact_documents(found, searcher.view)
            if not caller:
                return read_answer(result, searcher, k, min_confidence=min_confidence)
        evidence = {document.id: document for document in as_evidence(result.facts, documents)}
        reader, unread = reader_if_any(self._engine, not options or options.check)
        result = replace(result, notes=(*unread, *result.notes))
        return generate_answer(result, evidence, k, None, caller, options, on_text, reader=reader)

    def ask_planned(
        self,
        question: str,
        k: int = 5,
        *,
        model: ChatModel | None = None,
        image: Given | None = None,
        searches: int = SEARCHES,
        trajectory: Given | None = None,
        where: Filter | None = None,
        min_confidence: float | None = None,
    ) -> PlannedAnswer:
        """Have `model` plan its searches and answer, or with none, plan by rules and quote.

        Args:
            k, searches: how many documents each search adds, and the most searches.
            trajectory: a file of JSON Lines, to which the trajectory is added.
            where: only these documents are mapped and searched.
        """
        from gfmrag.answer.planner.episode import Episode
        from gfmrag.answer.reader.answering import check_answering
        from gfmrag.engine import plans

        check_request(question, k)
        plans.check_limits(k, searches)
        check_answering(model, min_confidence)
        if image is not None and not model:
            raise UsageError("The rules cannot read a picture. Name a model that can.")
        path = None if image is None else os.path.realpath(user_path(image))
        picture = Picture.load(path, model.picture_side) if path and model else None
        caller, router = self._engine.caller(model), plans.open_router(self._engine, where)
        episode = Episode(question, router, k, searches, picture, min_confidence)
        if trajectory is not None:
            append_trajectories(user_path(trajectory))
        plans.answer_by_plan(episode, caller)
        answer = episode.result(model, path)
        if trajectory is not None:
            append_trajectories(user_path(trajectory), answer.trajectory)
        return answer

    # Browsing

    def info(self) -> IndexInfo:
        with self._engine.view() as view:
            return replace(view.info(), trained=self._engine.adapted.present)

    def count(self) -> int:
        """Return the number of documents. Unlike `info`, it costs the same at any size."""
        with self._engine.view() as view:
            return len(view.graph.rows)

    def sources(self) -> dict[str, Path]:
        """Return the path of each source, by the name that hits give it."""
        with self._engine.view() as view:
            return {name: Path(path) for name, path in sorted(view.source_paths().items())}

    def files(
        self,
        offset: int = 0,
        k: int = 50,
        *,
        where: Filter | None = None,
        find: str = "",
        problems: bool = False,
    ) -> FileList:
        """Return k of the sources by name, among them the files that could not be read.

        Args:
            where: only the documents that pass it count, and only files that have any.
            find: words that must all be in a file's name or title, in any case.
            problems: whether to list only those that are not cleanly indexed.
        """
        return library.files(self._engine, offset, k, where, find, problems)

    def locate(self, source: str) -> Path:
        """Return the path of one of the `files`, by its name."""
        return library.locate(self._engine, source)

    def has_original(self, source: str) -> bool:
        """Tell whether one of the `files` is a file that this view has the right to open."""
        return library.has_original(self._engine, source)

    def original(self, source: str) -> BinaryIO:
        """Open one of the `files` as it was indexed. Close it when you have read it."""
        return library.original(self._engine, source)

    def compares_pictures(self) -> bool:
        """Tell whether there are pictures, and the means to compare a question's with them."""
        return compares_pictures(self._engine)

    def version(self) -> int:
        """Return a number that differs once a document or a file's status has changed, by any run.

        It never waits for a writer, and so can be polled.
        """
        return library.version(self._engine)

    def outline(self, source: str, offset: int = 0, k: int = 50) -> FileOutline:
        """Return k sections of a source, given by its name or by one of its documents."""
        with self._engine.view() as view:
            return outline_of(view, source, offset, k)

    def roots(self) -> list[Path]:
        """Return the folders, datasets and single files that were given to `add`."""
        return self._engine.roots()

    def document(self, id_: str) -> Evidence:
        """Here, as for a picture, a page or facts, a saved `reference` may stand for the id."""
        with self._engine.view() as view:
            return evidence_of(view, present_id(view, id_))

    def around(self, id_: str, before: int = 1, after: int = 1) -> Surroundings:
        """Return a document with up to so many of those before and after it in its file."""
        with self._engine.view() as view:
            return surroundings(view, id_, before, after)

    def picture(self, id_: str, number: int = 0) -> bytes:
        """Return one of a document's pictures as a JPEG, scaled down and without its metadata."""
        with self._engine.view() as view:
            path = picture_file(view, present_id(view, id_), number)
        return Picture.load(path, _PICTURE_SIDE).data

    def page(self, id_: str, number: int | None = None, side: int = SIDE) -> bytes:
        """Return the PDF page that a document is on, or another of its file, as a PNG."""
        with self._engine.view() as view:
            path, number = page_file(view, present_id(view, id_), number)
        return draw_page(path, number, side)

    def marks(self, id_: str, quote: str, words: str = "", context: str = "") -> PageMarks:
        """Find where a step's `quote` stands on a document's PDF page.

        Args:
            words, context: an answer's `short_answer` and `context`, to mark that more strongly.
        """
        with self._engine.view() as view:
            document = view.document_with(present_id(view, id_))
            path, _ = page_file(view, document.id)
        return find_marks(path, document, quote, words, context)

    def facts_in(self, document: str) -> list[Fact]:
        """Return the facts that a document states, by its id."""
        with self._engine.view() as view:
            return view.facts(present_id(view, document))

    def names_in(self, document: str) -> list[Name]:
        """Return the names in a document, first the rare ones that others have too."""
        with self._engine.view() as view:
            return names_in(view, present_id(view, document))

    def entity(self, name: str, k: int = 50, offset: int = 0) -> Entity:
        """Return up to k facts that have a name at one end, and up to k documents that hold it."""
        with self._engine.view() as view:
            return entity_named(view, name, k, offset)

    def group(self, id_: str = "") -> Group:
        """Return the top of the table of contents, or one of its groups, with those in it."""
        with self._engine.view() as view:
            return group_of(view, id_)

    def members(self, group: str, offset: int = 0, k: int = 20) -> tuple[Hit, ...]:
        """Return k documents of a `group`, in reading order."""
        with self._engine.view() as view:
            return members(view, group, offset, k)

    def map(self, *, model: ChatModel | None = None) -> KnowledgeMap:
        """Return the units into which the documents fall, largest first.

        Args:
            model: titles the units that it has not titled yet. The index keeps those titles.
        """
        from gfmrag.engine import plans

        if caller := self._engine.caller(model):
            self._engine.check_unrestricted("have a model title the map")
            plans.title_units(self._engine, caller)
        with self._engine.view() as view:
            return Outline.of(view, read_titles(self._engine.folder)).with_members(view)

    def unit(self, id_: int, offset: int = 0, k: int = 20) -> tuple[Hit, ...]:
        """Return some documents of a unit of the `map`, most central first."""
        with self._engine.view() as view:
            units = units_of(view)
            if not 1 <= id_ <= len(units):
                raise NotFoundError(f"The map has {len(units)} units, and none is number {id_}.")
            numbers = units.members[id_ - 1][offset : offset + k].tolist()
            return tuple(Hit.of(view.document(number), 1.0) for number in numbers)

    def export(self, file: Given) -> None:
        """Write the graph to a .graphml file, or the facts to a .csv file."""
        from gfmrag.browse.export import export

        with self._engine.view() as view:
            export(view, user_path(file))

    def to_pyg(self) -> "HeteroData":
        """Return a copy of the dual-tier graph, for PyTorch Geometric."""
        require("torch_geometric", "pyg")
        from gfmrag.browse.hetero import hetero_data

        with self._engine.view() as view:
            return hetero_data(view)

    # Measuring and training

    def evaluate(
        self,
        questions: Given,
        *,
        scorer: str | Checkpoint = "compact",
        rerank: bool = False,
        method: str = "search",
        model: ChatModel | None = None,
    ) -> Recall:
        """Measure recall on a file of questions with `supporting_facts`.

        Args:
            method: "search"; "facts", which also takes `supporting_triples`; "plan"; or "media",
                which searches with each question's `image`, `audio` or `video`.
            model: the planner, for "plan".
        """
        asked, loaded = read_questions(Path(questions)), load_scorer(self._engine, scorer)
        check_method(method, scorer, asked)
        if model and method != "plan":
            raise UsageError("Recall is measured with no model, except for a plan's.")
        progress, k = self._engine.progress, max(CUTOFFS)
        if method == "search" and isinstance(loaded, str):
            with self._engine.view() as view:
                labelled, missing = with_gold(asked, view)
            search = Search(self._engine, loaded, None, None, rerank, paths=False)
            turns = [(each.text, each.history) for each in labelled]
            found = search.find_each(turns, k, self._has_own_encoder)
            rows = hit_recalls(labelled, (each.hits for each in found), progress)
            return summed_up(loaded, rows, len(asked) - len(labelled), missing)
        if method == "search":  # a checkpoint takes its questions in batches
            with self._engine.searcher() as searcher:
                return measure_recall(asked, loaded, searcher, progress, rerank)
        ways = Methods(
            search=partial(self.search, k=k, scorer=scorer, rerank=rerank),
            facts=self.facts,
            plan=partial(self.ask_planned, k=k, model=model),
        )
        return method_recall(asked, method, ways, self._engine.view, progress)

    def evaluate_answers(
        self,
        questions: Given,
        *,
        scorer: str | Checkpoint = "compact",
        model: ChatModel | None = None,
        rerank: bool = True,
        min_confidence: float | None = None,
        method: str = "search",
    ) -> AnswerScores:
        """Score answers on a file of questions with an `answer`, or null where there is none."""
        check_method(method, scorer, asked := read_questions(Path(questions)))
        given: dict[str, Any] = {"model": model, "min_confidence": min_confidence}
        ways = Methods(
            search=partial(self.ask, scorer=scorer, rerank=rerank, **given),
            facts=partial(self.ask_facts, **given),
            plan=partial(self.ask_planned, **given),
        )
        return measure_answers(asked, partial(ways.put, method), self._engine.progress)

    def train(self, questions: Given | None = None, *, seed: int = 0) -> Adaptation:
        """Adapt the compact scorer to this index, on labelled questions or on generated ones.

        Training starts from the shipped weights. Searches use the result if it does clearly better
        on the questions that were held out.
        """
        self._engine.check_unrestricted("train")
        asked = None if questions is None else read_questions(user_path(questions), "train")
        require("torch")
        from gfmrag.train.compact.adapt import adapt

        with self._engine.searcher() as searcher:
            report, weights = adapt(searcher, asked, seed, self._engine.progress)
        if report.kept:
            self._engine.adapted.write(weights)
        return report

    def reset_training(self) -> None:
        """Go back to the shipped weights."""
        self._engine.check_unrestricted("reset training")
        with self._engine.view():
            self._engine.adapted.write(None)

    def train_facts(
        self, *, model: ChatModel | None = None, sample: int = TRAINING_FACTS, seed: int = 0
    ) -> FactTraining:
        """Train on three questions about each of `sample` facts, from `model` or from templates.

        Training starts afresh. `facts` uses the result if the held-out loss clearly falls.
        """
        self._engine.check_unrestricted("train")
        return facts.train_fact_search(self._engine, model, sample, seed)

    def reset_fact_training(self) -> None:
        """Go back to the index's encoder as it is."""
        self._engine.check_unrestricted("reset training")
        with self._engine.view():
            remove_shift(self._engine.folder)

    def teach_planner(
        self,
        output: Given,
        questions: Given | None = None,
        *,
        model: ChatModel | None = None,
        count: int = 200,
        k: int = 5,
        searches: int = SEARCHES,
        seed: int = 0,
    ) -> Teaching:
        """Have `model`, or the rules, plan for `count` questions, given or generated.

        The trajectories that end in a right answer are added to the file `output`.
        """
        from gfmrag.engine import plans
        from gfmrag.train.planner.teacher import teach

        caller = self._engine.caller(model)
        course = plans.plan_course(self._engine, questions, count, seed, k, searches)
        keep = partial(append_trajectories, user_path(output))
        keep()
        return teach(course, caller, keep, self._engine.progress)

    def train_planner(
        self,
        trajectories: Given,
        output: Given,
        *,
        model: ChatModel,
        training: PlannerTraining | None = None,
    ) -> SupervisedRun:
        """Train `model` to write the moves in a file of trajectories, into the folder `output`."""
        from gfmrag.engine import plans

        plans.check_trainable(model)
        whole = plans.finished_plans(user_path(trajectories))
        from gfmrag.train.planner.run import training_run
        from gfmrag.train.planner.supervised import supervise

        settings = training or PlannerTraining()
        with training_run(model, user_path(output), settings, self._engine.progress) as run:
            return supervise(run, whole)

    def reinforce_planner(
        self,
        output: Given,
        questions: Given | None = None,
        *,
        model: ChatModel,
        training: PlannerTraining | None = None,
        group: int = 8,
        k: int = 5,
        searches: int = SEARCHES,
    ) -> ReinforcedRun:
        """Train `model` by GRPO, on `group` trajectories a question, into the folder `output`."""
        from gfmrag.engine import plans

        if group < 2:
            raise UsageError("GRPO compares the trajectories of a group. Give it at least 2.")
        plans.check_trainable(model)
        from gfmrag.train.planner.grpo import BATCH, STEPS, reinforce
        from gfmrag.train.planner.run import training_run

        settings = training or PlannerTraining()
        count = (settings.steps or STEPS) * (settings.batch or BATCH)
        course = plans.plan_course(self._engine, questions, count, settings.seed, k, searches)
        with training_run(model, user_path(output), settings, self._engine.progress) as run:
            return reinforce(run, course, group)

    def _find(
        self,
        sources: tuple[Given, ...],
        triples: Given | Iterable[Given],
        exclude: str | Iterable[str],
    ) -> Found:
        files = (triples,) if isinstance(triples, str | PathLike) else tuple(triples)
        graphs = _paths(files) if files else []
        paths = _paths(sources) if sources or not (graphs or self._names_encoder) else []
        return editing.find(self._engine, paths, graphs, exclude)

    def _enricher(
        self, model: ChatModel | None, jobs: Collection[str], openie: Given | None
    ) -> Enricher:
        imported = None if openie is None else read_openie(user_path(openie))
        return Enricher(self._engine.caller(model), jobs, imported)


def _paths(sources: tuple[Given, ...]) -> list[Path]:
    if not all(isinstance(source, str | PathLike) for source in sources):
        raise UsageError("A source is the path of a file or a folder. Give records to upsert.")
    if not sources or not all(map(str, sources)):
        raise UsageError("A source is missing or empty. Give a file, a folder or a dataset.")
    return [user_path(source) for source in sources]
