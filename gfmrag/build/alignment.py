"""Find variants of one name by late interaction, at a cost that grows as n log n."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

import numpy as np
import regex

from gfmrag.graph.ragged import Array, distinct, offsets, top_by_group
from gfmrag.text.names import is_value
from gfmrag.text.words import name_key, split_words

THRESHOLD = 0.88
"""The least score of a link. It is absolute, so a name's best match can be too weak."""

_MAX_WORDS = 6
_ROUNDS, _HASHES, _WINDOW = 16, 3, 2
_SHORTLIST = 4
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_LEAST_SHARED, _ALIKE, _SHORTENED = 0.2, 0.7, 2
_FORMS = frozenset(
    "mr mrs ms dr sir dame prof inc ltd plc llc corp corporation co company gmbh fc".split()  # noqa: SIM905
)
_FILLER = regex.compile(r"\p{Latin}{1,2}|count|duke|duchess|earl|international|regional")
"""What can be put inside a name and leave it the same. A middle name often does not."""
_ANY_SPELLING = regex.compile(r"(?<=o)u(?=r)|(\p{L})(?=\1)")
"""The u of "harbour", and one of a doubled letter."""
_NUMERAL = regex.compile(r"\d+|\b(?:[ivx]+|(?:xl|lx?)[ivx]+|xl|jr|sr)\b")


def alignable(names: Iterable[str]) -> dict[str, int]:
    """Return the key of each spelling worth comparing: no dates, numbers or long phrases."""
    keys = {}
    for name in sorted({" ".join(name.lower().split()) for name in names}):
        words = split_words(name)
        if len(name) > 2 and len(words) <= _MAX_WORDS and not is_value(words):
            keys[name] = name_key(words)
    return keys


def late_interaction(one: Array, other: Array) -> float:
    """Return the lesser of the two mean MaxSim scores of unit rows, shape (tokens, dim).

    MaxSim(a, b) = mean over a's tokens of the greatest cosine with one of b's. Taking the lesser
    keeps "Virginia" from matching "West Virginia", which merely contains it.
    """
    cosines = one.astype(np.float32) @ other.astype(np.float32).T
    return float(min(cosines.max(0).mean(), cosines.max(1).mean()))


def may_be_variant(one: str, other: str) -> bool:
    """Tell by their spelling whether two names could be one. ColBERT scores much else as high.

    Words may be reordered, put in the plural, shortened or spelt otherwise, and an initial, a
    title or a legal form may be added. Other numerals (Henry V, Henry VI), endings (Chile,
    Chilean) or words (European Council, European Commission) make another name.
    """
    if _NUMERAL.findall(one) != _NUMERAL.findall(other):
        return False
    left, right = ([w.folded for w in split_words(name) if w.term] for name in (one, other))
    only = (
        [*(Counter(left) - Counter(right)).elements()],
        [*(Counter(right) - Counter(left)).elements()],
    )
    (few, many), is_alone = sorted(only, key=len), min(len(left), len(right)) == 1
    if not many:
        return not is_alone  # "An Education" is not education
    if not few:
        short, long = sorted((left, right), key=len)
        inside = (at for at in range(1, len(long) - 1) if _FILLER.fullmatch(long[at]))
        forms = (at for at, word in enumerate(long) if word in _FORMS)
        return any(long[:at] + long[at + 1 :] == short for at in (*inside, *forms))
    if "".join(few) == "".join(many):
        return True
    return len(many) == 1 and _is_same_word(*sorted((*few, *many), key=len), is_alone)


def _is_same_word(short: str, long: str, is_alone: bool) -> bool:
    if long in (f"{short}s", f"{short}es", f"{short[:-1]}ies"):
        return not is_alone  # Queens is no queen
    if len(short) <= _SHORTENED:
        letters = iter(long)
        is_short = short[0] == long[0] and len(long) > len(short) + 1
        return is_short and not is_alone and all(letter in letters for letter in short)
    if is_alone:  # Zhanjiang is not Zhenjiang
        return len({_ANY_SPELLING.sub("", word).replace("z", "s") for word in (short, long)}) == 1
    is_near = (short[0], short[-1]) == (long[0], long[-1]) and len(long) - len(short) < 2
    return is_near and SequenceMatcher(None, short, long).ratio() >= _ALIKE


def candidate_pairs(names: Sequence[str]) -> list[tuple[int, int]]:
    """Return the pairs of positions, lesser first, that are worth scoring. Few names are in one."""
    if len(names) < 2:
        return []
    pairs = zip(*(each.tolist() for each in _neighbours(names)), strict=True)
    return [(one, other) for one, other in pairs if may_be_variant(names[one], names[other])]


def _neighbours(names: Sequence[str]) -> tuple[Array, Array]:
    """Pair each name with the few that share most letter triples, of those adjacent by MinHash."""
    padded = [f" {name} " for name in names]
    grams = np.array(
        [zlib.crc32(p[at : at + 3].encode()) for p in padded for at in range(len(p) - 2)], np.uint64
    )
    starts = offsets(np.array([len(name) for name in names]))[:-1]
    seeds = (np.uint64(zlib.crc32(b"%d" % number)) for number in range(_ROUNDS * _HASHES))
    keys = [np.minimum.reduceat((grams ^ seed) * _MIXER, starts) for seed in seeds]
    pairs = []
    for first in range(0, len(keys), _HASHES):
        order = np.lexsort(keys[first : first + _HASHES])
        for gap in range(1, _WINDOW + 1):
            left, right = order[:-gap], order[gap:]
            pairs.append(np.minimum(left, right) << 32 | np.maximum(left, right))
    found = distinct(np.concatenate(pairs))
    one, other = found >> 32, found & 0xFFFFFFFF
    shared = sum((key[one] == key[other] for key in keys), np.zeros(len(one))) / len(keys)
    best = distinct(top_by_group(np.append(one, other), np.tile(shared, 2), _SHORTLIST) % len(one))
    best = best[shared[best] >= _LEAST_SHARED]
    return one[best], other[best]
