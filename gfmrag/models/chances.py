"""Turn logits into chances and back. Importing SciPy for this would slow every command."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def softmax(logits: NDArray[Any]) -> NDArray[Any]:
    raised = np.exp(logits - logits.max())
    return np.asarray(raised / raised.sum())


def expit(logits: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def logit(chances: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.log(chances) - np.log1p(-chances))
