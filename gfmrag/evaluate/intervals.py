"""How far a mean over questions may lie from the mean over all questions of their kind."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

_Z = NormalDist().inv_cdf(0.975)


def share_interval(shares: ArrayLike) -> tuple[float, float]:
    """Return a 95 percent interval for the mean of one value a question, each from 0 to 1.

    It is Wilson's, with the values' own variance where they are not all 0 or 1. So it stays within
    0 and 1, and a few questions that all score alike do not make it narrow.
    """
    values = np.asarray(shares, np.float64)
    weight = _Z**2 / len(values)
    middle = (values.mean() + weight / 2) / (1 + weight)
    half = np.sqrt(weight * values.var() + weight**2 / 4) / (1 + weight)
    return max(float(middle - half), 0.0), min(float(middle + half), 1.0)


def percent_interval(shares: ArrayLike) -> tuple[float, float]:
    low, high = share_interval(shares)
    return 100 * low, 100 * high


def difference_interval(first: ArrayLike, second: ArrayLike) -> tuple[float, float]:
    """Return a 95 percent interval for the mean of first - second, paired by question.

    One win and one loss are added, as Bonett and Price (2012) do for right and wrong answers.
    """
    changes = np.append(np.asarray(first, np.float64) - np.asarray(second, np.float64), (1, -1))
    half = _Z * changes.std() / np.sqrt(len(changes))
    return max(float(changes.mean() - half), -1.0), min(float(changes.mean() + half), 1.0)
