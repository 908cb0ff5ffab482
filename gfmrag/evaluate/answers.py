"""Exact match and F1 of short answers, and MultiModalQA's metrics for lists. All from 0 to 1."""

import re
import string
from collections import Counter
from collections.abc import Sequence

import numpy as np

from gfmrag.text.words import TENS, UNDER_TWENTY, split_words

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")
_CLOSED = {"yes", "no", "noanswer"}
_NUMBER_WORDS = {
    **UNDER_TWENTY,
    **TENS,
    # The official scorer reads numbers with word2number, which takes "point" for 0.
    **{"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9, "point": 0},
}


def answer_scores(predicted: str, answers: Sequence[str]) -> dict[str, float]:
    """`em` and `f1` go by the first answer. The list metrics take all as the items of one answer.

    A predicted list has semicolons between its items.
    """
    words, gold = (_plain_words(text) for text in (predicted, answers[0]))
    shared = sum((Counter(words) & Counter(gold)).values())
    if words != gold and {" ".join(words), " ".join(gold)} & _CLOSED:
        shared = 0
    precision, recall = shared / max(len(words), 1), shared / max(len(gold), 1)
    items = [item for item in predicted.split(";") if item.strip()] or [""]
    return {
        "em": float(words == gold),
        "f1": 2 * shared / max(len(words) + len(gold), 1),
        "precision": precision,
        "recall": recall,
        **list_scores(items, answers),
    }


def has_answer(text: str, answer: str) -> bool:
    """Tell whether a text has all the words of an answer in a row, whatever their case."""
    said, wanted = (" ".join(w.folded for w in split_words(each)) for each in (text, answer))
    return bool(wanted) and f" {wanted} " in f" {said} "


def list_scores(predicted: Sequence[str], gold: Sequence[str]) -> dict[str, float]:
    """Pair the items so that their F1 is greatest; an item left over scores 0 (Talmor et al.)."""
    from scipy.optimize import linear_sum_assignment

    ours, theirs = ([tuple(_list_words(item)) for item in each] for each in (predicted, gold))
    pairs = np.array([[_item_f1(set(one), set(other)) for one in ours] for other in theirs])
    total = pairs[linear_sum_assignment(pairs, maximize=True)].sum()
    return {
        "list_em": float(set(ours) == set(theirs) and len(ours) == len(theirs)),
        "list_f1": float(np.round(total / max(pairs.shape), 2)),
    }


def _plain_words(text: str) -> list[str]:
    return _ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def _list_words(text: str) -> list[str]:
    """Also split at hyphens, and write each number in one way."""
    words = []
    for token in re.split("[ -]", text.lower()):
        bare = token if _number(token) is not None else token.translate(_NO_PUNCTUATION)
        value = _NUMBER_WORDS.get(bare, _number(bare))
        words += _ARTICLES.sub(" ", bare).split() if value is None else [str(float(value))]
    return words


def _number(token: str) -> float | None:
    try:
        return float(token)
    except ValueError:
        return None


def _item_f1(predicted: set[str], gold: set[str]) -> float:
    """An item with numbers in it scores nothing unless one of them is right."""
    numbers = {word for word in gold if _number(word) is not None}
    if numbers and numbers.isdisjoint(predicted):
        return 0.0
    return 2 * len(predicted & gold) / (len(predicted) + len(gold)) if predicted or gold else 1.0
