"""Embed documents. What lies beyond an encoder's reach gets a vector for each further window."""

from collections.abc import Iterable, Sequence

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
        texts = _texts(map(writer.document, batch))
        texts = {key: text for key, text in texts.items() if writer.vector(space, key) is None}
        vectors = encoder.encode(list(texts.values())) if texts else ()
        with writer.transaction():
            writer.put_vectors(space, encoder.name, list(texts), vectors)


def embed_missing_windows(build: Build) -> None:
    """Index format 1 began with one vector for each document, however long."""
    writer = build.writer

    def lacks_any(row: int) -> bool:
        return any(writer.vector(PASSAGES, key) is None for key in _texts([writer.document(row)]))

    embed_documents(build, list(filter(lacks_any, writer.embedded(PASSAGES))), PASSAGES)


def _texts(documents: Iterable[Document]) -> dict[bytes, str]:
    texts = {}
    for document in documents:
        key = codec.digest(document.content)
        texts[key] = document.content
        for window, text in enumerate(later_windows(document.title, document.text), 1):
            texts[codec.window_key(key, window)] = text
    return texts
