"""Vectors for single words, at the cost of a look-up."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfmrag.models.encoder import DEFAULT_NETWORK
from gfmrag.models.hub import model_file
from gfmrag.models.once import once
from gfmrag.settings import DEFAULT_ENCODER
from gfmrag.text.words import Word

_TABLE = b"embeddings.word_embeddings.weight_quantized"
_GRAPH, _TENSORS, _SHAPE, _NAME, _DATA = 7, 5, 1, 8, 9  # field numbers in onnx.proto
_COMMON_WORDS = 10_000


class WordTable:
    """The input embeddings of the default encoder, which tell that "born" is close to "birth".

    They are used whichever encoder embeds the passages, because the compact scorer was trained
    on their similarities. Row 0 is all zeros and stands for every word without a vector.
    """

    width = 384

    def __init__(self) -> None:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(model_file(DEFAULT_ENCODER, "tokenizer.json")))
        self._rows = {
            word: row
            for word, row in tokenizer.get_vocab().items()
            if len(word) > 1 and word.isalpha() and word.isascii()
        }

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        """Centred unit rows, shape (words, dim)."""
        (graph,) = _fields(model_file(DEFAULT_ENCODER, DEFAULT_NETWORK).read_bytes(), _GRAPH)
        tensor = next(each for each in _fields(graph, _TENSORS) if _fields(each, _NAME) == [_TABLE])
        stored = np.frombuffer(_fields(tensor, _DATA)[0], np.uint8).reshape(_fields(tensor, _SHAPE))
        table: NDArray[np.float32] = stored.astype(np.float32)
        table -= table.mean(0)
        table /= np.sqrt(np.einsum("ij,ij->i", table, table))[:, None]
        table[0] = 0
        return table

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


def _fields(message: bytes, number: int) -> list[Any]:
    """Read a protobuf without its schema: importing onnx would double the time of a command."""
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    return [f.data for f in UnknownFieldSet(Empty.FromString(message)) if f.field_number == number]


@once
def word_table() -> WordTable:
    return WordTable()
