"""Search within each modality: pictures by pictures, and sounds by sounds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from hashlib import blake2b
from pathlib import Path

import numpy as np

from gfmrag.errors import InputError
from gfmrag.graph.ragged import Array, top
from gfmrag.models.chat import Picture
from gfmrag.models.embedder import VectorCache
from gfmrag.models.media_encoders import PictureEncoder, SoundEncoder
from gfmrag.models.owners import UNSTATED, content_key, made_for
from gfmrag.models.pictures.model import PictureModel
from gfmrag.readers.media.decoding import decode
from gfmrag.readers.media.query import PICTURE_SIDE
from gfmrag.records import Clip, Progress
from gfmrag.store.tables import PICTURES
from gfmrag.store.view import View

_NEIGHBOUR = 5
_PERCENTILE = 90
_SAMPLE = 300
_SAME_THING, _SPREAD = 0.6, 0.05
_SAME_PICTURE = 0.75
"""The least reach for pictures. Where all are alike, a crop is further off than any neighbour."""

Eye = PictureModel | PictureEncoder
Item = tuple[int, Callable[[], bytes], Callable[[], Array]]
"""A document's number, and how to get the content and the vectors of its picture or sound."""


@dataclass(frozen=True, slots=True)
class Stream:
    """The vectors of all frames, or of all windows of sound.

    Attributes:
        owners: the document of each vector, in rising order.
        reach: τ, the distance beyond which a document is unlike a query. It is the 90th
            percentile of documents' distances to their fifth neighbours; with too few, infinite.
    """

    vectors: Array
    owners: Array
    reach: Array

    def distances(self, query: Array) -> tuple[Array, Array]:
        """Return the documents, and for each, how near on average it comes to the query's rows.

        distance(d) = mean over rows q of min over d's vectors v of |q - v|
        """
        first = np.flatnonzero(np.diff(self.owners, prepend=-1))
        cosines = np.maximum.reduceat(self.vectors @ query.T, first)
        return self.owners[first], np.sqrt(np.maximum(2 - 2 * cosines, 0)).mean(1)


def stream_of(vectors: Array, owners: Array, least_reach: float = 0) -> Stream:
    stream, documents = Stream(vectors, owners, np.array([np.inf])), np.unique(owners)
    if len(documents) <= _NEIGHBOUR:
        return stream
    sample = documents[:: -(-len(documents) // _SAMPLE)]
    fifth = [np.sort(stream.distances(vectors[owners == d])[1])[_NEIGHBOUR] for d in sample]
    reach = np.percentile(fifth, _PERCENTILE)
    return Stream(
        vectors, owners, np.array([max(reach, least_reach) if reach > 0.01 else np.inf])
    )  # all copies


def nearest(asked: Sequence[tuple[Stream, Array]], k: int) -> list[tuple[int, float]]:
    """Return up to k documents within reach, nearest first, with scores from 0 to 1.

    With sight and sound, distances are joined as those of concatenated vectors would be, each in
    units of its own reach. A document that has only one of the two is judged on that.
    """
    if not asked:
        return []
    documents, squares, bounded = [], [], []
    for stream, query in asked:
        own, distances = stream.distances(query)
        has_reach = bool(np.isfinite(stream.reach[0]))
        documents.append(own)
        squares.append((distances / (stream.reach[0] if has_reach else 1)) ** 2)
        bounded.append(squares[-1] * has_reach)
    numbers, position = np.unique(np.concatenate(documents), return_inverse=True)
    distance, judged = (
        np.sqrt(np.bincount(position, np.concatenate(each)) / np.bincount(position))
        for each in (squares, bounded)
    )
    within = np.flatnonzero(judged <= 1)
    return [
        (int(numbers[n]), float(1 / (1 + distance[n]))) for n in within[top(-distance[within], k)]
    ]


def sameness(stream: Stream, query: Array, document: int) -> float:
    """Return the chance that a picture shows the same thing as a document's, by their distance."""
    documents, distances = stream.distances(query)
    return float(1 / (1 + np.exp((distances[documents == document][0] - _SAME_THING) / _SPREAD)))


class _IncompleteError(Exception):
    """Carries a stream that is not to be kept, so that its missing files are tried again."""

    def __init__(self, stream: Stream, note: str) -> None:
        self.stream = stream
        self.note = note


@dataclass(frozen=True, slots=True)
class Streams:
    """Embeds on first need the media whose vectors the index lacks.

    Vectors are cached by content, so only once."""

    view: View
    cache: VectorCache
    progress: Progress
    notes: list[str]

    def of(self, encoder: Eye | SoundEncoder) -> Stream:
        name = f"{type(encoder).__name__} {encoder.name}"
        version = blake2b(f"{name} {_SAME_PICTURE}".encode(), digest_size=12).hexdigest()
        try:
            return self.view.derived.get(Stream, version, partial(self._make, encoder, name), 4)
        except _IncompleteError as error:
            self.notes.append(error.note)
            return error.stream

    def _make(self, encoder: Eye | SoundEncoder, name: str) -> Stream:
        if isinstance(encoder, SoundEncoder):
            sees, items = False, [*self._sounds(encoder)]
        else:
            sees, items = True, [*self._pictures(encoder)]
        rows, owners, faults = [], [], []
        for done, (number, content, embed) in enumerate(items, 1):
            try:
                key = blake2b(name.encode() + b"\0" + (data := content()), digest_size=16).digest()
                if not (packed := self.cache.get_many([key]).get(key)):
                    fresh = embed()
                    packed = np.append([fresh.shape[1]], fresh).astype("<f4").tobytes()
                    self._keep(key, packed, content_key(data))
            except (InputError, OSError) as error:
                faults.append(str(error).rstrip("."))
            else:
                flat = np.frombuffer(packed, "<f4")
                rows.append(flat[1:].reshape(-1, int(flat[0])))
                owners += [number] * len(rows[-1])
            self.progress("Embedding pictures" if sees else "Embedding sounds", done, len(items))
        if self._is_stored(encoder) and len(pixels := self.view.graph.pixels):
            rows, owners = [*rows, pixels.directions()], [*owners, *pixels.owners.tolist()]
        vectors, order = np.concatenate(rows or [np.zeros((0, 0))]), np.argsort(owners, stable=True)
        stream = stream_of(vectors[order], np.array(owners, np.int64)[order], _SAME_PICTURE * sees)
        if faults:
            note = f"Left out for being unreadable: {len(faults):,} of {len(items):,}. {faults[0]}."
            raise _IncompleteError(stream, note)
        return stream

    def _keep(self, key: bytes, packed: bytes, content: bytes) -> None:
        """A file may have changed since it was indexed, and then no source holds its content."""
        owners = made_for(content) if self.view.tables.holds(content) else UNSTATED
        self.cache.put_many({key: packed}, lambda _: owners)

    def _pictures(self, encoder: Eye) -> Iterator[Item]:
        def embed(path: str) -> Array:
            return encoder.encode([Picture.load(path, PICTURE_SIDE).image()])

        for number, document in self.view.media():
            if not (document.sight and self._is_stored(encoder)):
                for path in document.pictures:
                    yield number, Path(path).read_bytes, partial(embed, path)

    def _is_stored(self, encoder: Eye | SoundEncoder) -> bool:
        return (
            isinstance(encoder, PictureModel) and self.view.spaces().get(PICTURES) == encoder.name
        )

    def _sounds(self, encoder: SoundEncoder) -> Iterator[Item]:
        recording = lru_cache(maxsize=1)(decode)  # a file's parts come one after another

        def embed(clip: Clip) -> Array:
            return encoder.encode(recording(Path(clip.path)).part(clip))

        for number, document in self.view.media():
            if (clip := document.clip) and clip.digest:
                yield number, clip.digest.encode, partial(embed, clip)
