"""Gather-multiply-sum, the one operation that message passing needs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

_CHUNK_NUMBERS = 2**20
"""Products are formed a few megabytes at a time, so that they stay in the processor's cache."""


@dataclass(slots=True)
class Terms:
    """Says that out[rows[e]] += one[first[e]] * other[second[e]], for every e.

    `plan` is where a way of summing keeps what it has worked out about these terms.
    """

    rows: Tensor
    first: Tensor
    second: Tensor
    plan: Any = field(default=None, init=False)


Summer = Callable[[Terms, Tensor, Tensor, int], Tensor]
"""Takes `one` (n, batch, width), `other` (m, batch or 1, width), and the number of rows."""


def chunks(count: int, numbers_each: int) -> Iterator[slice]:
    size = max(_CHUNK_NUMBERS // numbers_each, 1)
    return (slice(start, start + size) for start in range(0, count, size))


def chunked_sum(terms: Terms, one: Tensor, other: Tensor, rows: int) -> Tensor:
    """The `Summer` in plain PyTorch. It adds in float32, whatever it is given."""
    total = one.new_zeros((rows, *one.shape[1:]), dtype=torch.float32)
    for chunk in chunks(len(terms.rows), one.shape[1:].numel()):
        products = one.index_select(0, terms.first[chunk])
        products *= other.index_select(0, terms.second[chunk])
        total.index_add_(0, terms.rows[chunk], products.float())
    return total.to(one.dtype)
