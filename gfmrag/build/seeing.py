"""Look at the documents' pictures: embed them, and note what they show and say."""

import json
import os
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

from gfmrag.build.context import Build
from gfmrag.build.pipeline import Put, changed_rows
from gfmrag.errors import InputError, ModelUnavailableError
from gfmrag.graph.ragged import Array
from gfmrag.models.calls import ReplyCache
from gfmrag.models.chat import open_picture
from gfmrag.models.embedder import VectorCache
from gfmrag.models.encoder import encoder_name
from gfmrag.models.owners import made_for
from gfmrag.models.pictures import extra
from gfmrag.models.pictures.labels import Labeller
from gfmrag.models.pictures.model import picture_model
from gfmrag.readers.pdf import ocr
from gfmrag.records import READS, SHOWS, Document, Seen, Sight
from gfmrag.settings import DEFAULT_PICTURES, NO_MODEL
from gfmrag.store import codec
from gfmrag.store.tables import PICTURES

_CHOICE = "picture model"
"""The state that holds the model which the user last named."""
_SIDE = 640
_BATCH = 16
_MOST_LABELS, _MOST_LINES = 4, 8


def picture_digests(document: Document) -> tuple[str, ...]:
    """Its pictures must have their full paths. One that cannot be read has the digest ""."""

    def digest(path: str) -> str:
        try:
            return blake2b(Path(path).read_bytes(), digest_size=16).hexdigest()
        except OSError:
            return ""

    return tuple(map(digest, document.pictures))


@dataclass(frozen=True, slots=True)
class _Look:
    """One picture's vector, as it is stored, and the lines that OCR reads in it."""

    row: Array
    lines: Sequence[tuple[str, float]]


class Viewer:
    """`named` is the user's choice of model. Without one, an index keeps to the last.

    Attributes:
        warnings: by source, what could not be looked at.
    """

    def __init__(
        self, build: Build, named: str | None, replies: ReplyCache, vectors: VectorCache
    ) -> None:
        self._build, self._writer = build, build.writer
        self._replies, self._vectors = replies, vectors
        self._named = named if named in (None, NO_MODEL) else encoder_name(named)
        self._name = self._named or self._writer.state(_CHOICE) or DEFAULT_PICTURES
        self.warnings: dict[str, str] = {}
        if self._named not in (None, NO_MODEL):
            if not extra.has_pictures_extra():
                raise ModelUnavailableError(f"A picture model needs its extra. {extra.remedy()}")
            picture_model(self._name)  # so that a wrong name is reported before any long work
        if self._named:
            self._writer.set_state(_CHOICE, self._named)

    def see(self, put: Put, drop: Collection[Path]) -> dict[int, int]:
        """Stage again the documents that a change leaves live, if their sights are out of date.

        Return the new rows by the old. Vectors are committed as they come, so a run that is stopped
        loses little.
        """
        writer, is_off = self._writer, self._name == NO_MODEL
        if not (is_off or extra.has_pictures_extra()):
            return {}
        if not (unseen := writer.unseen(None if is_off else self._name, ocr.available())):
            return {}
        leaving, entering = changed_rows(writer, put, drop, {})
        upcoming = (writer.live_among(unseen) - leaving) | entering.intersection(unseen)
        due = {row: writer.document(row) for row in sorted(upcoming)}
        try:
            sights = [None] * len(due) if is_off else [*self._sights([*due.values()], put)]
        except ModelUnavailableError as error:
            if self._name != DEFAULT_PICTURES or self._named:
                raise
            self.warnings[next(iter(due.values())).source] = f"No picture was embedded. {error}"
            return {}
        with writer.transaction():
            return {
                row: writer.stage(replace(document, sight=sight), document.without_reading())
                for (row, document), sight in zip(due.items(), sights, strict=True)
                if sight != document.sight
            }

    def _sights(self, documents: Sequence[Document], put: Put) -> Iterator[Sight | None]:
        writer, sources = self._writer, {source.name: source.path for source in put}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for batch in self._build.batches(documents, "Looking at pictures", _BATCH):
                located = [each.located(writer.folder) for each in batch]
                digests = [*map(picture_digests, located)]
                with writer.transaction():
                    for each, own in zip(batch, digests, strict=True):
                        if source := sources.get(each.source) or writer.source_of(each.id):
                            writer.holdings.hold(source, [*map(bytes.fromhex, own)])
                paths = {
                    digest: path
                    for document, own in zip(located, digests, strict=True)
                    for digest, path in zip(own, document.pictures, strict=True)
                }
                keys = {digest: codec.picture_key(self._name, digest) for digest in paths}
                stored = [writer.vector(PICTURES, key) for key in keys.values()]
                found = pool.map(self._look, [self._labeller] * len(paths), paths.items(), stored)
                looks = dict(zip(paths, found, strict=True))
                rows = {keys[d]: look.row for d, look in looks.items() if isinstance(look, _Look)}
                with writer.transaction():
                    writer.put_vectors(PICTURES, self._name, list(rows), rows.values())
                for document, own in zip(batch, digests, strict=True):
                    yield self._sight(document, own, [looks[digest] for digest in own])

    @cached_property
    def _labeller(self) -> Labeller:
        return Labeller(picture_model(self._name), self._vectors, self._build.progress)

    def _look(
        self, labeller: Labeller, picture: tuple[str, str], stored: Array | None
    ) -> _Look | InputError:
        digest, path = picture
        key = blake2b(f"ocr {digest}".encode()).digest()
        owners = made_for(bytes.fromhex(digest))
        read = self._replies.get(key, owners) if ocr.available() else "[]"
        if stored is None or read is None:
            try:
                image = open_picture(path, _SIDE)
            except InputError as error:
                return error
            stored = labeller.row(image).astype(codec.VECTOR) if stored is None else stored
            if read is None:
                self._replies.put(key, read := json.dumps(ocr.sure_lines(image)), owners)
        return _Look(stored, json.loads(read))

    def _sight(
        self, document: Document, digests: tuple[str, ...], looks: Sequence[_Look | InputError]
    ) -> Sight | None:
        if errors := [look for look in looks if isinstance(look, InputError)]:
            self.warnings[document.source] = f"A picture of it is known by words alone. {errors[0]}"
        if not (whole := [look for look in looks if isinstance(look, _Look)]):
            return None
        labels = [each for look in whole for each in self._labeller.shown(look.row)]
        lines = [each for look in whole for each in look.lines]
        seen = (
            *_distinct(SHOWS, sorted(labels, key=lambda each: -each[1]))[:_MOST_LABELS],
            *_distinct(READS, lines)[:_MOST_LINES],
        )
        return Sight(self._name, digests, seen, ocr.available())


def _distinct(relation: str, found: Sequence[tuple[str, float]]) -> list[Seen]:
    surest = dict(reversed(found))
    return [Seen(relation, text, round(float(surest[text]), 2)) for text in dict(found)]
