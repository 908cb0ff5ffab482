"""The methods of `Index` that search the graph, and that measure and train that search."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from gfmrag.answer.facts import with_facts
from gfmrag.answer.generate import generate_answer, with_picture
from gfmrag.answer.reader.answering import check_confidence, read_answer
from gfmrag.errors import ModelUnavailableError, UsageError
from gfmrag.evaluate.answering import measure_answers
from gfmrag.evaluate.recall import measure_recall
from gfmrag.filters import Filter
from gfmrag.index.base import Given, ignore, user_path
from gfmrag.index.media import Likeness, Matching, given_media
from gfmrag.models.blas import single_threaded_blas
from gfmrag.models.calls import Caller
from gfmrag.models.chat_model import ChatModel
from gfmrag.models.extras import require
from gfmrag.readers.questions import read_questions
from gfmrag.records import Adaptation, Answer, AnswerScores, Recall, SearchResult, Triple
from gfmrag.retrieve.excerpts import with_excerpts
from gfmrag.retrieve.model_patterns import parse_with_model
from gfmrag.retrieve.rerank import RERANKED
from gfmrag.retrieve.searcher import Request, Scorer, check_request, scorer_choice
from gfmrag.settings import AnswerOptions, Checkpoint, MediaOptions

_SPARE_HITS = 10


class Searching(Matching):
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
    ) -> SearchResult:
        """Return the k best documents and the paths to them.

        Args:
            scorer: "compact"; "flat", which uses no graph; or a checkpoint, or its name.
            model: parses the question for pattern activation, and prunes the media's facts.
            where: only these documents are searched, as if the index held no others.
            image, audio, video: find what is like these first, with its facts. The question may
                then be left out.
            rerank: whether the reader's model orders the best hits again.
        """
        given = given_media(image, audio, video, media)
        check_request(question if question or not given else "?", k)
        loaded, caller = self._scorer(scorer), self._engine.caller(model)
        if not given:
            return self._by_words(question, k, loaded, caller, where, rerank)
        alike = self._likeness(question, given, k, media or MediaOptions(), caller, where)
        query = alike.worded(question)
        words = self._by_words(query, k, loaded, None, where, rerank) if question else None
        return alike.joined(question, words, k)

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
    ) -> Answer:
        """Have `model` answer from the evidence, or with none, quote what answers or decline.

        Args:
            on_text: is given the model's answer as it is written.
            min_confidence: below this, the reader declines. 0 always gives its best guess.
        """
        check_request(question, k)
        check_confidence(min_confidence, model)
        if not (caller := self._engine.caller(model)):
            if options:
                raise UsageError("An answer option needs a model. Name one.")
            given, loaded = given_media(image, audio, video, media), self._scorer(scorer)
            media = media or MediaOptions()
            like = self._likeness(question, given, k, media, None, where) if given else None
            return self._read(question, k, loaded, like, where, rerank, min_confidence)
        side = caller.model.picture_side
        given = given_media(image, audio, video, media, side)
        loaded, alike = self._scorer(scorer), Likeness()
        try:
            if given:
                alike = self._likeness(question, given, k, media or MediaOptions(), caller, where)
        except ModelUnavailableError as error:
            if media or audio or video:
                raise
            # The model's own description of a picture is enough to search with.
            alike = Likeness(notes=(f"The picture was not compared with others. {error}",))
        picture = given.sheet(side) if given else None
        query, seen = with_picture(alike.worded(question), picture, caller)
        request, notes = self._request(query, loaded, None if loaded == "flat" else caller)
        with self._engine.searcher(where=where) as searcher:
            # Extra hits take the places of pictures beyond the visual budget.
            found = searcher.find(request, k + _SPARE_HITS * (not alike.facts), loaded, rerank)
            result = with_excerpts(found, searcher.view)
            documents = {hit.id: searcher.view.document_with(hit.id) for hit in result.hits}
        notes = (*alike.notes, *seen, *notes, *result.notes)
        result = replace(result, question=question, notes=notes)
        if alike.facts:
            result, documents = with_facts(result, documents, alike.facts, alike.stated_in, k)
            k = len(result.hits)
        return generate_answer(
            result, documents, k, picture, caller, options or AnswerOptions(), on_text or ignore
        )

    def evaluate(
        self, questions: Given, *, scorer: str | Checkpoint = "compact", rerank: bool = False
    ) -> Recall:
        """Measure recall on a file of questions with `supporting_facts`."""
        asked, loaded = read_questions(Path(questions)), self._scorer(scorer)
        with self._engine.searcher() as searcher:
            return measure_recall(asked, loaded, searcher, self._engine.progress, rerank)

    def evaluate_answers(
        self,
        questions: Given,
        *,
        scorer: str | Checkpoint = "compact",
        model: ChatModel | None = None,
        rerank: bool = True,
        min_confidence: float | None = None,
    ) -> AnswerScores:
        """Score `ask` on a file of questions with an `answer`, or null where there is none."""
        ask = partial(
            self.ask, scorer=scorer, model=model, rerank=rerank, min_confidence=min_confidence
        )
        return measure_answers(read_questions(Path(questions)), ask, self._engine.progress)

    def train(self, questions: Given | None = None, *, seed: int = 0) -> Adaptation:
        """Adapt the compact scorer to this index, on labelled questions or on generated ones.

        Training starts from the shipped weights. Searches use the result if it does clearly better
        on the questions that were held out.
        """
        asked = None if questions is None else read_questions(user_path(questions), "train")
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

    def _scorer(self, choice: str | Checkpoint) -> Scorer:
        """A missing index is reported before a model is loaded or a call is paid for."""
        choice = scorer_choice(choice)
        with self._engine.view():
            pass
        return self._engine.scorer(choice)

    def _by_words(
        self,
        question: str,
        k: int,
        scorer: Scorer,
        caller: Caller | None,
        where: Filter | None,
        rerank: bool,
    ) -> SearchResult:
        request, notes = self._request(question, scorer, caller)
        with self._engine.searcher(where=where) as searcher:
            found = with_excerpts(searcher.find(request, k, scorer, rerank), searcher.view)
        return replace(found, notes=(*notes, *found.notes))

    def _read(
        self,
        question: str,
        k: int,
        scorer: Scorer,
        alike: Likeness | None,
        where: Filter | None,
        rerank: bool,
        min_confidence: float | None,
    ) -> Answer:
        query, depth = alike.worded(question) if alike else question, max(k, RERANKED)
        with single_threaded_blas(), self._engine.searcher(where=where) as searcher:
            found = searcher.find(Request(query), depth, scorer)
            return read_answer(
                alike.joined(query, found, depth) if alike else found,
                searcher,
                k,
                has_chances=scorer == "compact" and not alike,
                rerank=rerank and not alike,
                min_confidence=min_confidence,
                question=question,
            )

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
