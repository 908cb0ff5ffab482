"""The vectors of the documents' pictures, at one byte a number."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gfmrag.graph.ragged import Array, ranges


@dataclass(frozen=True, slots=True)
class Pixels:
    """A description's logit for picture i is scales[i] * codes[i] . its unit vector.

    Attributes:
        owners: in rising order, each picture's document. A part of a video has several.
        baselines: the logit at which a description fits a picture as well as its labels do.
    """

    owners: Array
    codes: Array
    scales: Array
    baselines: Array

    @classmethod
    def of(cls, pictures: Iterable[tuple[int, Array]]) -> "Pixels":
        """Take each document's number with a row: the scaled vector, and then the baseline."""
        owners, codes, scales, baselines = [], [], [], []
        for owner, stored in pictures:
            row = stored.astype(np.float32)
            owners.append(owner)
            scales.append(max(np.abs(row[:-1]).max(), 1e-9) / 127)
            codes.append(np.rint(row[:-1] / scales[-1]).astype(np.int8))
            baselines.append(row[-1])
        packed = np.array(codes) if codes else np.zeros((0, 0), np.int8)
        return cls(np.array(owners, "i8"), packed, *np.array([scales, baselines], np.float32))

    def __len__(self) -> int:
        return len(self.owners)

    def part(self, documents: Array) -> "Pixels":
        """Keep some documents' pictures, and number those documents in the order given."""
        at, owners = ranges(*(self.owners.searchsorted(documents + past) for past in (0, 1)))
        return Pixels(owners, self.codes[at], self.scales[at], self.baselines[at])

    def margins(self, vectors: Array) -> tuple[Array, Array]:
        """Return the documents, and (documents, vectors) the margins of their best pictures.

        margin = logit - baseline
        """
        first = np.flatnonzero(np.diff(self.owners, prepend=-1))
        products = np.stack([np.einsum("ij,j->i", self.codes, each) for each in vectors], 1)
        each = products * self.scales[:, None] - self.baselines[:, None]
        return self.owners[first], np.maximum.reduceat(each, first)

    def directions(self) -> Array:
        """Return the pictures' unit vectors."""
        rows = self.codes.astype(np.float32)
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))
