"""Score documents by keywords, by vector and by pixels, with no graph."""

from copy import copy

import numpy as np

from gfmrag.graph.dual import DualGraph, inverse_frequency
from gfmrag.graph.ragged import Array, distinct, ranges, top
from gfmrag.retrieve.pixels import DESCRIBED, WHOLE, PixelScores
from gfmrag.retrieve.query.parsing import ParsedQuestion

_LEAST_TRUST = 0.25
_KIN_WEIGHT = 0.5
_SATURATION_BITS = 30
"""A float32 from 0 to 1 needs no more."""
_BY_WORDS, _BY_VECTOR = 1_000, 300
_SURE_PLACES = 200
"""The shortlist is trusted to hold this many of the best."""


class FlatScores:
    """Any document's scores are exact. In a large index, only the choice of the best is not.

    Attributes:
        lexical: per document, BM25 over the question's terms, and for less, over their roots. It
            is scaled so that the best is 1, as `dense` is.
        held: per document, bit i is set where it has the question's term i.
        shortlist: in rising order, the best by words and by vector; or in a small index, all.
        trust: 1, falling where an English encoder is asked in another language.
        outside: per document, whether it is outside the question's scope, if that has one.
        pixels: how well the pictures fit, if that was worked out. A picture scores the better of
            this and its words.
    """

    def __init__(
        self,
        question: ParsedQuestion,
        keywords: tuple[Array, Array],
        vector: Array,
        graph: DualGraph,
        english_only: bool,
        pixels: PixelScores | None = None,
    ) -> None:
        self.pixels = pixels
        self.lexical, self.held = keywords
        self.trust = max(question.english, _LEAST_TRUST) if english_only else 1.0
        self._vectors = graph.vectors
        self.outside: Array | None = None
        self._compare(vector)

    def within(self, outside: Array, lexical: Array, vector: Array) -> "FlatScores":
        """Return the scores for another reading, as if the documents outside matched nothing."""
        own = copy(self)
        own.outside, own.lexical = outside, lexical * ~outside
        own._compare(vector)
        return own

    def _compare(self, vector: Array) -> None:
        self._vector = vector
        if self._vectors.is_indexed:
            matching = np.flatnonzero(self.lexical > 0.1)
            by_words = matching[top(self.lexical[matching], _BY_WORDS)]
            seen = [self.pixels.best(_BY_VECTOR, w) for w in (WHOLE, DESCRIBED) if self.pixels]
            near = self._vectors.near(vector, _BY_VECTOR)
            self.shortlist = distinct(np.concatenate([by_words, near, *seen]))
            cosines = self._vectors.cosines(vector, self.shortlist)
        else:
            self.shortlist, cosines = np.arange(len(self.lexical)), self._vectors.cosines(vector)
        if self.outside is not None:
            cosines = cosines * ~self.outside[self.shortlist]
        self._scale = max(cosines.max(initial=0), 0.05)
        self._listed = cosines / self._scale

    def dense(self, documents: Array | slice) -> Array:
        if documents is self.shortlist:
            return np.asarray(self._listed)
        if self._vectors.is_indexed:
            dense = self._vectors.cosines(self._vector, documents) / self._scale
            return np.asarray(dense if self.outside is None else dense * ~self.outside[documents])
        return np.asarray(self._listed[documents])

    def hybrid(self, documents: Array | slice = slice(None), dense: Array | None = None) -> Array:
        """Without `documents`, every vector is read."""
        dense = self.dense(documents) if dense is None else dense
        by_words: Array = (self.lexical[documents] + self.trust * dense) / (1 + self.trust)
        if not self.pixels:
            return by_words
        if isinstance(documents, slice):
            documents = np.arange(len(self.lexical))[documents]
        seen = self.pixels.flat(documents)
        seen = seen if self.outside is None else seen * ~self.outside[documents]
        return np.asarray(np.maximum(by_words, seen) / max(self.pixels.most, 1))

    def best(self, k: int, among: Array | None = None) -> Array:
        """Return the k best documents, best first."""
        if among is None:
            if k > min(_SURE_PLACES, len(self.shortlist)):
                return top(self.hybrid(), k)
            among = self.shortlist
        elif self._vectors.is_indexed and len(among) > _BY_WORDS:
            among = np.sort(among[top(self.lexical[among], _BY_WORDS)])
        return np.asarray(among[top(self.hybrid(among), k)])


def keyword_scores(
    question: ParsedQuestion, graph: DualGraph, ratio: Array | None = None
) -> tuple[Array, Array]:
    """Return `FlatScores.lexical` and `held`. `ratio` multiplies each term's weight."""
    ratio = np.ones(len(question.terms), np.float32) if ratio is None else ratio
    size, (terms, slots) = len(graph.rows), ranges(*question.kin.T)
    postings, of = graph.keywords.postings.take(terms)
    documents, saturation = postings["document"].astype(np.intp), postings["weight"].copy()
    exact = np.flatnonzero((terms == question.terms[slots])[of])
    weights = (ratio[slots] * graph.keywords.idf[terms])[of[exact]] * saturation[exact]
    held = np.zeros(size, np.min_scalar_type(-(2 ** len(question.terms))))
    np.add.at(held, documents[exact], (1 << slots).astype(held.dtype)[of[exact]])

    # A root's terms weigh as if they were one, each document by the term that it has most. Positive
    # floats sort as their bits do, so one sort puts each document's best last.
    packed = np.sort((slots[of] * size + documents) << _SATURATION_BITS | saturation.view(np.int32))
    packed = packed[np.diff(packed >> _SATURATION_BITS, append=-1) != 0]
    slot, holders = np.divmod(packed >> _SATURATION_BITS, size)
    rarity = inverse_frequency(np.bincount(slot, minlength=len(ratio)), size)
    most = (packed & 2**_SATURATION_BITS - 1).astype(np.int32).view(np.float32)
    by_roots = np.bincount(holders, (_KIN_WEIGHT * ratio * rarity)[slot] * most, size)
    lexical = (np.bincount(documents[exact], weights, size) + by_roots).astype(np.float32)
    lexical /= max(lexical.max(), 1e-9)
    return lexical, held


def coverage(held: Array, weights: Array) -> Array:
    """Sum the weights of the terms whose bits are set."""
    bits = np.unpackbits(
        held.astype("<i8").view(np.uint8).reshape(-1, 8), 1, len(weights), bitorder="little"
    )
    return bits @ weights
