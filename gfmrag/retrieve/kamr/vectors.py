"""The vectors of pairs, elements and questions: made on first need, and cached by their text."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

import numpy as np
import regex

from gfmrag.graph.ragged import Array
from gfmrag.models.embedder import VectorCache, cached_vectors, unstated
from gfmrag.models.encoder import TextEncoder
from gfmrag.models.owners import NOBODY, UNSTATED, Owners, stating
from gfmrag.records import Progress, Triple, no_progress

_URI = regex.compile(r"<?https?://\S*[/#]([^\s/#>]+)>?")
_PATH = regex.compile(r"\S*[./:#]([^\s./:#]*\p{L}[^\s./:#]*)")
_GAPS = regex.compile(r"[_\s]+")
_HUMP = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})")
_WORD = regex.compile(r"[^\W_]+")
_MAX_CHARACTERS = 200
_FEW = 1_000


@lru_cache(maxsize=2**16)
def entity_text(name: str) -> str:
    """Write an identifier as words."""
    last = _URI.fullmatch(name)
    return _GAPS.sub(" ", last[1] if last else name).strip()[:_MAX_CHARACTERS] or name


@lru_cache(maxsize=2**16)
def relation_text(name: str) -> str:
    """Keep the last segment of a path such as people.person.placeOfBirth, as words."""
    last = _PATH.fullmatch(name.strip("<>"))
    return entity_text(_HUMP.sub(" ", last[1] if last else name)) or "mentions"


def worded(triple: Triple) -> Triple:
    return entity_text(triple[0]), relation_text(triple[1]), entity_text(triple[2])


def pair_texts(triple: Triple) -> list[str]:
    """Return the pairs that are left when the head, the relation or the tail is hidden."""
    head, relation, tail = worded(triple)
    return [f"{relation} | {tail}", f"{head} | {tail}", f"{head} | {relation}"]


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


@dataclass(frozen=True, slots=True)
class FactVectors:
    """The query encoder, and the context encoder: the same, and then what training has added.

    With `shift`, a context vector v becomes unit(v + v @ shift). The cache holds v. `typed` is
    the user's question, before the documents corrected its spelling.
    """

    encoder: TextEncoder
    size: int
    cache: VectorCache
    shift: Array | None = None
    progress: Progress = no_progress
    typed: str = ""

    def pairs(self, triples: Sequence[Triple]) -> Array:
        """Return three rows for each fact, in the order of `pair_texts`."""

        def owners(at: int) -> Owners:
            triple, hidden = triples[at // 3], at % 3
            return stating(*triple[:hidden], *triple[hidden + 1 :])

        return self.contexts([text for each in triples for text in pair_texts(each)], owners)

    def elements(self, written: Sequence[str], wording: Callable[[str], str]) -> Array:
        return self.contexts([*map(wording, written)], lambda at: stating(written[at]))

    def contexts(self, texts: Sequence[str], owners: Callable[[int], Owners] = unstated) -> Array:
        vectors = self._cached(texts, is_question=False, owners=owners)
        if self.shift is not None:
            vectors += vectors @ self.shift
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
        return vectors

    def questions(self, texts: Sequence[str]) -> Array:
        def owners(at: int) -> Owners:
            return NOBODY if _words(texts[at]) <= _words(self.typed) else UNSTATED

        return self._cached(texts, hasattr(self.encoder, "encode_questions"), owners)

    def _cached(
        self, texts: Sequence[str], is_question: bool, owners: Callable[[int], Owners]
    ) -> Array:
        space = json.dumps(["facts", self.encoder.name, self.size, is_question])
        keys = [blake2b((space + text).encode(), digest_size=16).digest() for text in texts]
        embed = getattr(self.encoder, "encode_questions" if is_question else "encode")
        # One question's few texts would only break into the progress over a file of questions.
        progress = self.progress if len(texts) > _FEW else no_progress
        packed = cached_vectors(texts, keys, embed, self.cache, progress, "Embedding facts", owners)
        return packed.reshape(len(texts), self.size)
