"""What a writer asks of a segment in order to link new documents, and to find whom they touch."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from gfmrag.graph.ragged import Array, distinct, find, openings, ranges
from gfmrag.graph.segments.segment import Segment
from gfmrag.text.words import NAME_BASE

_LOW = np.uint64(2**32 - 1)


@dataclass(frozen=True, slots=True)
class Holders:
    """Sorted keys, each beside a document that has it."""

    keys: Array
    documents: Array

    @classmethod
    def of(cls, keys: Array, documents: Array) -> "Holders":
        order = np.lexsort((documents, keys))
        keys, documents = keys[order], documents[order].astype(np.int32)
        kept = openings(keys) | openings(documents)
        return cls(keys[kept], documents[kept])

    @classmethod
    def renumbered(cls, parts: Sequence[tuple["Holders", Array]]) -> "Holders":
        keys = np.concatenate([part.keys for part, _ in parts])
        documents = np.concatenate([numbers[part.documents] for part, numbers in parts])
        return cls.of(keys[documents >= 0], documents[documents >= 0])

    def has(self, keys: Array, is_shown: Array) -> Array:
        """Tell which keys a shown document has."""
        first = find(self.keys, keys)
        found = first >= 0
        # Only where the first holder is hidden need the others be read.
        unsure = np.flatnonzero(found)[~is_shown[self.documents[first[found]]]]
        asked, position = np.unique(keys[unsure], return_inverse=True)
        at, owner = ranges(self.keys.searchsorted(asked), self.keys.searchsorted(asked, "right"))
        found[unsure] = np.bincount(owner, is_shown[self.documents[at]], len(asked))[position] > 0
        return np.asarray(found)


@dataclass(frozen=True, slots=True)
class Cues:
    """Signs that a document's links may depend on some name. Chance matches do no harm.

    Each is packed, as half of its hash and then its document, and they are sorted.
    """

    packed: Array

    @classmethod
    def of(cls, keys: Array, documents: Array) -> "Cues":
        return cls(distinct(_hashed(keys) | documents.astype(np.uint64)))

    @classmethod
    def renumbered(cls, parts: Sequence[tuple["Cues", Array]]) -> "Cues":
        pieces = []
        for part, numbers in parts:
            documents = numbers[part.packed.astype(np.int32)]
            pieces.append((part.packed & ~_LOW | documents.astype(np.uint64))[documents >= 0])
        packed = np.concatenate(pieces)
        packed.sort()
        return cls(packed)

    def with_all(self, keys: Array, groups: Array) -> Array:
        """Return the documents that have all the keys of some group. `groups` rise from 0."""
        cues = _hashed(keys)
        first, stop = self.packed.searchsorted(cues), self.packed.searchsorted(cues | _LOW, "right")
        starts = np.append(np.flatnonzero(openings(groups)), [len(groups)])
        rarest = np.lexsort((stop - first, groups))[starts[:-1]]
        at, group = ranges(first[rarest], stop[rarest])
        documents = self.packed[at] & _LOW
        cue, holder = ranges(starts[group], starts[group + 1])
        lacking = find(self.packed, cues[cue] | documents[holder]) < 0
        return distinct(documents[np.bincount(holder, lacking, len(at)) == 0]).astype(np.intp)


@dataclass(frozen=True, slots=True)
class Claims:
    """Attributes:
    subjects: the names that documents are about, or state as another's equivalent.
    sure: those that they write as only a name is written.
    links, targets: the addresses that they link to, and at which they can be found.
    """

    subjects: Holders
    sure: Holders
    links: Holders
    targets: Holders
    cues: Cues

    @classmethod
    def renumbered(cls, parts: Sequence[tuple["Claims", Array]]) -> "Claims":
        """Join parts, each with its documents' new numbers. Those with -1 are left out."""
        columns = ([(getattr(own, f.name), numbers) for own, numbers in parts] for f in fields(cls))
        return cls(*(type(column[0][0]).renumbered(column) for column in columns))


@dataclass(frozen=True, slots=True)
class LinkedSegment:
    """A segment as it is stored."""

    segment: Segment
    claims: Claims


def _hashed(keys: Array) -> Array:
    return np.asarray(keys * np.uint64(NAME_BASE) & ~_LOW)
