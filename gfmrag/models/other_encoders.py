"""Text encoders beside the ONNX default, chosen by a prefix to the name."""

import threading
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gfmrag.environment import ENCODER, ENCODER_KEY, ENCODER_URL, from_file
from gfmrag.errors import ModelUnavailableError
from gfmrag.models.addresses import Address
from gfmrag.models.chat import CallError
from gfmrag.models.encoder import WINDOW_BYTES, OnnxEncoder, TextEncoder, encoder_name, normalised
from gfmrag.models.extras import loading, require

_SENTENCE_TRANSFORMERS = "st:"
_ENDPOINT = "server:"
_ENDPOINT_BATCH = 32


def full_name(name: str) -> str:
    """Return the name that an index stores, in which a local folder has its absolute path."""
    if name.startswith(_SENTENCE_TRANSFORMERS):
        return _SENTENCE_TRANSFORMERS + encoder_name(name.removeprefix(_SENTENCE_TRANSFORMERS))
    return encoder_name(name)


def is_served(name: str | None) -> bool:
    return (name or "").startswith(_ENDPOINT)


def encoder_address(name: str, url: str | None, earlier: str | None) -> Address:
    """Choose the server of an index's encoder.

    An index stores no address: one from elsewhere must not be able to say where text is sent.

    Args:
        earlier: the digest of the server that the index last used; "" if it used one that is not
            known; None if it has used none. The default address serves only if it is that one.
    """
    address = Address.chosen(url, ENCODER_URL)
    if not address.is_default:
        return address
    if earlier is None and from_file().get(ENCODER) == name:  # so .env chose to use a server
        replace(address, from_file=True).check_trusted()
    if earlier not in (None, address.digest):
        raise ModelUnavailableError(
            f"No server is named for the encoder {name}, and the index is not known to have been "
            f"built through {address}, so nothing was sent there. Give the server that built it "
            "with --encoder-url or GFMRAG_ENCODER_URL."
        )
    return address


def load_encoder(name: str, address: Address | None = None) -> TextEncoder:
    """An encoder that `is_served` needs its address."""
    if address:
        return EndpointEncoder(name, address)
    if name.startswith(_SENTENCE_TRANSFORMERS):
        return SentenceTransformerEncoder(name)
    return OnnxEncoder(name)


class SentenceTransformerEncoder:
    """Any sentence-transformers model, with its own prompts for documents and for questions."""

    def __init__(self, name: str) -> None:
        library, model = require("sentence_transformers"), name.removeprefix(_SENTENCE_TRANSFORMERS)
        self.name, self._lock = name, threading.Lock()  # its tokenizer is not for two threads
        with loading(model):
            self._model = library.SentenceTransformer(model)

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        with self._lock:
            return normalised(self._model.encode_document(list(texts), show_progress_bar=False))

    def encode_questions(self, texts: Sequence[str]) -> NDArray[np.float32]:
        with self._lock:
            return normalised(self._model.encode_query(list(texts), show_progress_bar=False))


class EndpointEncoder:
    """An OpenAI-compatible /embeddings route."""

    batch_size = _ENDPOINT_BATCH
    """Indexing stores vectors after this many, so that no request is paid for twice."""

    def __init__(self, name: str, address: Address) -> None:
        from gfmrag.models.server import Server

        self.name = name
        self._server = Server(address, ENCODER_KEY, timeout=120)

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        cut = [
            text.encode()[:WINDOW_BYTES].decode(errors="ignore").strip() or "." for text in texts
        ]
        batches = (cut[at : at + _ENDPOINT_BATCH] for at in range(0, len(cut), _ENDPOINT_BATCH))
        try:
            return np.vstack([self._server.call(lambda: self._embed(b)) for b in batches])  # noqa: B023
        except CallError as error:
            raise ModelUnavailableError(
                f"The encoder {self.name} at {self._server.address} failed: {error}. "
                "Check the server and run again; finished vectors are kept."
            ) from error

    def _embed(self, texts: list[str]) -> NDArray[np.float32]:
        reply = self._server.client.embeddings.create(
            model=self.name.removeprefix(_ENDPOINT), input=texts, encoding_format="float"
        )
        try:
            # Gemini leaves out an index of 0. Rows with no index at all are in the texts' order.
            is_numbered = any(item.index is not None for item in reply.data)
            by_position = {
                (item.index or 0) if is_numbered else at: item.embedding
                for at, item in enumerate(reply.data)
            }
            return normalised([by_position[at] for at in range(len(texts))])
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError("not a list of embeddings") from error
