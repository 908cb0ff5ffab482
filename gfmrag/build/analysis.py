"""What the rules find in documents, packed as arrays.

An analysis depends on one document alone, so it is made once and stored with it. Everything that
depends on the rest of the corpus is derived from the stored analyses.
"""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gfmrag.graph.ragged import Array, offsets

# `first` and `stop` count words; `start` and `end` count characters of the text, or of the title
# in a title span. `opens` marks the first word of a span or cell: no name runs across it.
WORD = np.dtype(
    [
        ("key", "<u8"),
        ("term", "<u8"),
        ("row", "<u2"),
        ("start", "<i4"),
        ("end", "<i4"),
        ("lower", "?"),
        ("opens", "?"),
    ]
)
SPAN = np.dtype([("kind", "u1"), ("start", "<i4"), ("end", "<i4"), ("first", "<i4")])
MENTION = np.dtype(
    [
        ("key", "<u8"),
        ("marks", "<u2"),
        ("first", "<i4"),
        ("stop", "<i4"),
        ("start", "<i4"),
        ("end", "<i4"),
        ("label_first", "<i4"),
        ("label_stop", "<i4"),
    ]
)
EQUIVALENCE = np.dtype([("head", "<u8"), ("tail", "<u8")])
MICRO_FACT = np.dtype(
    [
        ("head", "<u8"),
        ("relation", "<u8"),
        ("tail", "<u8"),
        ("head_first", "<i4"),
        ("head_stop", "<i4"),
        ("tail_first", "<i4"),
        ("tail_stop", "<i4"),
    ]
)
HEADING_TERMS = 6
DOCUMENT = np.dtype(
    [
        ("table", "?"),
        ("picture", "?"),
        ("kind", "u1"),
        ("file", "<u8"),
        ("section", "<u8"),
        ("number", "<i4"),
        ("follows", "?"),
        ("day", "<i4"),
        ("heading", "<u8", HEADING_TERMS),
        ("replaced", "?"),
        ("facts", "<i4"),
    ]
)
NAME_WORD = np.dtype([("name", "<u8"), ("word", "<u8"), ("is_alone", "?")])
"""A word of a name that the document makes known, by which others that spell it are found."""
_TYPES = (DOCUMENT, WORD, SPAN, MENTION, EQUIVALENCE, MICRO_FACT, NAME_WORD)
_COMPRESSION = 4


@dataclass(frozen=True, slots=True)
class Analysis:
    """One document or several, end to end.

    Attributes:
        relations: the micro relations' names, by key.
        sizes: (documents, types) how many records of each type each document has.
    """

    documents: Array
    words: Array
    spans: Array
    mentions: Array
    equivalences: Array
    micro_facts: Array
    name_words: Array
    relations: dict[int, str]
    sizes: Array

    def owners(self, kind: np.dtype[np.void]) -> Array:
        """Return the document of each record of a type."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes[:, _TYPES.index(kind)])

    def to_bytes(self) -> bytes:
        arrays = (self.documents, self.words, self.spans, self.mentions, self.equivalences)
        parts = [array.tobytes() for array in (*arrays, self.micro_facts, self.name_words)]
        sizes = np.array([len(part) for part in parts], "<i8").tobytes()
        packed = b"".join([sizes, *parts, json.dumps(list(self.relations.items())).encode()])
        return zlib.compress(packed, _COMPRESSION)

    @classmethod
    def from_bytes(cls, blobs: Sequence[bytes]) -> "Analysis":
        """Join packed documents, counting words from the first."""
        head = 8 * len(_TYPES)
        blobs = [*map(zlib.decompress, blobs)]
        sizes = np.frombuffer(b"".join(blob[:head] for blob in blobs), "<i8").reshape(-1, head // 8)
        ends = head + sizes.cumsum(1)
        counts = sizes // [dtype.itemsize for dtype in _TYPES]
        word_starts = offsets(counts[:, _TYPES.index(WORD)])[:-1]
        arrays = []
        for part, dtype in enumerate(_TYPES):
            own = sizes[:, part]
            at = np.flatnonzero(own)
            pieces = zip(at.tolist(), ends[at, part].tolist(), own[at].tolist(), strict=True)
            array = np.frombuffer(
                bytearray().join([blobs[b][e - n : e] for b, e, n in pieces]), dtype
            )
            for field in dtype.names or ():
                if field.endswith(("first", "stop")):
                    array[field] += np.repeat(word_starts, counts[:, part])
            arrays.append(array)
        relations: dict[int, str] = {}
        for blob, end in zip(blobs, ends[:, -1].tolist(), strict=True):
            if len(blob) - end > len("[]"):
                relations.update(json.loads(blob[end:]))
        documents, words, spans, mentions, equivalences, facts, name_words = arrays
        return cls(
            documents, words, spans, mentions, equivalences, facts, name_words, relations, counts
        )
