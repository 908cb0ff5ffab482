"""What the routes stand on: an open index, and the server's own choices."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from gfmrag.answer.reader.answering import check_answering
from gfmrag.errors import InputError
from gfmrag.index import Index
from gfmrag.models.chat_model import ChatModel
from gfmrag.records import Answer, SearchResult
from gfmrag.server.requests import Ask, Search
from gfmrag.server.uploads import Uploads
from gfmrag.settings import AnswerOptions, Checkpoint


class Service:
    """Clients may write only if `writable` is given, which is the index's folder."""

    def __init__(
        self,
        index: Index,
        model: ChatModel | None = None,
        scorer: str | Checkpoint = "compact",
        writable: Path | None = None,
        options: AnswerOptions | None = None,
    ) -> None:
        check_answering(model, None, options)
        self.index = index
        self.model = model
        self.uploads = Uploads(index, writable) if writable else None
        self._scorer = scorer
        self._options = options
        self._one_answer: AbstractContextManager[object] = nullcontext()

    def start(self) -> None:
        """Load what the first request would, so that a wrong choice stops the server at once."""
        if self.uploads:
            self.uploads.prepare()
        self.index.search("start", scorer=self._scorer)
        if self.model and not self.model.start().threaded:
            self._one_answer = threading.Lock()

    def search(self, asked: Search) -> SearchResult:
        scorer = asked.scorer or self._scorer
        with _as_file(asked.image) as image:
            return self.index.search(
                asked.question,
                asked.k,
                scorer=scorer,
                where=asked.filter,
                image=image,
                rerank=asked.rerank,
                history=[*map(dict, asked.history)],
            )

    def ask(self, asked: Ask, on_text: Callable[[str], None] | None = None) -> Answer:
        with _as_file(asked.image) as image, self._one_answer:
            return self.index.ask(
                asked.question,
                asked.k,
                model=self.model,
                image=image,
                options=self._options_for(asked),
                on_text=on_text,
                scorer=asked.scorer or self._scorer,
                where=asked.filter,
                rerank=asked.rerank,
                history=[*map(dict, asked.history)],
                min_confidence=asked.min_confidence,
            )

    def _options_for(self, asked: Ask) -> AnswerOptions | None:
        """A client's instructions follow the server's own."""
        if not asked.instructions:
            return self._options
        own = self._options or AnswerOptions()
        return replace(own, instructions=f"{own.instructions}\n{asked.instructions}".strip())


@contextmanager
def _as_file(picture: bytes | None) -> Iterator[Path | None]:
    if picture is None:
        yield None
        return
    with TemporaryDirectory() as folder:
        (path := Path(folder, "picture")).write_bytes(picture)
        try:
            yield path
        except InputError as error:
            raise InputError("The picture cannot be read. Send a PNG or JPEG file.") from error
