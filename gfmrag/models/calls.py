"""Make calls that cost money: cached, counted, capped, and tried again when a reply is unusable."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import islice
from typing import Any, Generic, Protocol, TypeVar

from gfmrag.models.chat import (
    Backend,
    CallError,
    NotTriedError,
    Prompt,
    Reply,
    context_window_of,
    estimate_tokens,
)
from gfmrag.models.chat_model import ChatModel, room_within
from gfmrag.models.owners import NOBODY, UNSTATED, Owners
from gfmrag.models.replies import hiding_reasoning, without_reasoning

T = TypeVar("T")
K = TypeVar("K")

_LOG = logging.getLogger(__name__)
_ATTEMPTS = 3
_REMINDER = "\nReply in exactly the form that was asked for, and with nothing else."
_CAPPED = "not tried, since the cap on calls or tokens was reached"


class LimitError(CallError):
    """A limit that the user can raise was reached."""


class ReplyCache(Protocol):
    """Keeps successful replies. Threads share it."""

    def get(self, key: bytes, owners: Owners = UNSTATED) -> str | None:
        """A reply that is found is kept for `owners` too."""

    def put(self, key: bytes, reply: str, owners: Owners = UNSTATED) -> None: ...

    def move(self, old: bytes, new: bytes) -> bool:
        """Put a reply under another key, and tell whether there was one that could be moved."""


@dataclass(frozen=True, slots=True)
class Task(Generic[T]):
    """A prompt, and how to read its reply. `read` raises `ValueError` on one that it cannot use.

    With `may_be_cut`, a reply that reaches the prompt's limit is read as it is. `owners` are the
    documents that the prompt is made from; the cached reply goes with them.
    """

    prompt: Prompt
    read: Callable[[str], T]
    may_be_cut: bool = False
    owners: Owners = UNSTATED


class Caller:
    """Puts tasks to a model. A failure comes back as a `CallError`, never as an empty result."""

    def __init__(
        self,
        model: ChatModel,
        cache: ReplyCache,
        start: Callable[[ChatModel], Backend] = ChatModel.start,
    ) -> None:
        self.model = model
        self._start = start
        self._cache = cache
        self._counting = threading.Lock()

    def prompt_room(self, reply_tokens: int) -> int | None:
        """As the model's, but a server that does not tell its context has the last that it told.

        A prompt is then shortened as it was before, so its reply is found with the server off.
        """
        window = self.model.context_window()
        key = blake2b(f"the context of {self.model.identity}".encode()).digest()
        known = int(self._cache.get(key) or 0)
        if window and window != known:
            self._cache.put(key, str(window), NOBODY)
        return room_within(window or known, reply_tokens)

    def cached(self, task: Task[T], claim: bool = True) -> T | None:
        """Without `claim`, the cache is left just as it is."""
        owners = task.owners if claim else UNSTATED
        text = self._recall(task.prompt, task.may_be_cut, owners, claim)
        try:
            return None if text is None else task.read(text)
        except ValueError:  # kept by a version that read replies more leniently
            return None

    def one(self, task: Task[T]) -> T | CallError:
        """Ask for someone who is waiting: unlike `many`, it soon gives up on a failing server."""
        ((_, outcome),) = self.many([(None, replace(task, prompt=self._urgent(task.prompt)))])
        return outcome

    def many(self, tasks: Iterable[tuple[K, Task[T]]]) -> Iterator[tuple[K, T | CallError]]:
        """Yield each label with its outcome, in any order. Tasks are drawn only as needed.

        A reply is cached by the thread that receives it, so an interruption loses none. Tasks
        with the same prompt share one call.
        """
        waiting: dict[bytes, list[tuple[K, Owners]]] = {}
        sent: dict[bytes, Task[T]] = {}
        ready: list[tuple[K, T | CallError]] = []

        def uncached() -> Iterator[tuple[bytes, Task[T]]]:
            for label, task in tasks:
                if (key := task.prompt.key(self.model.identity, with_limit=True)) in waiting:
                    waiting[key].append((label, task.owners))
                elif (value := self.cached(task)) is not None:
                    self.model.usage.cached += 1
                    ready.append((label, value))
                else:
                    waiting[key], sent[key] = [(label, task.owners)], task
                    yield key, task

        for key, outcome in self._run(uncached()):
            first, sharing = sent.pop(key), waiting.pop(key)
            for owners in {owners for _, owners in sharing} - {first.owners}:
                self._recall(first.prompt, first.may_be_cut, owners)  # so that it is theirs too
            ready += [(label, outcome) for label, _ in sharing]
            yield from ready
            ready.clear()
        yield from ready

    def stream(
        self, prompt: Prompt, on_text: Callable[[str], None], owners: Owners = UNSTATED
    ) -> Reply:
        """Stream a reply without its reasoning, or raise `CallError`. Only a whole one is kept."""
        prompt = self._urgent(prompt)
        if (text := self._recall(prompt, is_limited=True, owners=owners)) is not None:
            self.model.usage.cached += 1
            on_text(text)
            return Reply(text, whole=True)
        shown: list[str] = []

        def show(piece: str) -> None:
            shown.append(piece)
            on_text(piece)

        sent = self._with_room(prompt)
        reply = self._stream(sent, show)
        if not (reply.whole or shown) and (roomier := self._roomier(prompt, sent, reply)):
            reply = self._stream(sent := roomier, show)
        if not (text := without_reasoning(reply.text, prompt.text)):
            if not reply.whole and _is_all_reasoning(prompt, reply):
                raise _lost_in_reasoning(sent)
            raise (
                CallError("the reply was empty")
                if reply.whole
                else LimitError("it ran out of tokens")
            )
        if not shown:  # it was held back, since it might have been reasoning
            on_text(text)
        if reply.whole:
            self._cache.put(
                self._key(prompt, Reply(text, whole=True), is_limited=True), text, owners
            )
        return replace(reply, text=text)

    def _stream(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        if not self._permit():
            raise LimitError(_CAPPED)
        try:
            reply = self._start(self.model).stream(prompt, hiding_reasoning(on_text, prompt.text))
        except NotTriedError:
            with self._counting:
                self.model.usage.calls -= 1
            raise
        self._count(prompt, reply)
        return reply

    def _urgent(self, prompt: Prompt) -> Prompt:
        if self.model.patient:
            return prompt
        if not self.model.name:  # the cache's key needs the name, which is a request too
            self.model.start(is_urgent=True)
        return replace(prompt, is_urgent=True)

    def _with_room(self, prompt: Prompt, prompt_tokens: int = 0) -> Prompt:
        """Raise the limit for a model that reasons, as far as its context allows."""
        if not self.model.is_reasoning:
            return prompt
        limit = prompt.max_tokens + self.model.reasoning_tokens
        if window := context_window_of(self._start(self.model)):
            limit = min(limit, window - (prompt_tokens or estimate_tokens(*prompt.all_parts)))
        return replace(prompt, max_tokens=max(limit, prompt.max_tokens))

    def _roomier(self, prompt: Prompt, sent: Prompt, cut: Reply) -> Prompt | None:
        """Return what to send after reasoning took a reply's tokens, if it can be given more."""
        if not _has_reasoned(prompt, cut):
            return None
        roomier = self._with_room(prompt, cut.prompt_tokens)
        return roomier if roomier.max_tokens > sent.max_tokens else None

    def _key(self, prompt: Prompt, reply: Reply, is_limited: bool) -> bytes:
        """A reply that the limit may have shaped is kept for that limit alone."""
        is_free = reply.whole and _fits(reply.text, prompt)
        return prompt.key(self.model.identity, with_limit=is_limited and not is_free)

    def _recall(
        self, prompt: Prompt, is_limited: bool, owners: Owners, claim: bool = True
    ) -> str | None:
        """`is_limited` says that the token limit is a wish, and not only a guard on cost."""
        identity, cache = self.model.identity, self._cache
        text = cache.get(prompt.key(identity), owners)
        if text is not None and (not is_limited or _fits(text, prompt)):
            return text
        own = prompt.key(identity, with_limit=is_limited)
        if is_limited and (text := cache.get(own, owners)) is not None:
            return text
        # Index format 1 began with keys that name no server. The first to ask gets such a reply.
        unowned = prompt.key(self.model.label, with_limit=True)
        text = cache.get(unowned)
        if text is None or not claim:
            return text
        if cache.move(unowned, own):
            return cache.get(own, owners)
        return text if identity == self.model.label else None

    def _run(self, tasks: Iterator[tuple[bytes, Task[T]]]) -> Iterator[tuple[bytes, T | CallError]]:
        if not (first := list(islice(tasks, 1))):
            return
        backend = self._start(self.model)
        # The first call goes alone, so that a wrong key or address costs one request.
        yield from self._settle(first + list(islice(tasks, backend.batch_size - 1)))
        batches = iter(lambda: list(islice(tasks, backend.batch_size)), [])
        if not backend.threaded:
            for batch in batches:
                yield from self._settle(batch)
            return
        running: set[Future[list[tuple[bytes, T | CallError]]]] = set()
        with ThreadPoolExecutor(self.model.concurrency) as pool:
            try:
                while True:
                    more = islice(batches, self.model.concurrency - len(running))
                    running |= {pool.submit(self._settle, batch) for batch in more}
                    if not running:
                        return
                    finished, running = wait(running, return_when=FIRST_COMPLETED)
                    for future in finished:
                        yield from future.result()
            except BaseException as error:
                self.model.stopping.set()
                if running and isinstance(error, KeyboardInterrupt):
                    _LOG.warning("Stopping once the calls under way end, to keep their replies.")
                pool.shutdown()
                self.model.stopping.clear()
                raise

    def _settle(self, batch: Sequence[tuple[bytes, Task[T]]]) -> list[tuple[bytes, T | CallError]]:
        """Ask until each reply is usable: with more room if cut off, with a reminder if garbled."""
        tasks = dict(batch)
        outcomes: dict[bytes, T | CallError] = dict.fromkeys(tasks, CallError(_CAPPED))
        prompts = {key: task.prompt for key, task in batch}
        roomier: dict[bytes, Prompt] = {}
        for _ in range(_ATTEMPTS):
            asked, prompts = {k: p for k, p in prompts.items() if self._permit()}, {}
            sending = [
                roomier.pop(k) if k in roomier else self._with_room(p) for k, p in asked.items()
            ]
            replies = self._send(sending)
            for (key, prompt), sent, reply in zip(asked.items(), sending, replies, strict=True):
                task = tasks[key]
                if isinstance(reply, CallError):
                    outcomes[key] = reply
                elif not reply.whole and (again := self._roomier(prompt, sent, reply)):
                    outcomes[key] = _lost_in_reasoning(sent)
                    prompts[key], roomier[key] = prompt, again
                elif not reply.whole and _is_all_reasoning(prompt, reply):
                    outcomes[key] = _lost_in_reasoning(sent)
                elif not (reply.whole or task.may_be_cut):
                    outcomes[key] = CallError(f"the reply was cut off at {sent.max_tokens} tokens")
                    prompts[key] = replace(prompt, max_tokens=2 * prompt.max_tokens)
                else:
                    try:
                        outcomes[key] = task.read(reply.text)
                        kept_as = self._key(task.prompt, reply, task.may_be_cut)
                        self._cache.put(kept_as, reply.text, task.owners)
                    except ValueError as error:
                        outcomes[key] = CallError(str(error))
                        prompts[key] = replace(prompt, parts=(*prompt.parts, _REMINDER))
        return list(outcomes.items())

    def _send(self, prompts: Sequence[Prompt]) -> Sequence[Any]:
        """Return a reply or a `CallError` for each prompt. One bad prompt spoils no other."""
        try:
            replies = self._start(self.model).complete(prompts) if prompts else []
        except CallError as error:
            with self._counting:
                self.model.usage.calls -= isinstance(error, NotTriedError)
            return [error] if len(prompts) == 1 else [self._send([p])[0] for p in prompts]
        for prompt, reply in zip(prompts, replies, strict=True):
            self._count(prompt, reply)
        return replies

    def _permit(self) -> bool:
        model, usage = self.model, self.model.usage
        with self._counting:
            spent = ((usage.calls, model.max_calls), (usage.tokens, model.max_tokens))
            if model.stopping.is_set() or any(cap is not None and n >= cap for n, cap in spent):
                return False
            usage.calls += 1
            return True

    def _count(self, prompt: Prompt, reply: Reply) -> None:
        with self._counting:
            self.model.is_reasoning |= _has_reasoned(prompt, reply)
            given = reply.prompt_tokens or estimate_tokens(*prompt.all_parts)
            self.model.usage.prompt_tokens += given
            self.model.usage.reply_tokens += reply.reply_tokens or estimate_tokens(reply.text)


def _has_reasoned(prompt: Prompt, reply: Reply) -> bool:
    return reply.has_reasoned or without_reasoning(reply.text, prompt.text) != reply.text.strip()


def _is_all_reasoning(prompt: Prompt, reply: Reply) -> bool:
    return _has_reasoned(prompt, reply) and not without_reasoning(reply.text, prompt.text)


def _lost_in_reasoning(sent: Prompt) -> CallError:
    return LimitError(
        f"the model spent its {sent.max_tokens:,} tokens on reasoning; raise --reasoning-tokens "
        "or the server's context, or give a server --model-option reasoning_effort=low"
    )


def _fits(text: str, prompt: Prompt) -> bool:
    return estimate_tokens(text) <= prompt.max_tokens
