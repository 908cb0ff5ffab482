"""The text model of a foundation checkpoint, which embeds relations and questions."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from gfmrag.models.encoder import OnnxEncoder
from gfmrag.models.extras import loading, require
from gfmrag.models.owners import UNSTATED, Owners
from gfmrag.records import Progress, no_progress
from gfmrag.settings import DEFAULT_ENCODER

_STORE_BATCH = 1_024


class VectorCache(Protocol):
    def get_many(self, keys: Sequence[bytes]) -> dict[bytes, bytes]: ...

    def put_many(
        self, values: Mapping[bytes, bytes], owners: Callable[[bytes], Owners] = ...
    ) -> None:
        """`owners` gives those of each key."""


def unstated(at: int) -> Owners:
    return UNSTATED


def cached_vectors(
    texts: Sequence[str],
    keys: Sequence[bytes],
    embed: Callable[[Sequence[str]], NDArray[np.float32]],
    cache: VectorCache,
    progress: Progress,
    task: str,
    owners: Callable[[int], Owners] = unstated,
) -> NDArray[np.float32]:
    """Return the texts' vectors end to end. Those that the cache lacks are kept as they come.

    `owners` gives those of a text by its position, and is asked only about the new ones.
    """
    known = cache.get_many(keys)
    missing = {key: at for at, key in enumerate(keys) if key not in known}
    waiting = sorted(missing, key=lambda key: len(texts[missing[key]]))
    for start in range(0, len(waiting), _STORE_BATCH):
        progress(task, start, len(waiting))
        batch = waiting[start : start + _STORE_BATCH]
        vectors = embed([texts[missing[key]] for key in batch]).astype("<f4")
        fresh = {key: vector.tobytes() for key, vector in zip(batch, vectors, strict=True)}
        cache.put_many(fresh, lambda key: owners(missing[key]))
        known |= fresh
        progress(task, start + len(batch), len(waiting))
    return np.frombuffer(bytearray().join(known[key] for key in keys), "<f4")


@dataclass(frozen=True, slots=True)
class EmbedderSettings:
    """`name` is a sentence-transformers model, or the default encoder.

    `trust_remote_code` lets the model's repository run its own code. Only a user can set it.
    """

    name: str = DEFAULT_ENCODER
    normalize: bool = False
    query_instruct: str | None = None
    passage_instruct: str | None = None
    batch_size: int = 32
    dtype: str | None = None
    trust_remote_code: bool = False

    def key(self, text: str, is_question: bool = False) -> bytes:
        """Identify a text's vector by all that it depends on."""
        said = self.query_instruct if is_question else self.passage_instruct
        parts = [self.name, self.normalize, self.dtype, said or "", text]
        return blake2b(json.dumps(parts).encode(), digest_size=16).digest()


class Embedder:
    """Loads its model on first need."""

    def __init__(self, settings: EmbedderSettings) -> None:
        self.settings = settings
        self._lock = (
            threading.Lock()
        )  # for loading, and for a tokenizer that is not for two threads

    @cached_property
    def size(self) -> int:
        return len(self.embed(["size"])[0])

    def embed(self, texts: Sequence[str], is_question: bool = False) -> NDArray[np.float32]:
        settings = self.settings
        prompt = settings.query_instruct if is_question else settings.passage_instruct
        with self._lock:
            model = self._model
        if isinstance(model, OnnxEncoder):
            return model.encode([(prompt or "") + text for text in texts])
        with self._lock:
            vectors = model.encode(
                list(texts),
                prompt=prompt,
                batch_size=settings.batch_size,
                normalize_embeddings=settings.normalize,
                show_progress_bar=False,
            )
        return np.asarray(vectors, np.float32)

    def cached(
        self,
        texts: Sequence[str],
        cache: VectorCache,
        progress: Progress = no_progress,
        is_question: bool = False,
        owners: Callable[[int], Owners] = unstated,
    ) -> NDArray[np.float32]:
        """Embed only the texts that the cache lacks, and keep them as it goes."""
        keys = [self.settings.key(text, is_question) for text in texts]
        task = "Embedding questions" if is_question else "Embedding relations"
        packed = cached_vectors(
            texts, keys, lambda some: self.embed(some, is_question), cache, progress, task, owners
        )
        return packed.reshape(len(keys), self.size)

    @cached_property
    def _model(self) -> Any:
        settings = self.settings
        if settings.name == DEFAULT_ENCODER:
            return OnnxEncoder()
        library = require("sentence_transformers")
        with loading(settings.name):
            return library.SentenceTransformer(
                settings.name,
                trust_remote_code=settings.trust_remote_code,
                model_kwargs={"dtype": settings.dtype} if settings.dtype else None,
            )
