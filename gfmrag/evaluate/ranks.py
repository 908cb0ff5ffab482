"""Metrics of how one query's scores rank its answers."""

import re
from collections.abc import Sequence
from math import comb

import numpy as np

from gfmrag.errors import UsageError
from gfmrag.graph.ragged import Array, top

TAIL_ONLY = "-tail"
"""Ends the name of a link-prediction metric that leaves out the heads."""
_METRIC = re.compile(r"mr|mrr|mape|hits@([1-9]\d*)(?:_([1-9]\d{0,2}))?|recall@([1-9]\d*)")


def check_metrics(names: Sequence[str]) -> None:
    for name in names:
        if not _METRIC.fullmatch(name):
            raise UsageError(
                f"There is no metric {name!r}. Choose from mr, mrr, hits@K, recall@K, mape, and "
                "hits@K_N for hits against N sampled negatives."
            )


def rank_metrics(names: Sequence[str], scores: Array, answers: Array, known: Array) -> list[float]:
    """Return each metric, as a mean over the answers.

    An answer is ranked among the items that are neither answers nor `known` to be true, and
    loses ties.
    """
    negatives = np.sort(np.delete(scores, np.concatenate([answers, known])))
    ranks = 1 + len(negatives) - negatives.searchsorted(scores[answers])

    def measure(name: str) -> float:
        k, samples, first = (int(each or 0) for each in _METRIC.findall(name)[0])
        if first:
            return float(np.isin(answers, top(scores, first)).mean())
        if samples:
            return float(_sampled_hits((ranks - 1) / max(len(negatives), 1), k, samples).mean())
        if k:
            return float((ranks <= k).mean())
        if name == "mape":
            return float(abs(np.exp(-np.logaddexp(0, -scores)).sum() / len(answers) - 1))
        return float(np.mean(ranks if name == "mr" else 1 / ranks))

    return [measure(name) for name in names]


def _sampled_hits(ahead: Array, k: int, samples: int) -> Array:
    """The chance that fewer than k random negatives beat an answer that a share `ahead` beat."""
    chances = [
        float(comb(samples, n)) * ahead**n * (1 - ahead) ** (samples - n)
        for n in range(min(k, samples + 1))
    ]
    return np.asarray(np.sum(chances, 0))
