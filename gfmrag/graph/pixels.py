"""The vectors of the documents' pictures, at one byte a number."""

from collections.abc import Iterable, Sequence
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

    @classmethod
    def renumbered(cls, parts: Sequence[tuple["Pixels", Array]]) -> "Pixels":
        """Join pictures, each part with its documents' new numbers. Those with -1 are left out."""
        columns = []
        for part, numbers in (each for each in parts if len(each[0])):
            at = np.flatnonzero((owners := numbers[part.owners]) >= 0)
            columns.append((owners[at], part.codes[at], part.scales[at], part.baselines[at]))
        if not columns:
            return cls.of(())
        owners, *rest = map(np.concatenate, zip(*columns, strict=True))
        order = np.argsort(owners, kind="stable")
        return cls(owners[order].astype(np.int64), *(column[order] for column in rest))

    def __len__(self) -> int:
        return len(self.owners)

    def part(self, documents: Array) -> "Pixels":
        """Keep some documents' pictures, and number those documents in the order given."""
        at, owners = self.pictures(documents)
        return Pixels(owners, self.codes[at], self.scales[at], self.baselines[at])

    def pictures(self, documents: Array) -> tuple[Array, Array]:
        """Return the documents' pictures, and each one's position among `documents`."""
        return ranges(*(self.owners.searchsorted(documents + past) for past in (0, 1)))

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
