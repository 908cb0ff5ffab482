"""Pass DistMult messages, forward and backward, without a tensor of edges x width.

    m[a]      = sum over edges (a, r, b) of x[b] * p[r]
    grad x[b] = sum over edges (a, r, b) of grad m[a] * p[r]
    grad p[r] = sum over edges (a, r, b) of grad m[a] * x[b]

All three are one operation, gather-multiply-sum, with the edge's parts in other roles.
"""

import logging
from functools import cache
from typing import Any

import torch
from torch import Tensor

from gfmrag.gnn.foundation.sums import Summer, Terms, chunked_sum
from gfmrag.graph.entities import Adjacency

_LOG = logging.getLogger(__name__)


@cache
def best_summer(device: torch.device) -> Summer:
    """Return the Triton kernel on a GPU where it runs. Triton comes with PyTorch on Linux."""
    if device.type != "cuda":
        return chunked_sum
    try:
        from gfmrag.gnn.foundation.kernel import kernel_sum

        index, value = (
            torch.zeros(1, dtype=torch.long, device=device),
            torch.ones(1, 1, 16, device=device),
        )
        kernel_sum(Terms(index, index, index), value, value, 1)
    except Exception as error:  # Triton is absent, or finds no C compiler for its launcher
        _LOG.warning("The Triton kernel cannot run (%s), so slower sums are used.", error)
        return chunked_sum
    return kernel_sum


class Edges:
    """A graph's edges on a device, ready to carry messages."""

    def __init__(
        self, receivers: Tensor, kinds: Tensor, senders: Tensor, summer: Summer | None = None
    ) -> None:
        self.summer = summer or best_summer(receivers.device)
        self.by_receiver = Terms(receivers, senders, kinds)
        self.by_sender = Terms(senders, receivers, kinds)
        self.by_kind = Terms(kinds, receivers, senders)

    @classmethod
    def of(
        cls, adjacency: Adjacency, device: torch.device, summer: Summer | None = None
    ) -> "Edges":
        parts = adjacency.receivers(), adjacency.kinds, adjacency.senders
        receivers, kinds, senders = (torch.tensor(part, device=device) for part in parts)
        return cls(receivers, kinds, senders, summer)

    def only(self, kept: Tensor) -> "Edges":
        terms = self.by_receiver
        return Edges(terms.rows[kept], terms.second[kept], terms.first[kept], self.summer)

    def pass_messages(self, states: Tensor, projected: Tensor) -> Tensor:
        """Return m, for x of shape (entities, batch, width) and p of shape (kinds, width)."""
        messages: Tensor = _Messages.apply(states, projected[:, None].to(states.dtype), self)  # type: ignore[no-untyped-call]
        return messages


class _Messages(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, states: Tensor, projected: Tensor, edges: Edges) -> Tensor:
        context.save_for_backward(states, projected)
        context.edges = edges
        return edges.summer(edges.by_receiver, states, projected, len(states))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        (states, projected), edges = context.saved_tensors, context.edges
        gradient = gradient.contiguous()
        by_kind = edges.summer(edges.by_kind, gradient, states, len(projected))
        by_sender = edges.summer(edges.by_sender, gradient, projected, len(states))
        return by_sender, by_kind.sum(1, keepdim=True), None
