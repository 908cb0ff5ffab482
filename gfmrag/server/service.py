"""What the routes stand on: an open index, the server's own choices, and where work is run."""

import pickle
from collections.abc import Callable
from concurrent.futures import Future
from copy import copy
from dataclasses import replace
from functools import partial
from operator import methodcaller
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from gfmrag.answer.reader.answering import check_answering
from gfmrag.errors import ForbiddenError, InputError, UsageError
from gfmrag.filters import Filter, Permission
from gfmrag.index import Index
from gfmrag.models.chat_model import ChatModel
from gfmrag.records import Answer, SearchResult
from gfmrag.server.activity import Activity, Writing
from gfmrag.server.lanes import Lane
from gfmrag.server.log import note_question
from gfmrag.server.requests import Ask, FactSearch, Search
from gfmrag.server.sizing import cores, default_workers
from gfmrag.server.uploads import Uploads
from gfmrag.settings import DEFAULT_QUEUE, AnswerOptions, Checkpoint

T = TypeVar("T")

_ANSWERS_AT_ONCE = 32
"""These threads mostly wait for a model's server."""


class Service:
    """Call `start` before any request, and `close` at the end.

    Args:
        writable: the index's folder, if clients may write.
        workers: the most processes that search, or None for as many as suit the machine. An index
            with the caller's own encoder object is searched by threads alone.
        queue: how many requests may wait in each lane. More raise `OverloadedError`.

    Attributes:
        lanes: "search" for all that needs only the CPU; "picture", whose model is too large for
            each worker to load; "model", for a language model's answers; and "write", for records.
        uploads: is None if the caller may not write.
        writing: is held by whichever of the server's threads is changing the index.
    """

    def __init__(
        self,
        index: Index,
        model: ChatModel | None = None,
        scorer: str | Checkpoint = "compact",
        writable: Path | None = None,
        options: AnswerOptions | None = None,
        workers: int | None = 0,
        queue: int = DEFAULT_QUEUE,
    ) -> None:
        check_answering(model, None, options)
        if (workers or 0) < 0 or queue < 0:
            raise UsageError("The workers and the queue cannot be negative. Give 0 or more.")
        self.index = index
        self.model = model
        self.writing = Writing()
        self.uploads: Uploads | None = None
        if writable:
            self.uploads = Uploads(index.reporting(self.writing.progress), writable, self.writing)
        self.lanes: dict[str, Lane] = {}
        self._permission = Permission(writable=True)
        self._allows_writing = bool(writable)
        self._scorer = scorer
        self._options = options
        self._workers = workers
        self._queue = queue

    def start(self) -> None:
        """Load what the first request would, so that a wrong choice stops the server at once."""
        if self.uploads:
            self.uploads.prepare()
        warm_up = methodcaller("search", "start", scorer=self._scorer)
        warm_up(self.index)
        workers = default_workers() if self._workers is None else self._workers
        lane = partial(Lane, self.index, self._queue)
        if workers and _can_be_sent(self.index):
            self.lanes["search"] = lane(workers=workers, warm_up=warm_up)
        else:
            self.lanes["search"] = lane(threads=cores())
        self.lanes["picture"] = lane(threads=cores())
        if self.uploads:
            self.lanes["write"] = lane(threads=1)
        if self.model:
            self.lanes["model"] = lane(_ANSWERS_AT_ONCE if self.model.start().threaded else 1)

    def within(self, permission: Permission) -> "Service":
        """Return the service as one caller has it. Every route and tool must go through this."""
        own = copy(self)
        own.index, own._permission = _restricted(self.index, permission), permission
        own.uploads = (
            self.uploads.within(own.index) if self.uploads and permission.writable else None
        )
        return own

    def check_writable(self) -> Uploads:
        """Every route and tool that writes must call this. It returns the caller's uploads."""
        if not self._allows_writing:
            raise ForbiddenError("This server is read-only. Start it with --allow-write.")
        if not self.uploads:
            raise ForbiddenError("This key is read-only. Use one that was added with --write.")
        return self.uploads

    def activity(self) -> Activity:
        """A caller with a filter is told of no work, since even its own may wait for another's."""
        changes = self.index.version()
        is_whole = self.index.permission.sees_all
        return self.writing.activity(changes) if is_whole else Activity(changes=changes)

    def submit(self, job: Callable[[Index], T], lane: str = "search") -> Future[T]:
        """Run a job, which can be pickled, on the caller's view of the index."""
        return self.lanes[lane].submit(partial(_run_within, self._permission, job))

    def close(self) -> None:
        for lane in self.lanes.values():
            lane.close()

    def search(self, asked: Search) -> Future[SearchResult]:
        return self._submit("search", asked)

    def ask(self, asked: Ask, on_text: Callable[[str], None] | None = None) -> Future[Answer]:
        more = {"options": self._options_for(asked), "min_confidence": asked.min_confidence}
        if self.model:
            return self._submit("ask", asked, "model", model=self.model, on_text=on_text, **more)
        return self._submit("ask", asked, None, **more)

    def facts(self, asked: FactSearch) -> Future[SearchResult]:
        note_question(asked.question)
        job = methodcaller("facts", asked.question, asked.k, where=asked.filter)
        return self.submit(job)

    def _submit(
        self, method: str, asked: Search, lane: str | None = None, **more: Any
    ) -> Future[Any]:
        note_question(asked.question)
        call = partial(
            methodcaller,
            method,
            asked.question,
            asked.k,
            scorer=asked.scorer or self._scorer,
            where=asked.filter,
            rerank=asked.rerank,
            history=[*map(dict, asked.history)],
            **more,
        )
        if asked.image is None:
            return self.submit(call(), lane or "search")
        return self.submit(partial(_with_picture, call, asked.image), lane or "picture")

    def _options_for(self, asked: Ask) -> AnswerOptions | None:
        """A client's instructions follow the server's own."""
        if not asked.instructions:
            return self._options
        own = self._options or AnswerOptions()
        return replace(own, instructions=f"{own.instructions}\n{asked.instructions}".strip())


def _restricted(index: Index, permission: Permission) -> Index:
    for where in permission.filters or [Filter()] * (not permission.writable):
        index = index.restricted(where, writable=permission.writable)
    return index


def _run_within(permission: Permission, job: Callable[[Index], T], index: Index) -> T:
    return job(_restricted(index, permission))


def _with_picture(call: Callable[..., methodcaller], picture: bytes, index: Index) -> Any:
    with TemporaryDirectory() as folder:
        (path := Path(folder, "picture")).write_bytes(picture)
        try:
            return call(image=path)(index)
        except InputError as error:
            raise InputError("The picture cannot be read. Send a PNG or JPEG file.") from error


def _can_be_sent(index: Index) -> bool:
    try:
        pickle.dumps(index)
    except TypeError:
        return False
    return True
