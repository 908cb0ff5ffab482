"""The steps of `search` and `ask`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from gfmrag.answer.facts import with_facts
from gfmrag.engine.batches import shared_out
from gfmrag.engine.core import Engine
from gfmrag.engine.media import MediaMatch, match_media
from gfmrag.errors import ModelUnavailableError, UsageError
from gfmrag.filters import Filter
from gfmrag.models.blas import single_threaded_blas
from gfmrag.models.calls import Caller
from gfmrag.models.cross_encoder import PairScorer
from gfmrag.readers.media.query import Media
from gfmrag.records import Answer, SearchResult
from gfmrag.retrieve.query.history import History, in_context
from gfmrag.retrieve.query.model_patterns import parse_with_model
from gfmrag.retrieve.query.rewording import reword
from gfmrag.retrieve.rerank import READ
from gfmrag.retrieve.searcher import Request, Scorer, check_request, scorer_choice
from gfmrag.settings import DEFAULT_ENCODER, AnswerOptions, Checkpoint, MediaOptions
from gfmrag.store.tables import PASSAGES

R = TypeVar("R", bound=SearchResult)
Turn = tuple[str, History | None]
"""A question, and the conversation before it."""

_SPARE_HITS = 10
_NO_READER = (
    "The reader model could not be loaded, so nothing was reranked, and at most the answer's "
    "numbers and names were checked. {}"
)


def load_scorer(engine: Engine, choice: str | Checkpoint) -> Scorer:
    """A missing index is reported before a model is loaded or a call is paid for."""
    choice = scorer_choice(choice)
    with engine.view():
        pass
    return engine.scorer(choice)


def reader_if_any(engine: Engine, is_wanted: bool) -> tuple[PairScorer | None, tuple[str, ...]]:
    """A model can answer without the reader. Return it, or a note on its absence."""
    try:
        return engine.reader() if is_wanted else None, ()
    except ModelUnavailableError as error:
        return None, (_NO_READER.format(error.__cause__ or error),)


def following_up(question: str, history: History | None, search: Callable[[str], R]) -> R:
    text, notes = in_context(question, history)
    found = search(text)
    return replace(found, question=question, notes=(*notes, *found.notes))


@dataclass(frozen=True, slots=True)
class Search:
    """How one question is searched for, and the media that come with it."""

    engine: Engine
    scorer: Scorer
    caller: Caller | None
    where: Filter | None
    rerank: bool
    media: Media | None = None
    media_options: MediaOptions | None = None
    paths: bool = True

    def find(self, question: str, k: int) -> SearchResult:
        if not (match := self._match(question, k)):
            return self._by_words(question, k, self.caller)
        words = self._by_words(match.worded(question), k, None) if question else None
        return match.joined(question, words, k)

    def find_each(self, asked: Sequence[Turn], k: int, alone: bool) -> Iterator[SearchResult]:
        """Yield the results in order. Unless it is to work `alone`, a search that needs only the
        built-in encoder is set up again in other processes."""
        here = partial(_find_turn, self, k)
        with self.engine.view() as view:
            is_built_in = view.spaces().get(PASSAGES) == DEFAULT_ENCODER
        is_light = is_built_in and not (self.caller or self.rerank or self.media)
        if alone or not (
            self.engine.permission.sees_all and is_light and isinstance(self.scorer, str)
        ):
            return map(here, asked)
        there = partial(_find_elsewhere, self.engine.folder, self.scorer, self.where, self.paths, k)
        return shared_out(here, there, asked)

    def read(self, question: str, k: int, min_confidence: float | None) -> Answer:
        """Answer with the reader."""
        from gfmrag.answer.reader.answering import read_answer

        match, depth = self._match(question, k), max(k, READ)
        query = match.worded(question) if match else question
        with single_threaded_blas(), self.engine.searcher(where=self.where) as searcher:
            (found,) = searcher.search([query], depth, self.scorer)
            answer = read_answer(
                match.joined(query, found, depth) if match else found,
                searcher,
                k,
                has_chances=self.scorer == "compact" and not match,
                rerank=self.rerank and not match,
                min_confidence=min_confidence,
                question=question,
            )
        return match.doubting(answer, k, min_confidence) if match else answer

    def generate(
        self,
        question: str,
        k: int,
        options: AnswerOptions | None,
        on_text: Callable[[str], None] | None,
    ) -> Answer:
        """Answer with the model."""
        from gfmrag.answer.generate import generate_answer, with_picture
        from gfmrag.answer.sql.gathering import tables_to_query

        caller, options = self.caller, options or AnswerOptions()
        assert caller
        try:
            match = self._match(question, k) or MediaMatch()
        except ModelUnavailableError as error:
            if self.media_options or not (self.media and self.media.is_picture):
                raise
            # The model's own description of a picture is enough to search with.
            match = MediaMatch(notes=(f"The picture was not compared with others. {error}",))
        picture = self.media.sheet(caller.model.picture_side) if self.media else None
        try:
            query, seen = with_picture(match.worded(question), picture, caller)
            request, notes = self._request(query, None if self.scorer == "flat" else caller)
        except ModelUnavailableError as error:
            found = replace(self, rerank=False)._by_words(match.worded(question), k, None)
            error.result = replace(found, question=question)
            raise
        reader, unread = reader_if_any(self.engine, self.rerank or options.check)
        with self.engine.searcher(where=self.where) as searcher:
            # Extra hits take the places of pictures beyond the visual budget.
            depth = k + _SPARE_HITS * (not match.facts)
            result = searcher.find(request, depth, self.scorer, self.rerank and bool(reader))
            documents = {hit.id: searcher.view.document_with(hit.id) for hit in result.hits}
            best = [*documents.values()][:k] if options.sql and not self.media else []
            tables = tables_to_query(question, best, searcher.view)
        notes = (*match.notes, *seen, *notes, *unread, *result.notes)
        result = replace(result, question=question, notes=notes)
        if match.facts:
            result, documents = with_facts(result, documents, match.facts, match.stated_in, k)
            k = len(result.hits)
        return generate_answer(
            result,
            documents,
            k,
            picture,
            caller,
            options,
            on_text,
            tables=tables,
            reader=reader,
            sound=self.media.track() if self.media else None,
        )

    def _match(self, question: str, k: int) -> MediaMatch | None:
        if not self.media:
            return None
        options = self.media_options or MediaOptions()
        return match_media(self.engine, question, self.media, k, options, self.caller, self.where)

    def _by_words(self, question: str, k: int, caller: Caller | None) -> SearchResult:
        request, notes = self._request(question, caller)
        blas = single_threaded_blas() if isinstance(self.scorer, str) else nullcontext()
        with blas, self.engine.searcher(where=self.where) as searcher:
            found = searcher.find(request, k, self.scorer, self.rerank)
        return replace(found, notes=(*notes, *found.notes))

    def _request(self, question: str, caller: Caller | None) -> tuple[Request, tuple[str, ...]]:
        if not caller:
            return Request(question, paths=self.paths), ()
        if self.scorer == "flat":
            raise UsageError("Flat search uses no model. Leave out the model or the scorer.")
        with self.engine.view() as view:  # let go again, so no one waits on the call
            has_micro_facts = view.graph.micro.size > 0
        pattern, notes = parse_with_model(question, caller) if has_micro_facts else ((), ())
        wordings, reworded = reword(question, caller) if self.scorer == "compact" else ((), ())
        return Request(question, pattern, wordings=wordings), (*notes, *reworded)


def _find_turn(search: Search, k: int, turn: Turn) -> SearchResult:
    check_request(turn[0], k)
    return following_up(*turn, lambda text: search.find(text, k))


def _find_elsewhere(
    folder: Path, scorer: str, where: Filter | None, paths: bool, k: int, turn: Turn
) -> SearchResult:
    return _find_turn(Search(_opened(folder), scorer, None, where, False, paths=paths), k, turn)


@cache
def _opened(folder: Path) -> Engine:
    """A helper's own, which lasts as long as it does."""
    return Engine(folder)
