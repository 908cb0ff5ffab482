"""Embed documents. What lies beyond an encoder's reach gets a vector for each further window."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from gfmrag.build.context import STAGE_BATCH, Build
from gfmrag.models.encoder import later_windows
from gfmrag.records import Document
from gfmrag.store import codec
from gfmrag.store.tables import PASSAGES
from gfmrag.store.writer import Writer

WINDOWS = "windows"
"""The state that says that every long document has vectors to its end."""


def note_if_new(writer: Writer) -> None:
    """An index that has embedded nothing yet will lack no window."""
    if not (writer.state(WINDOWS) is not None or writer.space_model(PASSAGES)):
        writer.set_state(WINDOWS, "")


def embed_documents(build: Build, rows: Sequence[int], space: str) -> None:
    """A document's vectors are stored together, so one that has its first has them all."""
    if not rows:
        return
    writer, encoder = build.writer, build.executor.encoder(build.encoder())
    for batch in build.batches(rows, "Embedding", getattr(encoder, "batch_size", STAGE_BATCH)):
        texts = _unembedded(writer, map(writer.document, batch), space)
        vectors = encoder.encode(list(texts.values())) if texts else ()
        with writer.transaction():
            writer.put_vectors(space, encoder.name, list(texts), vectors)


@contextmanager
def embedding_meanwhile(build: Build, documents: Sequence[Document]) -> Iterator[None]:
    """Embed documents while the caller stages them, since an encoder lets go of the interpreter."""
    if not (texts := _unembedded(build.writer, documents, PASSAGES)):
        yield
        return
    encoder = build.encoder()
    with ThreadPoolExecutor(1) as beside:
        vectors = beside.submit(encoder.encode, list(texts.values()))
        yield
        found = vectors.result()
    with build.writer.transaction():
        build.writer.put_vectors(PASSAGES, encoder.name, list(texts), found)


def embed_missing_windows(build: Build) -> None:
    """Index format 1 began with one vector for each document, however long."""
    writer = build.writer

    def lacks_any(row: int) -> bool:
        return any(writer.vector(PASSAGES, key) is None for key in _texts([writer.document(row)]))

    embed_documents(build, list(filter(lacks_any, writer.embedded(PASSAGES))), PASSAGES)


def _unembedded(writer: Writer, documents: Iterable[Document], space: str) -> dict[bytes, str]:
    return {k: text for k, text in _texts(documents).items() if writer.vector(space, k) is None}


def _texts(documents: Iterable[Document]) -> dict[bytes, str]:
    texts = {}
    for document in documents:
        key = codec.digest(document.content)
        texts[key] = document.content
        for window, text in enumerate(later_windows(document.title, document.text), 1):
            texts[codec.window_key(key, window)] = text
    return texts
