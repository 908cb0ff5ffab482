"""What a question's wording says about the evidence that it needs, whatever the corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from gfmrag.graph.ragged import Array
from gfmrag.models.word_table import WordTable
from gfmrag.text.words import ORDINALS, STOP_WORDS, Word, split_words

_SEEN = """colour color shape picture photo image logo poster cover painting visible depicted shown
    appear see look wearing holding standing sitting facing background foreground left top front
    side behind beside above below outside inside around near surround red blue green white black
    yellow brown round square flat pointed curved straight taller darker wider thicker smooth
    pattern stripes spots roof window door wall floor tower dome column arch stairs fence facade
    entrance sign flag statue lights wheel tree grass flower petals leaves stem sky water wings
    tail legs fur beak eyes hair beard face hand hat shirt glasses animal wood brick metal"""
_TOLD = """born died founded established year date when age population nationality married father
    daughter director starred wrote published released album season won award elected member
    served located capital country owned company named known called history century began became
    role played rank score revenue cost percent total amount why cause reason mean purpose used"""
_FIRST = frozenset("first top earliest oldest winner won best highest".split())  # noqa: SIM905
_LAST = frozenset("last bottom latest newest recent worst lowest final".split())  # noqa: SIM905
_YES_OR_NO = frozenset("is are was were do does did has have can".split())  # noqa: SIM905


@dataclass(frozen=True, slots=True)
class Intent:
    """The network weighs these signals. None of them decides anything alone.

    Attributes:
        looks: the most, the mean and the least by which a word is nearer to things that are seen
            than to things that are told.
        first, last: whether it asks for an end of a list.
        place: the number of its first ordinal word, or 0.
        pair: whether it joins things by "and", "or", "both" or "than".
    """

    looks: tuple[float, float, float]
    first: bool
    last: bool
    place: int
    pair: bool
    yes_or_no: bool


def read_intent(words: Sequence[Word], asking: Array, table: WordTable) -> Intent:
    """`asking` are the vectors of the words outside its names."""
    seen, told = ((asking[asking.any(1)] @ each.T).max(1, initial=0) for each in _lexicons(table))
    margins = seen - told if len(seen) else np.zeros(1)
    said = [word.folded for word in words]
    return Intent(
        looks=(float(margins.max()), float(margins.mean()), float(margins.min())),
        first=not _FIRST.isdisjoint(said),
        last=not _LAST.isdisjoint(said),
        place=next((ORDINALS[word] for word in said if word in ORDINALS), 0),
        pair=not {"and", "or", "both", "than"}.isdisjoint(said),
        yes_or_no=not _YES_OR_NO.isdisjoint(said[:1]),
    )


def englishness(words: Sequence[Word], table: WordTable) -> float:
    """Return from 0 to 1, by how many words the English word table has. Stop words count twice."""
    spelt = [word for word in words if not word.folded[:1].isdigit()]
    known = [2 if word.folded in STOP_WORDS else table.row(word) > 0 for word in spelt]
    return float(np.clip((np.mean(known) - 0.4) / 0.35, 0, 1)) if spelt else 1.0


@cache
def _lexicons(table: WordTable) -> list[Array]:
    return [table.vectors[[table.row(w) for w in split_words(text)]] for text in (_SEEN, _TOLD)]
