"""GFM-RAG's losses. Each takes logits and a mask of positives, (batch, n), and gives (batch,)."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

_EPSILON = 1e-5


def weighted_bce(logits: Tensor, positive: Tensor, temperature: float) -> Tensor:
    """Positives share a weight of 1, and so do negatives: by softmax(logit / temperature).

    At temperature 0 the negatives share it equally. No gradient flows through the weights.
    """
    hardness = logits.detach() / temperature if temperature else torch.zeros_like(logits)
    negatives = hardness.masked_fill(positive, -torch.inf).softmax(1)
    weights = torch.where(positive, 1 / positive.sum(1, keepdim=True), negatives)
    losses = binary_cross_entropy_with_logits(logits, positive.to(logits), reduction="none")
    return (weights * losses).sum(1) / weights.sum(1)


def list_loss(logits: Tensor, positive: Tensor) -> Tensor:
    """The mean over positives of -log(sigmoid(s) / sum of all sigmoids); 0 with no positive."""
    chances = logits.sigmoid()
    shares = chances / (chances.sum(1, keepdim=True) + _EPSILON)
    return -((shares + _EPSILON).log() * positive).sum(1) / positive.sum(1).clamp(min=1)
