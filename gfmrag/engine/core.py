"""An index folder with its models and caches, on which `Index` and the stage commands stand."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from gfmrag.build.context import Build
from gfmrag.build.enrich.enricher import Enricher
from gfmrag.build.executor import Executor, LocalExecutor
from gfmrag.build.pipeline import derivation
from gfmrag.build.seeing import Viewer
from gfmrag.build.sources.excluding import remembered
from gfmrag.build.sources.roots import given_roots
from gfmrag.build.sources.speech import Listener
from gfmrag.build.sources.sync import sync_sources
from gfmrag.errors import EncoderMismatchError, ForbiddenError, UsageError
from gfmrag.filters import Filter, Permission
from gfmrag.models.addresses import Address
from gfmrag.models.calls import Caller
from gfmrag.models.chat_model import ChatModel
from gfmrag.models.colbert import TokenEncoder
from gfmrag.models.cross_encoder import PairScorer, cross_encoder
from gfmrag.models.encoder import TextEncoder, encoder_name
from gfmrag.models.extras import require
from gfmrag.models.other_encoders import encoder_address, full_name, is_served, load_encoder
from gfmrag.models.pretrained import Pretrained
from gfmrag.models.word_table import word_table
from gfmrag.readers.exclusions import Exclusions
from gfmrag.readers.walk import Found
from gfmrag.records import Progress, SourceReport, no_progress
from gfmrag.retrieve.compact.adapted import AdaptedWeights
from gfmrag.retrieve.filtering import narrowed, permitted
from gfmrag.retrieve.searcher import Scorer, Searcher
from gfmrag.retrieve.topics.titles import forget_titles
from gfmrag.settings import DEFAULT_ENCODER, DEFAULT_READER, Checkpoint, SearchSettings
from gfmrag.store.caches import ReplyStore, VectorStore
from gfmrag.store.store import Store
from gfmrag.store.tables import PASSAGES, REMOVALS, Tables
from gfmrag.store.view import View
from gfmrag.store.writer import Writer

if TYPE_CHECKING:
    from gfmrag.retrieve.foundation.scorer import FoundationScorer

P = TypeVar("P", bound=Pretrained)

_ENCODER_SERVER = "encoder server"
"""The state that holds the digest of the address through which the index was last embedded."""


@dataclass(slots=True)
class _Loaded:
    """The last of each, which an engine shares with its restricted copies."""

    scorer: "tuple[Checkpoint, FoundationScorer] | None" = None
    encoder: tuple[str, Address | None, TextEncoder] | None = None


class Engine:
    """Opens and loads nothing until it is needed. Threads may share one.

    Attributes:
        permission: bounds every view that it gives, and every write.
        versions: for each restriction, the last version of the whole index and its own then.
    """

    def __init__(
        self,
        folder: Path,
        encoder: str | TextEncoder | None = None,
        encoder_url: str | None = None,
        progress: Progress = no_progress,
        reader: str = DEFAULT_READER,
        must_exist: bool = True,
    ) -> None:
        self.folder = folder
        self._reader = encoder_name(reader)
        self.progress = progress
        self.vectors = VectorStore(folder)
        self.adapted = AdaptedWeights(folder)
        self._store = Store(folder, derivation(progress))
        self.replies = ReplyStore(folder)
        self._encoder_url = encoder_url
        self._opening = threading.Lock()
        self._loading = threading.Lock()
        self._kept = _Loaded()
        self._must_exist = must_exist
        self.permission = Permission(writable=True)
        self.versions: dict[str, tuple[int, int]] = {}
        self._media: dict[type[Pretrained], Pretrained] = {}
        self._own_encoder = None if isinstance(encoder, str) else encoder
        self._wanted = full_name(encoder) if isinstance(encoder, str) else None
        if self._own_encoder:
            self._wanted = self._own_encoder.name

    def restricted(self, permission: Permission) -> "Engine":
        """Return one that shares this one's index and models, and has no right that it lacks."""
        if permission.writable and not self.permission.writable:
            raise ForbiddenError("This view is read-only, so no view of it can write.")
        other = copy(self)
        other.permission = replace(permission, filters=self.permission.filters + permission.filters)
        return other

    def reporting(self, also: Progress) -> "Engine":
        """Return one that shares this one's index and models, and tells `also` of its progress."""

        def progress(task: str, done: int, total: int) -> None:
            self.progress(task, done, total)
            also(task, done, total)

        other = copy(self)
        other.progress = progress
        return other

    def check_unrestricted(self, what: str) -> None:
        """Refuse work that changes, or tells of, the index as a whole."""
        if not (self.permission.writable and self.permission.sees_all):
            raise ForbiddenError(f"A restricted view cannot {what}. Use the whole index for that.")

    def close(self) -> None:
        self._kept.scorer = None
        self._media.clear()
        for part in (self._store, self.replies, self.vectors):
            part.close()

    def choices(self) -> dict[str, Any]:
        """Return the models' names, with which another process can open the same folder."""
        if self._own_encoder:
            raise TypeError(
                "An index with an encoder object cannot be pickled. Give the encoder's name, or "
                "open the index in the other process."
            )
        models = {"encoder": self._wanted, "encoder_url": self._encoder_url, "reader": self._reader}
        return models | {"must_exist": self._must_exist}

    def caller(self, model: ChatModel | None) -> Caller | None:
        """Get it before reading the documents that its prompts will hold.

        A reply that comes after a removal may quote what was removed, so it is not cached.
        """
        return Caller(model, self.replies.only_while(self.nothing_removed())) if model else None

    def nothing_removed(self) -> Callable[[], bool]:
        """Return a test of whether all that is in the index now is still there."""

        def removals() -> str | None:
            with self._store.tables() as tables:
                return tables.state(REMOVALS) if tables else None

        before = removals()
        return lambda: removals() == before

    def sync(
        self,
        found: Found,
        enricher: Enricher,
        linker: str | None,
        without_micro: tuple[str, ...] | None = None,
        speech: str | None = None,
        ray: str | None = None,
        pictures: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> list[SourceReport]:
        """With None for `without_micro` or for a model, the index keeps to what it has."""
        with self.building(bool(found.roots or found.sources), linker, True, ray) as kept:
            build = kept if without_micro is None else replace(kept, without_micro=without_micro)
            if own := enricher.caller:  # nothing can be removed while this run writes
                start = build.executor.backend if ray else ChatModel.start
                enricher = replace(enricher, caller=Caller(own.model, self.replies, start))
            word_table()  # so that a missing model is reported before any long work
            is_first = found.sources and not build.publisher.is_published()
            is_told = self._encoder_url and is_served(build.encoder_name)
            if build.changes_encoder or is_first or is_told:
                build.encoder()
            if build.linker and build.linker.name != build.writer.linking().linker:
                build.linker.load()
            viewer = Viewer(build, pictures, self.replies, self.vectors)
            listener = Listener(speech, self.replies)
            return sync_sources(build, found, enricher, listener, viewer, metadata)

    def scorer(self, choice: str | Checkpoint) -> Scorer:
        """Return a built-in scorer's name, or load a checkpoint. The last one stays loaded."""
        if isinstance(choice, str):
            return choice
        with self._opening:
            if not self._kept.scorer or self._kept.scorer[0] != choice:
                require("torch")
                from gfmrag.retrieve.foundation.scorer import FoundationScorer

                self._kept.scorer = choice, FoundationScorer(choice, self.vectors, self.progress)
            return self._kept.scorer[1]

    def reader(self) -> PairScorer:
        return cross_encoder(self._reader)

    def media_model(self, kind: type[P], name: str) -> P:
        """The last one of each kind stays loaded."""
        with self._loading:
            if (model := self._media.get(kind)) is None or model.name != name:
                model = self._media[kind] = kind(name)
        return cast(P, model)

    @contextmanager
    def building(
        self,
        create: bool = False,
        linker: str | None = None,
        may_embed: bool = False,
        ray: str | None = None,
    ) -> Iterator[Build]:
        """With `may_embed`, an encoder other than the index's own takes its place."""
        self.check_unrestricted("add, remove or merge files")
        with self._building(create, linker, may_embed, ray) as build:
            yield build

    def building_records(self, create: bool) -> AbstractContextManager[Build]:
        """The caller must keep to the permission's own records."""
        if not self.permission.writable:
            raise ForbiddenError("This view is read-only. Restrict the index with writable=True.")
        return self._building(create, None, False, None)

    @contextmanager
    def _building(
        self, create: bool, linker: str | None, may_embed: bool, ray: str | None
    ) -> Iterator[Build]:
        with closing(self._executor(ray)) as executor, self._store.write(create) as publisher:
            writer = publisher.writer
            name = (may_embed and self._wanted) or self._encoder_name(writer.space_model(PASSAGES))
            kept = writer.linking()
            linker = "" if linker == "none" else encoder_name(linker) if linker else kept.linker
            aligner = TokenEncoder(linker) if linker else None
            build = Build(
                publisher,
                name,
                lambda: self._writers_encoder(name, writer),
                aligner,
                kept.without_micro,
                self.progress,
                executor,
                partial(self._forget, writer),
            )
            if not writer.holdings.is_purged():  # the last writer was stopped, or could not wait
                build.sweep(0)
            yield build

    @contextmanager
    def searcher(
        self, settings: SearchSettings | None = None, where: Filter | None = None
    ) -> Iterator[Searcher]:
        if not isinstance(where, Filter | None):
            raise UsageError("where takes a Filter, such as Filter(metadata={'team': 'Sales'}).")
        with self.view() as whole:
            view = whole if where is None or where.allows_all else narrowed(whole, where)
            name = self._encoder_name(view.spaces().get(PASSAGES))
            encoder = cache(lambda: self._load_encoder(name, self._address(name, view.tables)))
            yield Searcher(view, encoder, self.adapted.scorer, settings, self.reader)

    def exclusions(self) -> Exclusions:
        self.check_unrestricted("add files")
        with self._store.tables() as tables:
            return remembered(tables, self.folder) if tables else Exclusions()

    def roots(self) -> list[Path]:
        self.check_unrestricted("list or watch the folders")
        with self._store.tables() as tables:
            return given_roots(tables, self.folder) if tables else []

    def source_paths(self) -> dict[str, Path]:
        """Return the sources by name, even if there is no index yet or its build is unfinished."""
        with self._store.tables() as tables:
            return tables.source_names() if tables else {}

    def tables(self) -> AbstractContextManager[Tables | None]:
        """Read the database alone, if there is one. The caller must keep to the permission."""
        return self._store.tables()

    @contextmanager
    def view(self, must_exist: bool = False) -> Iterator[View]:
        """Every read goes through here, and so through the permission."""
        with self._store.read(or_empty=not (must_exist or self._must_exist)) as view:
            yield permitted(view, self.permission)

    def _forget(self, writer: Writer, gone: Collection[bytes]) -> None:
        forget_titles(self.folder, writer)
        self.replies.forget(gone)
        self.vectors.forget(gone)

    def _executor(self, ray: str | None) -> Executor:
        """`ray` is the address of a cluster to join."""
        if ray is None:
            return LocalExecutor()
        from gfmrag.build.cluster import RayExecutor

        return RayExecutor(ray, self.folder)

    def _encoder_name(self, built_with: str | None) -> str:
        if self._wanted and built_with and self._wanted != built_with:
            raise EncoderMismatchError(
                f"The index at {self.folder} was built with the encoder {built_with!r}, so "
                f"{self._wanted!r} cannot be used with it. Name no encoder, or embed the "
                "index again with: gfmrag index --encoder MODEL"
            )
        return self._wanted or built_with or DEFAULT_ENCODER

    def _address(self, name: str, tables: Tables) -> Address | None:
        if self._own_encoder or not is_served(name):
            return None
        earlier = tables.state(_ENCODER_SERVER)
        if earlier is None and is_served(tables.space_model(PASSAGES)):
            earlier = ""
        return encoder_address(name, self._encoder_url, earlier)

    def _writers_encoder(self, name: str, writer: Writer) -> TextEncoder:
        """The server is noted before it is called, so that a run that fails leaves it known."""
        encoder = self._load_encoder(name, address := self._address(name, writer))
        if address:
            writer.set_state(_ENCODER_SERVER, address.digest)
        return encoder

    def _load_encoder(self, name: str, address: Address | None) -> TextEncoder:
        if self._own_encoder:
            return self._own_encoder
        with self._loading:
            if not self._kept.encoder or self._kept.encoder[:2] != (name, address):
                self._kept.encoder = name, address, load_encoder(name, address)
            return self._kept.encoder[2]
