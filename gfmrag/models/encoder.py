"""Text encoders."""

import os
from bisect import bisect_right
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gfmrag.errors import ModelUnavailableError
from gfmrag.models.hub import model_file
from gfmrag.settings import DEFAULT_ENCODER

DEFAULT_NETWORK = "onnx/model_quantized.onnx"
MAX_TOKENS = 256
WINDOW_BYTES = 1_500
"""About 500 tokens of English at most, which the smallest served models can take."""
_FLOAT_NETWORK = "onnx/model.onnx"
_CPU, _GPU = "CPUExecutionProvider", "CUDAExecutionProvider"
_GPU_BATCH = 64
_OVERLAP = 32
_HEADING_CHARACTERS = 200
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


def question_vector(encoder: TextEncoder, text: str) -> Callable[[], NDArray[np.float32]]:
    """Return what gives a question's vector. The built-in encoder lets go of the interpreter, so
    it starts now, in another thread. Any other runs in the caller's, where it can be interrupted.
    """

    def encode() -> NDArray[np.float32]:
        return np.asarray(getattr(encoder, "encode_questions", encoder.encode)([text])[0])

    if isinstance(encoder, OnnxEncoder):
        return _threads(os.getpid()).submit(encode).result
    return encode


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads."""
    return ThreadPoolExecutor(thread_name_prefix=f"gfmrag-encoder-{process}")


def count_tokens(text: str) -> int:
    """Count as the default encoder does. Documents are cut by this whichever encoder reads them."""
    return len(_counter().encode(text[:_MAX_CHARACTERS], add_special_tokens=False))


def later_windows(title: str, text: str) -> list[str]:
    """Return, each under the title, the parts of a text that one vector does not reach."""
    content, heading = f"{title}\n{text}", title[:_HEADING_CHARACTERS]
    spans, reach = _counter().encode(content, add_special_tokens=False).offsets, MAX_TOKENS - 2
    room = max(reach - count_tokens(heading), 4 * _OVERLAP)

    def size_of(start: int, span: tuple[int, int]) -> int:
        return len(content[start : span[1]].encode())

    windows, first, size, before = [], 0, reach, 0
    while first < len(spans):
        start, most = spans[first][0], min(first + size, len(spans))
        # Long words and codes make few tokens of many bytes.
        stop = bisect_right(
            spans, WINDOW_BYTES - before, first + 1, most, key=partial(size_of, start)
        )
        windows.append(f"{heading}\n{content[start : spans[stop - 1][1]]}")
        overlap = min(_OVERLAP, (stop - first) // 2) if stop < len(spans) else 0
        first, size, before = stop - overlap, room, len(heading.encode()) + 1
    return windows[1:]


@cache
def _counter() -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(model_file(DEFAULT_ENCODER, "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


class OnnxEncoder:
    """A mean-pooled transformer on ONNX Runtime.

    On a CPU the default network is int8 and scales its activations by the whole input, so a batch
    would change each text's vector. Every text is therefore run alone, one per core, which also
    saves the padding. With onnxruntime-gpu and a GPU, the float network runs in batches.
    """

    def __init__(self, model: str = DEFAULT_ENCODER) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self.name = encoder_name(model)
        self.threads = os.cpu_count()
        vocabulary = model_file(model, "tokenizer.json")
        for_gpu = ""
        if _GPU in onnxruntime.get_available_providers():
            with suppress(ModelUnavailableError):  # an offline machine may have only the other
                for_gpu = str(model_file(model, _FLOAT_NETWORK))
        for_cpu = str(
            model_file(model, DEFAULT_NETWORK if model == DEFAULT_ENCODER else _FLOAT_NETWORK)
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        load = onnxruntime.InferenceSession
        try:
            self._tokenizer = Tokenizer.from_file(str(vocabulary))
            if for_gpu:
                self._session = load(for_gpu, options, providers=[_GPU, _CPU])
            self._on_gpu = bool(for_gpu) and _GPU in self._session.get_providers()
            if not self._on_gpu:
                self._session = load(for_cpu, options, providers=[_CPU])
        except Exception as error:  # neither library has an error type of its own
            raise ModelUnavailableError(
                f"Cannot load the encoder {model!r}: {error}. "
                f"Delete {vocabulary.parent} and fetch it again."
            ) from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._inputs = [node.name for node in self._session.get_inputs()]

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        size = _GPU_BATCH if self._on_gpu else 1
        if len(texts) <= size:
            return self._encode_batch(texts) if texts else np.zeros(0, np.float32)
        batches = (texts[start : start + size] for start in range(0, len(texts), size))
        with ThreadPoolExecutor(2 if self._on_gpu else self.threads) as pool:
            return np.vstack(list(pool.map(self._encode_batch, batches)))

    def _encode_batch(self, texts: Sequence[str]) -> NDArray[np.float32]:
        rows = [self._tokenizer.encode(text[:_MAX_CHARACTERS]).ids for text in texts]
        ids, mask = np.zeros((2, len(rows), max(map(len, rows))), np.int64)
        for at, row in enumerate(rows):
            ids[at, : len(row)], mask[at, : len(row)] = row, 1
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        means = np.array([own[: len(row)].mean(0) for own, row in zip(states, rows, strict=True)])
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))


def normalised(rows: ArrayLike) -> NDArray[np.float32]:
    vectors = np.asarray(rows, np.float32)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9))
