"""Text encoders."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from gfmrag.errors import ModelUnavailableError
from gfmrag.models.hub import model_file
from gfmrag.settings import DEFAULT_ENCODER

DEFAULT_NETWORK = "onnx/model_quantized.onnx"
MAX_TOKENS = 256
_MAX_CHARACTERS = 16 * MAX_TOKENS  # spares the tokenizer text that would be cut off anyway


class TextEncoder(Protocol):
    """Places questions and passages in one vector space.

    One that treats questions differently also has `encode_questions`, with the same signature.
    """

    @property
    def name(self) -> str:
        """Stored with an index, to tell whose vectors it holds."""

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return unit-length rows, shape (len(texts), dim), each independent of the others."""


def encoder_name(model: str) -> str:
    """Name a hub model by its id and a local one by its absolute path."""
    return str(Path(model).resolve()) if Path(model).is_dir() else model


def count_tokens(text: str) -> int:
    """Count as the default encoder does. Documents are cut by this whichever encoder reads them."""
    return len(_counter().encode(text[:_MAX_CHARACTERS], add_special_tokens=False))


@cache
def _counter() -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(model_file(DEFAULT_ENCODER, "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


class OnnxEncoder:
    """A mean-pooled transformer on ONNX Runtime.

    The default network is int8 and scales its activations by the whole input, so a batch would
    change each text's vector. Every text is therefore run alone, one per core, which also saves
    the padding.
    """

    def __init__(self, model: str = DEFAULT_ENCODER) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self.name = encoder_name(model)
        vocabulary = model_file(model, "tokenizer.json")
        network = model_file(
            model, DEFAULT_NETWORK if model == DEFAULT_ENCODER else "onnx/model.onnx"
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._tokenizer = Tokenizer.from_file(str(vocabulary))
            self._session = onnxruntime.InferenceSession(
                str(network), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # neither library has an error type of its own
            raise ModelUnavailableError(
                f"Cannot load the encoder {model!r}: {error}. "
                f"Delete {vocabulary.parent} and fetch it again."
            ) from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._inputs = [node.name for node in self._session.get_inputs()]

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if len(texts) == 1:
            return self._encode_one(texts[0])[None]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return np.array(list(pool.map(self._encode_one, texts)), np.float32)

    def _encode_one(self, text: str) -> NDArray[np.float32]:
        ids = np.array([self._tokenizer.encode(text[:_MAX_CHARACTERS]).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        vector: NDArray[np.float32] = states[0].mean(0)
        return vector / np.linalg.norm(vector)
