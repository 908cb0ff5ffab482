"""Vectors for single words, at the cost of a look-up."""

import json
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gfmrag.models.encoder import DEFAULT_NETWORK
from gfmrag.models.hub import model_file
from gfmrag.models.once import once
from gfmrag.models.onnx_graph import stored_bytes
from gfmrag.settings import DEFAULT_ENCODER
from gfmrag.text.words import Word

_TABLE = "embeddings.word_embeddings.weight_quantized"
_COMMON_WORDS = 10_000
_BLOCK = 256
"""This many rows of floats stay in a core's cache."""

Floats = NDArray[np.float32]


class WordVectors:
    """Centred unit rows, which are kept at one byte a number, as the model stores them."""

    def __init__(self, codes: NDArray[np.uint8]) -> None:
        self._codes = codes
        self._mean = codes.sum(0, np.uint32).astype(np.float32) / np.float32(len(codes))
        blocks = (codes[at : at + _BLOCK] - self._mean for at in range(0, len(codes), _BLOCK))
        self._lengths = np.sqrt(np.concatenate([np.einsum("ij,ij->i", b, b) for b in blocks]))
        self._lengths[0] = np.inf

    def __len__(self) -> int:
        return len(self._codes)

    def __getitem__(self, rows: int | list[int]) -> Floats:
        return np.asarray((self._codes[rows] - self._mean) / self._lengths[rows, None])

    def cosines(self, rows: NDArray[np.intp], others: Floats) -> Floats:
        """Return `self[rows] @ others.T`, without making those rows."""
        products = np.empty((len(rows), len(others)), np.float32)
        columns = np.ascontiguousarray(others.T)
        for at in range(0, len(rows), _BLOCK):
            block = self._codes.take(rows[at : at + _BLOCK], 0).astype(np.float32)
            np.matmul(block, columns, out=products[at : at + _BLOCK])
        products -= self._mean @ columns
        products /= self._lengths[rows, None]
        return products


class WordTable:
    """The input embeddings of the default encoder, which tell that "born" is close to "birth".

    They are used whichever encoder embeds the passages, because the compact scorer was trained
    on their similarities. Row 0 is all zeros and stands for every word without a vector.
    """

    width = 384

    def __init__(self) -> None:
        tokenizer = json.loads(model_file(DEFAULT_ENCODER, "tokenizer.json").read_bytes())
        self._rows: dict[str, int] = {
            word: row
            for word, row in tokenizer["model"]["vocab"].items()
            if len(word) > 1 and word.isalpha() and word.isascii()
        }

    @cached_property
    def vectors(self) -> WordVectors:
        model = memoryview(model_file(DEFAULT_ENCODER, DEFAULT_NETWORK).read_bytes())
        return WordVectors(stored_bytes(model, _TABLE).copy())

    def row(self, word: Word) -> int:
        return self._rows.get(word.folded, 0)

    def neighbours(self, word: Word, count: int = 8) -> list[str]:
        """Return the words that are nearest to it, or none if it has no vector."""
        if not (row := self.row(word)):
            return []
        words, vectors = self._common
        return [words[at] for at in np.argpartition(-(vectors @ self.vectors[row]), count)[:count]]

    @cached_property
    def _common(self) -> tuple[list[str], NDArray[np.float32]]:
        words = sorted(self._rows, key=self._rows.__getitem__)[:_COMMON_WORDS]
        return words, self.vectors[[self._rows[word] for word in words]]

    def phrase(self, words: Sequence[Word]) -> NDArray[np.float32]:
        """Return the unit mean of the content words' vectors, or zeros if none has one."""
        total: NDArray[np.float32] = self.vectors[[self.row(w) for w in words if w.term]].sum(0)
        return total / max(float(np.linalg.norm(total)), 1e-9)


@once
def word_table() -> WordTable:
    return WordTable()
