"""The names that a corpus knows, and the documents whose links a change to those may alter."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gfmrag.build.analysis import EQUIVALENCE, WORD, Analysis
from gfmrag.graph.dual import Mark
from gfmrag.graph.ragged import Array, distinct, end_to_end, find, openings
from gfmrag.graph.segments.claims import Claims, Cues, Holders

_MOST_BITS, _SPARE_BITS = 24, 5
_CAPITAL, _WAITING = np.uint64(0x5BD1E9955BD1E995), np.uint64(0x2545F4914F6CDD1D)
"""Beside each word, a document's cues are the keys, mixed with these, of each word that is not in
lower case, and of each mention that is kept only if another document bears it out."""


def claims_of(batch: Analysis) -> Claims:
    words, keys, marks = batch.words, batch.mentions["key"], batch.mentions["marks"]
    word_owner = batch.owners(WORD)
    owner = word_owner[batch.mentions["first"]]

    def holders(chosen: Array) -> Holders:
        return Holders.of(keys[chosen], owner[chosen])

    is_subject = marks & (Mark.SUBJECT | Mark.ADDRESS) == Mark.SUBJECT
    subjects = Holders.of(
        np.append(keys[is_subject], batch.equivalences["tail"]),
        np.append(owner[is_subject], batch.owners(EQUIVALENCE)),
    )
    is_capital, waits = ~words["lower"], marks & (Mark.DOUBTFUL | Mark.LINK | Mark.ADDRESS) > 0
    cues = Cues.of(
        np.concatenate([words["key"], words["key"][is_capital] ^ _CAPITAL, keys[waits] ^ _WAITING]),
        np.concatenate([word_owner, word_owner[is_capital], owner[waits]]),
    )
    sure = holders(marks & (Mark.NAME | Mark.DOUBTFUL | Mark.LINK) == Mark.NAME)
    links, targets = (holders(marks & mark > 0) for mark in (Mark.LINK, Mark.ADDRESS))
    return Claims(subjects, sure, links, targets, cues)


@dataclass(frozen=True)
class KnownNames:
    """The claims of some segments, each with which of its documents count.

    Attributes:
        aligned: sorted keys that are known as a linker's variants of subjects.
    """

    claims: Sequence[tuple[Claims, Array]]
    aligned: Array = field(default_factory=lambda: np.zeros(0, np.uint64))

    def is_subject(self, keys: Array) -> Array:
        return np.asarray(self._has("subjects", keys) | (find(self.aligned, keys) >= 0))

    def is_sure(self, keys: Array) -> Array:
        return self._has("sure", keys)

    def is_address(self, keys: Array) -> Array:
        """Tell which both a link and a document have."""
        return np.asarray(self._has("links", keys) & self._has("targets", keys))

    def subjects_among(self, keys: Array) -> Array:
        """Return the positions of the subjects among many keys, of which few are."""
        possible, shift = self._possible
        hits = np.flatnonzero(possible.take((keys >> shift).view(np.int64)))
        return np.asarray(hits[self.is_subject(keys[hits])])

    @cached_property
    def _possible(self) -> tuple[Array, np.uint64]:
        """A table that is set at the high bits of each subject rules out most words at a look."""
        subjects = [self.aligned, *(claims.subjects.keys for claims, _ in self.claims)]
        bits = min(sum(map(len, subjects)).bit_length() + _SPARE_BITS, _MOST_BITS)
        possible, shift = np.zeros(2**bits, bool), np.uint64(64 - bits)
        for keys in subjects:
            possible[(keys >> shift).view(np.int64)] = True
        return possible, shift

    def _has(self, role: str, keys: Array) -> Array:
        found = np.zeros(len(keys), bool)
        for claims, is_shown in self.claims:
            if len(rest := np.flatnonzero(~found)) and len((own := getattr(claims, role)).keys):
                found[rest] = own.has(keys[rest], is_shown)
        return found


def changed_cues(
    batches: Iterable[Analysis], before: KnownNames, after: KnownNames
) -> tuple[Array, Array]:
    """Return cues and their groups, as `Cues.with_all` takes them, for the documents that may
    depend on a name that comes or goes with these batches."""
    spelt, waiting = [], []
    for batch in batches:
        names, keys, marks = batch.name_words, batch.mentions["key"], batch.mentions["marks"]
        spelt.append(names[before.is_subject(names["name"]) != after.is_subject(names["name"])])
        sure = distinct(keys[marks & (Mark.NAME | Mark.DOUBTFUL | Mark.LINK) == Mark.NAME])
        ends = distinct(keys[marks & (Mark.LINK | Mark.ADDRESS) > 0])
        waiting.append(sure[before.is_sure(sure) != after.is_sure(sure)])
        waiting.append(ends[before.is_address(ends) != after.is_address(ends)])
    names, keys = end_to_end(spelt), distinct(np.concatenate(waiting))
    names = names[np.argsort(names["name"], kind="stable")]
    # One lower-case word is never taken for a subject.
    cues = np.append(names["word"] ^ _CAPITAL * names["is_alone"], keys ^ _WAITING)
    return cues, np.append(openings(names["name"]), np.ones(len(keys), bool)).cumsum() - 1
